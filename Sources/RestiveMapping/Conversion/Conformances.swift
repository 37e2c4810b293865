// Xcode isolates an app's plain types to the main actor by default, and their conformances with them. A model may still
// hold such a type, and its generated coding code then uses those conformances on any thread. A cast of the value, as in
// `value as? any Encodable`, would fail on our threads, but a cast of its type does not. So cast an app's values with these.

/// The value, if it is `Encodable`.
@inline(__always)
package func asEncodable(_ value: some Any) -> (any Encodable)? {
  value as? any Encodable ?? isolatedEncodable(value)
}

private func isolatedEncodable(_ value: Any) -> (any Encodable)? {
  func cast<Value: Encodable>(to _: Value.Type) -> (any Encodable)? { value as? Value }
  return (type(of: value) as? any Encodable.Type).flatMap { cast(to: $0) }
}

/// The value, if it is `Codable`.
package func asCodable(_ value: Any) -> (any Codable)? {
  func cast<Value: Codable>(to _: Value.Type) -> (any Codable)? { value as? Value }
  return value as? any Codable ?? (type(of: value) as? any Codable.Type).flatMap { cast(to: $0) }
}

/// The value, if it is `Equatable`.
package func asEquatable(_ value: Any) -> (any Equatable)? {
  func cast<Value: Equatable>(to _: Value.Type) -> (any Equatable)? { value as? Value }
  return value as? any Equatable ?? (type(of: value) as? any Equatable.Type).flatMap { cast(to: $0) }
}

/// The value, if it is `Identifiable`.
package func asIdentifiable(_ value: Any) -> (any Identifiable)? {
  func cast<Value: Identifiable>(to _: Value.Type) -> (any Identifiable)? { value as? Value }
  return value as? any Identifiable ?? (type(of: value) as? any Identifiable.Type).flatMap { cast(to: $0) }
}
