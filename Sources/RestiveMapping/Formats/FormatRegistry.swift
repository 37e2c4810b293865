import Foundation

/// The formats that bodies are read and written in, by media type.
///
/// An entry may be a pattern with one `*`, such as `*+json` or `text/*`. An exact entry wins, then the longest pattern.
public struct FormatRegistry: Sendable {
  private var formats: [String: PayloadFormat] = [:]

  /// A registry with no formats.
  public init() {}

  /// JSON, forms, XML and property lists, with the types that end in `+json` and `+xml`.
  public static let standard: FormatRegistry = {
    var registry = FormatRegistry()
    for type: MediaType in [.json, "text/json", "*+json"] { registry[type] = .json }
    for type: MediaType in [.xml, "text/xml", "*+xml"] { registry[type] = .xml }
    registry[.form] = .form
    registry[.propertyList] = .propertyList
    return registry
  }()

  /// The format that serves a media type. Set it to add or replace an entry, or to `nil` to remove one.
  public subscript(type: MediaType) -> PayloadFormat? {
    get {
      formats[type.essence]
        ?? formats.filter { Self.matches($0.key, type.essence) }.max {
          ($0.key.count, $0.key) < ($1.key.count, $1.key)
        }?
        .value
    }
    set { formats[type.essence] = newValue }
  }

  /// Reads a body.
  public func decode(_ data: Data, as type: MediaType) throws -> JSONValue {
    try document(from: data, as: type).value()
  }

  /// Writes a body.
  public func encode(_ value: JSONValue, as type: MediaType) throws -> Data {
    try withFormat(for: type, failing: .unencodable) { try $0.serialize(value) }
  }

  package func document(from data: Data, as type: MediaType) throws -> JSONDocument {
    try withFormat(for: type, failing: .malformed) { try $0.parse(data, type) }
  }

  private func withFormat<Value>(
    for type: MediaType, failing code: MappingError.Code, _ body: (PayloadFormat) throws -> Value
  ) throws -> Value {
    guard let format = self[type] else {
      throw MappingError(
        .unsupportedFormat,
        "No format is registered for \(type.essence). Check the URL and the Accept header, or register one.")
    }
    do {
      return try body(format)
    } catch let error where !(error is MappingError) {
      throw MappingError(code, "The body is not valid \(type.essence): \(error)", underlying: error)
    }
  }

  private static func matches(_ pattern: String, _ essence: String) -> Bool {
    guard let star = pattern.firstIndex(of: "*") else { return false }
    return pattern == "*/*" || (essence.hasPrefix(pattern[..<star]) && essence.hasSuffix(pattern[star...].dropFirst()))
  }
}
