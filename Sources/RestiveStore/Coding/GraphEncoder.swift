import RestiveMapping

/// The values that identify one object within its table.
struct Identity: Hashable, Sendable {
  let first: SQLValue
  let others: [SQLValue]

  var values: [SQLValue] { [first] + others }
  var isComplete: Bool { !first.isNull && (others.isEmpty || !others.contains(.null)) }

  init(_ value: SQLValue) { (first, others) = (value, []) }

  /// `keys` is never empty.
  init<Key>(_ keys: [Key], value: (Key) throws -> SQLValue) rethrows {
    first = try value(keys[0])
    others = keys.count == 1 ? [] : try keys.dropFirst().map(value)
  }
}

/// Objects encoded as rows, each distinct one once, with their links as positions in `nodes`.
///
/// Unchecked invariant: the only values of no Sendable type in it are properties of Sendable models.
struct EntityGraph: @unchecked Sendable {
  final class Node {
    let type: EntityType
    let identity: Identity
    let row: EncodedRow
    /// Whether the object only came along inside another, and so is stored only if it is missing.
    let isCarried: Bool

    init(type: EntityType, identity: Identity, row: EncodedRow, isCarried: Bool) {
      self.type = type
      self.identity = identity
      self.row = row
      self.isCarried = isCarried
    }

    /// The cells that say which object it is.
    var identityCells: [Int: SQLValue] {
      Dictionary((type.identitySlots + [type.idSlot]).map { ($0, row.cells[$0]) }) { first, _ in first }
    }
  }

  fileprivate struct Address: Hashable {
    let type: ObjectIdentifier
    let identity: Identity
  }

  fileprivate(set) var nodes: [Node] = []
  fileprivate var positions: [Address: Int] = [:]

  /// Where this graph has the object that a node of another stands for.
  func position(of node: Node) -> Int? {
    positions[Address(type: ObjectIdentifier(node.type), identity: node.identity)]
  }

  /// These nodes, and all that may hold one of them at any depth.
  func holders(of held: Set<Int>) -> [Bool] {
    var holds = Array(repeating: false, count: max(nodes.count, (held.max() ?? 0) + 1))
    for node in held { holds[node] = true }
    func leadsToOne(_ link: EncodedRow.Link) -> Bool {
      switch link {
      case .entity(_, let node, _): holds[node]
      case .entities(_, let nodes): nodes.contains { holds[$0] }
      case .reference: false
      case .embedded: true
      }
    }
    // A node mostly comes after those that it holds, so the second round seldom finds more.
    var hasGrown = true
    while exchange(&hasGrown, with: false) {
      for node in nodes.indices where !holds[node] && nodes[node].row.links.contains(where: { leadsToOne($0.link) }) {
        (holds[node], hasGrown) = (true, true)
      }
    }
    return holds
  }
}

/// Builds an `EntityGraph`. It needs no database, so the work is done before a transaction starts.
final class GraphEncoder {
  enum Role {
    /// It takes the place of an earlier object with its identity.
    case saved
    /// An earlier occurrence in the payload stands, since the two are merged later.
    case imported(Identity)
  }

  final class Coding<Model: Storable> {
    let table: ModelTable<Model>
    let type: EntityType
    let cursor: ColumnCursor
    fileprivate let readBack: ReadBack<Model>
    /// The positions of the table's named columns that are still to be checked, on the first value of each.
    fileprivate var unchecked: [Int]

    init(_ table: ModelTable<Model>, catalog: Catalog) {
      self.table = table
      type = table.type
      unchecked = Array(table.columns.indices)
      cursor = ColumnCursor(table.type, sharing: table.type.encodingPlan, catalog: catalog)
      readBack = ReadBack(table.type, catalog: catalog)
    }
  }

  private(set) var graph: EntityGraph
  /// How many links to objects have been met.
  private(set) var carryCount: Int = 0
  private let catalog: Catalog
  /// Tells the identities that drafts have. Objects with one of those may differ, so each gets a node.
  private let isPlaceholder: ((EntityType, Identity) throws -> Bool)?
  private var codings: TypeMap = TypeMap()
  private var depth: Int = 0
  private let origin: ObjectOrigin
  private let hasUserInfo: Bool
  private var rowCount: Int = 0
  private lazy var plainValues: PlainValueEncoder = {
    if let kept = codings[PlainValueEncoder.self] as? PlainValueEncoder { return kept }
    let encoder = PlainValueEncoder()
    codings.add(encoder, for: PlainValueEncoder.self)
    return encoder
  }()
  /// Goes up whenever a nested value has a shape that those before it lacked.
  private var novelties: Int = 0

  init(
    _ graph: EntityGraph = EntityGraph(), catalog: Catalog, origin: ObjectOrigin = .app,
    isPlaceholder: ((EntityType, Identity) throws -> Bool)? = nil
  ) {
    self.graph = graph
    self.catalog = catalog
    self.origin = origin
    hasUserInfo = !catalog.userInfo.isEmpty
    self.isPlaceholder = isPlaceholder
  }

  deinit { catalog.keep(codings: codings) }

  subscript(node: Int) -> EntityGraph.Node { graph.nodes[node] }

  /// Unsafe invariant: `codings` holds for each type the `Coding` of that type.
  func coding<Model: Storable>(for model: Model.Type) throws -> Coding<Model> {
    if codings.isEmpty { codings = catalog.takeCodings() }
    if let coding = codings[model] { return unsafeDowncast(coding, to: Coding<Model>.self) }
    let coding = Coding(try catalog.table(for: model), catalog: catalog)
    codings.add(coding, for: model)
    return coding
  }

  /// The node of an object that is held by another.
  func carry<Model>(_ model: Model, _ coding: Coding<Model>) throws -> Int {
    let address = try address(of: model, coding)
    carryCount += 1
    if let position = graph.positions[address] { return position }
    let row = try row(for: model, coding)
    return try graph.positions[address] ?? append(row, at: address, coding.type, role: nil)
  }

  /// The node of an object that is to be written.
  func add<Model>(_ model: Model, _ coding: Coding<Model>, as role: Role) throws -> Int {
    let address: EntityGraph.Address
    if case .imported(let identity) = role {
      address = EntityGraph.Address(type: ObjectIdentifier(coding.type), identity: identity)
    } else {
      address = try self.address(of: model, coding)
    }
    let row = try row(for: model, coding)
    guard let position = graph.positions[address] else {
      return try append(row, at: address, coding.type, role: role)
    }
    if case .imported = role, !graph.nodes[position].isCarried { return position }
    graph.nodes[position] = EntityGraph.Node(type: coding.type, identity: address.identity, row: row, isCarried: false)
    return position
  }

  /// Encodes one object. Those that it holds join the graph.
  func row<Model>(for model: Model, _ coding: Coding<Model>) throws -> EncodedRow {
    depth += 1
    defer { depth -= 1 }
    guard depth <= MappingError.depthLimit else {
      throw StoreError(.invalidObject, "\(Model.self) objects are nested too deeply. Link them with a Reference.")
    }
    var row =
      try hasUserInfo
      ? StoredUserInfo.using(catalog.userInfo) { try triedRow(for: model, coding) } : triedRow(for: model, coding)
    if !coding.unchecked.isEmpty { try checkColumns(of: model, encodedAs: row, coding) }
    for (position, slot) in coding.type.namedSlots.enumerated() where !row.slots.contains(slot) {
      let column = coding.table.columns[position]
      guard !coding.type.identitySlots.contains(column.slot) else {
        if try column.index.cell(model).isNull { continue }
        throw StoreError(
          .invalidModel,
          "\(Model.self) has no Codable key \(column.index.column.quoted). Name its identifying keys with identified(by:)."
        )
      }
      row.cells[column.slot] = try column.index.cell(model)
      if column.slot != coding.type.idSlot { row.isDerived = true }
    }
    return row
  }

  @inline(__always)
  private func triedRow<Model>(for model: Model, _ coding: Coding<Model>) throws -> EncodedRow {
    let known = novelties
    let row = try RowEncoder(graph: self, cursor: coding.cursor).encode(row: model)
    rowCount += 1
    let isDoubtful = novelties != known || (origin == .app && rowCount <= 100)
    if origin != .store, coding.readBack.isDue(for: row, isDoubtful: isDoubtful) {
      try coding.readBack.check(model, cursor: coding.cursor, in: self)
    }
    return row
  }

  /// The JSON text of a plain value, or `nil` if it holds links.
  func plainJSON(for value: any Encodable) throws -> String? {
    let (json, isNovel) = try plainValues.encode(value, noticingShapes: origin != .store)
    if isNovel { novelties += 1 }
    return json
  }

  @inline(never)
  private func checkColumns<Model>(of model: Model, encodedAs row: EncodedRow, _ coding: Coding<Model>) throws {
    try coding.unchecked.removeAll { position in
      let slot = coding.type.namedSlots[position]
      guard !row.cells[slot].isNull || row.links.contains(where: { $0.slot == slot }) else {
        return !row.slots.contains(slot)
      }
      try coding.table.checkColumn(at: position, of: model, encodedAs: row, in: graph)
      return true
    }
  }

  private func address<Model>(of model: Model, _ coding: Coding<Model>) throws -> EntityGraph.Address {
    EntityGraph.Address(type: ObjectIdentifier(coding.type), identity: try coding.table.identity(model))
  }

  private func append(_ row: EncodedRow, at address: EntityGraph.Address, _ type: EntityType, role: Role?) throws -> Int
  {
    for case (let slot, .entity) in row.links where type.identitySlots.contains(slot) {
      throw StoreError(.invalidModel, "\(type.model) is identified by a nested object. Use a Reference to it instead.")
    }
    let isUnique =
      switch role {
      case .imported: true
      case .saved, nil: try address.identity.isComplete && isPlaceholder?(type, address.identity) != true
      }
    if isUnique { graph.positions[address] = graph.nodes.count }
    graph.nodes.append(EntityGraph.Node(type: type, identity: address.identity, row: row, isCarried: role == nil))
    return graph.nodes.count - 1
  }
}

/// One object for each of a few types. A search of so short a list is quicker than hashing.
struct TypeMap {
  private var entries: [(type: ObjectIdentifier, value: AnyObject)] = []

  var isEmpty: Bool { entries.isEmpty }

  subscript(type: Any.Type) -> AnyObject? {
    for index in entries.indices where entries[index].type == ObjectIdentifier(type) { return entries[index].value }
    return nil
  }

  mutating func add(_ value: AnyObject, for type: Any.Type) { entries.append((ObjectIdentifier(type), value)) }
}
