import RestiveMapping

/// Finds or makes a row for the nodes of a graph, and turns their links into local keys.
///
/// Checks of exclusivity on what each link touches cost a tenth of the writer's own time in "Store: import tickets".
final class GraphWriter {
  /// What has been done to one table.
  final class Tally {
    let table: Table
    fileprivate(set) var inserted: [Int64] = []
    fileprivate(set) var updated: [Int64] = []
    /// Whether the table had no rows, so that nothing needs looking up.
    fileprivate let wasEmpty: Bool
    /// The columns and relations that the file is known to have.
    fileprivate var slots: [Int] = []
    fileprivate var relations: [KnownRelation] = []
    fileprivate var unknownColumns: UnknownColumns?

    /// The columns that held local keys when the write began.
    fileprivate var keySlots: [Int]

    fileprivate init(_ table: Table, wasEmpty: Bool) {
      keySlots = table.keySlots
      self.table = table
      self.wasEmpty = wasEmpty
    }
  }

  fileprivate struct KnownRelation: Equatable {
    let slot: Int
    let target: ObjectIdentifier
    let kind: Relation.Kind
    let isRequired: Bool
  }

  private enum Place {
    case unknown
    case absent
    /// The node has no row yet. Another row already links to this key, so it must be inserted.
    case promised(key: Int64)
    case found(TableRow)
    /// The node has been written or found unchanged, and only its key is kept in memory.
    case done(key: Int64)
  }

  let encoder: GraphEncoder
  /// Nodes that get no new row, unless a required link needs one.
  var omitted: Set<Int> = []
  /// Whether the stored objects may differ from those that were encoded.
  private(set) var divergesFromGraph: Bool = false
  /// The types met, in order.
  @exclusivity(unchecked) private(set) var types: [EntityType] = []

  let transaction: StoreTransaction
  /// Given while a change is staged, where a nested object with a blank id becomes a draft.
  let nesting: NestedDrafts?
  /// Whether the objects are the app's, where an id can be a draft's placeholder, and not a server's.
  private let isLocal: Bool
  @exclusivity(unchecked) private var places: [Place]
  private var promises: [Int] = []
  @exclusivity(unchecked) private var tallies: [Tally] = []

  init(_ graph: EntityGraph = EntityGraph(), transaction: StoreTransaction, isLocal: Bool, nesting: NestedDrafts? = nil)
  {
    self.nesting = nesting
    self.transaction = transaction
    self.isLocal = isLocal
    encoder = GraphEncoder(graph, in: transaction, origin: isLocal ? .app : .payload, separatingBlanks: nesting != nil)
    places = Array(repeating: .unknown, count: graph.nodes.count)
  }

  func tally(for type: EntityType) throws -> Tally {
    for index in types.indices where types[index] === type { return tallies[index] }
    let table = try transaction.table(for: type)
    try transaction.newProperties.noteWrittenKeys()
    let tally = Tally(table, wasEmpty: try places.count > 32 && table.isEmpty)
    tallies.append(tally)
    types.append(type)
    return tally
  }

  func storedRow(of node: Int) throws -> TableRow? {
    switch try place(of: node) {
    case .found(let row): row
    case .done(let key): try tally(for: encoder[node].type).table.row(key: key)
    case .unknown, .absent, .promised: nil
    }
  }

  func storedKey(of node: Int) throws -> Int64? {
    switch try place(of: node) {
    case .found(let row): row.key
    case .done(let key): key
    case .unknown, .absent, .promised: nil
    }
  }

  /// Looks a node up ahead of its turn. Inserts with no lookup between them can share a statement.
  func locate(_ node: Int) throws { _ = try place(of: node) }

  /// The cells of an encoded row, with its links filled in. Linked objects that are missing will be inserted.
  ///
  /// Columns that the model does not know keep their values: those in `replaced`, or else those of the server's version
  /// of the row with this identity.
  func cells(of row: EncodedRow, type: EntityType, replacing replaced: Cells? = nil) throws -> Cells {
    let tally = try tally(for: type)
    let cells = try linkedCells(of: row, tally, type: type)
    guard let unknown = tally.unknownColumns, !tally.wasEmpty, case let table = tally.table,
      let stored = try replaced
        ?? table.row(identity: table.identity(of: cells)).map({ try transaction.rows.serverVersion(of: $0, in: table) })
    else { return cells }
    return try unknown.keeping(stored, in: cells)
  }

  /// The cells of an encoded row, with its links filled in and nothing taken from a stored row.
  func linkedCells(of row: EncodedRow, type: EntityType) throws -> Cells {
    try linkedCells(of: row, tally(for: type), type: type)
  }

  private func linkedCells(of row: EncodedRow, _ tally: Tally, type: EntityType) throws -> Cells {
    if tally.slots != row.slots {
      try tally.table.addColumns(row.slots)
      tally.slots = row.slots
      tally.unknownColumns = UnknownColumns(in: tally.table, of: type, encoding: row.slots, transaction)
    }
    if row.isDerived { try transaction.database.noteDerives(tally.table) }
    var cells = row.cells
    for slot in tally.keySlots where !cells[slot].isNull && row.plainSlots.contains(slot) {
      try LinkChanges(transaction: transaction).prepare(slot, of: type, for: nil)
      tally.keySlots.removeAll { $0 == slot }
    }
    for (slot, link) in row.links {
      func relate(to target: EntityType, _ kind: Relation.Kind, isRequired: Bool = false) throws {
        let relation = KnownRelation(slot: slot, target: ObjectIdentifier(target), kind: kind, isRequired: isRequired)
        guard !tally.relations.contains(relation) else { return }
        let target = try self.tally(for: target).table
        if !tally.table.relations.contains(where: { $0.slot == slot && $0.kind == kind && $0.target == target.name }) {
          try LinkChanges(transaction: transaction).prepare(slot, of: type, for: kind)
          tally.relations = []
        }
        try transaction.database.relate(
          tally.table, slot: slot, to: target, kind: kind, isRequired: isRequired)
        tally.relations.append(relation)
      }
      switch link {
      case .entity(let target, let node, let isRequired):
        try relate(to: target, .toOne, isRequired: isRequired)
        cells[slot] = try key(of: node, isRequired: isRequired).map(SQLValue.integer) ?? .null
      case .entities(let target, let nodes):
        try relate(to: target, .toMany)
        cells[slot] = try SQLValue(keysOf: nodes) { try key(of: $0, isRequired: false) }
      case .reference(let target, let isRequired, let copy):
        try relate(to: target, .reference, isRequired: isRequired)
        cells[slot] = try resolve(reference: cells[slot], madeFrom: copy, to: target)
      case .embedded(let value):
        cells[slot] = try embed(value) { try relate(to: $0, $1) }
      }
    }
    return cells
  }

  /// The cells of an object alone, with nothing taken from a stored row.
  func cells<Model: Storable>(of object: Model) throws -> Cells {
    let coding = try encoder.coding(for: Model.self)
    return try linkedCells(of: encoder.row(for: object, coding), type: coding.type)
  }

  /// Whether a node has a row, and encodes to exactly `cells`. If not, the objects that it links to are not inserted
  /// for its sake.
  func confirm(_ node: Int, equals cells: Cells?) throws -> Bool {
    let encoded = encoder[node]
    let promiseCount = promises.count
    if try self.cells(of: encoded.row, type: encoded.type) == cells, let key = try storedKey(of: node) {
      places[node] = .done(key: key)
      return true
    }
    while promises.count > promiseCount { places[promises.removeLast()] = .absent }
    return false
  }

  /// Makes `cells` the server's version of a node's row, and returns the row's key.
  @discardableResult
  func write(_ cells: Cells, to node: Int, own: PropertySet? = nil) throws -> Int64 {
    let tally = try tally(for: encoder[node].type)
    if let row = try storedRow(of: node) {
      if try transaction.rows.setServerVersion(cells, of: row, in: tally.table, own: own) {
        tally.updated.append(row.key)
      }
      places[node] = .done(key: row.key)
      return row.key
    }
    let isDraft = nesting != nil && encoder[node].identity.isBlank
    guard isDraft || encoder[node].identity.isComplete else {
      throw StoreError(
        .missingIdentity,
        "An object for the table \(tally.table.name.quoted) has no id, so it cannot be stored. Give it one, or "
          + "create it through the outbox.")
    }
    let key = if case .promised(let key) = places[node] { key } else { try tally.table.makeKey() }
    try transaction.rows.insert(
      TableRow(key: key, isDraft: isDraft, state: isDraft ? .staged : .synced, cells: cells), in: tally.table)
    if isDraft { nesting?.noteInsert(of: key, in: tally.table) }
    places[node] = .done(key: key)
    tally.inserted.append(key)
    return key
  }

  /// Inserts the objects that written rows link to and that are still missing.
  func finish() throws {
    while let node = promises.popLast() {
      guard case .promised = places[node] else { continue }
      try write(cells(of: encoder[node].row, type: encoder[node].type), to: node)
    }
  }

  /// Ends a write of the app's own: inserts what is missing, and validates all that was written.
  func finishAndValidate() throws {
    try finish()
    if let failure = try Validation(transaction: transaction).invalidRows(writtenBy: self).first { throw failure.error }
  }

  private func place(of node: Int) throws -> Place {
    while places.count <= node { places.append(.unknown) }
    if case .unknown = places[node] { places[node] = try find(encoder[node]).map(Place.found) ?? .absent }
    return places[node]
  }

  private func find(_ node: EntityGraph.Node) throws -> TableRow? {
    let tally = try tally(for: node.type)
    guard !tally.wasEmpty else { return nil }
    var row = try tally.table.row(identity: node.identity)
    var copy: DraftCopy { DraftCopy(row: node.row, encoder: encoder) }
    if row == nil, let nesting, node.identity.isBlank {
      row = try nesting.row(for: copy, in: tally.table, transaction)
    } else if row == nil, isLocal {
      row = try transaction.finder.draft(node.identity, in: tally.table, resembling: copy)
    } else if row == nil, node.isCarried {
      // The object was nested in the caller's target, and may be a draft. If it is unclear which draft, the import does
      // not fail for that.
      row = try? transaction.finder.draft(node.identity, in: tally.table, resembling: copy)
    }
    if let row, node.isCarried || row.state != .synced { divergesFromGraph = true }
    return row
  }

  private func key(of node: Int, isRequired: Bool) throws -> Int64? {
    switch try place(of: node) {
    case .found(let row): return row.key
    case .promised(let key), .done(let key): return key
    case .absent, .unknown:
      guard isRequired || !omitted.contains(node) else { return nil }
      let key = try tally(for: encoder[node].type).table.makeKey()
      places[node] = .promised(key: key)
      promises.append(node)
      return key
    }
  }

  private func resolve(reference cell: SQLValue, madeFrom copy: ReferredCopy?, to type: EntityType) throws -> SQLValue {
    let resolved = try transaction.finder.resolve(
      reference: cell, madeFrom: copy, to: tally(for: type).table, readsPlaceholders: isLocal)
    if resolved != cell { divergesFromGraph = true }
    return resolved
  }

  private func embed(_ value: any Encodable, relate: (EntityType, Relation.Kind) throws -> Void) throws -> SQLValue {
    func marker<Model: Storable>(for model: Model) throws -> LinkMarker {
      let coding = try encoder.coding(for: Model.self)
      try relate(coding.type, .embedded)
      let key = try key(of: encoder.carry(model, coding), isRequired: true)
      return LinkMarker(
        table: try tally(for: coding.type).table.name, isReference: false, target: key.map(SQLValue.integer) ?? .null)
    }
    func json(for link: Any) throws -> JSONValue {
      if let model = link as? any Storable { return try marker(for: model).json }
      guard let reference = link as? any AnyReference else { return .null }
      let model = type(of: reference).model
      let type = try transaction.catalog.type(of: model)
      try relate(type, .embeddedReference)
      let target = try resolve(reference: reference.cell, madeFrom: reference.copy, to: type)
      return LinkMarker(table: try tally(for: type).table.name, isReference: true, target: target).json
    }
    return try withoutActuallyEscaping(json) { json in
      let links = EmbeddedLinkWriter(json)
      return try withExtendedLifetime(links) { SQLValue(json: try StoredJSON(links: links).encode(value)) }
    }
  }
}

extension GraphEncoder {
  /// An encoder that knows which identities are the placeholders of drafts.
  convenience init(
    _ graph: EntityGraph = EntityGraph(), in transaction: StoreTransaction, origin: ObjectOrigin = .app,
    separatingBlanks: Bool = false
  ) {
    var anyDrafts: Bool?
    self.init(graph, catalog: transaction.catalog, origin: origin) { type, identity in
      if separatingBlanks, identity.isBlank, try transaction.table(for: type).row(identity: identity) == nil {
        return true
      }
      anyDrafts = try anyDrafts ?? transaction.staging.hasDrafts
      guard anyDrafts == true else { return false }
      let table = try transaction.table(for: type)
      return try !table.drafts(identity: identity).isEmpty && table.row(identity: identity) == nil
    }
  }
}
