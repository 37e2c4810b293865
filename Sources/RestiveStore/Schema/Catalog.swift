import RestiveMapping

/// What one store has worked out about the types that it has met. Every thread shares it.
final class Catalog: Sendable {
  private struct State {
    var tables: [ObjectIdentifier: AnyObject] = [:]
    var coders: [ObjectIdentifier: AnyObject] = [:]
    var types: [String: EntityType] = [:]
    var slots: [String: ColumnSlots] = [:]
    var idleCodings: [TypeMap] = []
  }

  /// What the models get as `userInfo`.
  let userInfo: [CodingUserInfoKey: any Sendable]
  /// The keys of the nested values in the objects that have been written.
  let nestedKeys: Locked<NestedKeys> = Locked(NestedKeys())
  private let state: Locked<State> = Locked(State())

  init(userInfo: [CodingUserInfoKey: any Sendable] = [:]) { self.userInfo = userInfo }

  func table<Model: Storable>(for model: Model.Type) throws -> ModelTable<Model> {
    let id = ObjectIdentifier(model)
    if let table = state.withLock({ $0.tables[id] }) as? ModelTable<Model> { return table }
    let declaration = Model.table
    let table = try ModelTable(declaration, slots: slots(of: declaration.name))
    return try state.withLock { state in
      if let table = state.tables[id] as? ModelTable<Model> { return table }
      if let rival = state.types[table.type.name.foldedName] {
        throw StoreError(
          .tableConflict,
          "\(String(reflecting: rival.model)) and \(String(reflecting: model)) both claim the table "
            + "\(table.type.name.quoted). Give each a name of its own.")
      }
      state.tables[id] = table
      state.types[table.type.name.foldedName] = table.type
      return table
    }
  }

  func type(of model: (some Storable).Type) throws -> EntityType { try table(for: model).type }

  /// The type that claims a table, if the store has met it.
  func type(named name: String) -> EntityType? { state.withLock { $0.types[name.foldedName] } }

  var types: [EntityType] { state.withLock { Array($0.types.values) } }

  func slots(of table: String) -> ColumnSlots {
    state.withLock { state in
      let slots = state.slots[table.foldedName] ?? ColumnSlots()
      state.slots[table.foldedName] = slots
      return slots
    }
  }

  /// What a finished encoder had worked out. Starting afresh would be most of the cost of a small payload.
  func takeCodings() -> TypeMap { state.withLock { $0.idleCodings.popLast() } ?? TypeMap() }

  func keep(codings: TypeMap) {
    guard !codings.isEmpty else { return }
    state.withLock { if $0.idleCodings.count < 8 { $0.idleCodings.append(codings) } }
  }

  func coder<Value>(for type: Value.Type) -> ValueCoder<Value> {
    if let coder = state.withLock({ $0.coders[ObjectIdentifier(type)] }) as? ValueCoder<Value> { return coder }
    let coder = ValueCoder<Value>.make()
    state.withLock { $0.coders[ObjectIdentifier(type)] = coder }
    return coder
  }
}

/// A table's declaration, checked, with a slot for each column that it names.
final class ModelTable<Model: Storable>: Sendable {
  let declaration: StoreTable<Model>
  let type: EntityType
  let identityKeys: [Indexed<Model>]
  let identity: @Sendable (Model) throws -> Identity
  /// Throws unless it was the payload that gave the object its identity.
  let requireIdentity: @Sendable (EntityPatch<Model>, Model, MappingPass) throws -> Void
  /// Every column that the declaration names.
  let columns: [(slot: Int, index: Indexed<Model>)]
  let ids: ValueCoder<Model.ID> = .make()

  init(_ declaration: StoreTable<Model>, slots: ColumnSlots) throws {
    let hasOwnIdentity = !declaration.identity.isEmpty
    let id = Indexed<Model>(hasOwnIdentity ? StoreFormat.idColumn : "id", property: nil) { $0.id }
    let single = declaration.identity + declaration.searched + [declaration.modification?.key].compactMap(\.self)
    if let index = single.first(where: { !$0.following.isEmpty }) {
      throw StoreError(
        .invalidModel,
        "\(Model.self) has then(_:_:order:) after \(index.column.quoted) outside the indexes of its table. Give each "
          + "identifying or searched property as an Indexed of its own.")
    }
    let indexed = declaration.indexes.flatMap { [$0] + $0.following.map(\.index) }
    let named = declaration.identity + indexed + declaration.searched
    for name in [declaration.name] + named.map(\.column) { try EntityType.check(name: name, of: Model.self) }
    for index in named {
      guard let path = index.property, declaration.connections.contains(where: { $0.fills(path) }) else { continue }
      throw StoreError(
        .invalidModel,
        "\(Model.self) cannot index or search \(index.column.quoted), because a connection fills that property at each "
          + "read. Index its foreign key; a query on the property itself needs no index.")
    }
    self.declaration = declaration
    let keys = hasOwnIdentity ? declaration.identity : [id]
    identityKeys = keys
    if keys.count == 1, let require = keys[0].payload?.require {
      identity = { [cell = keys[0].cell] in Identity(try cell($0)) }
      requireIdentity = require
    } else {
      identity = { model in try Identity(keys) { try $0.cell(model) } }
      requireIdentity = { patch, model, pass in for key in keys { try key.payload?.require(patch, model, pass) } }
    }
    columns = ([id] + named).map { (slots.slot(named: $0.column), $0) }
    type = try EntityType(
      declaration, identity: keys.map(\.column), idColumn: id.column, named: columns.map(\.slot), slots: slots)
  }

  /// Throws if a column that the declaration names is also a Codable key, under which `row` holds another value:
  /// SQLite would answer for that one.
  func checkColumn(at position: Int, of model: Model, encodedAs row: EncodedRow, in graph: EntityGraph) throws {
    let (slot, index) = columns[position]
    let agrees =
      switch row.links.first(where: { $0.slot == slot })?.link {
      case nil, .reference: try index.cell(model) == row.cells[slot]
      case .entity(let type, let node, _):
        try !index.isScalar && index.cell(model) == graph.nodes[node].row.cells[type.idSlot]
      case .entities, .embedded: !index.isScalar
      }
    guard !agrees else { return }
    throw StoreError(
      .invalidModel,
      "\(Model.self) encodes another value under the key \(index.column.quoted) than the property that its table "
        + "names so. Give the index a name that is no Codable key, or encode the property as it is.")
  }
}

/// The part of a table's declaration that does not depend on its model's type.
final class EntityType: Sendable {
  enum Validation { case none, failing, discarding }

  let model: any Storable.Type
  let name: String
  let slots: ColumnSlots
  let identityColumns: [String]
  let identitySlots: [Int]
  let idColumn: String
  let idSlot: Int
  /// The slots of every column that the declaration names.
  let namedSlots: [Int]
  let declaration: TableDeclaration
  /// The folded names of the indexed and searched columns.
  let declaredColumns: Set<String>
  /// Whether the file has been found to have no rule that this type has given up.
  let hasSettledRules: Locked<Bool> = Locked(false)
  /// Whether a read has met a row that does not decode, since a sync last started afresh.
  let hasUnreadableRows: Locked<Bool> = Locked(false)
  /// Whether the file has been found to know every key that this type, and all that it holds, asks for.
  let isSurveyed: Locked<Bool> = Locked(false)
  /// In the order of their versions.
  let migrations: [StoreMigration.Step]
  let hasConnections: Bool
  let hasLookup: Bool
  let hasTombstones: Bool
  var mayHaveLocalProperties: Bool { Self.mayHaveLocalProperties(model) }
  let encodingPlan: Locked<ColumnCursor.Plan> = Locked(ColumnCursor.Plan())
  let decodingPlan: Locked<ColumnCursor.Plan> = Locked(ColumnCursor.Plan())
  let validation: Validation
  /// The slot of the modification key, and whether links are imported even if it has not moved.
  let modification: (slot: Int, importsLinks: Bool)?

  fileprivate init<Model>(
    _ table: StoreTable<Model>, identity: [String], idColumn: String, named: [Int], slots: ColumnSlots
  ) throws {
    let keys = table.identity + [table.modification?.key].compactMap(\.self)
    if let key = keys.first(where: { $0.payload == nil }) {
      throw StoreError(.invalidModel, "The key \(key.column.quoted) of \(Model.self) must be Codable and Equatable.")
    }
    let versions = table.migrations.map(\.version)
    guard versions.allSatisfy({ $0 > 0 }), Set(versions).count == versions.count else {
      throw StoreError(.invalidModel, "The migrations of \(Model.self) need distinct versions, from 1 up.")
    }
    model = Model.self
    name = table.name
    self.slots = slots
    identityColumns = identity
    identitySlots = identity.map(slots.slot(named:))
    self.idColumn = idColumn
    idSlot = slots.slot(named: idColumn)
    declaration = TableDeclaration(
      identity: identity,
      indexes: Set(table.indexes.filter(\.following.isEmpty).map(\.column) + [idColumn]).subtracting(identity.prefix(1))
        .sorted(),
      compounds: table.indexes.filter { !$0.following.isEmpty }.map { index in
        CompoundIndex(parts: ([(index, false)] + index.following).map { .init(column: $0.column, isReverse: $1) })
      },
      search: Set(table.searched.map(\.column)).sorted(), rules: table.deleteRules, owns: table.owned,
      hasLocalProperties: Self.mayHaveLocalProperties(model))
    declaredColumns = declaration.columns
    migrations = table.migrations.sorted { $0.version < $1.version }
    hasConnections = !table.connections.isEmpty
    hasLookup = table.lookup != nil
    hasTombstones = table.isTombstone != nil
    namedSlots = named
    validation = table.validation.map { $0.discards ? .discarding : .failing } ?? .none
    modification = table.modification.map { (slots.slot(named: $0.key.column), $0.importsLinks) }
  }

  private static func mayHaveLocalProperties<Model: Storable>(_: Model.Type) -> Bool {
    Model.mapping.mayHaveLocalProperties
  }

  var version: Int { migrations.last?.version ?? 0 }

  static func check(name: String, of model: Any.Type) throws {
    let folded = name.foldedName
    guard name.isEmpty || name.utf8.contains(0) || folded.hasPrefix(StoreFormat.prefix) || folded.hasPrefix("sqlite_")
    else { return }
    throw StoreError(
      .invalidModel,
      "\(model) cannot use \(name.debugDescription) as the name of a table or column. A name is not empty, has no "
        + "null character, and starts with neither \(StoreFormat.prefix) nor sqlite_.")
  }
}
