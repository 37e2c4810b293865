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

/// The value, if it is `RawRepresentable`.
package func asRawRepresentable(_ value: Any) -> (any RawRepresentable)? {
  func cast<Value: RawRepresentable>(to _: Value.Type) -> (any RawRepresentable)? { value as? Value }
  return value as? any RawRepresentable ?? (type(of: value) as? any RawRepresentable.Type).flatMap { cast(to: $0) }
}

/// The value's `description`, if it is `CustomStringConvertible`.
package func ownDescription(of value: Any) -> String? {
  func describe<Value: CustomStringConvertible>(as _: Value.Type) -> String? { (value as? Value)?.description }
  return (value as? any CustomStringConvertible)?.description
    ?? (type(of: value) as? any CustomStringConvertible.Type).flatMap { describe(as: $0) }
}

/// The value, if it is `Identifiable`.
package func asIdentifiable(_ value: Any) -> (any Identifiable)? {
  func cast<Value: Identifiable>(to _: Value.Type) -> (any Identifiable)? { value as? Value }
  return value as? any Identifiable ?? (type(of: value) as? any Identifiable.Type).flatMap { cast(to: $0) }
}
