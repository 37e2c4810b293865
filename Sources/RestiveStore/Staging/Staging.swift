import RestiveMapping

/// Local changes that show at once and wait for the server.
package struct Staging: TransactionFace {
  static let changesTable: String = "restive_changes"

  let transaction: StoreTransaction

  // MARK: Making changes

  /// Stores a draft. It has only a local key, so its id may be any placeholder.
  package func stageCreate<Model: Storable>(_ draft: Model) throws -> (
    change: StagedChange, reference: Reference<Model>
  ) {
    try transaction.atomically {
      let table = try table(for: Model.self)
      let writer = GraphWriter(transaction: transaction, isLocal: true, nesting: NestedDrafts())
      let cells = try writer.cells(of: draft)
      let key = try table.makeKey()
      try transaction.rows.insert(TableRow(key: key, isDraft: true, state: .staged, cells: cells), in: table)
      var staged = try StagedRow(key: key, in: table, transaction: transaction)
      let change = try staged.add(.create)
      try finish(change, of: &staged, as: Model.self, writer)
      return (change, Reference(target: .draft(key: key)))
    }
  }

  /// Changes the stored object, and keeps what differs. Returns `nil` if nothing does.
  package func stageUpdate<Model>(_ reference: Reference<Model>, _ edit: (inout Model) throws -> Void) throws
    -> StagedChange?
  {
    try transaction.atomically {
      var staged = try stagedRow(for: reference)
      let (columns, writer) = try difference(in: staged.row.cells, of: staged, by: edit)
      guard !columns.isEmpty else { return nil }
      let change = try staged.add(.update)
      try staged.extend(change.id, with: columns)
      try finish(change, of: &staged, as: Model.self, writer)
      return change
    }
  }

  /// Adds a change that sets nothing, for a request that needs the row to stay.
  package func stageUse<Model>(of reference: Reference<Model>) throws -> StagedChange {
    try transaction.atomically {
      var staged = try stagedRow(for: reference)
      let change = try staged.add(.update)
      try staged.save()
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
      // The user deletes the object as it is shown, which is the server's but for the edited properties.
      staged.base = try staged.table.cells(staged.server, taking: staged.editedProperties, from: staged.base)
      let change = try staged.add(.delete)
      try staged.save()
      return change
    }
  }

  /// Edits the object as a change leaves it.
  package func amend<Model: Storable>(_ id: Int64, as model: Model.Type, _ edit: (inout Model) throws -> Void) throws {
    try transaction.atomically {
      var (staged, change) = try stagedRow(of: id, as: model)
      let (columns, writer) = try difference(in: staged.version(after: id), of: staged, by: edit)
      switch change.kind {
      case .create: try staged.setServer(staged.server.applying(columns.mapValues(\.value)), own: .whole)
      case .update: try staged.extend(id, with: columns)
      case .delete: return
      }
      try finish(change, of: &staged, as: model, writer)
      try dropUnusedNestedDrafts(of: id)
    }
  }

  // MARK: Asking about them

  package func change(_ id: Int64) throws -> StagedChange? { try changes("id = ?", [.integer(id)]).first }

  /// Oldest first.
  package func changes(table: String, key: Int64) throws -> [StagedChange] {
    try changes("owner = ? AND key = ? ORDER BY id", [.text(table), .integer(key)])
  }

  package func firstChange(table: String, key: Int64) throws -> StagedChange? {
    try changes("owner = ? AND key = ? ORDER BY id LIMIT 1", [.text(table), .integer(key)]).first
  }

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

  /// What a change will do to the server.
  package func effect(of id: Int64, as model: any Storable.Type) throws -> StoreStamp.Effect {
    let staged = try stagedRow(of: id, as: model).staged
    return .changes(staged.properties(of: try staged.cells.edit(of: id)), of: model)
  }

  /// Whether the row of a change is a draft. One with the app's own UUID stops being one when an answer shows it.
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
          // A draft that refers to itself waits for nothing. Its request cannot be made, and says so.
          if first.table != own.table || first.key != own.key { needed.insert(first.parent ?? first.id) }
        }
      }
    }
    return try needed.subtracting([id]).sorted().compactMap(change)
  }

  package var hasDrafts: Bool { get throws { try database.summary.hasDrafts } }

  /// The rows of a table that have a staged change, of one kind or of any.
  func keys(in table: String, kind: StagedChange.Kind? = nil) throws -> [Int64] {
    guard let kind else {
      return try connection.integers("SELECT key FROM restive_changes WHERE owner = ?", [.text(table)])
    }
    return try connection.integers(
      "SELECT key FROM restive_changes WHERE kind = ? AND owner = ?", [.text(kind.rawValue), .text(table)])
  }

  /// What a row's changes make of it.
  func state(of key: Int64, in table: Table) throws -> TableRow.State {
    let sql = """
      SELECT EXISTS (SELECT 1 FROM restive_changes WHERE owner = ?1 AND key = ?2) + EXISTS (
        SELECT 1 FROM restive_changes INDEXED BY restive_changes_by_kind WHERE kind = 'delete' AND owner = ?1 AND key = ?2)
      """
    return TableRow.State(rawValue: try connection.integer(sql, [.text(table.name), .integer(key)])) ?? .synced
  }

  func nestedDrafts(of id: Int64) throws -> [StagedChange] { try changes("parent = ? ORDER BY id", [.integer(id)]) }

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

  private func stagedRow<Model>(for reference: Reference<Model>) throws -> StagedRow {
    let table = try table(for: Model.self)
    guard let row = try transaction.finder.row(for: reference), row.state != .hidden else {
      throw StoreError.notFound(in: table.name)
    }
    return try StagedRow(key: row.key, in: table, transaction: transaction)
  }

  private func changes(_ condition: String, _ arguments: [SQLValue]) throws -> [StagedChange] {
    transaction.reads?.insertAll(in: Self.changesTable)
    return try connection.rows("SELECT id, owner, key, kind, parent FROM restive_changes WHERE \(condition)", arguments)
      .compactMap { row in
        guard let id = row[0].integer, let table = row[1].text, let key = row[2].integer,
          let kind = row[3].text.flatMap(StagedChange.Kind.init)
        else { return nil }
        return StagedChange(id: id, table: table, key: key, kind: kind, parent: row[4].integer)
      }
  }

  /// What `edit` changes, and the writer that has yet to insert the objects which it links to.
  ///
  /// Both sides are encoded alike, so what the edit leaves alone never counts.
  private func difference<Model: Storable>(
    in version: Cells, of staged: StagedRow, by edit: (inout Model) throws -> Void
  ) throws -> (edit: StagedRow.Edit, writer: GraphWriter) {
    let nesting = NestedDrafts(linkedFrom: version, in: staged.table)
    let writer = GraphWriter(transaction: transaction, isLocal: true, nesting: nesting)
    let original = try ObjectReader(transaction, for: .indexing).object(version, key: staged.row.key, as: Model.self)
    let before = try writer.cells(of: original)
    var edited = original
    try edit(&edited)
    nesting.startOver()
    let changes = try writer.cells(of: edited).changes(from: before)
    guard !staged.table.identitySlots.contains(where: { changes[$0] != nil }) else {
      throw StoreError(.invalidObject, "An edit changed what identifies a \(Model.self). Only the server can do that.")
    }
    try requireNoEdit(ofObjectsIn: original, edited, ownedBy: changes.isEmpty ? nil : staged.table)
    // A cell does not tell a nested value from text that looks like JSON, so the objects themselves are compared.
    let isNested = changes.contains { $0.value.mayBeObject && before[$0.key].mayBeObject }
    let parts = isNested ? try PropertySet(differencesBetween: original, and: edited) : .whole
    var columns: StagedRow.Edit = [:]
    for (slot, value) in changes {
      let part = value.mayBeObject ? parts[staged.table.slots.name(of: slot)] : .whole
      columns[slot] = ColumnEdit(part: part.isEmpty ? .whole : part, value: value)
    }
    return (columns, writer)
  }

  /// Refuses an edit inside a nested object that has a row of its own, since only the link to it would be kept.
  ///
  /// With an `owner`, it looks at the objects that this table owns. Any other may just be the app's older copy.
  private func requireNoEdit<Model: Storable>(ofObjectsIn original: Model, _ edited: Model, ownedBy owner: Table?)
    throws
  {
    let tables = try (owner?.relations.filter(\.isOwning) ?? table(for: Model.self).relations).filter {
      !$0.isReference
    }
    .map(\.target.foldedName)
    guard !tables.isEmpty else { return }
    let nested = try [original, edited].map { object in
      let encoded = try EncodedObjects([object], using: GraphEncoder(in: transaction))
      return encoded.graph.nodes.filter {
        $0.isCarried && !$0.identity.isBlank && tables.contains($0.type.name.foldedName)
      }
    }
    let former = Dictionary(grouping: nested[0], by: \.identity)
    for node in nested[1]
    where former[node.identity]?.contains(where: { $0.type === node.type && $0.row.cells != node.row.cells }) == true {
      throw StoreError(
        .invalidObject,
        "The edit changes a \(node.type.model) inside a \(Model.self), and that has a row of its own. Queue an update of it."
      )
    }
  }

  /// Saves a change with the objects that it links to, and validates them all.
  private func finish(
    _ change: StagedChange, of staged: inout StagedRow, as model: (some Storable).Type, _ writer: GraphWriter
  ) throws {
    try writer.finish()
    try staged.save()
    if staged.isDraft {
      try DraftCopies(transaction: transaction).note(staged.row.cells, of: staged.row.key, in: staged.table)
    }
    for (table, key) in writer.nesting?.inserted ?? [] {
      _ = try StagedRow(key: key, in: table, transaction: transaction).add(.create, parent: change.id)
    }
    try writer.finishAndValidate()
    if let failure = try Validation(transaction: transaction).invalidRows(among: [change.key], as: model).first {
      throw failure.error
    }
  }
}
