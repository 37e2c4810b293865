/// Exact conversions between decimal and binary numbers of everyday size. The standard library converts the rest.
///
/// A power of ten is a power of five times a power of two. The five fits one word up to the 27th power, and the two only
/// moves the binary point, so one product or quotient of full width loses nothing.
enum DecimalScaling {
  private static let powersOfFive: [UInt64] = Array(sequence(first: 1) { $0 * 5 }.prefix(28))

  /// The nearest `Double` or `Float`, and the even one of two as near. It is `nil` if the power is too far from zero.
  @inline(__always)
  static func nearest<Value: BinaryFloatingPoint>(to digits: UInt64, timesTenTo exponent: Int) -> Value? {
    guard exponent.magnitude < powersOfFive.count else { return nil }
    let five = powersOfFive[abs(exponent)]
    let (rounded, twos): (Value, Int)
    if (digits | five) >> Value.significandBitCount == 0 || digits == 0 {
      // Both operands are exact, so one operation rounds correctly.
      (rounded, twos) = (exponent < 0 ? Value(digits) / Value(five) : Value(digits) * Value(five), 0)
    } else {
      // The leading 63 or 64 bits of the result. The last is set if anything follows, so that no false tie is seen.
      let (digitsShift, fiveShift) = (digits.leadingZeroBitCount, five.leadingZeroBitCount)
      let (left, right) = (digits &<< digitsShift, five &<< fiveShift)
      if exponent < 0 {
        let (quotient, remainder) = right.dividingFullWidth((left >> 1, left << 63))
        (rounded, twos) = (Value(quotient | min(remainder, 1)), fiveShift &- digitsShift &- 63)
      } else {
        let (high, low) = left.multipliedFullWidth(by: right)
        (rounded, twos) = (Value(high | min(low, 1)), 64 &- fiveShift &- digitsShift)
      }
    }
    return Value(Double(rounded) * Double(bitPattern: UInt64(truncatingIfNeeded: 1023 &+ twos &+ exponent) << 52))
  }
}
