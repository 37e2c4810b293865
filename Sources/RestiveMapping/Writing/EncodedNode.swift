/// The `Encoder` for one value, and what that value has written so far.
final class EncodedNode: UniformEncoder {
  /// Writes a key that has an override. The value is `nil` for an optional that is.
  typealias Override = (_ slot: KeySlot, _ value: (any Encodable)?, _ members: inout [JSONValue.Member]) throws -> Void

  fileprivate let pass: WritingPass
  fileprivate let table: KeyTable
  fileprivate let override: Override?

  @exclusivity(unchecked) fileprivate var members: [JSONValue.Member] = []
  @exclusivity(unchecked) fileprivate var elements: [JSONValue]?
  @exclusivity(unchecked) private var single: JSONValue?
  /// Nested containers, which stay open until the end, by their position among the members or elements.
  @exclusivity(unchecked) private var children: [(position: Int, isMember: Bool, node: EncodedNode)] = []
  /// The marks of the slots written so far, by which a key that is written twice is noticed.
  @exclusivity(unchecked) private var marks: UInt64 = 0
  /// Whether `members` is all there is, and has no key twice.
  @exclusivity(unchecked) private var isPlainObject: Bool = true

  init(_ pass: WritingPass, _ table: KeyTable, override: Override? = nil) {
    self.pass = pass
    self.table = table
    self.override = override
  }

  var userInfo: [CodingUserInfoKey: Any] { pass.userInfo }

  func container<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
    // Keys may be added to an object that was written as a single value.
    if !isPlainObject, let written = single?.members { (members, single) = (members + written, nil) }
    members.reserveCapacity(table.usualKeyCount)
    return table.begin(type).object.writing(self)
  }

  func unkeyedContainer() -> any UnkeyedEncodingContainer {
    if let written = single?.array { (elements, single) = (written, nil) }
    (elements, isPlainObject) = (elements ?? [], false)
    return UnkeyedWriter(node: self)
  }

  func set<Value: Encodable>(_ value: Value) throws {
    let written = try write(value, table.unnamed)
    isPlainObject = false
    if !members.isEmpty, let added = written.members { members += added } else { single = written }
  }

  @inline(__always)
  func value() throws -> JSONValue {
    isPlainObject ? JSONValue(members: members) : try assembled()
  }

  private func assembled() throws -> JSONValue {
    if let single { return single }
    for (position, isMember, child) in children {
      if isMember { members[position].value = try child.value() } else { elements?[position] = try child.value() }
    }
    if let elements { return JSONValue(elements) }
    return JSONValue(folding: members)
  }

  @inline(__always)
  fileprivate func write<Value>(_ value: Value, _ slot: KeySlot) throws -> JSONValue {
    try slot.writer(for: Value.self, table, pass).object.write(value, pass)
  }

  @inline(__always)
  fileprivate func append(_ value: JSONValue, _ slot: KeySlot) {
    if slot.mark == 0 || marks & slot.mark != 0 { isPlainObject = false }
    marks |= slot.mark
    members.append((slot.key.text, value))
  }

  fileprivate func member(_ name: String) -> EncodedNode {
    let slot = table.slot(for: name).object
    let child = EncodedNode(pass, table.nested)
    // What an override keeps from being sent is written all the same, and dropped.
    guard slot.override?.rules.isWritten != false else { return child }
    if let open = children.last(where: { $0.isMember && members[$0.position].key == slot.key.text }) {
      return open.node
    }
    children.append((members.count, true, child))
    append(.null, slot)
    isPlainObject = false
    return child
  }

  fileprivate func element() -> EncodedNode {
    let child = EncodedNode(pass, table.nested)
    children.append((elements?.count ?? 0, false, child))
    elements?.append(.null)
    return child
  }
}

/// The commonest types have methods of their own, which skip the search for a writer.
struct KeyedWriter<Key: CodingKey>: UniformKeyedEncoding {
  let node: EncodedNode

  func encode(_ value: String, forKey key: Key) throws { try add(value, key) { _ in JSONValue(value) } }
  func encode(_ value: Int, forKey key: Key) throws { try add(value, key) { _ in JSONValue(value) } }
  func encode(_ value: Bool, forKey key: Key) throws { try add(value, key) { _ in JSONValue(value) } }
  func encode<Value: Encodable>(_ value: Value, forKey key: Key) throws { try add(value, key) }

  func add<Value: Encodable>(_ value: Value, _ key: Key) throws {
    try add(value, key) { slot in try node.pass.placing(slot.key.text) { try node.write(value, slot) } }
  }

  func omit<Value: Encodable>(_ type: Value.Type, _ key: Key) throws {
    if node.pass.marksAsLink(type) { return try add(Value?.none, key) }
    let slot = node.table.slot(for: key.stringValue).object
    if !slot.isPlain {
      try node.override?(slot, nil, &node.members)
    } else if node.table.conventions.settings.sendsNull {
      node.append(.null, slot)
    }
  }

  @inline(__always)
  private func add(_ value: some Encodable, _ key: Key, written: (KeySlot) throws -> JSONValue) throws {
    try node.table.slot(for: key.stringValue).with { slot in
      if slot.isPlain { node.append(try written(slot), slot) } else { try node.override?(slot, value, &node.members) }
    }
  }

  func superEncoder() -> any Encoder { node.member("super") }
  func superEncoder(forKey key: Key) -> any Encoder { node.member(key.stringValue) }
}

private struct UnkeyedWriter: UnkeyedEncodingContainer {
  let node: EncodedNode

  var codingPath: [any CodingKey] { [] }
  var count: Int { node.elements?.count ?? 0 }

  func encodeNil() { node.elements?.append(.null) }
  func encode<Value: Encodable>(_ value: Value) throws { try add(value) }
  @available(iOS 18, macOS 15, tvOS 18, watchOS 11, visionOS 2, *)
  func encode(_ value: Int128) throws { try add(value) }
  @available(iOS 18, macOS 15, tvOS 18, watchOS 11, visionOS 2, *)
  func encode(_ value: UInt128) throws { try add(value) }

  func nestedContainer<Key: CodingKey>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
    node.element().container(keyedBy: type)
  }

  func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { node.element().unkeyedContainer() }
  func superEncoder() -> any Encoder { node.element() }

  private func add(_ value: some Encodable) throws {
    let written = try node.pass.placing("[\(count)]") { try node.write(value, node.table.unnamed) }
    node.elements?.append(written)
  }
}
