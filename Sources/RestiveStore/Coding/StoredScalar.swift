import Foundation

/// A type with one fixed, exact spelling as a value of SQLite's.
protocol StoredScalar {
  /// The order of the stored values, which is that of the type.
  static var order: CellOrder { get }
  init?(cell: SQLValue)
  /// The same, with an error for `nil`. As a requirement, it is compiled for each type and so is quicker.
  init(requiring cell: SQLValue) throws
  var cell: SQLValue { get }
}

extension StoredScalar {
  static var order: CellOrder { .native }

  init(requiring cell: SQLValue) throws {
    guard let value = Self(cell: cell) else { throw CellMismatch(expected: Self.self, found: cell) }
    self = value
  }
}

extension StoredScalar where Self: FixedWidthInteger {
  init?(cell: SQLValue) {
    switch cell {
    case .integer(let value): self.init(exactly: value)
    case .real(let value): self.init(exactly: value)
    case .text(let digits): self.init(digits)
    case .null, .blob: return nil
    }
  }

  /// Past `Int64.max` it is text of 20 digits, which SQLite sorts after all numbers and in the right order.
  var cell: SQLValue {
    if let value = Int64(exactly: self) { return .integer(value) }
    let digits = String(self)
    return .text(digits.count < 20 ? "0" + digits : digits)
  }
}

extension Int: StoredScalar {}
extension Int8: StoredScalar {}
extension Int16: StoredScalar {}
extension Int32: StoredScalar {}
extension Int64: StoredScalar {}
extension UInt: StoredScalar {}
extension UInt8: StoredScalar {}
extension UInt16: StoredScalar {}
extension UInt32: StoredScalar {}
extension UInt64: StoredScalar {}

extension StoredScalar where Self: BinaryFloatingPoint {
  init?(cell: SQLValue) {
    switch cell {
    case .real(let value): self.init(value)
    case .integer(let value): self.init(value)
    case .text("NaN"): self = .nan
    case .null, .text, .blob: return nil
    }
  }

  /// SQLite would turn NaN into null.
  var cell: SQLValue { isNaN ? .text("NaN") : .real(Double(self)) }
}

extension Double: StoredScalar {}
extension Float: StoredScalar {}

extension Bool: StoredScalar {
  init?(cell: SQLValue) {
    guard case .integer(let value) = cell else { return nil }
    self = value != 0
  }

  var cell: SQLValue { SQLValue(self) }
}

extension String: StoredScalar {
  init?(cell: SQLValue) {
    guard case .text(let text) = cell else { return nil }
    self = text
  }

  var cell: SQLValue { .text(self) }
}

extension Date: StoredScalar {
  init?(cell: SQLValue) {
    guard let seconds = Double(cell: cell) else { return nil }
    self.init(timeIntervalSinceReferenceDate: seconds)
  }

  /// Seconds since 2001, as `Date` holds them: counting from 1970 would round.
  var cell: SQLValue { timeIntervalSinceReferenceDate.cell }
}

extension Data: StoredScalar {
  init?(cell: SQLValue) {
    guard case .blob(let data) = cell else { return nil }
    self = data
  }

  var cell: SQLValue { .blob(self) }
}

extension Decimal: StoredScalar {
  static var order: CellOrder { .decimal }

  init?(cell: SQLValue) {
    switch cell {
    case .text("NaN"): self = .nan
    case .text(let digits): self.init(string: digits)
    case .integer(let value): self.init(value)
    case .null, .real, .blob: return nil
    }
  }

  var cell: SQLValue { .text(description) }
}

extension UUID: StoredScalar {
  init?(cell: SQLValue) { self.init(uuidString: cell.text ?? "") }

  var cell: SQLValue { .text(uuidString) }
}

extension URL: StoredScalar {
  init?(cell: SQLValue) { self.init(string: cell.text ?? "") }

  var cell: SQLValue { .text(absoluteString) }
}
