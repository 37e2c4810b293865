/// A write that has changed the store, but that the server has not taken yet.
package struct StagedChange: Sendable, Hashable {
  package enum Kind: String, Sendable { case create, update, delete }

  /// Store-wide, rising, and never used again.
  package let id: Int64
  package let table: String
  package let key: Int64
  package let kind: Kind
}

/// A row in all its versions: the server's, and each staged change laid over it in turn.
///
/// The table holds the last version. `restive_cells` holds the values that each change sets and, as change 0, the
/// server's values of those columns. For a draft, the server's version is the one that it was created with.
struct StagedRow {
  typealias Edit = (change: StagedChange, cells: [Int: SQLValue])

  var server: Cells
  var isDraft: Bool
  /// Oldest first.
  var edits: [Edit]

  private(set) var row: TableRow
  let table: Table
  private let transaction: StoreTransaction
  private var savedCells: [Int64: [Int: SQLValue]]

  init(key: Int64, in table: Table, transaction: StoreTransaction) throws {
    guard let row = try table.row(key: key) else { throw StoreError.notFound(in: table.name) }
    var saved: [Int64: [Int: SQLValue]] = [:]
    let sql = "SELECT change, name, value FROM restive_cells WHERE owner = ? AND key = ?"
    try transaction.connection.statement(sql).run([.text(table.name), .integer(key)]) {
      saved[$0.integer(at: 0), default: [:]][table.slots.slot(named: $0.value(at: 1).text ?? "")] = $0.value(at: 2)
    }
    self.row = row
    self.table = table
    self.transaction = transaction
    savedCells = saved
    server = row.cells.applying(saved[0] ?? [:])
    isDraft = row.isDraft
    edits = try transaction.staging.changes(table: table.name, key: key).map { ($0, saved[$0.id] ?? [:]) }
  }

  /// The server's version, and then the row after each edit.
  var versions: [Cells] { edits.reduce(into: [server]) { $0.append($0[$0.count - 1].applying($1.cells)) } }

  /// The row with the edits before `position` laid over it.
  func version(before position: Int) -> Cells { edits[..<position].reduce(server) { $0.applying($1.cells) } }

  /// The values that an edit will send.
  func values(at position: Int) -> Cells {
    edits[position].change.kind == .create ? server : Cells().applying(edits[position].cells)
  }

  mutating func add(_ kind: StagedChange.Kind, cells: [Int: SQLValue] = [:]) throws -> StagedChange {
    let id = try transaction.connection.integer(
      "INSERT INTO restive_changes (owner, key, kind) VALUES (?, ?, ?) RETURNING id",
      [.text(table.name), .integer(row.key), .text(kind.rawValue)])
    let change = StagedChange(id: id, table: table.name, key: row.key, kind: kind)
    edits.append((change, cells))
    transaction.database.forgetSummary()
    try save()
    return change
  }

  /// Takes out an edit. Call `save` afterwards.
  mutating func remove(at position: Int) throws -> Edit {
    try transaction.connection.run("DELETE FROM restive_changes WHERE id = ?", [.integer(edits[position].change.id)])
    transaction.database.forgetSummary()
    return edits.remove(at: position)
  }

  /// Writes what has changed.
  mutating func save() throws {
    var cells: [Int64: [Int: SQLValue]] = [:]
    for edit in edits where !edit.cells.isEmpty {
      cells[edit.change.id] = edit.cells
      for slot in edit.cells.keys { cells[0, default: [:]][slot] = server[slot] }
    }
    for change in Set(cells.keys).union(savedCells.keys) where cells[change] != savedCells[change] {
      let address: [SQLValue] = [.text(table.name), .integer(row.key), .integer(change)]
      try transaction.connection.run("DELETE FROM restive_cells WHERE owner = ? AND key = ? AND change = ?", address)
      for (slot, value) in cells[change] ?? [:] {
        try transaction.connection.run(
          "INSERT INTO restive_cells VALUES (?, ?, ?, ?, ?)", address + [.text(table.slots.name(of: slot)), value])
      }
    }
    let state: TableRow.State =
      edits.isEmpty ? .synced : edits.contains { $0.change.kind == .delete } ? .hidden : .staged
    let updated = TableRow(key: row.key, isDraft: isDraft, state: state, cells: version(before: edits.count))
    try transaction.rows.update(row, to: updated, in: table)
    transaction.written.insertAll(in: Staging.changesTable)
    (row, savedCells) = (updated, cells)
  }
}
