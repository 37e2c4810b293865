/// What has been learnt about one Codable key: its spelling on the wire, and how its value is read.
final class KeySlot {
  let name: String
  let key: WireKey
  let alternateKey: WireKey?
  let override: KeyOverride?
  /// The slot that was asked for after this one last time.
  @exclusivity(unchecked) var successor: KeySlot?
  @exclusivity(unchecked) private var valueType: Any.Type = Never.self
  @exclusivity(unchecked) private var valueReader: AnyObject?

  init(name: String, key: String, alternateKey: String? = nil, override: KeyOverride? = nil) {
    self.name = name
    self.key = WireKey(key)
    self.alternateKey = alternateKey.map(WireKey.init)
    self.override = override
  }

  var pathText: String { override?.rules.source.text ?? key.text }

  @inline(__always)
  func reader<Value>(for type: Value.Type, _ conventions: Conventions, _ pass: MappingPass) throws -> ValueReader<Value>
  {
    // Unsafe invariant: `valueReader` was made for `valueType`.
    if valueType == type, let valueReader { return unsafeDowncast(valueReader, to: ValueReader<Value>.self) }
    return try learn(type, conventions, pass)
  }

  @inline(never)
  private func learn<Value>(_ type: Value.Type, _ conventions: Conventions, _ pass: MappingPass) throws -> ValueReader<
    Value
  > {
    let reader =
      try override?.recipe(for: type, key: name).map(pass.readers.reader(of:))
      ?? pass.readers.reader(for: type, conventions)
    (valueType, valueReader) = (type, reader)
    return reader
  }

  func unlink() { (successor, valueReader) = (nil, nil) }
}

/// The keys of one Codable type. A type asks for them in the same order each time, so each predicts the next, and
/// no key is converted or hashed twice.
final class KeyTable: LinkingReader {
  let owner: Any.Type
  let conventions: Conventions
  /// For values that have no key: in a list, or alone.
  let unnamed: KeySlot = KeySlot(name: "", key: "")

  private let overrides: [String: KeyOverride]
  private var slots: [String: KeySlot] = [:]
  @exclusivity(unchecked) private var latest: KeySlot
  /// The object that was searched last, and where the search stopped.
  @exclusivity(unchecked) private var searched: Int = -1
  @exclusivity(unchecked) private var cursor: Int = 0
  @exclusivity(unchecked) private var needsCheck: Bool
  private var nestedTable: KeyTable?

  init(owner: Any.Type, conventions: Conventions, overrides: [String: KeyOverride]) {
    self.owner = owner
    self.conventions = conventions
    self.overrides = overrides
    latest = unnamed
    needsCheck = !overrides.isEmpty
  }

  func unlink() {
    unnamed.unlink()
    for slot in slots.values { slot.unlink() }
  }

  func forgetPositions() { searched = -1 }

  /// The table for the type's nested containers, where its overrides do not hold.
  func nested(_ pass: MappingPass) -> KeyTable {
    if overrides.isEmpty { return self }
    let table = nestedTable ?? pass.readers.keep(KeyTable(owner: owner, conventions: conventions, overrides: [:]))
    nestedTable = table
    return table
  }

  /// Refuses an override that names none of the type's keys, which would otherwise do nothing in silence.
  @inline(__always)
  func checkOverrides<Key: CodingKey>(against type: Key.Type) throws {
    guard needsCheck else { return }
    if let stray = overrides.keys.sorted().first(where: { Key(stringValue: $0) == nil }) {
      throw MappingError(
        .invalidMapping, "\(owner) has no Codable key \"\(stray)\". Correct the field's property name.")
    }
    needsCheck = false
  }

  @inline(__always)
  func slot(for name: String) -> KeySlot {
    if let predicted = latest.successor, predicted.name == name {
      latest = predicted
      return predicted
    }
    return unpredictedSlot(for: name)
  }

  @inline(never)
  private func unpredictedSlot(for name: String) -> KeySlot {
    let style = conventions.settings.keys
    let slot =
      slots[name]
      ?? KeySlot(
        name: name, key: style.key(for: name), alternateKey: style.alternateKey(for: name), override: overrides[name])
    slots[name] = slot
    latest.successor = slot
    latest = slot
    return slot
  }

  /// The value for a slot that has no override.
  @inline(__always)
  func find(_ slot: KeySlot, in object: Int, _ pass: MappingPass) -> Int? {
    if searched != object { (searched, cursor) = (object, object &+ 1) }
    guard
      let node = pass.tape.value(for: slot.key, in: object, cursor: &cursor)
        ?? slot.alternateKey.flatMap({ pass.tape.value(for: $0, in: object) })
    else { return nil }
    pass.keyMatches &+= 1
    return node
  }

  /// What the object has for any slot, leaving defaults aside.
  func source(for slot: KeySlot, in object: Int, _ pass: MappingPass) throws -> Source? {
    guard let rules = slot.override?.rules else { return find(slot, in: object, pass).map(Source.node) }
    return rules.isRead ? try rules.source.resolve(from: object, pass) : nil
  }

  /// The keys of an object, under names that lead back to them.
  func keys<Key: CodingKey>(of object: Int, _ pass: MappingPass) -> [Key] {
    let style = conventions.settings.keys
    var seen: Set<String> = []
    let own: [Key] = pass.tape.children(of: object).compactMap { child in
      guard let key = pass.tape.text(child - 1), seen.insert(key).inserted else { return nil }
      let restyled = style.name(for: key)
      let name = style.key(for: restyled) == key && Key(stringValue: restyled) != nil ? restyled : key
      if style.key(for: name) != key, slots[name] == nil { slots[name] = KeySlot(name: name, key: key) }
      return overrides[name] == nil ? Key(stringValue: name) : nil
    }
    let overridden = overrides.keys.sorted().filter { (try? source(for: slot(for: $0), in: object, pass)) != nil }
    return own + overridden.compactMap(Key.init(stringValue:))
  }
}
