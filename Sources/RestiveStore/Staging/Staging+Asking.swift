import RestiveMapping

// What changes are waiting, and what they make of their rows.
extension Staging {
  package func firstChange<Model>(of reference: Reference<Model>) throws -> StagedChange? {
    try transaction.finder.key(of: reference).flatMap { try firstChange(table: table(for: Model.self).name, key: $0) }
  }

  package func lastChange<Model>(of reference: Reference<Model>) throws -> StagedChange? {
    guard let key = try transaction.finder.key(of: reference) else { return nil }
    let name = try table(for: Model.self).name
    return try changes("owner = ? AND key = ? ORDER BY id DESC LIMIT 1", [.text(name), .integer(key)]).first
  }

  /// The object before and after a change, as things stand now. The two are the same for a create and a delete.
  package func versions<Model: Storable>(of id: Int64, as model: Model.Type) throws -> (before: Model, after: Model) {
    let staged = try stagedRow(of: id, as: model).staged
    let reader = ObjectReader(transaction, for: .merging)
    return (
      try reader.object(staged.version(before: id), key: staged.row.key, as: model),
      try reader.object(staged.version(after: id), key: staged.row.key, as: model)
    )
  }

  /// The properties that a change sets.
  package func properties(setBy id: Int64) throws -> PropertySet {
    try stagedRow(of: id).map { try $0.staged.properties(of: $0.staged.cells.edit(of: id)) } ?? .empty
  }

  /// What a change will do to the server.
  package func effect(of id: Int64, as model: any Storable.Type) throws -> StoreStamp.Effect {
    let staged = try stagedRow(of: id, as: model).staged
    return .changes(staged.properties(of: try staged.cells.edit(of: id)), of: model)
  }

  /// Whether the row of a change is still a draft. A draft whose id is a UUID that the app chose stops being one as
  /// soon as any answer shows it.
  package func isDraft(_ change: StagedChange) throws -> Bool {
    try table(named: change.table).row(key: change.key)?.isDraft == true
  }

  /// Whether a change's request carries new objects nested in its own.
  package func hasNestedDrafts(_ id: Int64) throws -> Bool { try !nestedDrafts(of: id).isEmpty }

  /// The changes that must be sent before this one can be: those that create the drafts which its values lead to.
  package func drafts(neededBy id: Int64) throws -> [StagedChange] {
    guard let own = try change(id) else { return [] }
    var needed: Set<Int64> = []
    for carried in try [own] + nestedDrafts(of: id) {
      let staged = try StagedRow(key: carried.key, in: table(named: carried.table), transaction: transaction)
      let values =
        carried.kind == .create
        ? staged.server : Cells().applying(try staged.cells.edit(of: carried.id).mapValues(\.value))
      for relation in staged.table.relations {
        for target in relation.targets(in: values[relation.slot]) {
          guard let key = relation.isReference ? target.draftKey : target.integer,
            let first = try firstChange(table: relation.target, key: key), first.kind == .create
          else { continue }
          // A draft that refers to itself is not its own dependency. Building its request fails with an error instead.
          if first.table != own.table || first.key != own.key { needed.insert(first.parent ?? first.id) }
        }
      }
    }
    return try needed.subtracting([id]).sorted().compactMap(change)
  }

  func stagedRow(of id: Int64) throws -> (staged: StagedRow, change: StagedChange)? {
    try change(id).map { (try StagedRow(key: $0.key, in: table(named: $0.table), transaction: transaction), $0) }
  }

  func stagedRow(of id: Int64, as model: (some Storable).Type) throws -> (staged: StagedRow, change: StagedChange) {
    let table = try table(for: model)
    guard let found = try stagedRow(of: id), found.staged.table.name == table.name else {
      throw StoreError(.notFound, "The table \(table.name.quoted) has no such unsent write. It was sent or discarded.")
    }
    return found
  }

  func stagedRow<Model>(for reference: Reference<Model>) throws -> StagedRow {
    let table = try table(for: Model.self)
    guard let row = try transaction.finder.row(for: reference), row.state != .hidden else {
      throw StoreError.notFound(in: table.name)
    }
    return try StagedRow(key: row.key, in: table, transaction: transaction)
  }
}
