import RestiveMapping

/// Keeps what `SecretName` takes for a credential out of logs, errors and archives.
package enum Redaction {
  package static let placeholder: String = "REDACTED"

  /// The text by which errors and logs name a request, such as `GET https://example.com/a?token=REDACTED`.
  package static func summary(_ method: HTTPMethod, _ url: String) -> String { "\(method) \(Self.url(url))" }

  /// A URL or path without its user, its password and the values of secret parameters.
  package static func url(_ text: String) -> String {
    guard text.utf8.contains(where: { $0 == UInt8(ascii: "=") || $0 == UInt8(ascii: "@") }) else { return text }
    var bytes = text[...].utf8
    var shown = ""
    if let slash = bytes.firstIndex(of: .slash), bytes[slash...].starts(with: "//".utf8) {
      let rest = bytes[slash...].dropFirst(2)
      let authority = rest.prefix { !"/?#".utf8.contains($0) }
      // What is no port may be a password, which its own unescaped slash has cut short.
      let isCut =
        authority.first != UInt8(ascii: "[") && !authority.contains(UInt8(ascii: "@"))
        && !authority.drop { $0 != .colon }.dropFirst().allSatisfy(\.isDigit)
      if let at = (isCut ? rest : authority).lastIndex(of: UInt8(ascii: "@")) {
        shown = String(Substring(bytes[..<rest.startIndex])) + placeholder
        bytes = bytes[at...]
      }
    }
    return shown + form(Substring(bytes))
  }

  /// Hides each secret value up to the next `&`.
  static func form(_ text: Substring) -> String {
    text.utf8.split(separator: UInt8(ascii: "&"), omittingEmptySubsequences: false).map { item in
      equalsSignBeforeSecret(in: item).map { String(Substring(item[...$0])) + placeholder } ?? String(Substring(item))
    }.joined(separator: "&")
  }

  /// The `=` after the first secret name in an item of a form. A name may also follow `?`, `#` or `;`, as in a nested
  /// URL.
  static func equalsSignBeforeSecret(in item: Substring.UTF8View) -> String.Index? {
    for part in item.split(whereSeparator: "?#;".utf8.contains) {
      guard let equals = part.firstIndex(of: UInt8(ascii: "=")), !part[..<equals].contains(.slash) else { continue }
      let name = Substring(part[..<equals])
      // In a query or form, "code" is what OAuth calls its one-time credential.
      if name == "code" || SecretName.matches(PercentCoding.decode(name) ?? String(name)) { return equals }
    }
    return nil
  }

  /// Hides the values with secret names.
  static func json(_ value: JSONValue) -> JSONValue {
    if let members = value.members {
      return JSONValue(members: members.map { ($0, SecretName.matches($0) ? JSONValue(placeholder) : json($1)) })
    }
    return value.array.map { JSONValue($0.map(json)) } ?? value
  }
}
