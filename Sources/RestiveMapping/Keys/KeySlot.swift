/// What has been learnt about one Codable key: its spelling on the wire, and how its value is read or written.
final class KeySlot {
  let name: String
  let key: WireKey
  let alternateKey: WireKey?
  let override: KeyOverride?
  /// A bit of its own among the first 64 slots of a table, and zero for the rest.
  let mark: UInt64
  /// The slot that was asked for after this one last time.
  @exclusivity(unchecked) var successor: KeySlot?
  @exclusivity(unchecked) private var valueType: Any.Type = Never.self
  @exclusivity(unchecked) private var coder: AnyObject?

  init(name: String, key: String, alternateKey: String? = nil, override: KeyOverride? = nil, index: Int = 64) {
    mark = 1 << index
    self.name = name
    self.key = WireKey(key)
    self.alternateKey = alternateKey.map(WireKey.init)
    self.override = override
  }

  var pathText: String { override?.rules.source.text ?? key.text }

  @inline(__always)
  func reader<Value>(for type: Value.Type, _ conventions: Conventions, _ pass: MappingPass) throws -> ValueReader<Value>
  {
    // Unsafe invariant: `coder` was made for `valueType`, and a table serves either reading or writing.
    if valueType == type, let coder { return unsafeDowncast(coder, to: ValueReader<Value>.self) }
    return try learn(type, conventions, pass)
  }

  @inline(never)
  private func learn<Value>(_ type: Value.Type, _ conventions: Conventions, _ pass: MappingPass) throws -> ValueReader<
    Value
  > {
    let reader =
      try override?.recipe(for: type, key: name).map(pass.readers.reader(of:))
      ?? pass.readers.reader(for: type, conventions)
    (valueType, coder) = (type, reader)
    return reader
  }

  @inline(__always)
  func writer<Value>(for type: Value.Type, _ conventions: Conventions, _ pass: WritingPass) throws -> ValueWriter<Value>
  {
    // Unsafe invariant: as above.
    if valueType == type, let coder { return unsafeDowncast(coder, to: ValueWriter<Value>.self) }
    let writer =
      try override?.recipe(for: type, key: name).map(pass.writer(of:)) ?? pass.writer(for: type, conventions)
    (valueType, coder) = (type, writer)
    return writer
  }

  func unlink() { (successor, coder) = (nil, nil) }
}
