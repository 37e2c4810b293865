/// Keeps a column from holding two kinds of link after an update of the app changes a property's type. Their cells
/// could not be told apart.
struct LinkChanges: TransactionFace {
  let transaction: StoreTransaction

  /// Readies a column for a new kind of link or, if `kind` is `nil`, for a plain value. Throws if the column has values
  /// of the old kind that the type would misread.
  func prepare(_ slot: Int, of type: EntityType, for kind: Relation.Kind?) throws {
    let table = try table(for: type)
    let isEmbedded = kind == .embedded || kind == .embeddedReference
    let rivals = table.relations.filter {
      $0.slot == slot && (kind == nil ? $0.holdsKeys : !(isEmbedded && $0.isEmbedded))
    }
    guard !rivals.isEmpty || kind == .toOne || kind == .toMany else { return }
    guard let row = try table.rows("WHERE \(table.linkColumn(slot)) NOT NULL LIMIT 1", []).first else {
      return try database.unrelate(rivals)
    }
    // A type may store several kinds under one key, and tell them apart by another key. That is allowed.
    let model = type.model
    guard try kind == nil || misreads(slot, of: row, as: model) else { return }
    throw StoreError(
      .undecodableRow,
      "The column \(table.column(slot)) of the table \(table.name.quoted) was stored as another kind of link or value "
        + "than \(type.model) has now. \(LinkKinds.remedy).")
  }

  private func misreads(_ slot: Int, of row: TableRow, as model: (some Storable).Type) throws -> Bool {
    let reader = ObjectReader(transaction, for: .merging)
    let isReadable = try reader.objectIfDecodable(row.cells, key: row.key, as: model) != nil
    let cache = try reader.cache(for: model)
    // If decoding fails before it reaches this column, assume that the type would misread it.
    return cache.kinds.refused.contains(slot) || (!isReadable && !cache.kinds.hasVerified(slot))
  }
}
