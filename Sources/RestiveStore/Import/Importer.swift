import RestiveMapping

/// Writes the entities of one payload. A row that is absent is inserted and one that is equal is left alone;
/// only one that differs is decoded, merged with the payload and encoded again.
final class Importer {
  let writer: GraphWriter

  private let payload: PayloadGraph
  private let collected: CollectedEntities
  private let transaction: StoreTransaction
  private let stamp: StoreStamp?
  private let later: StampLedger.Marks?
  private let makePass: ((any EntityResolver)?) -> MappingPass
  private var merging: (context: MergeContext, replay: ReplayResolver)?
  private var tombstones: [Int] = []
  /// The nodes of objects that were deleted after the stamp.
  private var deletedLater: [Int] = []
  /// The nodes that no required link may bring in: invalid or deleted later, or in need of such a one.
  private var refused: Set<Int>
  /// The positions of the types of which an entity was passed over, because its row was written after the stamp.
  private var overtaken: Set<Int> = []
  /// Whether an entity was merged or passed over, and so is not stored as the payload gave it.
  private var departsFromPayload: Bool = false

  init(
    _ payload: PayloadGraph, _ collected: CollectedEntities, transaction: StoreTransaction, stamp: StoreStamp?,
    invalid: Set<Int>, makePass: @escaping ((any EntityResolver)?) -> MappingPass
  ) throws {
    self.payload = payload
    self.collected = collected
    self.transaction = transaction
    self.stamp = stamp
    self.makePass = makePass
    later = try transaction.stamps.marks(after: stamp)
    refused = invalid
    writer = GraphWriter(payload.graph, transaction: transaction, isLocal: false)
    writer.omitted = invalid
  }

  /// Whether the stored objects may differ from the payload's.
  var diverges: Bool {
    departsFromPayload || !writer.omitted.isEmpty || writer.divergesFromGraph
      || writer.types.contains(where: \.hasConnections)
  }

  func run() throws {
    for type in payload.types.indices where payload.types[type].hasLookup { try lookUp(entitiesOf: type) }
    let (unmodified, passedOver) = try unmodifiedNodes()
    let invalid = writer.omitted
    departsFromPayload = !unmodified.isEmpty
    try transaction.connection.heldInserts.allowing {
      for (count, group) in payload.groups.enumerated() {
        if count % 256 == 0 {
          try transaction.checkCancellation()
          for next in count..<min(count + 256, payload.groups.count) { try writer.locate(payload.groups[next].node) }
        }
        if !refused.isEmpty, try invalid.contains(group.node) || needsRefused(group.node) {
          refused.insert(group.node)
          if !deletedLater.isEmpty { overtaken.insert(group.type) }
          if try !invalid.isEmpty || writer.storedKey(of: group.node) == nil { writer.omitted.insert(group.node) }
        } else if !passedOver.contains(group.node) {
          try write(group, onlyLinks: unmodified.contains(group.node))
        }
      }
      try writer.finish()
    }
  }

  /// Deletes the tombstones, and the former members that the payload does not show anywhere else.
  func deleteGivenUp() throws {
    func node<Model: Storable>(of model: Model) throws -> Int {
      try writer.encoder.carry(model, writer.encoder.coding(for: Model.self))
    }
    let former = try (merging?.replay.replaced ?? []).map { try node(of: $0) }.filter { writer.encoder[$0].isCarried }
    var keys: [String: [Int64]] = [:]
    // A link inside a plain value has brought these back, and may be one that can be dropped.
    let revived = try deletedLater.filter { try writer.storedKey(of: $0) != nil }
    for node in tombstones + former + revived {
      let table = try writer.tally(for: writer.encoder[node].type).table.name
      if let key = try writer.storedKey(of: node) {
        keys[table, default: []].append(key)
      } else {
        transaction.marks.append(.deleted([writer.encoder[node].identity], table: table))
      }
    }
    for (table, keys) in keys { try transaction.deleteIfPossible(keys, in: transaction.table(named: table)) }
  }

  /// Sums up the import by type, and marks its rows against responses to earlier requests.
  func tallies() throws -> [ObjectIdentifier: ImportTally] {
    var byPosition = Array(repeating: ImportTally(), count: payload.types.count)
    for index in payload.groups.indices {
      if let key = try writer.storedKey(of: payload.groups[index].node) {
        byPosition[payload.groups[index].type].seen.append(key)
      }
    }
    for type in overtaken { byPosition[type].wasOvertaken = true }
    try forEachOutermost { type, _, key in byPosition[type].outermost.append(key) }
    var tallies: [ObjectIdentifier: ImportTally] = [:]
    for (type, tally) in zip(payload.types, byPosition) {
      tallies[ObjectIdentifier(type.model)] = tally
      transaction.marks.append(.written(tally.seen, table: try writer.tally(for: type).table.name, stamp: stamp))
    }
    for (type, identity) in collected.unconfirmed {
      guard let row = try writer.tally(for: type).table.row(identity: identity) else { continue }
      tallies[ObjectIdentifier(type.model), default: ImportTally()].seen.append(row.key)
    }
    for type in writer.types {
      tallies[ObjectIdentifier(type.model), default: ImportTally()].inserted = try writer.tally(for: type).inserted
        .count
      tallies[ObjectIdentifier(type.model)]?.updated = try writer.tally(for: type).updated.count
    }
    return tallies
  }

  /// The outermost entities as they are stored now, by node.
  func storedObjects() throws -> [Int: any Storable] {
    var nodes: [[Int64: Int]] = payload.types.map { _ in [:] }
    try forEachOutermost { type, node, key in nodes[type][key] = node }
    let reader = ObjectReader(transaction)
    var objects: [Int: any Storable] = [:]
    func read<Model: Storable>(_ model: Model.Type, nodes: [Int64: Int]) throws {
      let (rows, models) = try reader.objects(keys: nodes.keys.sorted(), as: model)
      for (index, row) in rows.enumerated() { if let node = nodes[row.key] { objects[node] = models[index] } }
    }
    for (type, nodes) in zip(payload.types, nodes) where !nodes.isEmpty { try read(type.model, nodes: nodes) }
    return objects
  }

  private func forEachOutermost(_ body: (_ type: Int, _ node: Int, _ key: Int64) -> Void) throws {
    let omitted = writer.omitted
    for group in payload.outermost {
      let node = payload.groups[group].node
      if !omitted.contains(node), let key = try writer.storedKey(of: node) {
        body(payload.groups[group].type, node, key)
      }
    }
  }

  private func write(_ group: PayloadGraph.Group, onlyLinks: Bool) throws {
    let (node, type) = (group.node, payload.types[group.type])
    let stored = try writer.storedRow(of: node)
    if let later {
      let table = try writer.tally(for: type).table.name
      if let stored, later.wasWritten(stored.key, in: table) {
        if group.later.isEmpty, stored.state == .synced, try writer.confirm(node, equals: stored.cells) { return }
        overtaken.insert(group.type)
        departsFromPayload = true
        return
      }
      if stored == nil, later.wasDeleted(group.first.identity, from: table) {
        writer.omitted.insert(node)
        refused.insert(node)
        deletedLater.append(node)
        return
      }
    }
    if type.hasTombstones, group.all.contains(where: \.isTombstone) {
      tombstones.append(node)
      writer.omitted.insert(node)
      return
    }
    if stored == nil, group.later.isEmpty { return try writer.write(node) }

    let table = try writer.tally(for: type).table
    var server = stored
    if let stored, stored.state != .synced { server?.cells = try transaction.serverVersion(of: stored, in: table) }
    if group.later.isEmpty, try writer.confirm(node, equals: server?.cells) { return }

    departsFromPayload = true
    var merged = try group.first.merge(then: group.later, onto: server, in: mergeContext())
    if onlyLinks, let server {
      let linkSlots = Set(merged.links.map(\.slot) + table.relations.map(\.slot))
      merged.cells = linkSlots.reduce(into: server.cells) { $0[$1] = merged.cells[$1] }
    }
    try writer.write(writer.cells(of: merged, type: type), to: node)
  }

  /// Whether a node has a required link to one that is refused and has no row.
  private func needsRefused(_ node: Int) throws -> Bool {
    try payload.graph.nodes[node].row.links.contains { _, link in
      guard case .entity(_, let target, true) = link else { return false }
      return try refused.contains(target) && writer.storedKey(of: target) == nil
    }
  }

  private func mergeContext() -> MergeContext {
    if let merging { return merging.context }
    let replay = ReplayResolver(collected)
    let context = MergeContext(
      reader: ObjectReader(transaction, for: .merging), pass: makePass(replay), encoder: writer.encoder)
    merging = (context, replay)
    return context
  }

  /// A row that the payload names by its identity is that object, and so stands for no other.
  private func lookUp(entitiesOf type: Int) throws {
    let table = try transaction.table(for: payload.types[type])
    let entities = payload.groups.filter { $0.type == type }.map(\.first)
    let named = Set(entities.map(\.identity))
    for entity in entities where later?.wasDeleted(entity.identity, from: table.name) != true {
      guard try table.row(identity: entity.identity) == nil,
        let row = try entity.lookUp(in: transaction).first(where: {
          !$0.isDraft && !named.contains(table.identity(of: $0.cells))
        })
      else { continue }
      try transaction.adopt(payload.graph.nodes[entity.node].identityCells, key: row.key, in: table)
    }
  }

  /// The nodes whose modification key has not moved, and all that are not imported at all for that reason: those of
  /// them that do not import links, and what the payload shows only inside these.
  private func unmodifiedNodes() throws -> (unmodified: Set<Int>, passedOver: Set<Int>) {
    guard payload.types.contains(where: { $0.modification != nil }) else { return ([], []) }
    var unmodified: Set<Int> = []
    var closed: Set<Int> = []
    for group in payload.groups {
      let type = payload.types[group.type]
      guard let (slot, importsLinks) = type.modification, let row = try writer.storedRow(of: group.node) else {
        continue
      }
      let stored = try transaction.serverVersion(of: row, in: writer.tally(for: type).table)[slot]
      let isUnmodified = group.all.allSatisfy { entity in
        guard let given = entity.modification, !given.isNull, !entity.isTombstone else { return false }
        return given.text != nil ? given == stored : given <= stored
      }
      guard isUnmodified else { continue }
      unmodified.insert(group.node)
      if !importsLinks { closed.insert(group.node) }
    }
    let inside = reachable(from: Array(closed), stoppingAt: [])
    let open =
      payload.outermost.map { payload.groups[$0].node } + payload.groups.map(\.node).filter { !inside.contains($0) }
    return (unmodified, inside.subtracting(reachable(from: open, stoppingAt: closed)))
  }

  private func reachable(from start: [Int], stoppingAt barriers: Set<Int>) -> Set<Int> {
    var (found, pending) = (Set<Int>(), start)
    while let node = pending.popLast() {
      if !barriers.contains(node), found.insert(node).inserted { pending += payload.graph.nodes[node].row.linkedNodes }
    }
    return found
  }
}
