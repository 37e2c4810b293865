/// An `INSERT` that takes many rows to a statement, which is a third quicker than one each.
final class BulkInsert {
  static let rowsPerStatement: Int = 16

  private let head: String
  private let width: Int
  private let connection: SQLConnection
  @exclusivity(unchecked) private var statements: (one: SQLStatement?, many: SQLStatement?)

  /// `head` is the SQL before `VALUES`, and `width` the number of values in a row.
  init(_ head: String, width: Int, connection: SQLConnection) {
    self.head = head
    self.width = width
    self.connection = connection
  }

  /// Inserts `count` rows in order. `bind` gets the position of a row, and that of its first parameter.
  func run(count: Int, bind: (_ row: Int, SQLStatement, _ parameter: Int) throws -> Void) throws {
    var done = 0
    while done < count {
      let size = count - done >= Self.rowsPerStatement ? Self.rowsPerStatement : 1
      let statement = try (size == 1 ? statements.one : statements.many) ?? prepare(rows: size)
      for row in 0..<size { try bind(done + row, statement, row * width) }
      try statement.run()
      done += size
    }
  }

  private func prepare(rows: Int) throws -> SQLStatement {
    let row = "(?" + String(repeating: ", ?", count: width - 1) + ")"
    let statement = try connection.statement(
      "\(head) VALUES \(Array(repeating: row, count: rows).joined(separator: ", "))")
    if rows == 1 { statements.one = statement } else { statements.many = statement }
    return statement
  }
}

/// Rows that wait to share a statement.
protocol InsertHolder: AnyObject {
  func insertHeldRows() throws
  func discardHeldRows()
}

/// The rows that a connection's tables hold back. Any other statement inserts them first, so none can be missed.
final class HeldInserts {
  @exclusivity(unchecked) private(set) var areAllowed: Bool = false
  @exclusivity(unchecked) private var holders: [any InsertHolder] = []
  /// Why held rows were lost. It comes out of whatever statement was next, perhaps inside a decoder that swallows it.
  @exclusivity(unchecked) private var failure: (any Error)?

  /// Lets tables hold rows back while `body` runs. If this throws, the caller must undo what was written.
  func allowing(_ body: () throws -> Void) throws {
    let wereAllowed = exchange(&areAllowed, with: true)
    defer { areAllowed = wereAllowed }
    do {
      try body()
      try insertAll()
    } catch {
      for holder in exchange(&holders, with: []) { holder.discardHeldRows() }
      if !wereAllowed { failure = nil }
      throw error
    }
  }

  func add(_ holder: any InsertHolder) { holders.append(holder) }

  @inline(__always)
  func insertAll() throws { if !holders.isEmpty || failure != nil { try release() } }

  private func release() throws {
    if let failure { throw failure }
    let holders = exchange(&holders, with: [])
    defer { for holder in holders { holder.discardHeldRows() } }
    do {
      for holder in holders { try holder.insertHeldRows() }
    } catch {
      if areAllowed { failure = error }
      throw error
    }
  }
}
