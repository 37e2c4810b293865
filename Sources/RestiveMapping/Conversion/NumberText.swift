import Foundation

/// A decimal number as written, from which exact values are taken.
///
/// It accepts JSON's grammar and what people add to it in strings: spaces around, a plus, leading zeros, `.5`.
///
/// Pointer invariant: a value does not outlive the bytes that it was made from.
struct NumberText {
  private let bytes: UnsafeBufferPointer<UInt8>
  private var isNegative: Bool = false
  /// The number is `significand` times ten to the `exponent`, with no zero at the significand's end.
  /// It is `nil` when there are too many digits.
  private var significand: UInt128? = 0
  private var exponent: Int = 0

  init?(_ text: UnsafeBufferPointer<UInt8>) {
    var rest = text[...].drop(while: \.isJSONSpace)
    while rest.last?.isJSONSpace == true { rest.removeLast() }
    bytes = UnsafeBufferPointer(rebasing: rest)

    func takeSign() -> Bool { rest.first == .minus || rest.first == .plus ? rest.removeFirst() == .minus : false }
    isNegative = takeSign()
    var (hasDigits, inFraction, zeros) = (false, false, 0)
    while let byte = rest.first, byte.isDigit || (byte == .dot && !inFraction) {
      rest.removeFirst()
      if byte == .dot {
        inFraction = true
        continue
      }
      hasDigits = true
      if inFraction { exponent -= 1 }
      zeros += 1
      guard byte != .zeroDigit else { continue }
      significand = significand.flatMap { Self.scale($0, by: zeros, adding: byte - .zeroDigit) }
      zeros = 0
    }
    exponent += zeros
    if rest.first == UInt8(ascii: "e") || rest.first == UInt8(ascii: "E") {
      rest.removeFirst()
      let sign = takeSign() ? -1 : 1
      guard !rest.isEmpty, rest.allSatisfy(\.isDigit) else { return nil }
      exponent += sign * rest.reduce(0) { min($0 * 10 + Int($1 - .zeroDigit), 100_000_000) }
    } else if !rest.isEmpty {
      return nil
    }
    guard hasDigits else { return nil }
  }

  /// The value of up to 18 digits with an optional minus, which is nearly every integer sent.
  @inline(__always)
  static func smallInteger(_ text: UnsafeBufferPointer<UInt8>) -> Int64? {
    let start = text.first == .minus ? 1 : 0
    guard text.count > start, text.count <= 18 else { return nil }
    var value: Int64 = 0
    for at in start..<text.count {
      guard text[at].isDigit else { return nil }
      value = value &* 10 &+ Int64(text[at] &- .zeroDigit)
    }
    return start == 1 ? 0 &- value : value
  }

  /// The value of up to 15 digits with an optional minus and point. They and their power of ten are exact as
  /// `Double`, so one division rounds correctly.
  static func shortDecimal(_ text: UnsafeBufferPointer<UInt8>) -> Double? {
    let start = text.first == .minus ? 1 : 0
    guard text.count > start, text.count - start <= 15, text[start].isDigit else { return nil }
    var (digits, power, step): (Int64, Int64, Int64) = (0, 1, 1)
    for at in start..<text.count {
      if text[at].isDigit {
        digits = digits &* 10 &+ Int64(text[at] &- .zeroDigit)
        power &*= step
      } else {
        guard text[at] == .dot, step == 1 else { return nil }
        step = 10
      }
    }
    return Double(digits) / Double(start == 1 ? -power : power)
  }

  /// The digits of an integer, faster than the standard library's generic conversion gives them.
  static func string(_ value: Int64) -> String {
    var length = value < 0 ? 2 : 1
    var rest = value.magnitude
    while rest >= 10 { (rest, length) = (rest / 10, length &+ 1) }
    return String(unsafeUninitializedCapacity: length) { output in
      rest = value.magnitude
      for at in (0..<length).reversed() { (output[at], rest) = (.zeroDigit &+ UInt8(rest % 10), rest / 10) }
      if value < 0 { output[0] = .minus }
      return length
    }
  }

  /// The value, if it is whole and fits.
  func integer<Value: FixedWidthInteger>() -> Value? {
    guard let significand else { return nil }
    guard significand != 0 else { return 0 }
    guard exponent >= 0, let magnitude = Self.scale(significand, by: exponent) else { return nil }
    guard isNegative else { return Value(exactly: magnitude) }
    return Int128(exactly: magnitude - 1).flatMap { Value(exactly: -$0 - 1) }
  }

  /// The nearest value, unless it is out of range.
  var double: Double? {
    // Both operands are exact here, so one multiplication or division rounds correctly.
    guard let significand, significand < 1 << 53, abs(exponent) <= 22 else { return floatingPoint() }
    let power = (0..<abs(exponent)).reduce(1.0) { power, _ in power * 10 }
    let digits = Double(UInt64(truncatingIfNeeded: significand))
    let magnitude = exponent < 0 ? digits / power : digits * power
    return isNegative ? -magnitude : magnitude
  }

  func floatingPoint<Value: BinaryFloatingPoint & LosslessStringConvertible>() -> Value? {
    Value(String(decoding: bytes, as: UTF8.self)).flatMap { $0.isFinite ? $0 : nil }
  }

  /// The value, if `Decimal` holds every digit.
  var decimal: Decimal? {
    guard var significand else { return nil }
    guard significand != 0 else { return 0 }
    var exponent = exponent
    if exponent > 127, let scaled = Self.scale(significand, by: exponent - 127) {
      (significand, exponent) = (scaled, 127)
    }
    guard (-128...127).contains(exponent), let digits = Decimal(string: String(significand)) else { return nil }
    let value = Decimal(sign: isNegative ? .minus : .plus, exponent: exponent, significand: digits)
    return value.isNaN ? nil : value
  }

  private static func scale(_ value: UInt128, by digits: Int, adding last: UInt8 = 0) -> UInt128? {
    var value = value
    for _ in 0..<(value == 0 ? 0 : digits) {
      guard value <= UInt128.max / 10 else { return nil }
      value &*= 10
    }
    let (sum, overflow) = value.addingReportingOverflow(UInt128(last))
    return overflow ? nil : sum
  }
}
