import RestiveMapping

// How a change begins, and how it is amended.
extension Staging {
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
  ///
  /// With a `copy`, `edit` is applied to the copy, and only the properties that it changes are set on the stored
  /// object.
  package func stageUpdate<Model>(
    _ reference: Reference<Model>, from copy: Model? = nil, _ edit: (inout Model) throws -> Void
  ) throws -> StagedChange? {
    try transaction.atomically {
      var staged = try stagedRow(for: reference)
      let (columns, writer) = try difference(in: staged.row.cells, of: staged, from: copy, by: edit)
      guard !columns.isEmpty else { return nil }
      let change = try staged.add(.update)
      try staged.extend(change.id, with: columns)
      try finish(change, of: &staged, as: Model.self, writer)
      return change
    }
  }

  /// Notes that `copy` stands for this object, if it has a placeholder id and so could be taken for another draft.
  package func noteCopy<Model>(_ copy: Model, of reference: Reference<Model>) throws {
    guard try transaction.finder.mayKnowDrafts, let row = try transaction.finder.row(for: reference) else { return }
    let table = try table(for: Model.self)
    let cells = try DraftCopy(copy, catalog: catalog).row.cells
    guard row.isDraft || table.identity(of: cells) != table.identity(of: row.cells) else { return }
    try DraftCopies(transaction: transaction).note(cells, of: row.key, in: table)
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
      // The user saw the server's latest values, except in the edited properties, so those values become the base.
      staged.base = try staged.table.cells(staged.server, taking: staged.editedProperties, from: staged.base)
      let change = try staged.add(.delete)
      try staged.save()
      return change
    }
  }

  /// Amends a change: applies `edit` to the object as the change leaves it, or to a `copy` as
  /// ``stageUpdate(_:from:_:)`` does.
  package func amend<Model: Storable>(
    _ id: Int64, as model: Model.Type, from copy: Model? = nil, _ edit: (inout Model) throws -> Void
  ) throws {
    try transaction.atomically {
      var (staged, change) = try stagedRow(of: id, as: model)
      let (columns, writer) = try difference(in: staged.version(after: id), of: staged, from: copy, by: edit)
      switch change.kind {
      case .create: try staged.setServer(staged.server.applying(columns.mapValues(\.value)), own: .whole)
      case .update: try staged.extend(id, with: columns)
      case .delete: return
      }
      try finish(change, of: &staged, as: model, writer)
      try dropUnusedNestedDrafts(of: id)
    }
  }

  /// What `edit` changes, and the writer that has yet to insert the objects which it links to.
  ///
  /// Both sides are encoded alike, so what the edit leaves alone never counts.
  private func difference<Model: Storable>(
    in version: Cells, of staged: StagedRow, from copy: Model?, by edit: (inout Model) throws -> Void
  ) throws -> (edit: StagedRow.Edit, writer: GraphWriter) {
    let nesting = NestedDrafts(linkedFrom: version, in: staged.table)
    let writer = GraphWriter(transaction: transaction, isLocal: true, nesting: nesting)
    let original = try ObjectReader(transaction, for: .indexing).object(version, key: staged.row.key, as: Model.self)
    let before = try writer.cells(of: original)
    var given = copy ?? original
    try edit(&given)
    let scope = try copy.map { try PropertySet(differencesBetween: $0, and: given) } ?? .whole
    let edited = try scope.parts.map { try original.taking(Set($0.keys), from: given) } ?? given
    nesting.startOver()
    let changes = try writer.cells(of: edited).changes(from: before)
    guard !staged.table.identitySlots.contains(where: { changes[$0] != nil }) else {
      throw StoreError(.invalidObject, "An edit changed what identifies a \(Model.self). Only the server can do that.")
    }
    try requireNoEdit(ofObjectsIn: copy ?? original, given, ownedBy: changes.isEmpty ? nil : staged.table)
    // A cell does not tell a nested value from text that looks like JSON, so the objects themselves are compared.
    let isNested = changes.contains { $0.value.mayBeObject && before[$0.key].mayBeObject }
    let parts = isNested ? try PropertySet(differencesBetween: original, and: edited) : .whole
    var columns: StagedRow.Edit = [:]
    for (slot, value) in changes {
      let name = staged.table.slots.name(of: slot)
      let part = value.mayBeObject ? (parts[name].isEmpty ? .whole : parts[name]).intersection(scope[name]) : .whole
      if !part.isEmpty { columns[slot] = ColumnEdit(part: part, value: value) }
    }
    return (columns, writer)
  }

  /// Refuses an edit inside a nested object that has a row of its own, since only the link to it would be kept.
  ///
  /// With an `owner`, only the objects that this table owns are checked. Any other may differ just because the app's
  /// copy of it is older.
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
