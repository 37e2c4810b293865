import Foundation
import RestiveMapping

/// Checks one mapping against a payload, with any test framework: each check throws if it does not hold.
///
///     let check = try MappingCheck(Issue.mapping, payload: fixtures.data("issue.json"))
///     try check.expect("title", mapsTo: \.title, as: "Crash on launch")
///     try check.expect("user", mapsTo: \.user?.login) { $0?.isEmpty == false }
public struct MappingCheck<Model: Sendable>: Sendable {
  /// A check that does not hold.
  public struct Failure: LocalizedError, CustomStringConvertible {
    /// Why a check does not hold. More may be added.
    public struct Code: Hashable, Sendable, CustomStringConvertible {
      /// The code's name.
      public let description: String

      /// The payload has no such key path.
      public static var notInPayload: Code { Code(description: "notInPayload") }
      /// The property does not depend on the key path.
      public static var notMapped: Code { Code(description: "notMapped") }
      /// The key path fills the property, but with another value.
      public static var wrongValue: Code { Code(description: "wrongValue") }
    }

    /// Why the check does not hold.
    public let code: Code
    /// What was expected and what was found.
    public let description: String

    /// The same text as ``description``.
    public var errorDescription: String? { description }
  }

  /// What the mapping made of the payload.
  public let model: Model
  private let payload: JSONValue
  private let decode: @Sendable (JSONValue) throws -> Model

  /// Maps a JSON payload.
  ///
  /// - Throws: ``MappingError`` if it cannot be mapped at all.
  public init(_ mapping: Mapping<Model>, payload: Data, options: MappingOptions = MappingOptions()) throws {
    self.payload = try JSONValue(parsing: payload)
    decode = { try mapping.decode($0.serialized(), options: options) }
    model = try decode(self.payload)
  }

  /// Checks that a dotted key path of the payload fills a property with `expected`.
  public func expect<Value: Equatable>(_ source: String, mapsTo property: (Model) -> Value, as expected: Value) throws {
    try expect(source, mapsTo: property, expected: "\(expected)") { $0 == expected }
  }

  /// Checks that a dotted key path of the payload fills a property, with a value that meets `condition`.
  public func expect<Value: Equatable>(
    _ source: String, mapsTo property: (Model) -> Value, where condition: (Value) -> Bool = { _ in true }
  ) throws {
    try expect(source, mapsTo: property, expected: "a value that meets the condition", condition)
  }

  private func expect<Value: Equatable>(
    _ source: String, mapsTo property: (Model) -> Value, expected: String, _ condition: (Value) -> Bool
  ) throws {
    let keys = source.split(separator: ".").map(String.init)[...]
    guard let present = keys.reduce(payload, { $0?[$1] }) else {
      throw Failure(
        code: .notInPayload, description: "The payload has no \"\(source)\". Check the key path, or the fixture.")
    }
    // A mapping is a function, so the way to see whether it reads a key is to change that key.
    let value = property(model)
    let isMapped = Self.variants(of: present).contains { variant in
      guard let other = try? decode(Self.setting(keys, to: variant, in: payload)) else { return false }
      return property(other) != value
    }
    guard isMapped else {
      throw Failure(
        code: .notMapped, description: "\"\(source)\" does not fill this property of \(Model.self). Give it a field.")
    }
    guard condition(value) else {
      throw Failure(code: .wrongValue, description: "\"\(source)\" fills the property with \(value), not \(expected).")
    }
  }

  /// Other values that are likely to be valid in the same place. `nil` takes the key away.
  private static func variants(of value: JSONValue) -> [JSONValue?] {
    let nested: [JSONValue?] =
      (value.members ?? []).flatMap { key, member in variants(of: member).map { setting([key], to: $0, in: value) } }
    let similar: [JSONValue?] = [value.string.map { JSONValue($0 + "1") }, value.array.map { JSONValue($0 + $0) }]
    return [nil, .null, true, false, 1, 2, [], [1]] + similar + nested
  }

  private static func setting(_ keys: ArraySlice<String>, to value: JSONValue?, in object: JSONValue) -> JSONValue {
    guard let key = keys.first else { return object }
    var object = object
    object[key] = keys.count == 1 ? value : setting(keys.dropFirst(), to: value, in: object[key] ?? [:])
    return object
  }
}
