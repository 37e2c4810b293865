import RestiveMapping

/// Tells credentials by their names, and keeps them out of logs, errors and archives.
package enum Redaction {
  static let placeholder: String = "REDACTED"

  private static let words: Set<String> = [
    "auth", "authentication", "authorization", "cookie", "credential", "credentials", "jwt", "key", "otp", "pass",
    "passphrase", "passwd", "pwd", "session", "sessionid", "sig", "signature",
  ]
  private static let endings: [String] = ["token", "secret", "password", "apikey"]

  /// Whether a header, parameter or field of this name is taken to hold a credential.
  package static func isSecret(_ name: String) -> Bool {
    var parts = [""]
    var previous: Character = " "
    for character in name {
      if !character.isLetter || (character.isUppercase && previous.isLowercase) { parts.append("") }
      if character.isLetter { parts[parts.count - 1] += character.lowercased() }
      previous = character
    }
    guard !parts.contains("idempotency") else { return false }
    return parts.contains { words.contains($0) || endings.contains(where: $0.hasSuffix) }
  }

  /// The text by which errors and logs name a request, such as `GET https://example.com/a?token=REDACTED`.
  package static func summary(_ method: HTTPMethod, _ url: String) -> String { "\(method) \(Self.url(url))" }

  /// A URL or path without its user, password and secret query values.
  package static func url(_ text: String) -> String {
    let halves = text.split(separator: "?", maxSplits: 1, omittingEmptySubsequences: false)
    var segments = halves[0].split(separator: "/", omittingEmptySubsequences: false)
    if segments.count > 2, segments[1].isEmpty, let at = segments[2].lastIndex(of: "@") {
      segments[2] = placeholder + segments[2][at...]
    }
    return ([segments.joined(separator: "/")] + halves.dropFirst().map(form)).joined(separator: "?")
  }

  static func form(_ text: Substring) -> String {
    text.split(separator: "&", omittingEmptySubsequences: false).map { item in
      let name = item.prefix { $0 != "=" }
      // In a query or form, "code" is what OAuth calls its one-time credential.
      let hides =
        name.endIndex != item.endIndex && (name == "code" || isSecret(PercentCoding.decode(name) ?? String(name)))
      return hides ? "\(name)=\(placeholder)" : String(item)
    }.joined(separator: "&")
  }

  static func json(_ value: JSONValue) -> JSONValue {
    if let members = value.members {
      return JSONValue(members: members.map { ($0.key, isSecret($0.key) ? JSONValue(placeholder) : json($0.value)) })
    }
    return value.array.map { JSONValue($0.map(json)) } ?? value
  }
}
