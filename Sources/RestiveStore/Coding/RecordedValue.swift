/// Notes what a hand-written `encode(to:)` puts in a nested container, and encodes it again as one value.
final class RecordedValue: Encoder, Encodable {
  private struct Name: CodingKey {
    let stringValue: String
    var intValue: Int? { nil }

    init(stringValue: String) { self.stringValue = stringValue }
    init?(intValue: Int) { nil }
  }

  private enum Shape { case keyed, unkeyed, single }

  private var shape: Shape = .keyed
  private var items: [(key: String, value: any Encodable)] = []

  var codingPath: [any CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { [:] }

  func encode(to encoder: any Encoder) throws {
    switch shape {
    case .keyed:
      var container = encoder.container(keyedBy: Name.self)
      for (key, value) in items { try container.encode(value, forKey: Name(stringValue: key)) }
    case .unkeyed:
      var container = encoder.unkeyedContainer()
      for (_, value) in items { try container.encode(value) }
    case .single:
      var container = encoder.singleValueContainer()
      for (_, value) in items { try container.encode(value) }
    }
  }

  func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedEncodingContainer<Key> {
    KeyedEncodingContainer(Container(recording: self))
  }

  func unkeyedContainer() -> any UnkeyedEncodingContainer {
    shape = .unkeyed
    return Container<Name>(recording: self)
  }

  func singleValueContainer() -> any SingleValueEncodingContainer {
    shape = .single
    return Container<Name>(recording: self)
  }

  private struct Container<Key: CodingKey>: KeyedEncodingContainerProtocol, UnkeyedEncodingContainer,
    SingleValueEncodingContainer
  {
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
    func superEncoder() -> any Encoder { nested("super") }
    func superEncoder(forKey key: Key) -> any Encoder { nested(key.stringValue) }

    private func nested(_ key: String) -> RecordedValue {
      let value = RecordedValue()
      recording.items.append((key, value))
      return value
    }
  }
}
