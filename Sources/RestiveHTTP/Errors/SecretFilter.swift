import Foundation
import RestiveMapping

/// Puts a placeholder wherever an answer quotes one of a request's secrets, and leaves the rest as it is.
struct SecretFilter {
  /// The secrets by their first bytes, so that a text is read once however many there are. The longest come first.
  private let secretsByStart: [ArraySlice<UInt8>: [[UInt8]]]

  init(_ secrets: Set<String>) {
    let longestFirst = secrets.map { Array($0.utf8) }.sorted { $0.count > $1.count }
    secretsByStart = Dictionary(grouping: longestFirst) { $0.prefix(SentSecrets.shortest) }
  }

  /// The body, which is the very same bytes unless it quotes a secret.
  func body(of response: RESTResponse) -> Data {
    guard !secretsByStart.isEmpty else { return response.body }
    // JSON is parsed whatever its label says, since its escapes can spell a secret in many ways.
    if let value = try? JSONValue(parsing: response.body) {
      let hidden = json(value)
      return hidden == value ? response.body : hidden.serialized()
    }
    let sent = (try? response.text()) ?? String(decoding: response.body, as: UTF8.self)
    return hiding(in: sent).map { Data($0.utf8) } ?? response.body
  }

  /// The value without the secrets in its texts, its numbers and its keys.
  func json(_ value: JSONValue) -> JSONValue { value.withStack { hiding(in: value) } }

  private func hiding(in value: JSONValue) -> JSONValue {
    switch value.storage {
    case .null, .bool: value
    case .number(let digits): hiding(in: digits) == Redaction.placeholder ? JSONValue(Redaction.placeholder) : value
    case .string(let text): hiding(in: text).map { JSONValue($0) } ?? value
    case .array(let elements): JSONValue(elements.map(hiding))
    case .object(let members): JSONValue(members: members.map { (hiding(in: $0) ?? $0, hiding(in: $1)) })
    }
  }

  /// Returns `nil` if the text quotes no secret, whether plainly or with the escapes of a URL.
  private func hiding(in text: String) -> String? {
    let hidden = replacingSecrets(in: text)
    guard text.utf8.contains(UInt8(ascii: "%")), let decoded = PercentCoding.decode(hidden ?? text) else {
      return hidden
    }
    return replacingSecrets(in: decoded) ?? hidden
  }

  private func replacingSecrets(in text: String) -> String? {
    let bytes = Array(text.utf8)
    var shown: [UInt8] = []
    var (copied, position) = (0, 0)
    while position < bytes.count {
      let candidates = secretsByStart[bytes[position...].prefix(SentSecrets.shortest)]
      guard let secret = candidates?.first(where: { Self.isQuoted($0, in: bytes, at: position) }) else {
        position += 1
        continue
      }
      shown += bytes[copied..<position] + Redaction.placeholder.utf8
      position += secret.count
      copied = position
    }
    return copied == 0 ? nil : String(decoding: shown + bytes[copied...], as: UTF8.self)
  }

  /// A secret that could be part of a longer word or number counts only where it stands alone.
  private static func isQuoted(_ secret: [UInt8], in bytes: [UInt8], at start: Int) -> Bool {
    func isInsideAWord(_ position: Int) -> Bool {
      (1..<bytes.count).contains(position) && bytes[(position - 1)...position].allSatisfy { $0.isLetter || $0.isDigit }
    }
    guard bytes[start...].starts(with: secret) else { return false }
    return secret.count >= 12 || SentSecrets.looksRandom(secret)
      || !(isInsideAWord(start) || isInsideAWord(start + secret.count))
  }
}
