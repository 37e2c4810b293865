/// Percent-encoding (RFC 3986) of text as UTF-8.
package enum PercentCoding {
  /// Escapes all but `A-Za-z0-9-._~`.
  package static func encode(_ text: some StringProtocol) -> String {
    let text = String(text)
    guard !text.utf8.allSatisfy(\.isUnreserved) else { return text }
    return String(decoding: text.utf8.flatMap { $0.isUnreserved ? [$0] : [.percent] + $0.hexDigits }, as: UTF8.self)
  }

  /// `nil` if the escapes are not UTF-8. A percent sign that starts no escape stands for itself.
  package static func decode(_ text: some StringProtocol, plusIsSpace: Bool = false) -> String? {
    string(validating: bytes(decoding: Array(String(text).utf8)[...], plusIsSpace: plusIsSpace))
  }

  /// `nil` if the bytes are not UTF-8, which shows in that decoding has to repair them.
  static func string(validating bytes: some Collection<UInt8>) -> String? {
    let text = String(decoding: bytes, as: UTF8.self)
    return text.utf8.elementsEqual(bytes) ? text : nil
  }

  static func bytes(decoding source: ArraySlice<UInt8>, plusIsSpace: Bool) -> [UInt8] {
    var rest = source
    var bytes: [UInt8] = []
    bytes.reserveCapacity(rest.count)
    while let byte = rest.popFirst() {
      if byte == .percent, let high = rest.first?.hexValue, let low = rest.dropFirst().first?.hexValue {
        bytes.append(high << 4 | low)
        rest.removeFirst(2)
      } else {
        bytes.append(plusIsSpace && byte == .plus ? .space : byte)
      }
    }
    return bytes
  }
}
