import Foundation

/// Credentials, and the one origin that they are sent to: the base URL's, unless ``scoped(to:)`` names another.
///
/// A request that has an `Authorization` header of its own is left as it is. Copies of a value share its state, so
/// clients configured with the same value share one renewal.
public struct Authentication: Sendable, CustomReflectable {
  enum Source: Sendable {
    case fixed(String)
    case renewable(RenewableCredential)
    case challenged(ChallengeResponder)
  }

  let source: Source
  private(set) var scope: Result<Origin, AbsoluteURL.Refusal>?

  /// A user name and password, sent with each request (RFC 7617, in UTF-8).
  public static func basic(user: String, password: String) -> Authentication {
    Authentication(source: .fixed("Basic " + Data("\(user):\(password)".utf8).base64EncodedString()))
  }

  /// A token, sent with each request.
  ///
  /// After a 401, one call of `refresh` serves every waiting request, and each is repeated once with the new token.
  /// `refresh` may use the same client. If it throws or outlasts the timeout, the waiting calls throw
  /// ``TransportError`` with the code `authenticationFailed`.
  public static func bearer(_ token: String, refresh: (@Sendable () async throws -> String)? = nil) -> Authentication {
    guard let refresh else { return Authentication(source: .fixed("Bearer \(token)")) }
    return Authentication(
      source: .renewable(RenewableCredential("Bearer \(token)") { "Bearer \(try await refresh())" }))
  }

  /// Credentials that are looked up, as from a keychain, when a server answers 401.
  ///
  /// `provider` is asked for any origin that challenges, and must check which one it is. It returns `basic` or
  /// `bearer` credentials, or `nil` to let the 401 stand. They are then sent up front, to that origin only.
  public static func onChallenge(
    _ provider: @escaping @Sendable (AuthenticationChallenge) async throws -> Authentication?
  ) -> Authentication {
    Authentication(source: .challenged(ChallengeResponder(provider: provider)))
  }

  /// Returns these credentials for the origin (scheme, host and port) of `url` alone.
  public func scoped(to url: URL) -> Authentication {
    Authentication(source: source, scope: Result { () throws(AbsoluteURL.Refusal) in try AbsoluteURL(url).origin })
  }

  /// Nothing, so that a dump shows no secret.
  public var customMirror: Mirror { Mirror(self, children: [:]) }

  /// What to send to an origin, or `nil` if these credentials do not belong to it.
  func credential(for origin: Origin, home: Origin?) throws(AbsoluteURL.Refusal) -> Credential? {
    let owner = try scope?.get()
    switch source {
    case .challenged(let responder): return owner == nil || owner == origin ? responder.credential(for: origin) : nil
    case _ where owner ?? home == nil:
      throw .init(code: .noBaseURL, reason: "The credentials have no origin. Set a base URL, or use scoped(to:).")
    case _ where owner ?? home != origin: return nil
    case .fixed(let value): return Credential(value: value)
    case .renewable(let renewable): return renewable.credential
    }
  }
}

/// A server's demand for credentials.
public struct AuthenticationChallenge: Sendable, Hashable {
  /// Who asks, such as `https://example.com:8443`.
  public let origin: String
  /// The first scheme in `WWW-Authenticate`, in lower case, such as `basic`.
  public let scheme: String?
  /// The protected area that the server names.
  public let realm: String?

  init(_ response: RESTResponse) {
    let header = response.headers["WWW-Authenticate"] ?? ""
    origin = response.location.origin.text
    scheme = header.split { $0 == " " || $0 == "," }.first?.lowercased()
    realm = header.range(of: "realm=", options: .caseInsensitive).map { Self.parameter(at: header[$0.upperBound...]) }
  }

  /// Reads a token or a quoted string.
  private static func parameter(at start: Substring) -> String {
    guard start.first == "\"" else { return String(start.prefix { $0 != "," && $0 != " " }) }
    var (rest, value) = (start.dropFirst(), "")
    while let character = rest.popFirst(), character != "\"" {
      value.append(character == "\\" ? rest.popFirst() ?? character : character)
    }
    return value
  }
}
