import Foundation

/// Makes up a value of a `Decodable` type, with no optional set and no element in any collection.
package struct Placeholder: Decoder {
  /// 0 or 1: the value of each number and flag, and the length of each text.
  private let filler: Int
  private let depth: Int

  /// Up to two values that differ wherever they can. There is none of a type that refuses such contents.
  package static func values<Value: Decodable>(of type: Value.Type) -> [Value] {
    [0, 1].compactMap { try? Value(from: Placeholder(filler: $0, depth: 0)) }
  }

  package var codingPath: [any CodingKey] { [] }
  package var userInfo: [CodingUserInfoKey: Any] { [:] }

  package func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedDecodingContainer<Key> {
    KeyedDecodingContainer(Container(source: self))
  }

  package func unkeyedContainer() -> any UnkeyedDecodingContainer { Container<AnyCodingKey>(source: self) }
  package func singleValueContainer() -> any SingleValueDecodingContainer { Container<AnyCodingKey>(source: self) }

  private func make<Value: Decodable>(_ type: Value.Type) throws -> Value {
    let known: Any? =
      switch type {
      case is Bool.Type: filler == 1
      case is String.Type: String(repeating: "x", count: filler)
      case let number as any Numeric.Type: number.init(exactly: filler)
      case is Data.Type: Data(count: filler)
      case is URL.Type: URL(filePath: "/")
      case is UUID.Type: UUID()
      default: nil
      }
    if let known, let value = known as? Value { return value }
    guard depth < 32 else { throw MappingError.tooDeep }
    do {
      return try Value(from: Placeholder(filler: filler, depth: depth + 1))
    } catch  where type is any RawRepresentable.Type && MemoryLayout<Value>.size <= 1 {
      // An enum does not tell its raw values. Unsafe invariant: a type of one byte at most holds no pointer, and zero
      // is its first case.
      return withUnsafeBytes(of: UInt8(0)) { $0.load(as: type) }
    }
  }

  private struct Container<Key: CodingKey>: KeyedDecodingContainerProtocol, UnkeyedDecodingContainer,
    SingleValueDecodingContainer
  {
    let source: Placeholder

    var codingPath: [any CodingKey] { [] }
    var allKeys: [Key] { [] }
    var count: Int? { 0 }
    var currentIndex: Int { 0 }
    var isAtEnd: Bool { true }

    func contains(_ key: Key) -> Bool { false }
    func decodeNil() -> Bool { true }
    func decodeNil(forKey key: Key) -> Bool { true }
    func decode<Value: Decodable>(_ type: Value.Type) throws -> Value { try source.make(type) }
    func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value { try source.make(type) }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type) -> KeyedDecodingContainer<Nested> {
      source.container(keyedBy: type)
    }

    func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedDecodingContainer<
      Nested
    > {
      source.container(keyedBy: type)
    }

    func nestedUnkeyedContainer() -> any UnkeyedDecodingContainer { self }
    func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedDecodingContainer { self }
    func superDecoder() -> any Decoder { source }
    func superDecoder(forKey key: Key) -> any Decoder { source }
  }
}
