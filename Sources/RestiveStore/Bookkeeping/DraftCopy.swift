/// An object from the app's memory that may have been copied from a draft.
struct DraftCopy {
  let row: EncodedRow
  /// The encoder of `row`, which has the objects that it links to.
  let encoder: GraphEncoder

  /// Whether a stored row has the copy's values now.
  ///
  /// Of its links, those to one object with a real id count. A link to a draft changes when that draft is sent.
  func hasValues(of stored: TableRow, in transaction: StoreTransaction) throws -> Bool {
    guard row.hasPlainValues(of: stored.cells) else { return false }
    return try row.links.allSatisfy { slot, link in
      switch link {
      case .reference:
        let id = row.cells[slot]
        return id.draftKey != nil || Identity(id).isBlank || id == stored.cells[slot]
      case .entity(let type, let node, _):
        let target = try transaction.table(for: type).row(identity: encoder[node].identity)
        return target.map { stored.cells[slot] == .integer($0.key) } ?? true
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
