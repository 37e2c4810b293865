import RestiveMapping

/// The `Encoder` that gives each top-level key of an object a cell.
///
/// Checks of exclusivity on `row`, once for each cell, cost 4% of the encoding in "Store: import tickets".
final class RowEncoder: Encoder {
  private let graph: GraphEncoder
  private let cursor: ColumnCursor
  /// Set if the row is encoded only for the trial of ``ReadBack``.
  private let trial: StandIns?
  @exclusivity(unchecked) private var row: EncodedRow
  private var recordings: [(key: String, value: RecordedValue)] = []
  private var isUnkeyed: Bool = false

  init(graph: GraphEncoder, cursor: ColumnCursor, expectedLinks: Int = 0, trial: StandIns? = nil) {
    self.trial = trial
    self.graph = graph
    self.cursor = cursor
    row = EncodedRow(cells: Cells(count: cursor.slots.count))
    row.links.reserveCapacity(expectedLinks)
  }

  var codingPath: [any CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { StoredUserInfo.current }

  func encode<Model: Encodable>(row model: Model) throws -> EncodedRow {
    try model.encode(to: self)
    guard !isUnkeyed else {
      throw StoreError(.invalidModel, "\(Model.self) does not encode as an object with keys, so it cannot be a row.")
    }
    for (key, value) in recordings { try set(value, for: key, isRequired: true) }
    row.slots = cursor.slots
    return row
  }

  func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedEncodingContainer<Key> {
    KeyedEncodingContainer(RowEncodingContainer(row: self))
  }

  func unkeyedContainer() -> any UnkeyedEncodingContainer {
    isUnkeyed = true
    return RecordedValue().unkeyedContainer()
  }

  func singleValueContainer() -> any SingleValueEncodingContainer { self }

  fileprivate func set(_ cell: SQLValue?, for key: String) throws {
    row.cells[try cursor.slot(for: key)] = cell ?? .null
  }

  fileprivate func set<Value>(_ value: Value, for key: String, isRequired: Bool) throws {
    let (slot, coder) = try cursor.column(for: key, of: Value.self)
    if let trial, let cell = try trial.cell(for: value, coder) {
      row.cells[slot] = cell
      return
    }
    let cell = try coder.encode(value, slot: slot, isRequired: isRequired, into: self)
    row.cells[slot] = cell
    row.codedSlots |= 1 &<< UInt64(slot)
  }

  fileprivate func set(flag: Bool?, for key: String) throws {
    let slot = try cursor.slot(for: key)
    row.cells[slot] = flag?.cell ?? .null
    row.flagSlots |= 1 &<< UInt64(slot)
  }

  fileprivate func record(_ key: String) -> RecordedValue {
    if let known = recordings.first(where: { $0.key == key }) { return known.value }
    let value = RecordedValue()
    recordings.append((key, value))
    return value
  }
}

extension RowEncoder: LinkSink {
  func link<Model: Storable>(to object: Model, at slot: Int, isRequired: Bool) throws {
    let coding = try graph.coding(for: Model.self)
    add(.entity(coding.type, node: try graph.carry(object, coding), isRequired: isRequired), at: slot)
  }

  func link<Model: Storable>(toEachOf objects: [Model], at slot: Int) throws {
    let coding = try graph.coding(for: Model.self)
    var nodes: [Int] = []
    nodes.reserveCapacity(objects.count)
    for index in 0..<objects.count { nodes.append(try graph.carry(objects[index], coding)) }
    add(.entities(coding.type, nodes: nodes), at: slot)
  }

  func refer<Model: Storable>(by reference: Reference<Model>, at slot: Int, isRequired: Bool) throws {
    add(.reference(try graph.coding(for: Model.self).type, isRequired: isRequired, copy: reference.copy), at: slot)
  }

  func cell(forPlain value: any Encodable, at slot: Int) throws -> SQLValue {
    if let json = try graph.plainJSON(for: value) { return SQLValue(json: json) }
    add(.embedded(value), at: slot)
    return .null
  }

  private func add(_ link: EncodedRow.Link, at slot: Int) { row.links.append((slot, link)) }
}

/// A type that encodes as a single value can be a row if that value encodes with keys.
extension RowEncoder: SingleValueEncodingContainer {
  func encodeNil() { isUnkeyed = true }

  func encode<Value: Encodable>(_ value: Value) throws {
    if value is any StoredScalar { isUnkeyed = true } else { try value.encode(to: self) }
  }
}

private struct RowEncodingContainer<Key: CodingKey>: KeyedEncodingContainerProtocol {
  let row: RowEncoder

  var codingPath: [any CodingKey] { [] }

  func encodeNil(forKey key: Key) throws { try row.set(nil, for: key.stringValue) }
  func encode(_ value: Bool, forKey key: Key) throws { try row.set(flag: value, for: key.stringValue) }
  func encode(_ value: String, forKey key: Key) throws { try row.set(value.cell, for: key.stringValue) }
  func encode(_ value: Double, forKey key: Key) throws { try row.set(value.cell, for: key.stringValue) }
  func encode(_ value: Int, forKey key: Key) throws { try row.set(value.cell, for: key.stringValue) }
  func encode(_ value: Int64, forKey key: Key) throws { try row.set(value.cell, for: key.stringValue) }

  func encodeIfPresent(_ value: Bool?, forKey key: Key) throws { try row.set(flag: value, for: key.stringValue) }
  func encodeIfPresent(_ value: String?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Double?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Int?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Int64?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Float?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Int8?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Int16?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: Int32?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: UInt?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: UInt8?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: UInt16?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: UInt32?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }
  func encodeIfPresent(_ value: UInt64?, forKey key: Key) throws { try row.set(value?.cell, for: key.stringValue) }

  func encode<Value: Encodable>(_ value: Value, forKey key: Key) throws {
    try row.set(value, for: key.stringValue, isRequired: true)
  }

  func encodeIfPresent<Value: Encodable>(_ value: Value?, forKey key: Key) throws {
    guard let value else { return try encodeNil(forKey: key) }
    try row.set(value, for: key.stringValue, isRequired: false)
  }

  func nestedContainer<Nested: CodingKey>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<Nested>
  {
    superEncoder(forKey: key).container(keyedBy: type)
  }

  func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
    superEncoder(forKey: key).unkeyedContainer()
  }

  func superEncoder() -> any Encoder { row.record("super") }

  func superEncoder(forKey key: Key) -> any Encoder { row.record(key.stringValue) }
}
