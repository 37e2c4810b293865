import RestiveMapping

/// Notes what a hand-written `encode(to:)` puts in a nested container, and encodes it again as one value.
final class RecordedValue: Encoder, Encodable {
  private struct Name: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }

    init(stringValue: String) { self.stringValue = stringValue }
    init?(intValue: Int) { nil }
  }

  private enum Shape { case keyed, unkeyed }

  /// `nil` if no such container was asked for.
  private var shape: Shape?
  /// What was written as a single value. Keys or elements may have been added to it.
  private var single: (any Encodable)?
  private var items: [(key: String, value: any Encodable)] = []

  var codingPath: [any CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { StoredUserInfo.current }

  func encode(to encoder: any Encoder) throws {
    if let single {
      var container = encoder.singleValueContainer()
      try container.encode(single)
    }
    switch shape {
    case nil where single != nil: break
    case .keyed, nil:
      var container = encoder.container(keyedBy: Name.self)
      for (key, value) in items { try container.encode(value, forKey: Name(stringValue: key)) }
    case .unkeyed:
      var container = encoder.unkeyedContainer()
      for (_, value) in items { try container.encode(value) }
    }
  }

  func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedEncodingContainer<Key> {
    shape = .keyed
    return KeyedEncodingContainer(Container(recording: self))
  }

  func unkeyedContainer() -> any UnkeyedEncodingContainer {
    shape = .unkeyed
    return Container<Name>(recording: self)
  }

  func singleValueContainer() -> any SingleValueEncodingContainer { Single(recording: self) }

  private struct Single: SingleValueEncodingContainer {
    let recording: RecordedValue

    var codingPath: [any CodingKey] { [] }

    func encodeNil() { encode(Bool?.none) }
    func encode<Value: Encodable>(_ value: Value) { recording.single = value }
  }

  private struct Container<Key: CodingKey>: KeyedEncodingContainerProtocol, UnkeyedEncodingContainer {
    let recording: RecordedValue

    var codingPath: [any CodingKey] { [] }
    var count: Int { recording.items.count }

    func encodeNil() { encode(Bool?.none) }
    func encodeNil(forKey key: Key) { encode(Bool?.none, forKey: key) }
    func encode<Value: Encodable>(_ value: Value) { recording.items.append(("", value)) }
    func encode<Value: Encodable>(_ value: Value, forKey key: Key) { recording.items.append((key.stringValue, value)) }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type) -> KeyedEncodingContainer<Nested> {
      superEncoder().container(keyedBy: type)
    }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<
      Nested
    > {
      nested(key.stringValue).container(keyedBy: type)
    }

    func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { superEncoder().unkeyedContainer() }
    func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
      nested(key.stringValue).unkeyedContainer()
    }
    func superEncoder() -> any Encoder { nested(recording.shape == .keyed ? "super" : "") }
    func superEncoder(forKey key: Key) -> any Encoder { nested(key.stringValue) }

    private func nested(_ key: String) -> RecordedValue {
      if !key.isEmpty, let open = recording.items.last(where: { $0.key == key })?.value as? RecordedValue {
        return open
      }
      let value = RecordedValue()
      recording.items.append((key, value))
      return value
    }
  }
}
