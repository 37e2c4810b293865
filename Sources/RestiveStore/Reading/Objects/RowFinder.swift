/// Finds the rows that keys, references and objects stand for.
package struct RowFinder: TransactionFace {
  let transaction: StoreTransaction

  /// The objects with these local keys, in this order, without those that are missing or hidden.
  package func fetch<Model: Storable>(_ type: Model.Type, keys: [Int64]) throws -> [Model] {
    try ObjectReader(transaction).objects(keys: keys, as: type).models
  }

  /// The local key of the row that a reference means, hidden or not.
  package func key<Model>(of reference: Reference<Model>) throws -> Int64? { try row(for: reference)?.key }

  /// A reference to the row with this local key, hidden or not.
  package func reference<Model: Storable>(_ type: Model.Type, key: Int64) throws -> Reference<Model>? {
    let table = try table(for: type)
    transaction.reads?.insert(key, in: table.name)
    return try table.row(key: key).map { try Reference(cell: table.referenceCell(to: $0)) }
  }

  func fetchRows<Model>(_ query: StoreQuery<Model>) throws -> [StoredRow<Model>] {
    try QueryRunner(query, reader: ObjectReader(transaction)).objects().storedRows
  }

  /// The object that a reference means, if it is stored and not hidden.
  func find<Model>(_ reference: Reference<Model>) throws -> FoundObjects<Model> {
    guard let row = try row(for: reference), row.state != .hidden else { return FoundObjects() }
    let reader = ObjectReader(transaction)
    return try transaction.memory == nil
      ? reader.objects([row], as: Model.self) : reader.objects(keys: [row.key], as: Model.self)
  }

  /// The row that a reference means, hidden or not.
  func row<Model>(for reference: Reference<Model>) throws -> TableRow? {
    let model = try catalog.table(for: Model.self)
    let table = try table(for: model.type)
    let cell = try self.cell(for: reference.copy, in: table) ?? reference.cell(ids: model.ids)
    let row = try row(referredToBy: cell, in: table)
    if let key = row?.key ?? cell.draftKey { transaction.reads?.insert(key, in: table.name) }
    if cell.draftKey == nil, row?.isDraft != false { transaction.reads?.filters.append(table.rowsWithIDs([cell])) }
    return row
  }

  /// An id means the server's object if that is stored, and else the one draft that has it as a placeholder.
  func row(referredToBy cell: SQLValue, in table: Table) throws -> TableRow? {
    if let key = cell.draftKey { return try table.row(key: key) }
    let rows = try table.rows(id: cell)
    guard rows.count < 2 || !rows[0].isDraft else { throw StoreError.ambiguousDraft(in: table.name) }
    return rows.first
  }

  /// The row that an object means, hidden or not.
  func row<Model: Storable>(for object: Model) throws -> TableRow? {
    let model = try catalog.table(for: Model.self)
    let (table, identity) = (try table(for: model.type), try model.identity(object))
    transaction.reads?.insertAll(in: table.name)
    return try table.row(identity: identity)
      ?? draft(identity, in: table, resembling: DraftCopy(object, catalog: catalog))
  }

  /// The draft that an object with a placeholder identity was copied from, or the server's object if that was sent.
  ///
  /// A copy that has been changed since stands for the only draft with its identity.
  func draft(_ identity: Identity, in table: Table, resembling copy: @autoclosure () throws -> DraftCopy) throws
    -> TableRow?
  {
    guard try mayKnowDrafts else { return nil }
    let copy = try copy()
    let copies = DraftCopies(transaction: transaction)
    if let row = try copies.row(resembling: copy, in: table) { return row }
    let drafts = try table.drafts(identity: identity)
    let matches = try drafts.filter { try copy.hasValues(of: $0, in: transaction) }
    guard matches.count != 1, !drafts.isEmpty else { return matches.first }
    guard try !copies.knows(copy, in: table) else {
      throw StoreError(
        .ambiguousDraft,
        "This is a copy of a draft of the table \(table.name.quoted) that is no longer stored, and another draft has "
          + "its placeholder id now. Read the object again.")
    }
    // The versions of a draft are noted with all its values, so an unchanged copy by a smaller model matches none.
    let known = catalog.type(named: table.name)?.knownSlots ?? []
    guard drafts.count == 1, drafts[0].cells.filledSlots.isSubset(of: known) else {
      throw StoreError.ambiguousDraft(in: table.name)
    }
    return drafts.first
  }

  /// Whether the store has or has had drafts, without which no object can be a copy of one.
  package var mayKnowDrafts: Bool {
    get throws {
      try database.summary.hasDrafts || database.summary.hasDraftCopies
        || catalog.erasedDraftCopies.withLock { !$0.isEmpty }
    }
  }

  /// The drafts that have the identity of `object`.
  package func drafts<Model: Storable>(sharingIdentityWith object: Model) throws -> [Model] {
    let model = try catalog.table(for: Model.self)
    let rows = try table(for: model.type).drafts(identity: model.identity(object))
    return try ObjectReader(transaction).objects(rows, as: Model.self).models
  }

  /// A reference's cell as it stands now: a draft that was sent has its id, and a placeholder means its draft.
  func resolve(reference cell: SQLValue, madeFrom copy: ReferredCopy?, to table: Table, readsPlaceholders: Bool) throws
    -> SQLValue
  {
    if readsPlaceholders, let known = try self.cell(for: copy, in: table) { return known }
    guard try cell.draftKey != nil || (readsPlaceholders && !cell.isNull && transaction.staging.hasDrafts) else {
      return cell
    }
    return try row(referredToBy: cell, in: table).map(table.referenceCell(to:)) ?? cell
  }

  /// What a reference holds to the row that a copy stands for; `nil` if it stands for none, and never has.
  private func cell(for copy: ReferredCopy?, in table: Table) throws -> SQLValue? {
    guard let object = copy?.object, try mayKnowDrafts else { return nil }
    if let row = try row(for: object) { return table.referenceCell(to: row) }
    // No row has the key 0. The placeholder id would come to mean the next draft.
    let isGone = try DraftCopies(transaction: transaction).knows(DraftCopy(object, catalog: catalog), in: table)
    return isGone ? SQLValue(draftKey: 0) : nil
  }
}

extension StoreTransaction {
  package var finder: RowFinder { RowFinder(transaction: self) }
}
