import CRestiveSQLite
import Foundation

/// A prepared statement. Each use runs it to its end and resets it, so none is ever left holding a lock.
///
/// Unsafe invariant: `handle` is valid until `deinit`, and only the thread that holds the connection uses it.
final class SQLStatement {
  private let handle: OpaquePointer
  private let counter: SQLConnection.Counter
  private let held: HeldInserts
  /// `SQLITE_TRANSIENT`, which Swift does not import: SQLite copies the bytes.
  private let transient: sqlite3_destructor_type = unsafeBitCast(-1, to: sqlite3_destructor_type.self)

  /// Holds the bound text of one run, which saves SQLite an allocation for each value.
  private let scratch: UnsafeMutableBufferPointer<CChar>
  private var scratchUsed: Int = 0

  init(_ handle: OpaquePointer, counter: SQLConnection.Counter, held: HeldInserts) {
    self.handle = handle
    self.counter = counter
    self.held = held
    scratch = .allocate(capacity: max(2048, 48 * Int(sqlite3_bind_parameter_count(handle))))
  }

  deinit {
    sqlite3_finalize(handle)
    scratch.deallocate()
  }

  var isReadOnly: Bool { sqlite3_stmt_readonly(handle) != 0 }

  func bind(_ value: Int64, at index: Int) throws {
    try check(sqlite3_bind_int64(handle, Int32(truncatingIfNeeded: index + 1), value))
  }

  /// Binds the parameter at `index`, counted from 0.
  @inline(__always)
  func bind(_ value: SQLValue, at index: Int) throws {
    let position = Int32(truncatingIfNeeded: index + 1)
    let status: Int32
    switch value {
    case .null: status = sqlite3_bind_null(handle, position)
    case .integer(let value): status = sqlite3_bind_int64(handle, position, value)
    case .real(let value): status = sqlite3_bind_double(handle, position, value)
    case .text(var value): status = value.withUTF8 { bind(text: $0, at: position) }
    case .blob(let value) where value.isEmpty: status = sqlite3_bind_zeroblob(handle, position, 0)
    case .blob(let value):
      status = value.withUnsafeBytes {
        sqlite3_bind_blob64(handle, position, $0.baseAddress, UInt64($0.count), transient)
      }
    }
    try check(status)
  }

  /// Runs the statement with `arguments` bound first, and calls `body` at each row.
  func run(_ arguments: [SQLValue] = [], eachRow body: (SQLStatement) throws -> Void = { _ in }) throws {
    defer {
      sqlite3_reset(handle)
      scratchUsed = 0
    }
    try held.insertAll()
    for index in arguments.indices { try bind(arguments[index], at: index) }
    counter.statementsRun += 1
    while true {
      let status = sqlite3_step(handle)
      if status == SQLITE_DONE { return }
      guard status == SQLITE_ROW else { throw StoreError(status: status, of: sqlite3_db_handle(handle)) }
      try body(self)
    }
  }

  func integer(at index: Int) -> Int64 { sqlite3_column_int64(handle, Int32(truncatingIfNeeded: index)) }

  func value(at index: Int) -> SQLValue { SQLValue(sqlite3_column_value(handle, Int32(truncatingIfNeeded: index))) }

  private func check(_ status: Int32) throws {
    guard status == SQLITE_OK else { throw StoreError(status: status, of: sqlite3_db_handle(handle)) }
  }

  /// Unsafe invariant: every parameter is bound anew before each run, so none still points at reused scratch.
  private func bind(text: UnsafeBufferPointer<UInt8>, at position: Int32) -> Int32 {
    text.withMemoryRebound(to: CChar.self) { text in
      guard text.count < scratch.count - scratchUsed else {
        return sqlite3_bind_text64(
          handle, position, text.baseAddress, UInt64(text.count), transient, UInt8(SQLITE_UTF8))
      }
      let copy = UnsafeMutableBufferPointer(rebasing: scratch[scratchUsed...])
      scratchUsed += copy.initialize(fromContentsOf: text)
      return sqlite3_bind_text(handle, position, copy.baseAddress, Int32(text.count), nil)
    }
  }

  /// Every value of the present row.
  var values: [SQLValue] { (0..<Int(sqlite3_column_count(handle))).map(value(at:)) }
}

extension SQLValue {
  /// Copies a value of SQLite's. Unsafe invariant: its bytes are read before the next call on its connection.
  init(_ value: OpaquePointer?) {
    switch sqlite3_value_type(value) {
    case SQLITE_INTEGER: self = .integer(sqlite3_value_int64(value))
    case SQLITE_FLOAT: self = .real(sqlite3_value_double(value))
    case SQLITE_TEXT: self = .text(String(decoding: Self.bytes(of: value), as: UTF8.self))
    case SQLITE_BLOB: self = .blob(Data(Self.bytes(of: value)))
    default: self = .null
    }
  }

  private static func bytes(of value: OpaquePointer?) -> UnsafeRawBufferPointer {
    let start = sqlite3_value_blob(value)
    return UnsafeRawBufferPointer(start: start, count: start == nil ? 0 : Int(sqlite3_value_bytes(value)))
  }
}
