/// An `INSERT` that takes many rows to a statement, which is a third quicker than one each.
final class BulkInsert {
  static let rowsPerStatement: Int = 16

  private let head: String
  private let width: Int
  private let connection: SQLConnection
  private var statements: (one: SQLStatement?, many: SQLStatement?)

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
