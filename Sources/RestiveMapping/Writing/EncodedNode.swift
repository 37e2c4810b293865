/// The `Encoder` for one value, and what that value has written so far.
final class EncodedNode: Encoder, SingleValueEncodingContainer {
  typealias Override = (_ key: String, _ value: (any Encodable)?, _ members: inout [JSONValue.Member]) throws -> Bool

  /// Where a capturing node files a lone value.
  static let singleValueKey: String = "\0"

  let pass: WritingPass
  let conventions: Conventions
  fileprivate let spellings: KeySpellings?
  fileprivate let override: Override?
  /// Whether keyed values are kept as they are in `captured`, rather than written. See `Snapshot`.
  fileprivate let captures: Bool
  fileprivate(set) var captured: [String: Any] = [:]

  @exclusivity(unchecked) fileprivate var members: [JSONValue.Member] = []
  fileprivate var elements: [JSONValue]?
  private var single: JSONValue?
  /// Nested containers, which stay open until the end, by their position among the members or elements.
  fileprivate var children: [(position: Int, node: EncodedNode)] = []

  init(
    _ pass: WritingPass, _ conventions: Conventions, spellings: KeySpellings? = nil, override: Override? = nil,
    captures: Bool = false
  ) {
    self.pass = pass
    self.conventions = conventions
    self.spellings = spellings
    self.override = override
    self.captures = captures
  }

  /// Errors get their place as they unwind, so no path is kept on the way down.
  var codingPath: [any CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { [:] }

  func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
    members.reserveCapacity(8)
    return KeyedEncodingContainer(KeyedWriter(node: self))
  }

  func unkeyedContainer() -> any UnkeyedEncodingContainer {
    elements = elements ?? []
    return UnkeyedWriter(node: self)
  }

  func singleValueContainer() -> any SingleValueEncodingContainer { self }

  func encodeNil() { single = .null }

  func encode<Value: Encodable>(_ value: Value) throws {
    if captures {
      captured[Self.singleValueKey] = value
    } else {
      single = try pass.placing("") { try pass.writer(for: Value.self, conventions)(value, pass) }
    }
  }

  func value() throws -> JSONValue {
    if let single { return single }
    if var elements {
      for (position, child) in children where position < elements.count { elements[position] = try child.value() }
      return JSONValue(elements)
    }
    for (position, child) in children { members[position].value = try child.value() }
    for (key, value) in captured {
      let written =
        try (value as? EncodedNode)?.value() ?? (value as? any Encodable).map { try pass.write($0) } ?? .null
      if key == Self.singleValueKey { return written }
      members.append((key, written))
    }
    defer { if captures { members = [] } }
    return JSONValue(members: members)
  }
}

/// The wire spellings of one type's keys. They come in the same order each time, so each predicts the next.
final class KeySpellings {
  private let style: KeyStyle
  private var keys: [(name: String, key: String)] = []
  private var positions: [String: Int] = [:]
  private var next: Int = 0

  init(_ style: KeyStyle) { self.style = style }

  func key(for name: String) -> String {
    if next >= keys.count { next = 0 }
    if next >= keys.count || keys[next].name != name {
      next = positions[name] ?? keys.count
      if next == keys.count {
        positions[name] = next
        keys.append((name, style.key(for: name)))
      }
    }
    next += 1
    return keys[next - 1].key
  }
}

/// The generic methods stand for all the other requirements of the protocol.
private struct KeyedWriter<Key: CodingKey>: KeyedEncodingContainerProtocol {
  let node: EncodedNode

  var codingPath: [any CodingKey] { [] }

  func encode(_ value: String, forKey key: Key) throws { try add(value, key) { JSONValue(value) } }
  func encode(_ value: Int, forKey key: Key) throws { try add(value, key) { JSONValue(value) } }
  func encode(_ value: Bool, forKey key: Key) throws { try add(value, key) { JSONValue(value) } }
  func encodeNil(forKey key: Key) throws { try encode(Never?.none, forKey: key) }

  func encode<Value: Encodable>(_ value: Value, forKey key: Key) throws {
    try add(value, key) { try node.pass.writer(for: Value.self, node.conventions)(value, node.pass) }
  }

  func encodeIfPresent<Value: Encodable>(_ value: Value?, forKey key: Key) throws {
    if let value { return try encode(value, forKey: key) }
    if node.captures { return }
    if try node.override?(key.stringValue, nil, &node.members) == true { return }
    let key = spelling(key.stringValue)
    if node.conventions.settings.sendsNull { node.members.append((key, .null)) }
  }

  @inline(__always)
  private func add(_ value: some Encodable, _ key: Key, written: () throws -> JSONValue) throws {
    let name = key.stringValue
    if node.captures {
      node.captured[name] = value
    } else if try node.override?(name, value, &node.members) != true {
      let key = spelling(name)
      let written = try node.pass.placing(key, written)
      node.members.append((key, written))
    }
  }

  func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<Nested>
  {
    child(key.stringValue).container(keyedBy: type)
  }

  func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
    child(key.stringValue).unkeyedContainer()
  }
  func superEncoder() -> any Encoder { child("super") }
  func superEncoder(forKey key: Key) -> any Encoder { child(key.stringValue) }

  private func child(_ name: String) -> EncodedNode {
    let key = spelling(name)
    if let open = node.captured[name] as? EncodedNode
      ?? node.children.first(where: { node.members[$0.position].key == key })?.node
    {
      return open
    }
    let child = EncodedNode(node.pass, node.conventions, spellings: node.spellings, captures: node.captures)
    if node.captures {
      node.captured[name] = child
    } else {
      node.children.append((node.members.count, child))
      node.members.append((key, .null))
    }
    return child
  }

  private func spelling(_ name: String) -> String { node.spellings?.key(for: name) ?? name }
}

private struct UnkeyedWriter: UnkeyedEncodingContainer {
  let node: EncodedNode

  var codingPath: [any CodingKey] { [] }
  var count: Int { node.elements?.count ?? 0 }

  func encodeNil() { node.elements?.append(.null) }

  func encode<Value: Encodable>(_ value: Value) throws {
    let written = try node.pass.placing("[\(count)]") {
      try node.pass.writer(for: Value.self, node.conventions)(value, node.pass)
    }
    node.elements?.append(written)
  }

  func nestedContainer<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
    superEncoder().container(keyedBy: type)
  }

  func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { superEncoder().unkeyedContainer() }

  func superEncoder() -> any Encoder {
    let child = EncodedNode(node.pass, node.conventions, spellings: node.spellings)
    node.children.append((count, child))
    encodeNil()
    return child
  }
}
