import RestiveMapping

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
  /// Whether the file is known to have no delete rule or ownership that this type no longer declares.
  let hasSettledRules: Locked<Bool> = Locked(false)
  /// Whether the file is known to have a relation for each column that this type reads as references.
  let hasRecordedReferences: Locked<Bool> = Locked(false)
  /// Whether a read has met a row that does not decode, since a sync last started afresh.
  let hasUnreadableRows: Locked<Bool> = Locked(false)
  /// Whether ``NewProperties`` has found that this type, and the types nested in it, read no key that is new to the
  /// file.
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
  /// The slot of the *modification key*, which `skippingUnmodified(by:importingLinks:)` names, and whether links are
  /// imported even if its value is unchanged.
  let modification: (slot: Int, importsLinks: Bool)?

  init<Model>(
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

  /// The slots of the keys that the type has been seen to write or read.
  var keySlots: Set<Int> { Set(encodingPlan.withLock { $0.slots } + decodingPlan.withLock { $0.slots }) }

  /// Those, and the slots of the columns that it declares.
  var knownSlots: Set<Int> { keySlots.union(namedSlots) }

  var version: Int { migrations.last?.version ?? 0 }
}
