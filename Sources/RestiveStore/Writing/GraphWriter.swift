import RestiveMapping

/// Finds or makes a row for the nodes of a graph, and turns their links into local keys.
final class GraphWriter {
  /// What has been done to one table.
  final class Tally {
    let table: Table
    /// Whether the table had no rows, so that nothing needs looking up.
    fileprivate let wasEmpty: Bool
    fileprivate(set) var inserted: [Int64] = []
    fileprivate(set) var updated: [Int64] = []

    fileprivate init(_ table: Table, wasEmpty: Bool) {
      self.table = table
      self.wasEmpty = wasEmpty
    }
  }

  private enum Place {
    case unknown
    case absent
    /// Something links to it, so it must be inserted.
    case promised(key: Int64)
    case stored(TableRow)
  }

  let encoder: GraphEncoder
  /// Nodes that get no new row, unless a required link needs one.
  var dropped: Set<Int> = []
  /// Whether the stored objects may differ from those that were encoded.
  private(set) var divergesFromGraph: Bool = false
  /// The types met, in order.
  private(set) var types: [EntityType] = []

  private let transaction: StoreTransaction
  /// Whether the objects are the app's, where an id can be a draft's placeholder, and not a server's.
  private let isLocal: Bool
  private var places: [Place]
  private var promises: [Int] = []
  private var tallies: TypeMap = TypeMap()

  init(_ graph: EntityGraph = EntityGraph(), transaction: StoreTransaction, isLocal: Bool) {
    self.transaction = transaction
    self.isLocal = isLocal
    encoder = transaction.makeEncoder(graph)
    places = Array(repeating: .unknown, count: graph.nodes.count)
  }

  func tally(for type: EntityType) throws -> Tally {
    if let tally: Tally = tallies[type.model] { return tally }
    let table = try transaction.table(for: type)
    let tally = Tally(table, wasEmpty: try places.count > 32 && table.isEmpty)
    tallies.add(tally, for: type.model)
    types.append(type)
    return tally
  }

  func storedRow(of node: Int) throws -> TableRow? {
    if case .stored(let row) = try place(of: node) { row } else { nil }
  }

  func storedKey(of node: Int) throws -> Int64? { try storedRow(of: node)?.key }

  /// The cells of an encoded row, with its links filled in. Linked objects that are missing will be inserted.
  func cells(of row: EncodedRow, type: EntityType) throws -> Cells {
    let table = try tally(for: type).table
    try table.addColumns(row.slots)
    if row.isDerived { try transaction.database.noteDerives(table) }
    var cells = row.cells
    for (slot, link) in row.links {
      func relate(to target: EntityType, _ kind: Relation.Kind, isRequired: Bool = false) throws -> Table {
        let target = try tally(for: target).table
        try transaction.database.relate(table, of: type, slot: slot, to: target, kind: kind, isRequired: isRequired)
        return target
      }
      switch link {
      case .entity(let target, let node, let isRequired):
        _ = try relate(to: target, .toOne, isRequired: isRequired)
        cells[slot] = try key(of: node, isRequired: isRequired).map(SQLValue.integer) ?? .null
      case .entities(let target, let nodes):
        _ = try relate(to: target, .toMany)
        cells[slot] = SQLValue(keys: try nodes.compactMap { try key(of: $0, isRequired: false) })
      case .reference(let target, let isRequired):
        let target = try relate(to: target, .reference, isRequired: isRequired)
        cells[slot] = try resolve(reference: cells[slot], to: target)
      case .embedded(let value):
        cells[slot] = try embed(value) { try relate(to: $0, $1) }
      }
    }
    return cells
  }

  /// Whether an encoded row equals `cells`. If not, nothing that it links to is inserted on its account.
  func matches(_ row: EncodedRow, type: EntityType, _ cells: Cells?) throws -> Bool {
    let promiseCount = promises.count
    if try self.cells(of: row, type: type) == cells { return true }
    while promises.count > promiseCount { places[promises.removeLast()] = .absent }
    return false
  }

  /// Makes `cells` the server's version of a node's row.
  func write(_ cells: Cells, to node: Int) throws {
    let tally = try tally(for: encoder.graph.nodes[node].type)
    switch try place(of: node) {
    case .stored(let row):
      guard let updated = try transaction.setServerVersion(cells, of: row, in: tally.table) else { return }
      places[node] = .stored(updated)
      tally.updated.append(row.key)
    case .promised(let key): try insert(cells, key: key, node: node, tally: tally)
    case .absent, .unknown: try insert(cells, key: tally.table.makeKey(), node: node, tally: tally)
    }
  }

  /// Writes a node as it was encoded.
  func write(_ node: Int) throws {
    let encoded = encoder.graph.nodes[node]
    try write(cells(of: encoded.row, type: encoded.type), to: node)
  }

  /// Inserts the objects that written rows link to and that are still missing.
  func finish() throws {
    while let node = promises.popLast() {
      if case .promised = places[node] { try write(node) }
    }
  }

  private func insert(_ cells: Cells, key: Int64, node: Int, tally: Tally) throws {
    guard encoder.graph.nodes[node].identity.isComplete else {
      throw StoreError(
        .missingIdentity,
        "An object for the table \(tally.table.name.quoted) has no id, so it cannot be stored. Give it one, or create it "
          + "through the outbox.")
    }
    let row = TableRow(key: key, cells: cells)
    try transaction.insert(row, in: tally.table)
    places[node] = .stored(row)
    tally.inserted.append(key)
  }

  private func place(of node: Int) throws -> Place {
    while places.count <= node { places.append(.unknown) }
    guard case .unknown = places[node] else { return places[node] }
    let encoded = encoder.graph.nodes[node]
    let tally = try tally(for: encoded.type)
    var row = tally.wasEmpty ? nil : try tally.table.row(identity: encoded.identity)
    if row == nil, !tally.wasEmpty, isLocal || encoded.isCarried {
      row = try transaction.draft(encoded.identity, in: tally.table, resembling: encoded.row)
    }
    if let row, encoded.isCarried || row.state != .synced { divergesFromGraph = true }
    places[node] = row.map(Place.stored) ?? .absent
    return places[node]
  }

  private func key(of node: Int, isRequired: Bool) throws -> Int64? {
    switch try place(of: node) {
    case .stored(let row): return row.key
    case .promised(let key): return key
    case .absent, .unknown:
      guard isRequired || !dropped.contains(node) else { return nil }
      let key = try tally(for: encoder.graph.nodes[node].type).table.makeKey()
      places[node] = .promised(key: key)
      promises.append(node)
      return key
    }
  }

  private func resolve(reference cell: SQLValue, to table: Table) throws -> SQLValue {
    let resolved = try transaction.resolve(reference: cell, to: table, readsPlaceholders: isLocal)
    if resolved != cell { divergesFromGraph = true }
    return resolved
  }

  private func embed(_ value: any Encodable, relate: (EntityType, Relation.Kind) throws -> Table) throws -> SQLValue {
    func marker<Model: Storable>(for model: Model) throws -> LinkMarker {
      let coding = try encoder.coding(for: Model.self)
      let table = try relate(coding.type, .embedded)
      let key = try key(of: encoder.carry(model, coding), isRequired: true)
      return LinkMarker(table: table.name, isReference: false, target: key.map(SQLValue.integer) ?? .null)
    }
    func json(for link: Any) throws -> JSONValue {
      if let model = link as? any Storable { return try marker(for: model).json }
      guard let reference = link as? any AnyReference else { return .null }
      let model = type(of: reference).model
      let target = try transaction.catalog.type(of: model)
      let table = try relate(target, .embeddedReference)
      return LinkMarker(table: table.name, isReference: true, target: try resolve(reference: reference.cell, to: table))
        .json
    }
    return try withoutActuallyEscaping(json) { json in
      let links = EmbeddedLinkWriter(json)
      return try withExtendedLifetime(links) { SQLValue(json: try StoredJSON(links: links).encode(value)) }
    }
  }
}
