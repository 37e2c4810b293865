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
  /// The object that was searched last, counted from the epoch of its pass, and where the search stopped.
  @exclusivity(unchecked) private var searched: Int = -1
  @exclusivity(unchecked) private var cursor: Int = 0
  /// The overrides that no key type met so far has a key for.
  @exclusivity(unchecked) private var strays: [String]
  private var nestedTable: KeyTable?

  init(owner: Any.Type, conventions: Conventions, overrides: [String: KeyOverride]) {
    self.owner = owner
    self.conventions = conventions
    self.overrides = overrides
    latest = unnamed
    strays = overrides.keys.sorted()
  }

  func unlink() {
    unnamed.unlink()
    nestedTable?.unlink()
    for slot in slots.values { slot.unlink() }
  }

  var usualKeyCount: Int { min(max(slots.count, 4), 64) }

  /// The table for the type's nested containers, where its overrides do not hold.
  var nested: KeyTable {
    if overrides.isEmpty { return self }
    let table = nestedTable ?? KeyTable(owner: owner, conventions: conventions, overrides: [:])
    nestedTable = table
    return table
  }

  /// Notes one of the type's sets of keys. A class has one for each ancestor.
  @inline(__always)
  func meet<Key: CodingKey>(_ type: Key.Type) {
    if !strays.isEmpty { strays.removeAll { Key(stringValue: $0) != nil } }
  }

  /// Refuses an override that names none of the type's keys, which would otherwise do nothing in silence.
  @inline(__always)
  func checkOverrides() throws {
    guard let stray = strays.first else { return }
    throw MappingError(.invalidMapping, "\(owner) has no Codable key \"\(stray)\". Correct the field's property name.")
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
        name: name, key: style.key(for: name), alternateKey: style.alternateKey(for: name), override: overrides[name],
        index: slots.count)
    slots[name] = slot
    latest.successor = slot
    latest = slot
    return slot
  }

  /// The value for a slot that has no override.
  @inline(__always)
  func find(_ slot: KeySlot, in object: Int, _ pass: MappingPass) -> Int? {
    if searched != pass.epoch &+ object { (searched, cursor) = (pass.epoch &+ object, object &+ 1) }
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
      let name = style.name(for: key) { Key(stringValue: $0) != nil } ?? key
      if style.key(for: name) != key, style.alternateKey(for: name) != key, slots[name] == nil {
        slots[name] = KeySlot(name: name, key: key, alternateKey: style.key(for: name), override: overrides[name])
      }
      return overrides[name] == nil ? Key(stringValue: name) : nil
    }
    let overridden = overrides.keys.sorted().filter { (try? source(for: slot(for: $0), in: object, pass)) != nil }
    return own + overridden.compactMap(Key.init(stringValue:))
  }
}
