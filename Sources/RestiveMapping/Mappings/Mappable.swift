/// A type that can be read from, and written to, a payload.
///
/// A `Codable` type conforms with no further code. Wherever it is nested, it is read by its own ``mapping``.
///
///     struct Label: Mappable, Codable {
///       let id: Int
///       let isArchived: Bool
///       static let mapping: Mapping<Label> = .codable(keys: .snakeCase)
///     }
public protocol Mappable: Sendable {
  /// How the type looks on the wire.
  static var mapping: Mapping<Self> { get }
}

extension Mappable where Self: Codable {
  /// The type's own conformance, with its keys as declared.
  public static var mapping: Mapping<Self> { .codable() }
}

extension Mappable where Self: Decodable {
  /// The conformance of a type that is only read, with its keys as declared.
  public static var mapping: Mapping<Self> { .codable() }
}

extension Array: Mappable where Element: Mappable {
  /// A list of elements, each by its own mapping.
  public static var mapping: Mapping<Self> { .byType }
}

extension Set: Mappable where Element: Mappable {
  /// A list of elements, each by its own mapping.
  public static var mapping: Mapping<Self> { .byType }
}

extension Optional: Mappable where Wrapped: Mappable {
  /// `null`, or a value by its own mapping.
  public static var mapping: Mapping<Self> { .byType }
}

extension Dictionary: Mappable where Key == String, Value: Mappable {
  /// An object whose values are read by their own mapping. Its keys are never restyled.
  public static var mapping: Mapping<Self> { .byType }
}

extension JSONValue: Mappable {}
