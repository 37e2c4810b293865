import Foundation

/// Query, form or body parameters, in the order written. A `nil` is left out; `JSONValue.null` is sent.
///
///     let parameters: Parameters = ["page": page, "labels": ["bug", "docs"]]
public struct Parameters: Sendable, Encodable, ExpressibleByDictionaryLiteral {
  private var entries: [(name: String, value: any Encodable & Sendable)] = []

  /// Makes parameters in the order written. A name given twice takes the later value.
  public init(dictionaryLiteral elements: (String, (any Encodable & Sendable)?)...) {
    for (name, value) in elements { self[name] = value }
  }

  /// The members of a JSON object, such as ``Mapping/encode(_:)`` gives. Any other value has none.
  public init(_ object: JSONValue) {
    entries = (object.members ?? []).map { ($0.key, $0.value) }
  }

  /// Whether there are no parameters.
  public var isEmpty: Bool { entries.isEmpty }

  /// The value of one parameter. Setting `nil` removes it.
  public subscript(name: String) -> (any Encodable & Sendable)? {
    get { entries.first { $0.name == name }?.value }
    set {
      let index = entries.firstIndex { $0.name == name }
      let range = index.map { $0..<$0 + 1 } ?? entries.count..<entries.count
      entries.replaceSubrange(range, with: newValue.map { [(name, $0)] } ?? [])
    }
  }

  /// These parameters and then the others, whose values win where a name is in both.
  public func merging(_ other: Parameters) -> Parameters {
    other.entries.reduce(into: self) { $0[$1.name] = $1.value }
  }

  /// The parameters as a JSON object. Dictionaries among them are sorted by key.
  package func json() throws -> JSONValue {
    isEmpty ? [:] : try JSONValue(encoding: self)
  }

  /// These parameters with their values as an API spells them. Their names stay as they were written.
  package func spelled(by defaults: WireDefaults) throws -> Parameters {
    guard defaults.changesSpelling else { return self }
    func spell(_ value: some Encodable) throws -> JSONValue { try JSONValue(encoding: value, defaults: defaults) }
    var spelled = self
    spelled.entries = try entries.filter { ($0.value as? any OptionalValue)?.isNil != true }.map { name, value in
      let written: JSONValue = try spell(value)
      return (name, written)
    }
    return spelled
  }

  /// Writes the parameters as an object.
  public func encode(to encoder: any Encoder) throws {
    var object = encoder.container(keyedBy: AnyCodingKey.self)
    for (name, value) in entries where (value as? any OptionalValue)?.isNil != true {
      try object.encode(value, forKey: AnyCodingKey(stringValue: name))
    }
  }
}

/// Lets an optional be recognised when its type is not known.
package protocol OptionalValue {
  static var wrappedType: Any.Type { get }
  var isNil: Bool { get }
}

extension Optional: OptionalValue {
  package static var wrappedType: Any.Type { Wrapped.self }
  package var isNil: Bool { self == nil }
}
