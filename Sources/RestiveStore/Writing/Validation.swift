/// A row that its table's validation refused.
struct InvalidRow {
  let table: String
  let key: Int64
  let isDiscardable: Bool
  let error: StoreError
}

/// Runs the checks that tables declare.
struct Validation: TransactionFace {
  let transaction: StoreTransaction

  func invalidRows(writtenBy writer: GraphWriter) throws -> [InvalidRow] {
    try writer.types.filter { $0.validation != .none }.flatMap { type in
      let tally = try writer.tally(for: type)
      return try invalidRows(among: tally.inserted + tally.updated, as: type.model)
    }
  }

  /// Checks rows as they are read: merged, and with their connections.
  func invalidRows<Model: Storable>(among keys: [Int64], as model: Model.Type) throws -> [InvalidRow] {
    guard let validation = try catalog.table(for: model).declaration.validation else { return [] }
    let table = try table(for: model)
    let found = try ObjectReader(transaction).objects(keys: keys, as: model)
    return zip(found.rows, found.models).compactMap { row, object in
      do {
        try validation.check(object)
        return nil
      } catch {
        let text = "The validation of the table \(table.name.quoted) refused a \(model): \(error)"
        return InvalidRow(
          table: table.name, key: row.key, isDiscardable: validation.discards,
          error: StoreError(.invalidObject, text, underlying: error))
      }
    }
  }
}
