/// The keys that a type reads. They show only when it is decoded, so they are learnt from the first row of its table.
struct TypeKeys {
  /// All the keys; `nil` if there is no row, or it does not decode.
  private(set) var names: Set<String>?
  /// The columns that the type reads as a reference or a list of them, as far as the row decodes.
  private(set) var referenceSlots: [Int] = []

  init(of type: EntityType, in table: Table, _ transaction: StoreTransaction) throws {
    guard let row = try table.rows("LIMIT 1", []).first else { return }
    let model = type.model
    try learn(from: row, as: model, with: ObjectReader(transaction, for: .merging))
  }

  private mutating func learn(from row: TableRow, as model: (some Storable).Type, with reader: ObjectReader) throws {
    let cache = try reader.cache(for: model)
    if try cache.learnKeys(from: row) { names = Set(cache.cursor.slots.map(cache.cursor.name(of:))) }
    referenceSlots = cache.cursor.referenceSlots
  }
}
