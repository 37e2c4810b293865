extension String {
  /// FNV-1a in hexadecimal. Unlike `Hasher` it is the same in every run, so files on disk depend on it.
  package var stableDigest: String {
    String(utf8.reduce(0xCBF2_9CE4_8422_2325 as UInt64) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }, radix: 16)
  }
}
