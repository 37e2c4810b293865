/// The keyed container of `PayloadDecoder`.
///
/// The commonest types have methods of their own, which skip the search for a reader.
struct KeyedReader<Key: CodingKey>: UniformKeyedDecoding {
  let pass: MappingPass
  let table: KeyTable
  let node: Int

  var codingPath: [any CodingKey] { pass.codingPath(of: node) }
  var allKeys: [Key] { table.keys(of: node, pass) }

  func contains(_ key: Key) -> Bool {
    let slot = table.slot(for: key.stringValue)
    return slot.override?.rules.fallback != nil || (try? table.source(for: slot, in: node, pass)) != nil
  }

  func decodeNil(forKey key: Key) throws -> Bool {
    let slot = table.slot(for: key.stringValue)
    let source = try pass.decoding(Never.self, at: node) { try table.source(for: slot, in: node, pass) }
    guard let isNull = source.map(pass.isNull) ?? slot.override?.rules.fallback?.isNull else {
      throw missing(key, slot)
    }
    return isNull
  }

  func decode(_ type: String.Type, forKey key: Key) throws -> String { try scalar(key) }
  func decode(_ type: Int.Type, forKey key: Key) throws -> Int { try scalar(key) }
  func decode(_ type: Int64.Type, forKey key: Key) throws -> Int64 { try scalar(key) }
  func decode(_ type: Bool.Type, forKey key: Key) throws -> Bool { try scalar(key) }
  func decodeIfPresent(_ type: String.Type, forKey key: Key) throws -> String? { try optionalScalar(key) }
  func decodeIfPresent(_ type: Int.Type, forKey key: Key) throws -> Int? { try optionalScalar(key) }
  func decodeIfPresent(_ type: Int64.Type, forKey key: Key) throws -> Int64? { try optionalScalar(key) }
  func decodeIfPresent(_ type: Bool.Type, forKey key: Key) throws -> Bool? { try optionalScalar(key) }

  func required<Value: Decodable>(_ key: Key) throws -> Value {
    try required(table.slot(for: key.stringValue), key)
  }

  func optional<Value: Decodable>(_ key: Key) throws -> Value? {
    try optional(slot: table.slot(for: key.stringValue))
  }

  @inline(__always)
  private func scalar<Value: WireScalar>(_ key: Key) throws -> Value {
    let slot = table.slot(for: key.stringValue)
    if slot.override == nil, let found = table.find(slot, in: node, pass), Value.isNative(pass.tape[found]),
      let value = Value(found, in: pass.tape)
    {
      return value
    }
    return try required(slot, key)
  }

  @inline(__always)
  private func optionalScalar<Value: WireScalar>(_ key: Key) throws -> Value? {
    let slot = table.slot(for: key.stringValue)
    if slot.override == nil {
      guard let found = table.find(slot, in: node, pass), pass.tape[found].kind != .null else { return nil }
      if Value.isNative(pass.tape[found]), let value = Value(found, in: pass.tape) { return value }
    }
    return try optional(slot: slot)
  }

  private func required<Value>(_ slot: KeySlot, _ key: Key) throws -> Value {
    if slot.override != nil {
      if let value: Value = try read(slot, current: nil) { return value }
      return try nilOrMissing(key, slot)
    }
    guard let found = table.find(slot, in: node, pass) else { throw missing(key, slot) }
    return try pass.decoding(Value.self, at: found) {
      try slot.reader(for: Value.self, table.conventions, pass).read(found, pass)
    }
  }

  private func optional<Value>(slot: KeySlot) throws -> Value? {
    if slot.override != nil { return try read(slot, current: Value??.none) ?? nil }
    guard let found = table.find(slot, in: node, pass), pass.tape[found].kind != .null else { return nil }
    return try pass.decoding(Value.self, at: found) {
      try slot.reader(for: Value.self, table.conventions, pass).readIfPresent(found, pass)
    }
  }

  /// Reads a slot by all of its rules. Returns `nil` if that leaves the property as it is.
  func read<Value>(_ slot: KeySlot, current: Value?) throws -> Value? {
    try pass.decoding(Value.self, at: node) {
      let reader = try slot.reader(for: Value.self, table.conventions, pass)
      guard let rules = slot.override?.rules else {
        return try table.find(slot, in: node, pass).map { found in
          try current.map { try reader.read(found, onto: $0, isTarget: false, pass) } ?? reader.read(found, pass)
        }
      }
      let acceptsNull = rules.fallback == nil || Value.self is any OptionalValue.Type
      let value = try rules.read(in: node, with: reader, current: current, acceptsNull: acceptsNull, pass)
      if value == nil, current == nil, rules.isRequired { throw pass.missing(slot.pathText, in: node) }
      return value
    }
  }

  func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) throws -> KeyedDecodingContainer<
    Nested
  > {
    try requiredDecoder(key).container(keyedBy: type)
  }

  func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
    try requiredDecoder(key).unkeyedContainer()
  }

  func superDecoder() throws -> any Decoder { try requiredDecoder(AnyCodingKey(stringValue: "super")) }
  func superDecoder(forKey key: Key) throws -> any Decoder { try requiredDecoder(key) }

  func decoder(for key: some CodingKey) throws -> PayloadDecoder? {
    guard case .node(let found) = try table.source(for: table.slot(for: key.stringValue), in: node, pass) else {
      return nil
    }
    return PayloadDecoder(pass: pass, table: table.nested, node: found)
  }

  func requiredDecoder(_ key: some CodingKey) throws -> PayloadDecoder {
    guard let decoder = try decoder(for: key) else { throw missing(key, table.slot(for: key.stringValue)) }
    return decoder
  }

  /// For a key that is absent: a generic type asks for its optionals as it does for anything else.
  func nilOrMissing<Value>(_ key: Key, _ slot: KeySlot) throws -> Value {
    guard let optional = Value.self as? any ExpressibleByNilLiteral.Type,
      let none = optional.init(nilLiteral: ()) as? Value
    else { throw missing(key, slot) }
    return none
  }

  @inline(never)
  func missing(_ key: some CodingKey, _ slot: KeySlot) -> DecodingError {
    if pass.sharedObject == node, !allKeys.isEmpty { pass.keyMatches &+= 1 }
    let error = pass.missing(slot.pathText, in: node)
    return .keyNotFound(
      key, DecodingError.Context(codingPath: codingPath, debugDescription: error.description, underlyingError: error))
  }
}
