/// Records the references that an update of the app has made: plain ids that the type now reads as references, and
/// values that a migration has set.
///
/// Delete rules, trimming and queries know a reference from its ``Relation``, which only writing an object records.
struct NewReferences {
  let type: EntityType
  let table: Table
  let transaction: StoreTransaction

  /// Whether a column that the type reads as a reference, or as a list of them, has values but no relation.
  ///
  /// Once the answer is no, it stays so for the life of the store.
  func exist() throws -> Bool {
    guard !type.hasRecordedReferences.withLock({ $0 }) else { return false }
    let filled = try TypeKeys(of: type, in: table, transaction).referenceSlots
      .filter { slot in table.hasColumn(at: slot) && !table.relations.contains { $0.slot == slot } }
      .map { "\(table.linkColumn($0)) NOT NULL" }
    if try !filled.isEmpty && !table.rows("WHERE \(filled.joined(separator: " OR ")) LIMIT 1", []).isEmpty {
      return true
    }
    type.hasRecordedReferences.withLock { $0 = true }
    return false
  }

  /// Writes the references of each row, in all its versions, as saving its object would.
  func record() throws {
    let model = type.model
    try table.forEachBatch { try record(in: $0, as: model) }
  }

  private func record(in rows: [TableRow], as model: (some Storable).Type) throws {
    let reader = ObjectReader(transaction, for: .merging)
    let encoder = GraphEncoder(catalog: transaction.catalog, origin: .store)
    let writer = GraphWriter(transaction: transaction, isLocal: false)
    for row in rows {
      try transaction.rows.rewriteVersions(of: row, in: table) { cells in
        guard let object = try reader.objectIfDecodable(cells, key: row.key, as: model) else { return cells }
        let links = try encoder.row(for: object, encoder.coding(for: model)).links.filter { slot, link in
          switch link {
          case .reference, .embedded: !cells[slot].isNull && !LinkMarker.mayOccur(in: cells[slot])
          case .entity, .entities: false
          }
        }
        return try writer.linkedCells(of: EncodedRow(cells: cells, links: links), type: type)
      }
    }
    try writer.finish()
  }
}
