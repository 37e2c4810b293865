/// FNV-1a. Unlike `Hasher` it is the same in every run, so files on disk depend on it.
package struct StableDigest {
  package private(set) var value: UInt64 = 0xCBF2_9CE4_8422_2325

  package init() {}

  /// Pointer invariant: the bytes are not kept.
  package mutating func combine(_ bytes: UnsafeBufferPointer<UInt8>) {
    for byte in bytes { combine(byte) }
  }

  package mutating func combine(_ text: String) {
    var text = text
    text.withUTF8 { combine($0) }
  }

  package mutating func combine(_ number: Int64) {
    for shift in stride(from: 0, to: 64, by: 8) { combine(UInt8(truncatingIfNeeded: number >> shift)) }
  }

  package mutating func combine(_ byte: UInt8) { value = (value ^ UInt64(byte)) &* 0x100_0000_01B3 }
}

extension String {
  /// The text's ``StableDigest``, in hexadecimal.
  package var stableDigest: String {
    var digest = StableDigest()
    digest.combine(self)
    return String(digest.value, radix: 16)
  }
}
