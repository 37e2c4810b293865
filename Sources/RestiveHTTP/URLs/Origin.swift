import Foundation
import RestiveMapping

/// A scheme, host and port, in one spelling. Credentials belong to one of these.
package struct Origin: Sendable, Hashable {
  /// Such as `https://example.com:8443`, in lower case and without a default port.
  package let text: String
  let host: String
  /// `nil` for the scheme's default.
  let port: UInt16?
  let isSecure: Bool

  var scheme: String { isSecure ? "https" : "http" }
  var isAddress: Bool { host.hasPrefix("[") || host.utf8.allSatisfy { $0.isDigit || $0 == .dot } }
  var isLoopback: Bool { host == "localhost" || host == "[::1]" || (isAddress && host.hasPrefix("127.")) }

  init(scheme: String, authority: String) throws(AbsoluteURL.Refusal) {
    guard !authority.utf8.contains(UInt8(ascii: "@")) else {
      throw .init(code: .invalidURL, reason: "The URL holds a user name or password. Use Authentication.basic.")
    }
    let invalid = AbsoluteURL.Refusal(code: .invalidURL, reason: "The URL's host or port is not valid.")
    var name = authority[...]
    var port: UInt16?
    if !name.hasSuffix("]"), let colon = name.lastIndex(of: ":") {
      let digits = name[colon...].dropFirst()
      port = UInt16(digits)
      guard digits.isEmpty || (port != nil && digits.utf8.allSatisfy(\.isDigit)) else { throw invalid }
      name = name[..<colon]
    }
    guard let host = Self.canonical(host: name) else { throw invalid }
    isSecure = scheme == "https"
    self.host = host
    self.port = port == (isSecure ? 443 : 80) ? nil : port
    text = "\(scheme)://\(host)" + (self.port.map { ":\($0)" } ?? "")
  }

  private static func canonical(host: Substring) -> String? {
    func isPlain(_ name: some StringProtocol) -> Bool { !name.isEmpty && name.utf8.allSatisfy(\.isUnreserved) }
    if isPlain(host) { return host.lowercased() }
    // Foundation checks IPv6 addresses and turns international names into their ASCII form.
    guard let parsed = URL(string: "http://\(host)")?.absoluteString.dropFirst("http://".count) else { return nil }
    let isIPv6 =
      parsed.count > 2 && parsed.hasPrefix("[") && parsed.hasSuffix("]")
      && parsed.utf8.dropFirst().dropLast().allSatisfy { $0.isHexDigit || $0 == .colon || $0 == .dot }
    return isIPv6 || isPlain(parsed) ? parsed.lowercased() : nil
  }

  package static func == (left: Origin, right: Origin) -> Bool { left.text == right.text }
  package func hash(into hasher: inout Hasher) { hasher.combine(text) }
}
