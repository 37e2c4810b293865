/// A key, prepared for comparison with the bytes of a payload and for writing.
struct WireKey: Sendable {
  let text: String
  let pattern: KeyPattern
  /// Whether the pattern holds the key as it is written: all of it, and with nothing to escape.
  let isSimple: Bool

  init(_ text: String) {
    self.text = text
    pattern = KeyPattern(text)
    isSimple = pattern.isWhole && text.utf8.allSatisfy { $0 >= .space && $0 != .quote && $0 != .backslash }
  }
}

/// Up to 32 bytes of a key, as words. It holds no reference, so using it costs no retain.
struct KeyPattern: Sendable, BitwiseCopyable {
  let length: UInt32
  /// The first eight bytes, and the mask that leaves as many of a word as the key has.
  private let head: UInt64
  private let headMask: UInt64
  private var rest: (UInt64, UInt64, UInt64) = (0, 0, 0)

  /// Whether the words cover the whole key.
  var isWhole: Bool { length <= 32 }

  init(_ text: String) {
    length = UInt32(truncatingIfNeeded: text.utf8.count)
    head = text.utf8.prefix(8).reversed().reduce(0) { $0 << 8 | UInt64($1) }
    headMask = length >= 8 ? .max : (1 << (8 * UInt64(length))) - 1
    var text = text
    if length > 8 { rest = text.withUTF8 { $0.baseAddress.map(words) } ?? rest }
  }

  /// Pointer invariant: `length` bytes, and at least eight, are readable at `start`.
  @inline(__always)
  func matches(_ start: UnsafePointer<UInt8>) -> Bool {
    ByteWord(start).bits & headMask == head && (length <= 8 || words(start) == rest)
  }

  /// Pointer invariant: the pattern is whole, and there is room for 32 bytes at `start`.
  @inline(__always)
  func copy(to start: UnsafeMutableRawPointer) {
    start.storeBytes(of: head.littleEndian, as: UInt64.self)
    guard case let last = Int(length) &- 8, last > 0 else { return }
    start.storeBytes(of: rest.0.littleEndian, toByteOffset: min(8, last), as: UInt64.self)
    start.storeBytes(of: rest.1.littleEndian, toByteOffset: min(16, last), as: UInt64.self)
    start.storeBytes(of: rest.2.littleEndian, toByteOffset: last, as: UInt64.self)
  }

  @inline(__always)
  private func words(_ start: UnsafePointer<UInt8>) -> (UInt64, UInt64, UInt64) {
    let last = Int(length) &- 8
    return (ByteWord(start + min(8, last)).bits, ByteWord(start + min(16, last)).bits, ByteWord(start + last).bits)
  }
}
