import RestiveMapping

/// The new objects inside one that is being created or edited, such as the chapters of a new book.
///
/// An object counts as new if its id is blank and it is no copy of a draft. Each becomes a draft of its own, which
/// goes to the server inside its parent's request.
final class NestedDrafts {
  private(set) var inserted: [(table: Table, key: Int64)] = []
  /// The rows that the object links to already, in order.
  private let linked: [RowAddress]
  private var claimed: Set<RowAddress> = []

  init() { linked = [] }

  init(linkedFrom cells: Cells, in table: Table) {
    linked = table.relations.filter { !$0.isReference }.flatMap { relation in
      relation.targets(in: cells[relation.slot]).compactMap(\.integer).map {
        RowAddress(table: relation.target, key: $0)
      }
    }
  }

  /// Call it before the object is encoded again.
  func startOver() { claimed = [] }

  func noteInsert(of key: Int64, in table: Table) { inserted.append((table, key)) }

  /// The row that a nested object with a blank id stands for, or `nil` if it is new.
  func row(for copy: DraftCopy, in table: Table, _ transaction: StoreTransaction) throws -> TableRow? {
    // Equal children are told apart by their order.
    for address in linked where address.table == table.name && !claimed.contains(address) {
      guard let row = try table.row(key: address.key), row.isDraft, copy.row.hasPlainValues(of: row.cells) else {
        continue
      }
      claimed.insert(address)
      return row
    }
    return try DraftCopies(transaction: transaction).row(resembling: copy, in: table, includingNested: false)
  }
}
