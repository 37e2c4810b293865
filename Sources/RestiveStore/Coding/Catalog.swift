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
  /// The digests of the drafts that a reset has erased; see ``DraftCopies``.
  let erasedDraftCopies: Locked<Set<SQLValue>> = Locked([])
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

  /// Takes over the per-type caches of a finished ``GraphEncoder``. Building them anew would be most of the cost of a
  /// small payload.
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
