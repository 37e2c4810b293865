/// Turns the words of a query into a condition on a table's search index.
struct TextSearch<Model: Storable>: TransactionFace {
  let transaction: StoreTransaction
  let type: EntityType
  let table: Table

  func condition(matching terms: [String]) throws -> SQLFragment {
    guard !type.declaration.search.isEmpty else {
      throw StoreError(.invalidQuery, "\(Model.self) has no text to search. Name some with searching(_:) on its table.")
    }
    guard !table.isStandIn else { return SQLFragment(text: "0") }
    // The index may hold further columns, for another model of the table.
    let wanted = Set(type.declaration.search.map(\.foldedName))
    let fields = table.declaration.search.enumerated().filter { wanted.contains($1.foldedName) }.map { "c\($0.offset)" }
    guard fields.count >= wanted.count, try isCurrent(wanted) else {
      throw StoreError(
        .needsMigration,
        "The search index of the table \(table.name.quoted) is not up to date for \(Model.self), and a read-only store "
          + "builds none. Use the type once in a store that can write, as by launching the app.")
    }
    return SQLFragment(
      text: "restive_key IN (SELECT rowid FROM \(table.searchName) WHERE \(table.searchName) MATCH ?)",
      arguments: [.text("{\(fields.joined(separator: " "))} : (\(terms.joined(separator: " ")))")])
  }

  /// Only a read-only store meets stale columns. Most turn out to be right, since they were never computed ones.
  private func isCurrent(_ columns: Set<String>) throws -> Bool {
    guard let stale = table.declaration.staleRows(in: columns) else { return true }
    let slots = columns.map(table.slots.slot(named:))
    var isCurrent = true
    try table.forEachBatch(of: stale) { rows in
      try ComputedColumns(transaction: transaction).forEachRecomputed(rows, as: Model.self) { old, new, _ in
        if slots.contains(where: { old.cells[$0] != new.cells[$0] }) { isCurrent = false }
      }
    }
    return isCurrent
  }
}
