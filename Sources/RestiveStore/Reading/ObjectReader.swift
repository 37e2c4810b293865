import RestiveMapping

/// Rows that were read together. The first link followed in a column loads the targets of all of them.
final class RowBatch {
  let table: Table
  let rows: [TableRow]
  var loadedLinks: [(slot: Int, target: ObjectIdentifier)] = []

  init(_ rows: [TableRow], of table: Table) {
    self.table = table
    self.rows = rows
  }
}

/// Turns rows into objects, with all that they link to. Each linked row is read and decoded once.
final class ObjectReader {
  enum Purpose {
    /// What the app sees: without hidden rows, and with connections.
    case showing
    /// The base of a merge: every link as it is stored.
    case merging
    /// The source of computed columns: without hidden rows or connections.
    case indexing
  }

  /// Below this many levels of links, objects are read with their own links left empty.
  static let depthLimit: Int = 256

  let transaction: StoreTransaction
  let purpose: Purpose
  lazy var plainJSON: StoredJSON = StoredJSON(links: nil)

  @exclusivity(unchecked) fileprivate var depth: Int = 0
  /// Goes up with each outermost object.
  @exclusivity(unchecked) fileprivate var outermost: Int = 0
  /// Goes up whenever a link is left out to end a cycle.
  @exclusivity(unchecked) fileprivate var cuts: Int = 0

  @exclusivity(unchecked) private var caches: TypeMap = TypeMap()
  private var cursors: [(cursor: ColumnCursor, table: Table)] = []
  private var hiddenKeys: [String: KeySet] = [:]
  /// The connections being followed, by table and position, and a reader for each one that leads on from here.
  private var followed: Set<String> = []
  private var followers: [String: ObjectReader] = [:]

  init(_ transaction: StoreTransaction, for purpose: Purpose = .showing) {
    self.transaction = transaction
    self.purpose = purpose
  }

  func cache<Model: Storable>(for model: Model.Type) throws -> ModelCache<Model> {
    // Unsafe invariant: `caches` holds for each type the `ModelCache` of that type.
    if let cache = caches[model] { return unsafeDowncast(cache, to: ModelCache<Model>.self) }
    let cache = try ModelCache<Model>(reader: self)
    caches.add(cache, for: model)
    cursors.append((cache.cursor, cache.table))
    return cache
  }

  func objects<Model: Storable>(_ rows: [TableRow], as model: Model.Type) throws -> [Model] {
    try cache(for: model).objects(rows)
  }

  func object<Model: Storable>(_ cells: Cells, key: Int64, as model: Model.Type) throws -> Model {
    try objects([TableRow(key: key, cells: cells)], as: model)[0]
  }

  /// The rows with these keys that are not hidden, in the order of the keys, with their objects.
  func objects<Model: Storable>(keys: [Int64], as model: Model.Type) throws -> (rows: [TableRow], models: [Model]) {
    let table = try cache(for: model).table
    transaction.reads?.insert(keys, in: table.name)
    let found = Dictionary(try table.rows(keys: keys).map { ($0.key, $0) }) { first, _ in first }
    let rows = keys.compactMap { found[$0] }.filter { $0.state != .hidden }
    return (rows, try objects(rows, as: model))
  }

  /// Whether reads leave out the links to a row.
  func hides(_ key: Int64, in table: String) throws -> Bool {
    guard purpose != .merging else { return false }
    let keys = try hiddenKeys[table] ?? KeySet(transaction.stagedKeys(in: table, kind: .delete))
    hiddenKeys[table] = keys
    transaction.reads?.insert([key], in: table)
    return keys.contains(key)
  }

  /// Whether a type has asked for a key that its table has no column for, as one does that has gained a property.
  var hasMetNewKeys: Bool { cursors.contains { cursor, table in !cursor.slots.allSatisfy(table.hasColumn(at:)) } }

  func noteCut() { cuts += 1 }

  fileprivate func connect<Model>(_ models: inout [Model], by table: ModelTable<Model>) throws {
    guard purpose == .showing, table.type.hasConnections else { return }
    for (position, connection) in table.declaration.connections.enumerated() {
      let name = "\(position) \(table.type.name)"
      guard !followed.contains(name) else { continue }
      let follower = followers[name] ?? ObjectReader(transaction)
      follower.followed = followed.union([name])
      followers[name] = follower
      try connection.apply(&models, follower)
    }
  }
}

/// The rows and objects of one type that a reader has met.
final class ModelCache<Model: Storable> {
  /// An object in which a cycle was cut is right only inside the outermost object for which it was read.
  private final class Entry {
    let row: TableRow
    let batch: RowBatch
    @exclusivity(unchecked) var model: Model?
    @exclusivity(unchecked) var onlyInside: Int?

    init(_ row: TableRow, batch: RowBatch) {
      self.row = row
      self.batch = batch
    }
  }

  let table: Table
  let modelTable: ModelTable<Model>
  private unowned let reader: ObjectReader
  fileprivate let cursor: ColumnCursor
  @exclusivity(unchecked) private var entries: [Int64: Entry] = [:]
  @exclusivity(unchecked) private var ancestors: [Int64] = []

  fileprivate init(reader: ObjectReader) throws {
    let catalog = reader.transaction.catalog
    self.reader = reader
    modelTable = try catalog.table(for: Model.self)
    table = try reader.transaction.table(for: modelTable.type)
    cursor = ColumnCursor(modelTable.type, catalog: catalog)
  }

  fileprivate func objects(_ rows: [TableRow]) throws -> [Model] {
    let batch = RowBatch(rows, of: table)
    var models: [Model] = []
    models.reserveCapacity(rows.count)
    for row in rows {
      if models.count % 512 == 511 { try reader.transaction.checkCancellation() }
      reader.outermost += 1
      models.append(try decode(row, batch: batch, isShallow: false))
    }
    try reader.connect(&models, by: modelTable)
    return models
  }

  /// The object that a link of `holder` leads to. Only a link that is not required is ever left out.
  func linked(_ key: Int64, slot: Int, from holder: RowDecoder, isRequired: Bool) throws -> Model? {
    if holder.isShallow, !isRequired {
      reader.noteCut()
      return nil
    }
    guard let entry = try entries[key] ?? load(key, slot: slot, along: holder.batch),
      isRequired || entry.row.state != .hidden || reader.purpose == .merging
    else { return nil }
    if let model = entry.model, entry.onlyInside == nil || entry.onlyInside == reader.outermost {
      if entry.onlyInside != nil { reader.noteCut() }
      return model
    }
    let isShallow = holder.isShallow || reader.depth >= ObjectReader.depthLimit || ancestors.contains(key)
    let cuts = reader.cuts
    var models = [try decode(entry.row, batch: entry.batch, isShallow: isShallow)]
    try reader.connect(&models, by: modelTable)
    if !isShallow {
      entry.model = models[0]
      entry.onlyInside = reader.cuts == cuts ? nil : reader.outermost
    }
    return models[0]
  }

  private func load(_ key: Int64, slot: Int, along holders: RowBatch) throws -> Entry? {
    var keys = KeySet([key])
    if !holders.loadedLinks.contains(where: { $0 == (slot, ObjectIdentifier(self)) }) {
      holders.loadedLinks.append((slot, ObjectIdentifier(self)))
      for holder in holders.rows {
        let cell = holder.cells[slot]
        let linked =
          cell.keys
          ?? LinkMarker.all(in: cell).filter { $0.table == table.name && !$0.isReference }.compactMap(\.target.integer)
        for key in linked { keys.insert(key) }
      }
    }
    let missing = keys.sorted.filter { entries[$0] == nil }
    reader.transaction.reads?.insert(missing, in: table.name)
    let batch = RowBatch(try table.rows(keys: missing), of: table)
    for row in batch.rows { entries[row.key] = Entry(row, batch: batch) }
    return entries[key]
  }

  private func decode(_ row: TableRow, batch: RowBatch, isShallow: Bool) throws -> Model {
    let decoder = RowDecoder(row.cells, batch: batch, cursor: cursor, reader: reader, isShallow: isShallow)
    ancestors.append(row.key)
    reader.depth += 1
    defer {
      ancestors.removeLast()
      reader.depth -= 1
    }
    do {
      guard reader.depth <= ObjectReader.depthLimit + 64 else {
        throw StoreError(
          .undecodableRow, "Required links of \(table.name.quoted) form a cycle. Use a Reference for one.")
      }
      return try Model(from: decoder)
    } catch let error where !(error is StoreError || error is CancellationError || error is WriterNeeded) {
      let reason = (error as? CellMismatch)?.description ?? "it does not decode"
      throw StoreError(
        .undecodableRow,
        "Row \(row.key) of the table \(table.name.quoted) no longer fits \(Model.self) at the column "
          + "\(decoder.lastKey.quoted): \(reason). Make the property optional, or add a migration to the table.",
        underlying: error)
    }
  }
}
