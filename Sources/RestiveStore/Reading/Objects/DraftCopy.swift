/// An object from the app's memory that may have been copied from a draft.
struct DraftCopy {
  let row: EncodedRow
  /// The encoder of `row`, which has the objects that it links to.
  let encoder: GraphEncoder

  /// Whether a stored row has the copy's plain values now, and the same links to single objects.
  func hasValues(of stored: TableRow, in transaction: StoreTransaction) throws -> Bool {
    guard row.hasPlainValues(of: stored.cells) else { return false }
    return try row.links.allSatisfy { slot, link in
      switch link {
      case .reference(let type, _, let copy):
        return try stored.cells[slot]
          == transaction.finder.resolve(
            reference: row.cells[slot], madeFrom: copy, to: transaction.table(for: type), readsPlaceholders: true)
      case .entity(let type, let node, _):
        let (table, nested) = (try transaction.table(for: type), encoder[node])
        let keys =
          try table.row(identity: nested.identity).map { [$0.key] }
          ?? DraftCopies(transaction: transaction).keys(thatHaveHad: nested.row.cells, in: table)
        return keys.contains { stored.cells[slot] == .integer($0) }
      case .entities, .embedded: return true
      }
    }
  }
}

extension DraftCopy {
  init<Model: Storable>(_ object: Model, catalog: Catalog) throws {
    encoder = GraphEncoder(catalog: catalog, origin: .store)
    row = try encoder.row(for: object, encoder.coding(for: Model.self))
  }
}
