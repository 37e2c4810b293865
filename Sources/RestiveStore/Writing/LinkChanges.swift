/// Keeps two kinds of link out of one column, where nothing could tell them apart, after an update of the app.
struct LinkChanges: TransactionFace {
  let transaction: StoreTransaction

  /// Makes way for a link of a kind that the column has not held, or with `nil` for a plain value.
  func prepare(_ slot: Int, of type: EntityType, for kind: Relation.Kind?) throws {
    let table = try table(for: type)
    let isEmbedded = kind == .embedded || kind == .embeddedReference
    let rivals = table.relations.filter {
      $0.slot == slot && (kind == nil ? $0.holdsKeys : !(isEmbedded && $0.isEmbedded))
    }
    guard !rivals.isEmpty || kind == .toOne || kind == .toMany else { return }
    let filled = "WHERE \(table.column(slot)) IS NOT NULL AND \(table.column(slot)) IS NOT '[]' LIMIT 1"
    guard let row = try table.rows(filled, []).first else { return try database.unrelate(rivals) }
    // A type may hold several kinds under one key, and tell them apart by another.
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
    // If the row fails before it comes to this column, nothing shows that the type can tell.
    return cache.kinds.refused.contains(slot) || (!isReadable && !cache.kinds.hasVerified(slot))
  }
}
