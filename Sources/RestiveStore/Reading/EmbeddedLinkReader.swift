import RestiveMapping

/// Reads a plain value that has entities or references somewhere inside.
final class EmbeddedLinkReader: StoredLinkCoder {
  private unowned let row: RowDecoder
  private let slot: Int
  private lazy var json: StoredJSON = StoredJSON(links: self)

  init(row: RowDecoder, slot: Int) {
    self.row = row
    self.slot = slot
  }

  /// Links that reads leave out are dropped first. If the value cannot do without them, they stay.
  func decode<Value>(_ cell: SQLValue, with coder: ValueCoder<Value>) throws -> Value {
    let unwanted = try LinkMarker.all(in: cell).filter { marker in
      guard !marker.isReference, let key = marker.target.integer else { return false }
      return try row.isShallow || row.reader.hides(key, in: marker.table)
    }
    if !unwanted.isEmpty {
      if row.isShallow { row.reader.noteCut() }
      let dropped = Set(unwanted)
      let rest = LinkMarker.rewrite(cell) { dropped.contains($0) ? nil : $0 }.cell
      if let value = try? coder.value(from: rest, using: json) { return value }
    }
    return try coder.value(from: cell, using: json)
  }

  func claims(_ type: Any.Type) -> Bool { EmbeddedLinkWriter.isLink(type) }

  func decode(_ type: Any.Type, from value: JSONValue) throws -> Any {
    let target = LinkMarker(value)?.target ?? .null
    if let reference = type as? any AnyReference.Type { return try reference.init(cell: target) }
    guard let model = type as? any Storable.Type else { throw CellMismatch(expected: type, found: target) }
    return try entity(model, at: target)
  }

  func encode(_ value: Any) -> JSONValue { .null }

  private func entity<Model: Storable>(_ model: Model.Type, at target: SQLValue) throws -> Any {
    try row.reader.transaction.catalog.coder(for: model).decode(target, slot: slot, from: row)
  }
}
