import Foundation

/// A pattern, and the way to get the value of each key from an object.
struct RouteTemplate: Sendable {
  typealias Getter = @Sendable (Any, ReferenceReader) throws -> Any?

  let pattern: PathPattern
  /// For the keys that were given as key paths. The others are looked up by name.
  var getters: [String: Getter] = [:]
  var escapes: Bool = true

  /// The path for an object, where there is no store to follow a reference in.
  func path(for object: Any?, by defaults: WireDefaults = WireDefaults()) throws -> RequestPath {
    guard let path = try ReferenceReader.withoutStore({ try fill(from: object, following: $0, by: defaults).path })
    else {
      throw RouteError.followsReference
    }
    return path
  }

  func fill(from object: Any?, following references: ReferenceReader, by defaults: WireDefaults) throws -> (
    path: RequestPath, values: [JSONValue.Member]
  ) {
    var values: [JSONValue.Member] = []
    let path = try pattern.path(escaping: escapes) { key in
      guard let object else { return nil }
      let value =
        if let getter = getters[key] { try getter(object, references) } else {
          try Self.value(key, of: object, references)
        }
      guard let text = value.flatMap({ Self.text(of: $0, by: defaults) }) else { return nil }
      values.append((key, JSONValue(text)))
      return text
    }
    return (path, values)
  }

  private static func value(_ key: String, of object: Any, _ references: ReferenceReader) throws -> Any? {
    if let whole = key.utf8.contains(UInt8(ascii: ".")) ? member(key, of: object) : nil { return whole }
    return try key.split(separator: ".").reduce(object) { (value: Any?, name) in
      guard let value = value.flatMap(unwrapped) else { return nil }
      guard let reference = value as? any FollowableReference else { return member(String(name), of: value) }
      return name == "id" ? value : try reference.object(in: references).flatMap { member(String(name), of: $0) }
    }
  }

  private static func member(_ name: String, of object: Any) -> Any? {
    if let parameters = object as? Parameters { return parameters[name] }
    if type(of: object) == JSONValue.self { return (object as? JSONValue)?[name] }
    let mirror = Mirror(reflecting: object)
    if mirror.displayStyle == .dictionary { return (object as? [String: Any])?[name] }
    return sequence(first: mirror, next: \.superclassMirror).lazy.flatMap(\.children).first { $0.label == name }?.value
  }

  private static func unwrapped(_ value: Any) -> Any? {
    guard value is any OptionalValue else { return value }
    let mirror = Mirror(reflecting: value)
    return mirror.displayStyle == .optional ? mirror.children.first.flatMap { unwrapped($0.value) } : value
  }

  /// A value as the wire spells it, or `nil` if it is nil or has no plain spelling.
  static func text(of value: Any, by defaults: WireDefaults = WireDefaults()) -> String? {
    if type(of: value) == Int.self { return (value as? Int).map(String.init) }
    if type(of: value) == String.self { return value as? String }
    guard let value = unwrapped(value) else { return nil }
    if let value = asEncodable(value) { return (try? JSONValue(encoding: value, defaults: defaults))?.scalarText }
    if let value = asRawRepresentable(value) { return text(of: value.rawValue, by: defaults) }
    return ownDescription(of: value)
  }
}
