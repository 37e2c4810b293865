/// Finds the slot and the coder of each Codable key of one type. Keys come in the same order in every row, so it
/// tries the next one first and needs no hashing.
final class ColumnCursor {
  private struct Column {
    let key: String
    let slot: Int
    var valueType: ObjectIdentifier?
    var coder: AnyObject?
  }

  /// The slots of all keys met so far.
  @exclusivity(unchecked) private(set) var slots: [Int] = []
  private let type: EntityType
  private let catalog: Catalog
  @exclusivity(unchecked) private var columns: [Column] = []
  @exclusivity(unchecked) private var next: Int = 0

  init(_ type: EntityType, catalog: Catalog) {
    self.type = type
    self.catalog = catalog
  }

  func slot(for key: String) throws -> Int { columns[try index(of: key)].slot }

  @inline(__always)
  func column<Value>(for key: String, of type: Value.Type) throws -> (slot: Int, coder: ValueCoder<Value>) {
    let index = try index(of: key)
    let coder =
      (columns[index].valueType == ObjectIdentifier(type) ? columns[index].coder : nil) ?? coder(for: type, at: index)
    // Unsafe invariant: `valueType` names the type that `coder` was made for.
    return (columns[index].slot, unsafeDowncast(coder, to: ValueCoder<Value>.self))
  }

  private func coder<Value>(for type: Value.Type, at index: Int) -> AnyObject {
    let coder = catalog.coder(for: type)
    columns[index].valueType = ObjectIdentifier(type)
    columns[index].coder = coder
    return coder
  }

  private func index(of key: String) throws -> Int {
    let guess = next < columns.count ? next : 0
    let index = guess < columns.count && columns[guess].key == key ? guess : try search(key)
    next = index + 1
    return index
  }

  private func search(_ key: String) throws -> Int {
    if let index = columns.firstIndex(where: { $0.key == key }) { return index }
    try EntityType.check(name: key, of: type.model)
    let slot = type.slots.slot(named: key)
    if let twin = columns.first(where: { $0.slot == slot }) {
      throw StoreError(
        .invalidModel,
        "The keys \(twin.key.quoted) and \(key.quoted) of \(type.model) differ only in case, so SQLite takes them "
          + "for one column. Rename one in CodingKeys.")
    }
    columns.append(Column(key: key, slot: slot))
    slots.append(slot)
    return columns.count - 1
  }
}
