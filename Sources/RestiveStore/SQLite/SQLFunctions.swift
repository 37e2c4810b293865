import CRestiveSQLite
import Foundation

/// What queries need from Swift to give the same answers in SQLite as in memory. The file never depends on them.
enum SQLFunctions {
  /// Lowers the case of all letters; SQLite's own `lower` knows only ASCII.
  static let lowercased: String = "restive_lowercased"
  /// Orders text as the decimal numbers that it spells.
  static let decimalOrder: String = "restive_decimal"

  /// Unsafe invariant: the callbacks read their arguments only while SQLite is calling them.
  static func install(in connection: OpaquePointer) -> Int32 {
    let status = sqlite3_create_function_v2(
      connection, lowercased, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nil,
      { context, _, arguments in
        guard let text = SQLValue(arguments?[0]).text?.lowercased() else { return sqlite3_result_null(context) }
        let transient = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
        sqlite3_result_text64(context, text, UInt64(text.utf8.count), transient, UInt8(SQLITE_UTF8))
      }, nil, nil, nil)
    guard status == SQLITE_OK else { return status }
    return sqlite3_create_collation_v2(
      connection, decimalOrder, SQLITE_UTF8, nil,
      { _, leftCount, left, rightCount, right in
        let cells = [(left, leftCount), (right, rightCount)].map {
          SQLValue.text(String(decoding: UnsafeRawBufferPointer(start: $0, count: Int($1)), as: UTF8.self))
        }
        return Int32(CellOrder.decimal.compare(cells[0], cells[1]))
      }, nil)
  }
}

/// An order of stored values that SQLite and Swift both know.
enum CellOrder: Sendable {
  case native
  case decimal

  var collation: String { self == .decimal ? " COLLATE \(SQLFunctions.decimalOrder)" : "" }

  /// Negative, zero or positive, as `left` comes before, with or after `right`.
  func compare(_ left: SQLValue, _ right: SQLValue) -> Int {
    if self == .decimal, let left = Decimal(cell: left), let right = Decimal(cell: right) {
      return left < right ? -1 : right < left ? 1 : 0
    }
    return left < right ? -1 : right < left ? 1 : 0
  }
}
