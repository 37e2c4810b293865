import Foundation
import RestiveHTTP
import RestiveMapping

/// A request as a stub received it.
public struct ReceivedRequest: Sendable {
  /// The method.
  public let method: HTTPMethod
  /// The path and query, escaped as they were sent: `/users/7?full=true`.
  public let target: String
  /// The header fields.
  public let headers: HTTPHeaders
  /// The body.
  public let body: Data
  /// Which of a server's connections it came on, counted from 1; 0 for a ``StubTransport``.
  public let connection: Int
  /// The decoded values of the keys in the pattern that matched.
  public internal(set) var arguments: [String: String] = [:]

  /// The path, escaped as it was sent.
  public var path: String { String(target.prefix { $0 != "?" }) }

  /// The decoded query. Of a repeated name, the last value is kept.
  public var query: [String: String] {
    Dictionary(AbsoluteURL.items(inQuery: String(target.drop { $0 != "?" }.dropFirst()))) { $1 }
  }

  /// The body as UTF-8 text.
  public var text: String { String(decoding: body, as: UTF8.self) }

  /// Parses the body by its `Content-Type`, or as JSON if it has none.
  public func value() throws -> JSONValue {
    try FormatRegistry.standard.decode(body, as: headers["Content-Type"].map { MediaType($0) } ?? .json)
  }
}
