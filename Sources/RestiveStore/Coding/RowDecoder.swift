/// The `Decoder` that reads an object from the cells of its row. A null counts as an absent key.
final class RowDecoder: Decoder {
  /// Hands out the decoder of a column's JSON.
  private struct Nested: Decodable {
    let decoder: any Decoder

    init(from decoder: any Decoder) { self.decoder = decoder }
  }

  let reader: ObjectReader
  /// The rows that were read along with this one, whose links are loaded together.
  let batch: RowBatch
  /// Whether links are left empty, because the row lies inside itself or too deep.
  let isShallow: Bool
  /// The key last asked for, which an error is about.
  @exclusivity(unchecked) private(set) var lastKey: String = ""
  private let cells: Cells
  private let cursor: ColumnCursor
  /// What the decoders of nested containers depend on.
  private var nestedReaders: [EmbeddedLinkReader] = []

  init(_ cells: Cells, batch: RowBatch, cursor: ColumnCursor, reader: ObjectReader, isShallow: Bool) {
    self.cells = cells
    self.batch = batch
    self.cursor = cursor
    self.reader = reader
    self.isShallow = isShallow
  }

  var codingPath: [any CodingKey] { [] }
  var userInfo: [CodingUserInfoKey: Any] { [:] }

  func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedDecodingContainer<Key> {
    KeyedDecodingContainer(RowDecodingContainer(row: self))
  }

  func unkeyedContainer() throws -> any UnkeyedDecodingContainer {
    throw CellMismatch(expected: [Any].self, found: .text(""))
  }

  func singleValueContainer() -> any SingleValueDecodingContainer { self }

  fileprivate var keys: [String] {
    batch.table.columnNames.filter { !$0.hasPrefix(StoreFormat.prefix) && (try? cell($0).isNull) == false }
  }

  fileprivate func cell(_ key: String) throws -> SQLValue {
    lastKey = key
    return cells[try cursor.slot(for: key)]
  }

  fileprivate func optionalScalar<Value: StoredScalar>(_ key: String) throws -> Value? {
    let cell = try cell(key)
    return cell.isNull ? nil : try Value(requiring: cell)
  }

  fileprivate func scalar<Value: StoredScalar>(_ key: String) throws -> Value { try Value(requiring: cell(key)) }

  fileprivate func value<Value>(_ key: String) throws -> Value {
    lastKey = key
    let (slot, coder) = try cursor.column(for: key, of: Value.self)
    return try coder.decode(cells[slot], slot: slot, from: self)
  }

  fileprivate func nestedDecoder(_ key: String) throws -> any Decoder {
    let links = EmbeddedLinkReader(row: self, slot: try cursor.slot(for: key))
    nestedReaders.append(links)
    return try links.decode(cell(key), with: ValueCoder<Nested>()).decoder
  }

  fileprivate func optionalValue<Value>(_ key: String) throws -> Value? {
    lastKey = key
    let (slot, coder) = try cursor.column(for: key, of: Value.self)
    return try coder.decodeIfPresent(cells[slot], slot: slot, from: self)
  }
}

extension RowDecoder: SingleValueDecodingContainer {
  func decodeNil() -> Bool { false }

  func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
    guard !(type is any StoredScalar.Type) else { throw CellMismatch(expected: type, found: .text("")) }
    return try Value(from: self)
  }
}

private struct RowDecodingContainer<Key: CodingKey>: KeyedDecodingContainerProtocol {
  let row: RowDecoder

  var codingPath: [any CodingKey] { [] }
  var allKeys: [Key] { row.keys.compactMap(Key.init(stringValue:)) }

  func contains(_ key: Key) -> Bool { (try? decodeNil(forKey: key)) == false }
  func decodeNil(forKey key: Key) throws -> Bool { try row.cell(key.stringValue).isNull }
  func decode(_: Bool.Type, forKey key: Key) throws -> Bool { try row.scalar(key.stringValue) }
  func decode(_: String.Type, forKey key: Key) throws -> String { try row.scalar(key.stringValue) }
  func decode(_: Double.Type, forKey key: Key) throws -> Double { try row.scalar(key.stringValue) }
  func decode(_: Int.Type, forKey key: Key) throws -> Int { try row.scalar(key.stringValue) }
  func decode(_: Int64.Type, forKey key: Key) throws -> Int64 { try row.scalar(key.stringValue) }

  func decodeIfPresent(_: Bool.Type, forKey key: Key) throws -> Bool? { try row.optionalScalar(key.stringValue) }
  func decodeIfPresent(_: String.Type, forKey key: Key) throws -> String? { try row.optionalScalar(key.stringValue) }
  func decodeIfPresent(_: Double.Type, forKey key: Key) throws -> Double? { try row.optionalScalar(key.stringValue) }
  func decodeIfPresent(_: Int.Type, forKey key: Key) throws -> Int? { try row.optionalScalar(key.stringValue) }
  func decodeIfPresent(_: Int64.Type, forKey key: Key) throws -> Int64? { try row.optionalScalar(key.stringValue) }

  func decode<Value: Decodable>(_: Value.Type, forKey key: Key) throws -> Value { try row.value(key.stringValue) }

  func decodeIfPresent<Value: Decodable>(_: Value.Type, forKey key: Key) throws -> Value? {
    try row.optionalValue(key.stringValue)
  }

  func nestedContainer<Other: CodingKey>(keyedBy type: Other.Type, forKey key: Key) throws -> KeyedDecodingContainer<
    Other
  > {
    try superDecoder(forKey: key).container(keyedBy: type)
  }

  func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
    try superDecoder(forKey: key).unkeyedContainer()
  }

  func superDecoder() throws -> any Decoder { try row.nestedDecoder("super") }

  func superDecoder(forKey key: Key) throws -> any Decoder { try row.nestedDecoder(key.stringValue) }
}
