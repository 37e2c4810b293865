import RestiveMapping

/// A payload that has been read and encoded as rows, so that little is left to do inside a transaction.
package struct PreparedImport<Value: Sendable>: Sendable {
  private let job: MappingJob<Value>
  /// `nil` if the payload is partial, and can be read only onto stored rows.
  private let plan: ImportPlan<Value>?

  init(_ job: MappingJob<Value>, catalog: Catalog) throws {
    self.job = job
    let collector = EntityCollector(catalog: catalog)
    let pass = job.makePass(resolver: collector)
    let value = Result { try job.run(in: pass) }
    plan =
      collector.needsStoredRows
      ? nil
      : try ImportPlan(
        job, value: value.get(), skipped: pass.skipped, collector, encoder: GraphEncoder(catalog: catalog))
  }

  /// Whether the store has any part in it.
  package var holdsEntities: Bool { plan.map { !$0.groups.isEmpty || !$0.unconfirmed.isEmpty } ?? true }
  /// The payload on its own, if it can be read without stored rows.
  package var value: Value? { plan?.value }
  package var skipped: [MappingError] { plan?.skipped ?? [] }

  func plan(in transaction: StoreTransaction) throws -> ImportPlan<Value> {
    if let plan { return plan }
    let collector = EntityCollector(catalog: transaction.catalog, stored: ObjectReader(transaction, for: .merging))
    let pass = job.makePass(resolver: collector)
    let value = try job.run(in: pass)
    return try ImportPlan(job, value: value, skipped: pass.skipped, collector, encoder: transaction.makeEncoder())
  }
}

/// The entities of a payload, and their rows.
struct ImportPlan<Value: Sendable>: Sendable {
  /// The occurrences of one entity.
  struct Group: Sendable {
    let first: any AnyPayloadEntity
    var later: [any AnyPayloadEntity] = []

    var all: [any AnyPayloadEntity] { [first] + later }
  }

  let job: MappingJob<Value>
  let value: Value
  let skipped: [MappingError]
  let graph: EntityGraph
  /// An entity comes after those nested in it.
  let groups: [Group]
  let outermost: [any AnyPayloadEntity]
  let repeats: [(place: Int, original: any AnyPayloadEntity)]
  let failures: [PayloadPlace: any Error]
  let unconfirmed: [(type: EntityType, identity: Identity)]
  let hasUnidentifiedSkips: Bool

  init(
    _ job: MappingJob<Value>, value: Value, skipped: [MappingError], _ collector: EntityCollector, encoder: GraphEncoder
  ) throws {
    var groups: [Group] = []
    var groupOfNode: [Int] = []
    groups.reserveCapacity(collector.entities.count)
    encoder.reserve(collector.entities.count)
    for entity in collector.entities {
      try entity.encode(with: encoder)
      while groupOfNode.count <= entity.node { groupOfNode.append(-1) }
      if groupOfNode[entity.node] >= 0 {
        groups[groupOfNode[entity.node]].later.append(entity)
      } else {
        groupOfNode[entity.node] = groups.count
        groups.append(Group(first: entity))
      }
    }
    self.job = job
    self.value = value
    self.skipped = skipped
    self.groups = groups
    graph = encoder.graph
    outermost = collector.entities.filter(\.isOutermost)
    repeats = collector.repeats
    failures = collector.failures
    unconfirmed = collector.unconfirmed
    hasUnidentifiedSkips = collector.hasUnidentifiedSkips
  }

  /// What was read at each place.
  var entitiesByPlace: [PayloadPlace: any AnyPayloadEntity] {
    let places = groups.flatMap(\.all).map { ($0.place, $0) } + repeats
    return Dictionary(places.map { (PayloadPlace($1.type.model, $0), $1) }) { first, _ in first }
  }
}

/// What an import did.
package struct ImportResult<Value: Sendable>: Sendable {
  struct Tally: Sendable {
    var inserted: Int = 0
    var updated: Int = 0
    var outermost: [Int64] = []
    var seen: [Int64] = []
  }

  /// The payload's value, with each entity as it is now stored. `nil` only if it was not asked for.
  package let value: Value?
  package let skipped: [MappingError]
  /// Whether tolerant mode dropped an element without learning which object it was.
  package let hasUnidentifiedSkips: Bool
  let tallies: [ObjectIdentifier: Tally]

  package func inserted(_ type: any Storable.Type) -> Int { tallies[ObjectIdentifier(type)]?.inserted ?? 0 }
  package func updated(_ type: any Storable.Type) -> Int { tallies[ObjectIdentifier(type)]?.updated ?? 0 }

  /// The local keys of the outermost entities of a type, in the payload's order.
  package func keys(_ type: any Storable.Type) -> [Int64] { tallies[ObjectIdentifier(type)]?.outermost ?? [] }

  /// The local keys of all entities of a type that the payload showed, also those unchanged, nested or skipped.
  package func seen(_ type: any Storable.Type) -> KeySet { KeySet(tallies[ObjectIdentifier(type)]?.seen ?? []) }
}
