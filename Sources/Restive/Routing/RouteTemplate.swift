import Foundation

/// A pattern, and the way to get the value of each key from an object.
struct RouteTemplate: Sendable {
  typealias Getter = @Sendable (Any, StoreTransaction?) throws -> Any?

  let pattern: PathPattern
  /// For the keys that were given as key paths. The others are looked up by name.
  var getters: [String: Getter] = [:]
  var escapes: Bool = true

  /// Throws an error that `needsStore` if a key goes through a reference and there is no transaction.
  func fill(from object: Any?, in transaction: StoreTransaction?) throws -> (
    path: RequestPath, values: [JSONValue.Member]
  ) {
    var values: [JSONValue.Member] = []
    let path = try pattern.path(escaping: escapes) { key in
      guard let object else { return nil }
      let value =
        if let getter = getters[key] { try getter(object, transaction) } else {
          try Self.value(key, of: object, transaction)
        }
      guard let text = value.flatMap(Self.text) else { return nil }
      values.append((key, JSONValue(text)))
      return text
    }
    return (path, values)
  }

  private static func value(_ key: String, of object: Any, _ transaction: StoreTransaction?) throws -> Any? {
    if let whole = key.utf8.contains(UInt8(ascii: ".")) ? member(key, of: object) : nil { return whole }
    return try key.split(separator: ".").reduce(object) { (value: Any?, name) in
      guard let value = value.flatMap(unwrapped) else { return nil }
      guard let reference = value as? any FollowableReference else { return member(String(name), of: value) }
      return name == "id" ? value : try reference.anyReferent(in: transaction).flatMap { member(String(name), of: $0) }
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
  static func text(of value: Any) -> String? {
    if type(of: value) == Int.self { return (value as? Int).map(String.init) }
    if type(of: value) == String.self { return value as? String }
    switch unwrapped(value) {
    case let value as any Encodable: return (try? JSONValue(encoding: value))?.scalarText
    case let value as any RawRepresentable: return text(of: value.rawValue)
    case let value as any CustomStringConvertible: return value.description
    default: return nil
    }
  }
}

protocol FollowableReference {
  func anyReferent(in transaction: StoreTransaction?) throws -> Any?
}

extension Reference: FollowableReference {
  func anyReferent(in transaction: StoreTransaction?) throws -> Any? { try referent(in: transaction) }

  /// The stored object; `nil` if it is missing or still a draft, whose values the server would not know.
  func referent(in transaction: StoreTransaction?) throws -> Model? {
    guard let transaction else {
      throw RouteError(code: .needsStore, description: "The path follows a reference. Use a manager that has a store.")
    }
    guard let change = try transaction.changes(of: self).first else { return try transaction.find(self) }
    // The server's version, which is there also when a queued delete has hidden the object.
    return change.kind == .create ? nil : try transaction.versions(of: change.id, as: Model.self).before
  }
}
