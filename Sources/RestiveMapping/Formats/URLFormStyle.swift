/// How values are spelled in a query string or a form body.
///
/// All but `A-Za-z0-9-._~` is escaped as UTF-8. An object nests as `a[b]=1`, and `null` is an empty value.
public struct URLFormStyle: Sendable, Hashable, Codable {
  /// How a list of plain values is spelled. A list of objects is `a[][b]=1`, unless it is ``indexed``.
  public struct ArrayStyle: Sendable, Hashable, Codable {
    private let name: String

    /// `a[]=1&a[]=2`
    public static let brackets: ArrayStyle = ArrayStyle(name: "brackets")
    /// `a=1&a=2`
    public static let repeated: ArrayStyle = ArrayStyle(name: "repeated")
    /// `a=1,2`, where a comma inside a value is escaped.
    public static let commas: ArrayStyle = ArrayStyle(name: "commas")
    /// `a[0]=1&a[1]=2`, and `a[0][b]=1` for objects, as PHP and Stripe read them.
    public static let indexed: ArrayStyle = ArrayStyle(name: "indexed")
  }

  /// How a list with no elements is spelled.
  public struct EmptyArrayStyle: Sendable, Hashable, Codable {
    private let name: String

    /// It is left out, so the server cannot tell that it was emptied.
    public static let omitted: EmptyArrayStyle = EmptyArrayStyle(name: "omitted")
    /// `a=`
    public static let emptyValue: EmptyArrayStyle = EmptyArrayStyle(name: "emptyValue")
    /// `a[]=`
    public static let emptyBrackets: EmptyArrayStyle = EmptyArrayStyle(name: "emptyBrackets")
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
  /// How empty lists are spelled.
  public var emptyArrays: EmptyArrayStyle = .omitted

  /// Makes a style that leaves empty lists out.
  public init(arrays: ArrayStyle = .brackets, booleans: BooleanStyle = .words) {
    self.arrays = arrays
    self.booleans = booleans
  }

  /// Makes a style with a spelling for empty lists.
  public init(arrays: ArrayStyle = .brackets, booleans: BooleanStyle = .words, emptyArrays: EmptyArrayStyle) {
    self.init(arrays: arrays, booleans: booleans)
    self.emptyArrays = emptyArrays
  }

  /// Restores a saved style. One that names no spelling for empty lists leaves them out.
  public init(from decoder: any Decoder) throws {
    let container = try decoder.container(keyedBy: CodingKeys.self)
    arrays = try container.decode(ArrayStyle.self, forKey: .arrays)
    booleans = try container.decode(BooleanStyle.self, forKey: .booleans)
    emptyArrays = try container.decodeIfPresent(EmptyArrayStyle.self, forKey: .emptyArrays) ?? .omitted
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
      case .array(let elements) where elements.isEmpty:
        if emptyArrays != .omitted { pairs.append((escape(emptyArrays == .emptyBrackets ? name + "[]" : name), "")) }
      case .array(let elements) where arrays == .indexed:
        for (index, element) in elements.enumerated() { add(element, as: "\(name)[\(index)]") }
      case .array(let elements) where arrays == .brackets || elements.contains { $0.scalarText == nil && !$0.isNull }:
        for element in elements { add(element, as: name + "[]") }
      case .array(let elements) where arrays == .commas:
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
