import RestiveMapping

/// Local changes that show at once and wait for the server.
package struct Staging: TransactionFace {
  static let changesTable: String = "restive_changes"

  let transaction: StoreTransaction

  /// Stores a draft. It has only a local key, so its id may be any placeholder.
  package func stageCreate<Model: Storable>(_ draft: Model) throws -> (
    change: StagedChange, reference: Reference<Model>
  ) {
    try transaction.atomically {
      let table = try table(for: Model.self)
      let writer = GraphWriter(transaction: transaction, isLocal: true)
      let cells = try writer.cells(of: draft)
      let key = try table.makeKey()
      try transaction.rows.insert(TableRow(key: key, isDraft: true, state: .staged, cells: cells), in: table)
      var staged = try StagedRow(key: key, in: table, transaction: transaction)
      let change = try staged.add(.create)
      try finish(writer, editing: key, as: Model.self)
      return (change, Reference(target: .draft(key: key)))
    }
  }

  /// Changes the stored object, and keeps the columns that differ. Returns `nil` if none does.
  package func stageUpdate<Model>(_ reference: Reference<Model>, _ edit: (inout Model) throws -> Void) throws
    -> StagedChange?
  {
    try transaction.atomically {
      var staged = try stagedRow(for: reference)
      let writer = GraphWriter(transaction: transaction, isLocal: true)
      let cells = try difference(in: staged.row.cells, of: staged, by: edit, using: writer)
      guard !cells.isEmpty else { return nil }
      let change = try staged.add(.update, cells: cells)
      try finish(writer, editing: change.key, as: Model.self)
      return change
    }
  }

  /// Hides the object from all reads. The rules of the links to it are checked now, and applied when it is settled.
  package func stageDelete<Model>(_ reference: Reference<Model>) throws -> StagedChange {
    try transaction.atomically {
      var staged = try stagedRow(for: reference)
      if let refusal = try Deletion(transaction).mark([staged.row.key], in: staged.table.name, cause: .rehearsal) {
        throw refusal
      }
      return try staged.add(.delete)
    }
  }

  /// Edits the object as a change leaves it.
  package func amend<Model: Storable>(_ id: Int64, as model: Model.Type, _ edit: (inout Model) throws -> Void) throws {
    try transaction.atomically {
      var (staged, position) = try stagedRow(of: id, as: model)
      let writer = GraphWriter(transaction: transaction, isLocal: true)
      let cells = try difference(in: staged.version(before: position + 1), of: staged, by: edit, using: writer)
      switch staged.edits[position].change.kind {
      case .create: staged.server = staged.server.applying(cells)
      case .update: staged.edits[position].cells.merge(cells) { _, new in new }
      case .delete: return
      }
      try staged.save()
      try finish(writer, editing: staged.row.key, as: model)
    }
  }

  package func change(_ id: Int64) throws -> StagedChange? { try changes("id = ?", [.integer(id)]).first }

  /// Oldest first.
  package func changes(table: String, key: Int64) throws -> [StagedChange] {
    try changes("owner = ? AND key = ?", [.text(table), .integer(key)])
  }

  /// Oldest first.
  package func changes<Model>(of reference: Reference<Model>) throws -> [StagedChange] {
    try transaction.finder.row(for: reference).map { try changes(table: table(for: Model.self).name, key: $0.key) }
      ?? []
  }

  /// The object before and after a change, as things stand now. The two are the same for a create and a delete.
  package func versions<Model: Storable>(of id: Int64, as model: Model.Type) throws -> (before: Model, after: Model) {
    let (staged, position) = try stagedRow(of: id, as: model)
    let reader = ObjectReader(transaction, for: .merging)
    return (
      try reader.object(staged.version(before: position), key: staged.row.key, as: model),
      try reader.object(staged.version(before: position + 1), key: staged.row.key, as: model)
    )
  }

  /// The creates of the other drafts that a change's values link or refer to.
  package func drafts(neededBy id: Int64) throws -> [StagedChange] {
    guard let (staged, position) = try stagedRow(of: id) else { return [] }
    let values = staged.values(at: position)
    let needed = try database.relations.filter { $0.owner == staged.table.name }.flatMap { relation in
      try relation.targets(in: values[relation.slot]).compactMap { relation.isReference ? $0.draftKey : $0.integer }
        .flatMap { try changes(table: relation.target, key: $0) }
    }
    return Set(needed).filter { $0.kind == .create && $0 != staged.edits[0].change }.sorted { $0.id < $1.id }
  }

  /// What a change will do to the server.
  package func effect(of id: Int64, as model: any Storable.Type) throws -> StoreStamp.Effect {
    let (staged, position) = try stagedRow(of: id, as: model)
    let (before, after) = (staged.version(before: position), staged.version(before: position + 1))
    return .changes(staged.table.differences(between: before, and: after), of: model)
  }

  package var hasDrafts: Bool { get throws { try database.summary.hasDrafts } }

  /// The rows of a table that have a staged change, of one kind or of any.
  func keys(in table: String, kind: StagedChange.Kind? = nil) throws -> [Int64] {
    try connection.integers(
      "SELECT key FROM restive_changes WHERE owner = ?1 AND (?2 IS NULL OR kind = ?2)",
      [.text(table), SQLValue(kind?.rawValue)])
  }

  /// The row of a change, and the change's position among its edits.
  func stagedRow(of id: Int64) throws -> (staged: StagedRow, position: Int)? {
    guard let change = try change(id) else { return nil }
    let staged = try StagedRow(key: change.key, in: table(named: change.table), transaction: transaction)
    return staged.edits.firstIndex { $0.change.id == id }.map { (staged, $0) }
  }

  func stagedRow(of id: Int64, as model: (some Storable).Type) throws -> (staged: StagedRow, position: Int) {
    let table = try table(for: model)
    guard let found = try stagedRow(of: id), found.staged.table.name == table.name else {
      throw StoreError(.notFound, "The table \(table.name.quoted) has no such unsent write. It was sent or discarded.")
    }
    return found
  }

  private func stagedRow<Model>(for reference: Reference<Model>) throws -> StagedRow {
    let table = try table(for: Model.self)
    guard let row = try transaction.finder.row(for: reference), row.state != .hidden else {
      throw StoreError.notFound(in: table.name)
    }
    return try StagedRow(key: row.key, in: table, transaction: transaction)
  }

  private func changes(_ condition: String, _ arguments: [SQLValue]) throws -> [StagedChange] {
    transaction.reads?.insertAll(in: Self.changesTable)
    return try connection.rows(
      "SELECT id, owner, key, kind FROM restive_changes WHERE \(condition) ORDER BY id", arguments
    )
    .compactMap { row in
      guard let id = row[0].integer, let table = row[1].text, let key = row[2].integer,
        let kind = row[3].text.flatMap(StagedChange.Kind.init)
      else { return nil }
      return StagedChange(id: id, table: table, key: key, kind: kind)
    }
  }

  /// The columns that `edit` changes. Both sides are encoded alike, so what it leaves alone never counts.
  private func difference<Model: Storable>(
    in version: Cells, of staged: StagedRow, by edit: (inout Model) throws -> Void, using writer: GraphWriter
  ) throws -> [Int: SQLValue] {
    var object = try ObjectReader(transaction, for: .indexing).object(version, key: staged.row.key, as: Model.self)
    let before = try writer.cells(of: object)
    try edit(&object)
    let changes = try writer.cells(of: object).changes(from: before)
    guard !staged.table.identitySlots.contains(where: { changes[$0] != nil }) else {
      throw StoreError(.invalidObject, "An edit changed what identifies a \(Model.self). Only the server can do that.")
    }
    return changes
  }

  private func finish(_ writer: GraphWriter, editing key: Int64, as model: (some Storable).Type) throws {
    try writer.finishAndValidate()
    if let failure = try Validation(transaction: transaction).invalidRows(among: [key], as: model).first {
      throw failure.error
    }
  }
}
