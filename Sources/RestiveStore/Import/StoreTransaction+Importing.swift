import RestiveMapping

extension StoreTransaction {
  /// Stores the entities of a payload.
  ///
  /// - Parameters:
  ///   - prepared: The payload.
  ///   - stamp: When its request was sent, or `nil` for now. What was written or deleted later is left as it is.
  ///   - returnsValue: Whether the result is to have the payload's value, which may take reading the rows back.
  package func apply<Value>(
    _ prepared: PreparedImport<Value>, stamp: StoreStamp? = nil, returnsValue: Bool = true
  ) throws -> ImportResult<Value> {
    try requireWriter()
    return try apply(prepared.plan(in: self), stamp: stamp, returnsValue: returnsValue)
  }

  func apply<Value>(_ plan: ImportPlan<Value>, stamp: StoreStamp?, returnsValue: Bool) throws -> ImportResult<Value> {
    let importer = try importValid(plan, stamp: stamp)
    try importer.deleteGivenUp()
    let writer = importer.writer

    var tallies: [ObjectIdentifier: ImportResult<Value>.Tally] = [:]
    var outermostNodes: [ObjectIdentifier: [Int]] = [:]
    for (type, _) in plan.unconfirmed { _ = try writer.tally(for: type) }
    for group in plan.groups { _ = try writer.tally(for: group.first.type) }
    for type in writer.types {
      let written = try writer.tally(for: type)
      var tally = ImportResult<Value>.Tally(inserted: written.inserted.count, updated: written.updated.count)
      var nodes: [Int] = []
      for group in plan.groups where group.first.type === type {
        if let key = try writer.storedKey(of: group.first.node) { tally.seen.append(key) }
      }
      marks.append(.written(tally.seen, table: written.table.name, stamp: stamp))
      for entity in plan.outermost where entity.type === type && !importer.omitted.contains(entity.node) {
        guard let key = try writer.storedKey(of: entity.node) else { continue }
        tally.outermost.append(key)
        nodes.append(entity.node)
      }
      for (_, identity) in plan.unconfirmed.filter({ $0.type === type }) {
        if let row = try written.table.row(identity: identity) { tally.seen.append(row.key) }
      }
      tallies[ObjectIdentifier(type.model)] = tally
      outermostNodes[ObjectIdentifier(type.model)] = nodes
    }

    var value = returnsValue ? plan.value : nil
    if returnsValue, importer.diverges || writer.divergesFromGraph || writer.types.contains(where: \.hasConnections) {
      let reader = ObjectReader(self)
      var objects: [Int: any Storable] = [:]
      func read<Model: Storable>(_ model: Model.Type) throws {
        let keys = tallies[ObjectIdentifier(model)]?.outermost ?? []
        let nodes = Dictionary(zip(keys, outermostNodes[ObjectIdentifier(model)] ?? [])) { first, _ in first }
        let (rows, models) = try reader.objects(keys: Array(nodes.keys), as: model)
        for (row, model) in zip(rows, models) { if let node = nodes[row.key] { objects[node] = model } }
      }
      for type in writer.types { try read(type.model) }
      value = try rebuild(plan, with: objects)
    }
    return ImportResult(
      value: value, skipped: plan.skipped, hasUnidentifiedSkips: plan.hasUnidentifiedSkips, tallies: tallies)
  }

  /// Objects are validated once they are stored and connected. To discard some, the import is undone and run again.
  private func importValid<Value>(_ plan: ImportPlan<Value>, stamp: StoreStamp?) throws -> Importer<Value> {
    var invalid: Set<Int> = []
    func attempt() throws -> Importer<Value> {
      let importer = try Importer(plan, transaction: self, stamp: stamp, invalid: invalid)
      try importer.run()
      let failures = try invalidRows(writtenBy: importer.writer)
      guard let failure = failures.first(where: { !$0.isDiscardable }) ?? failures.first else { return importer }
      guard failure.isDiscardable else { throw failure.error }
      let keys = Dictionary(grouping: failures, by: \.table).mapValues { KeySet($0.map(\.key)) }
      for node in plan.groups.map(\.first.node) {
        let table = try importer.writer.tally(for: plan.graph.nodes[node].type).table
        if let key = try importer.writer.storedKey(of: node), keys[table.name]?.contains(key) == true {
          invalid.insert(node)
        }
      }
      throw failure.error
    }
    guard plan.groups.contains(where: { $0.first.type.validation == .discarding }) else { return try attempt() }
    while true {
      let known = invalid.count
      do {
        return try atomically(attempt)
      } catch  where invalid.count > known {
        continue
      }
    }
  }

  /// A list leaves out the objects that are not stored. Anywhere else, the payload's own value has to do.
  private func rebuild<Value>(_ plan: ImportPlan<Value>, with objects: [Int: any Storable]) throws -> Value {
    let replay = ReplayResolver(plan, storedObjects: objects)
    do {
      return try withExtendedLifetime(replay) { try plan.job.run(in: plan.job.makePass(resolver: replay)) }
    } catch let error as MappingError where error.code == .declined {
      return plan.value
    }
  }
}
