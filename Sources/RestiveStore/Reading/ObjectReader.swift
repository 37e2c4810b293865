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

  let transaction: StoreTransaction
  let purpose: Purpose
  lazy var plainJSON: StoredJSON = StoredJSON(links: nil)

  let path: LinkPath = LinkPath()
  var hasMetUnreadableRows: Bool = false
  /// The types that have been read, in order.
  private(set) var types: [EntityType] = []
  /// If set, it collects the keys that values with links in them ask for.
  var embeddedKeys: NestedKeys?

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
    types.append(cache.modelTable.type)
    cursors.append((cache.cursor, cache.table))
    return cache
  }

  func objects<Model: Storable>(_ rows: [TableRow], as model: Model.Type) throws -> [Model] {
    try cache(for: model).objects(rows).models
  }

  func object<Model: Storable>(_ cells: Cells, key: Int64, as model: Model.Type) throws -> Model {
    try cache(for: model).objects([TableRow(key: key, cells: cells)], mayPassOver: false).models[0]
  }

  /// `nil` if the cells no longer fit the type.
  func objectIfDecodable<Model: Storable>(_ cells: Cells, key: Int64, as model: Model.Type) throws -> Model? {
    do {
      return try object(cells, key: key, as: model)
    } catch let error where StoreError.isUndecodableRow(error) {
      return nil
    }
  }

  /// The rows with these keys that are not hidden, in the order of the keys, with their objects.
  func objects<Model: Storable>(keys: [Int64], as model: Model.Type) throws -> (rows: [TableRow], models: [Model]) {
    let table = try cache(for: model).table
    transaction.reads?.insert(keys, in: table.name)
    let found = Dictionary(try table.rows(keys: keys).map { ($0.key, $0) }) { first, _ in first }
    let rows = keys.compactMap { found[$0] }.filter { $0.state != .hidden }
    return try cache(for: model).objects(rows)
  }

  /// Whether reads leave out the links to a row.
  func hides(_ key: Int64, in table: String) throws -> Bool {
    guard purpose != .merging else { return false }
    let keys = try hiddenKeys[table] ?? KeySet(transaction.staging.keys(in: table, kind: .delete))
    hiddenKeys[table] = keys
    transaction.reads?.insert([key], in: table)
    return keys.contains(key)
  }

  /// Whether a type has asked for a key that its table has no column for, as one does that has gained a property.
  var hasMetNewKeys: Bool { cursors.contains { cursor, table in !cursor.slots.allSatisfy(table.hasColumn(at:)) } }

  func hasMet(anyOf columns: UnfilledColumns) -> Bool {
    cursors.contains { cursor, table in cursor.slots.contains { columns.contains($0, in: table) } }
  }

  /// Gives each such key a column, after which it is no longer new, even if the type never writes it.
  func addNewColumns() throws {
    for (cursor, table) in cursors { try table.addColumns(cursor.slots) }
  }

  func noteKeys(readBy json: @autoclosure () -> StoredJSON) { embeddedKeys?.add(json().keysRead) }

  func connect<Model>(_ models: inout [Model], by table: ModelTable<Model>) throws {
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
