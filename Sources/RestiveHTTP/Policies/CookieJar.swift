import Foundation
import RestiveMapping

/// Keeps the cookies that servers set, in memory, and sends them back (RFC 6265).
///
/// Stricter than a browser in one way: a cookie without `Domain` goes back only to the port that set it. The jar has
/// no list of public suffixes. It holds at most 3,000 cookies of 4 KiB each, and drops the oldest beyond that.
public final class CookieJar: Sendable, CustomReflectable {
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
    guard let cookie = Cookie(setCookie, from: url) else { return }
    cookies.withLock { cookies in
      let place = cookies.firstIndex(where: cookie.replaces)
      if let place { cookies[place] = cookie } else { cookies.append(cookie) }
      let now = Date()
      cookies.removeAll { $0.expiry <= now }
      if cookies.count > 3000 { cookies.removeFirst() }
    }
  }

  private func matching(_ url: AbsoluteURL) -> [Cookie] {
    cookies.withLock { $0 }.filter { $0.matches(url) && $0.expiry > Date() }.sorted { $0.path.count > $1.path.count }
  }
}
