import Foundation
import RestiveMapping

/// Keeps the cookies that servers set, in memory, and sends them back (RFC 6265).
///
/// Stricter than a browser in one way: a cookie without `Domain` goes back only to the port that set it. The jar has
/// no list of public suffixes. It holds at most 3,000 cookies of 4 KiB each, and drops the oldest beyond that.
public final class CookieJar: Sendable, CustomReflectable {
  private struct Cookie {
    var name: String
    var value: String
    var domain: String
    var port: UInt16?
    var includesSubdomains: Bool = false
    var path: String
    var isSecure: Bool = false
    var expiry: Date = .distantFuture

    func matches(_ url: AbsoluteURL) -> Bool {
      let origin = url.origin
      let isHome = includesSubdomains ? origin.isWithin(domain) : origin.host == domain && origin.port == port
      return isHome && (origin.isSecure || !isSecure)
        && (url.path == path || url.path.hasPrefix(path.hasSuffix("/") ? path : path + "/"))
    }
  }

  private let cookies: Locked<[Cookie]> = Locked([])

  /// Creates an empty jar.
  public init() {}

  /// The names and values that a request to `url` would carry.
  public func values(for url: URL) -> [String: String] {
    let found = (try? AbsoluteURL(url)).map(matching) ?? []
    return Dictionary(found.map { ($0.name, $0.value) }) { mostSpecific, _ in mostSpecific }
  }

  /// Stores a cookie as if `url` had answered with this `Set-Cookie` value. One that is not valid is ignored.
  public func store(_ setCookie: String, from url: URL) {
    if let location = try? AbsoluteURL(url) { store(setCookie, from: location) }
  }

  /// Forgets every cookie, as when a user signs out.
  public func removeAll() { cookies.withLock { $0 = [] } }

  /// Nothing, so that a dump shows no secret.
  public var customMirror: Mirror { Mirror(self, children: [:]) }

  func header(for url: AbsoluteURL) -> String? {
    let found = matching(url)
    return found.isEmpty ? nil : found.map { "\($0.name)=\($0.value)" }.joined(separator: "; ")
  }

  func store(_ setCookie: String, from url: AbsoluteURL) {
    guard let cookie = Self.parse(setCookie, from: url) else { return }
    cookies.withLock { cookies in
      let place = cookies.firstIndex {
        ($0.name, $0.domain, $0.port, $0.path) == (cookie.name, cookie.domain, cookie.port, cookie.path)
      }
      if let place { cookies[place] = cookie } else { cookies.append(cookie) }
      let now = Date()
      cookies.removeAll { $0.expiry <= now }
      if cookies.count > 3000 { cookies.removeFirst() }
    }
  }

  private func matching(_ url: AbsoluteURL) -> [Cookie] {
    cookies.withLock { $0 }.filter { $0.matches(url) && $0.expiry > Date() }.sorted { $0.path.count > $1.path.count }
  }

  private static func parse(_ text: String, from url: AbsoluteURL) -> Cookie? {
    guard text.utf8.count <= 4096, !text.utf8.contains(where: { $0 < 32 || $0 == 127 }) else { return nil }
    let pairs = text.utf8.split(separator: UInt8(ascii: ";"), omittingEmptySubsequences: false).map { item in
      let sides = item.split(separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
      return sides.map { String(decoding: $0.trimmed, as: UTF8.self) }
    }
    guard pairs[0].count == 2, !pairs[0][0].isEmpty else { return nil }
    let attributes = Dictionary(pairs.dropFirst().map { ($0[0].lowercased(), $0.dropFirst().first ?? "") }) { $1 }
    let directory = url.directory == "/" ? "/" : String(url.directory.dropLast())
    var cookie = Cookie(
      name: pairs[0][0], value: pairs[0][1], domain: url.origin.host, port: url.origin.port,
      path: attributes["path"].flatMap { $0.hasPrefix("/") ? $0 : nil } ?? directory)
    cookie.isSecure = attributes["secure"] != nil
    if let domain = attributes["domain"]?.lowercased().trimmingPrefix("."), !domain.isEmpty {
      guard url.origin.isWithin(String(domain)), domain.contains(".") || domain == url.origin.host else { return nil }
      (cookie.domain, cookie.port, cookie.includesSubdomains) = (String(domain), nil, true)
    }
    if let seconds = attributes["max-age"].flatMap({ Int64($0) }) {
      cookie.expiry = seconds > 0 ? Date(timeIntervalSinceNow: Double(seconds)) : .distantPast
    } else if let date = attributes["expires"] {
      // Besides the three HTTP spellings, servers write "Thu, 01-Jan-1970 00:00:00 GMT".
      cookie.expiry = HTTPDate.parse(date) ?? HTTPDate.parse(date.replacing("-", with: " ")) ?? .distantFuture
    }
    return cookie
  }
}

extension Origin {
  fileprivate func isWithin(_ domain: String) -> Bool { host == domain || (!isAddress && host.hasSuffix("." + domain)) }
}
