// Local changes that show at once and wait for the server.
extension StoreTransaction {
  static let changesTable: String = "restive_changes"

  /// Stores a draft. It has only a local key, so its id may be any placeholder.
  package func stageCreate<Model: Storable>(_ draft: Model) throws -> (
    change: StagedChange, reference: Reference<Model>
  ) {
    try atomically {
      let table = try table(for: Model.self)
      let writer = GraphWriter(transaction: self, isLocal: true)
      let cells = try cells(of: draft, using: writer)
      let key = try table.makeKey()
      try insert(TableRow(key: key, isDraft: true, state: .staged, cells: cells), in: table)
      var staged = try StagedRow(key: key, in: table, transaction: self)
      let change = try staged.add(.create)
      try finish(writer, editing: key, as: Model.self)
      return (change, Reference(target: .draft(key: key)))
    }
  }

  /// Changes the stored object, and keeps the columns that differ. Returns `nil` if none does.
  package func stageUpdate<Model>(_ reference: Reference<Model>, _ edit: (inout Model) throws -> Void) throws
    -> StagedChange?
  {
    try atomically {
      var staged = try stagedRow(for: reference)
      let writer = GraphWriter(transaction: self, isLocal: true)
      let cells = try difference(in: staged.row.cells, of: staged, by: edit, using: writer)
      guard !cells.isEmpty else { return nil }
      let change = try staged.add(.update, cells: cells)
      try finish(writer, editing: change.key, as: Model.self)
      return change
    }
  }

  /// Hides the object from all reads. The rules of the links to it are checked now, and applied when it is settled.
  package func stageDelete<Model>(_ reference: Reference<Model>) throws -> StagedChange {
    try atomically {
      var staged = try stagedRow(for: reference)
      if let refusal = try Deletion(self).mark([staged.row.key], in: staged.table.name, cause: .rehearsal) {
        throw refusal
      }
      return try staged.add(.delete)
    }
  }

  /// Edits the object as a change leaves it.
  package func amend<Model: Storable>(_ id: Int64, as model: Model.Type, _ edit: (inout Model) throws -> Void) throws {
    try atomically {
      var (staged, position) = try stagedRow(of: id, as: model)
      let writer = GraphWriter(transaction: self, isLocal: true)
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
    try row(for: reference).map { try changes(table: table(for: Model.self).name, key: $0.key) } ?? []
  }

  /// The object before and after a change, as things stand now. The two are the same for a create and a delete.
  package func versions<Model: Storable>(of id: Int64, as model: Model.Type) throws -> (before: Model, after: Model) {
    let (staged, position) = try stagedRow(of: id, as: model)
    let reader = ObjectReader(self, for: .merging)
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

  var hasDrafts: Bool {
    get throws { try connection.integer("SELECT EXISTS (SELECT 1 FROM restive_changes WHERE kind = 'create')") == 1 }
  }

  /// The rows of a table that have a staged change, of one kind or of any.
  func stagedKeys(in table: String, kind: StagedChange.Kind? = nil) throws -> [Int64] {
    try connection.integers(
      "SELECT key FROM restive_changes WHERE owner = ?1 AND (?2 IS NULL OR kind = ?2)",
      [.text(table), SQLValue(kind?.rawValue)])
  }

  /// The row of a change, and the change's position among its edits.
  func stagedRow(of id: Int64) throws -> (staged: StagedRow, position: Int)? {
    guard let change = try change(id) else { return nil }
    let staged = try StagedRow(key: change.key, in: table(named: change.table), transaction: self)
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
    guard let row = try row(for: reference), row.state != .hidden else { throw StoreError.notFound(in: table.name) }
    return try StagedRow(key: row.key, in: table, transaction: self)
  }

  private func changes(_ condition: String, _ arguments: [SQLValue]) throws -> [StagedChange] {
    reads?.insertAll(in: Self.changesTable)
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

  private func cells<Model: Storable>(of object: Model, using writer: GraphWriter) throws -> Cells {
    let coding = try writer.encoder.coding(for: Model.self)
    return try writer.cells(of: writer.encoder.row(for: object, coding), type: coding.type)
  }

  /// The columns that `edit` changes. Both sides are encoded alike, so what it leaves alone never counts.
  private func difference<Model: Storable>(
    in version: Cells, of staged: StagedRow, by edit: (inout Model) throws -> Void, using writer: GraphWriter
  ) throws -> [Int: SQLValue] {
    var object = try ObjectReader(self, for: .indexing).object(version, key: staged.row.key, as: Model.self)
    let before = try cells(of: object, using: writer)
    try edit(&object)
    let changes = try cells(of: object, using: writer).changes(from: before)
    guard !staged.table.identitySlots.contains(where: { changes[$0] != nil }) else {
      throw StoreError(.invalidObject, "An edit changed what identifies a \(Model.self). Only the server can do that.")
    }
    return changes
  }

  private func finish(_ writer: GraphWriter, editing key: Int64, as model: (some Storable).Type) throws {
    try finish(writer)
    if let failure = try invalidRows(among: [key], as: model).first { throw failure.error }
  }
}
