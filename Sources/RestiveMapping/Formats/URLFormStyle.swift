/// How values are spelled in a query string or a form body.
///
/// All but `A-Za-z0-9-._~` is escaped as UTF-8. An object nests as `a[b]=1`, and `null` is an empty value.
public struct URLFormStyle: Sendable, Hashable, Codable {
  /// How a list of plain values is spelled. A list of objects is always `a[][b]=1`.
  public struct ArrayStyle: Sendable, Hashable, Codable {
    private let name: String

    /// `a[]=1&a[]=2`
    public static let brackets: ArrayStyle = ArrayStyle(name: "brackets")
    /// `a=1&a=2`
    public static let repeated: ArrayStyle = ArrayStyle(name: "repeated")
    /// `a=1,2`, where a comma inside a value is escaped.
    public static let commas: ArrayStyle = ArrayStyle(name: "commas")
  }

  /// How a boolean is spelled.
  public struct BooleanStyle: Sendable, Hashable, Codable {
    private let name: String

    /// `true` and `false`
    public static let words: BooleanStyle = BooleanStyle(name: "words")
    /// `1` and `0`
    public static let digits: BooleanStyle = BooleanStyle(name: "digits")
  }

  /// How lists are spelled.
  public var arrays: ArrayStyle
  /// How booleans are spelled.
  public var booleans: BooleanStyle

  /// Makes a style.
  public init(arrays: ArrayStyle = .brackets, booleans: BooleanStyle = .words) {
    self.arrays = arrays
    self.booleans = booleans
  }

  /// The members of an object as a query string, in their order.
  ///
  /// - Throws: ``MappingError`` if the value is not an object.
  public func encode(_ value: JSONValue) throws -> String {
    try pairs(of: value, escape: PercentCoding.encode).map { "\($0.name)=\($0.value)" }.joined(separator: "&")
  }

  /// The names and values of a form, not escaped.
  package func pairs(of value: JSONValue) throws -> [(name: String, value: String)] {
    try pairs(of: value) { $0 }
  }

  private func pairs(of value: JSONValue, escape: (String) -> String) throws -> [(name: String, value: String)] {
    guard let members = value.members else {
      throw MappingError(.unencodable, "A form or query needs an object. Put the value under a root key, or send JSON.")
    }
    var pairs: [(name: String, value: String)] = []
    func add(_ value: JSONValue, as name: String) {
      switch value.storage {
      case .object(let members):
        for (key, value) in members { add(value, as: "\(name)[\(key)]") }
      case .array(let elements) where arrays == .brackets || elements.contains { $0.scalarText == nil && !$0.isNull }:
        for element in elements { add(element, as: name + "[]") }
      case .array(let elements) where arrays == .commas && !elements.isEmpty:
        pairs.append((escape(name), elements.map { escape(text(of: $0)) }.joined(separator: ",")))
      case .array(let elements):
        for element in elements { add(element, as: name) }
      default:
        pairs.append((escape(name), escape(text(of: value))))
      }
    }
    value.withStack { for (key, value) in members { add(value, as: key) } }
    return pairs
  }

  private func text(of scalar: JSONValue) -> String {
    if booleans == .digits, let bool = scalar.bool { bool ? "1" : "0" } else { scalar.scalarText ?? "" }
  }
}
