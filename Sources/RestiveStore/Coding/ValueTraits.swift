import RestiveMapping

/// Notices the cells of a column that are unlike all before them.
///
/// A model's own coding may change only some values: those past a limit, blank ones, or text with an escape in it.
/// Trying the cells that have a new trait finds that at a small part of the cost of trying all.
struct ValueTraits {
  /// A bit for each trait that has been met.
  private var met: [UInt64] = Array(repeating: 0, count: 8)
  /// For text, a bit for each byte but the small letters, and one for each byte after each sign, as the "l" of "&lt;".
  private var pairs: [UInt64] = []

  /// A number below 8 for the kind of cell, where zero and empty text are kinds of their own.
  private static func kind(of cell: SQLValue) -> Int {
    switch cell {
    case .null: 0
    case .integer(let value): value == 0 ? 1 : 2
    case .real(let value): value == 0 ? 1 : Int64(exactly: value) != nil ? 3 : 4
    case .text(let text): text.isEmpty ? 5 : 6
    case .blob: 7
    }
  }

  /// `coding` is a number below 4, which tells apart values that have one cell, as `true` and 1 do.
  mutating func isNew(_ cell: SQLValue, coding: Int = 0) -> Bool {
    var isNew = meet(coding << 3 | Self.kind(of: cell))
    switch cell {
    case .integer(let value): isNew = meet(magnitudeOf: Double(value)) || isNew
    case .real(let value): isNew = meet(magnitudeOf: value) || isNew
    case .text(var text): isNew = text.withUTF8 { meet(text: $0) } || isNew
    case .null, .blob: break
    }
    return isNew
  }

  private mutating func meet(_ trait: Int) -> Bool {
    let bit: UInt64 = 1 &<< UInt64(truncatingIfNeeded: trait)
    defer { met[trait >> 6] |= bit }
    return met[trait >> 6] & bit == 0
  }

  /// The traits from 128 up: the sign, and the power of two.
  private mutating func meet(magnitudeOf number: Double) -> Bool {
    meet((number < 0 ? 256 : 128) + 64 + min(max(number.exponent, -64), 63))
  }

  /// The traits from 32 up: blanks at the ends or in a row, small letters, and the length. Pointer invariant: the bytes are not kept.
  private mutating func meet(text: UnsafeBufferPointer<UInt8>) -> Bool {
    guard let first = text.first, let last = text.last else { return false }
    var isNew = meet(64 + text.count.leadingZeroBitCount % 64)
    if first <= 0x20 { isNew = meet(32) || isNew }
    if last <= 0x20 { isNew = meet(33) || isNew }
    if pairs.isEmpty { pairs = Array(repeating: 0, count: 128 * 4) }
    var (hasNewPair, hasDoubleBlank) = (false, false)
    var (sign, previous, plain): (Int, UInt8, UInt8) = (0, 0, 0)
    // A bit for the blank and for each small letter. A test of two ranges would branch at every word's end.
    let plainBytes = SIMD4<UInt64>(1 << 0x20, 0x3FF_FFFF << (0x61 - 64), 0, 0)
    for byte in text {
      if (byte ^ 0x20) | (previous ^ 0x20) == 0 { hasDoubleBlank = true }
      previous = byte
      // Most of any text takes this way.
      if sign == 0, plainBytes[Int(byte >> 6)] &>> UInt64(byte) & 1 == 1 {
        plain |= byte
        continue
      }
      let (word, bit) = (sign << 2 | Int(byte >> 6), UInt64(1) &<< UInt64(byte))
      if pairs[word] & bit == 0 { (pairs[word], hasNewPair) = (pairs[word] | bit, true) }
      sign = byte < 0x80 && !byte.isLetter && !byte.isDigit && byte != 0x20 ? Int(byte) : 0
    }
    if hasDoubleBlank { isNew = meet(34) || isNew }
    if plain > 0x20 { isNew = meet(35) || isNew }
    return isNew || hasNewPair
  }
}
