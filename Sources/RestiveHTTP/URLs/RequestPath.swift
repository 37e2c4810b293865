import Foundation
import RestiveMapping

/// A path with its query, or an absolute URL.
///
/// An interpolated value is escaped, so that it stays one segment or one query value:
///
///     let path: RequestPath = "users/\(name)/repos?sort=\(order)"
///
/// A value in the path that is empty, `.` or `..` would address another resource, so sending such a path throws
/// ``RouteError``.
public struct RequestPath: Sendable, Hashable, ExpressibleByStringInterpolation, CustomStringConvertible {
  /// Builds a path from literal text and escaped values.
  public struct StringInterpolation: StringInterpolationProtocol {
    fileprivate var path: RequestPath = RequestPath(raw: "")

    /// Starts an empty path.
    public init(literalCapacity: Int, interpolationCount: Int) {}

    /// Adds text as written.
    public mutating func appendLiteral(_ literal: String) { path.text += literal }

    /// Adds text as written, so that its slashes separate segments.
    public mutating func appendInterpolation(raw text: String) { path.text += text }

    /// Adds a value, escaped.
    @_disfavoredOverload
    public mutating func appendInterpolation(_ value: some CustomStringConvertible) { append(value.description) }

    /// Adds a raw value, escaped.
    public mutating func appendInterpolation<Value: RawRepresentable>(_ value: Value)
    where Value.RawValue: CustomStringConvertible {
      append(value.rawValue.description)
    }

    /// Adds a date as ISO 8601, escaped.
    public mutating func appendInterpolation(_ date: Date) { append(ISO8601.string(from: date)) }

    private mutating func append(_ value: String) {
      if RequestPath.leavesItsSegment(value), !path.text.utf8.contains(UInt8(ascii: "?")) { path.refusedValue = value }
      path.text += PercentCoding.encode(value)
    }
  }

  package private(set) var text: String
  private var refusedValue: String?

  /// Takes the text as written.
  public init(raw: String) { text = raw }

  /// Takes an absolute URL, which replaces the client's base.
  public init(_ url: URL) { text = url.absoluteString }

  /// Takes the text as written.
  public init(stringLiteral value: String) { text = value }

  /// Takes literal text as written and values escaped.
  public init(stringInterpolation: StringInterpolation) { self = stringInterpolation.path }

  /// The path, with secret query values hidden.
  public var description: String { Redaction.url(text) }

  /// Adds segments at the end of the path, before any query.
  package mutating func append(_ segments: RequestPath) {
    let path = text.prefix { $0 != "?" }
    text = path + (path.isEmpty || path.hasSuffix("/") ? "" : "/") + segments.text + text[path.endIndex...]
    refusedValue = refusedValue ?? segments.refusedValue
  }

  static func leavesItsSegment(_ value: String) -> Bool { value.isEmpty || value == "." || value == ".." }

  func validatedText() throws(AbsoluteURL.Refusal) -> String {
    guard let refusedValue else { return text }
    throw .init(
      code: .invalidPathValue,
      reason: "The path value \"\(refusedValue)\" would address another resource. Check the value before sending.")
  }
}
