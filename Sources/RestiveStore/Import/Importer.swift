import RestiveMapping

/// Writes the entities of one payload. A row that is absent is inserted and one that is equal is left alone;
/// only one that differs is decoded, merged with the payload and encoded again.
final class Importer<Value: Sendable> {
  private typealias Group = ImportPlan<Value>.Group

  let writer: GraphWriter
  /// Whether the stored objects may differ from the payload's.
  private(set) var diverges: Bool = false
  /// The nodes that were left out as invalid or deleted.
  private(set) var omitted: Set<Int>

  private let plan: ImportPlan<Value>
  private let transaction: StoreTransaction
  private let later: StampLedger.Marks?
  private var merging: (context: MergeContext, replay: ReplayResolver)?
  private var tombstones: [Int] = []

  init(_ plan: ImportPlan<Value>, transaction: StoreTransaction, stamp: StoreStamp?, invalid: Set<Int>) throws {
    self.plan = plan
    self.transaction = transaction
    later = try transaction.stamps.marks(after: stamp)
    writer = GraphWriter(plan.graph, transaction: transaction, isLocal: false)
    omitted = invalid
    writer.dropped = invalid
  }

  func run() throws {
    for group in plan.groups where group.first.type.hasLookup { try lookUp(group.first) }
    let (unmodified, passedOver) = try unmodifiedNodes()
    let invalid = omitted
    diverges = !unmodified.isEmpty || !invalid.isEmpty
    for (count, group) in plan.groups.enumerated() {
      if count % 256 == 255 { try transaction.checkCancellation() }
      let node = group.first.node
      if !invalid.isEmpty, try invalid.contains(node) || needsOmitted(node) {
        omit(node)
      } else if !passedOver.contains(node) {
        try write(group, onlyLinks: unmodified.contains(node))
      }
    }
    try writer.finish()
  }

  /// Deletes the tombstones, and the former members that the payload does not show anywhere else.
  func deleteGivenUp() throws {
    func node<Model: Storable>(of model: Model) throws -> Int {
      try writer.encoder.carry(model, writer.encoder.coding(for: Model.self))
    }
    let former = try (merging?.replay.replaced ?? []).map { try node(of: $0) }.filter {
      writer.encoder.graph.nodes[$0].isCarried
    }
    var keys: [String: [Int64]] = [:]
    for node in tombstones + former {
      let (type, identity) = (writer.encoder.graph.nodes[node].type, writer.encoder.graph.nodes[node].identity)
      if let row = try writer.storedRow(of: node) {
        keys[type.name, default: []].append(row.key)
      } else {
        transaction.marks.append(.deleted([identity], table: try writer.tally(for: type).table.name))
      }
    }
    for (table, keys) in keys { try transaction.deleteIfPossible(keys, in: transaction.table(named: table)) }
  }

  private func write(_ group: Group, onlyLinks: Bool) throws {
    let (node, type) = (group.first.node, group.first.type)
    let stored = try writer.storedRow(of: node)
    let table = try writer.tally(for: type).table
    if let later {
      if let stored, later.wasWritten(stored.key, in: table.name) {
        diverges = true
        return
      }
      if stored == nil, later.wasDeleted(group.first.identity, from: table.name) { return omit(node) }
    }
    if group.first.isTombstone || group.later.contains(where: \.isTombstone) {
      tombstones.append(node)
      return omit(node)
    }
    if stored == nil, group.later.isEmpty { return try writer.write(node) }

    var server = stored
    if let stored { server?.cells = try transaction.serverVersion(of: stored, in: table) }
    if group.later.isEmpty, try writer.matches(plan.graph.nodes[node].row, type: type, server?.cells) { return }

    diverges = true
    var merged = try group.first.merge(then: group.later, onto: server, in: mergeContext())
    if onlyLinks, let server {
      let linkSlots = Set(merged.links.map(\.slot) + table.relations.map(\.slot))
      merged.cells = linkSlots.reduce(into: server.cells) { $0[$1] = merged.cells[$1] }
    }
    try writer.write(writer.cells(of: merged, type: type), to: node)
  }

  private func omit(_ node: Int) {
    diverges = true
    omitted.insert(node)
    writer.dropped.insert(node)
  }

  /// Whether a node has a required link to one that was left out and has no row.
  private func needsOmitted(_ node: Int) throws -> Bool {
    try plan.graph.nodes[node].row.links.contains { _, link in
      guard case .entity(_, let target, true) = link else { return false }
      return try omitted.contains(target) && writer.storedRow(of: target) == nil
    }
  }

  private func mergeContext() -> MergeContext {
    if let merging { return merging.context }
    let replay = ReplayResolver(plan)
    let context = MergeContext(
      reader: ObjectReader(transaction, for: .merging), pass: plan.job.makePass(resolver: replay),
      encoder: writer.encoder)
    merging = (context, replay)
    return context
  }

  private func lookUp(_ entity: any AnyPayloadEntity) throws {
    let table = try transaction.table(for: entity.type)
    guard try table.row(identity: entity.identity) == nil, let row = try entity.lookUp(in: transaction) else { return }
    try transaction.adopt(transaction.identityCells(of: plan.graph.nodes[entity.node]), key: row.key, in: table)
  }

  /// The nodes whose modification key has not moved, and all that are not imported at all for that reason: those of
  /// them that do not import links, and what the payload shows only inside these.
  private func unmodifiedNodes() throws -> (unmodified: Set<Int>, passedOver: Set<Int>) {
    var unmodified: Set<Int> = []
    var closed: Set<Int> = []
    for group in plan.groups {
      guard let (slot, importsLinks) = group.first.type.modification,
        let row = try writer.storedRow(of: group.first.node)
      else { continue }
      let stored = try transaction.serverVersion(of: row, in: writer.tally(for: group.first.type).table)[slot]
      let isUnmodified = group.all.allSatisfy { entity in
        guard let given = entity.modification, !given.isNull, !entity.isTombstone else { return false }
        return given.text != nil ? given == stored : given <= stored
      }
      guard isUnmodified else { continue }
      unmodified.insert(group.first.node)
      if !importsLinks { closed.insert(group.first.node) }
    }
    guard !closed.isEmpty else { return (unmodified, []) }
    let inside = reachable(from: Array(closed), stoppingAt: [])
    let open = plan.outermost.map(\.node) + plan.groups.map(\.first.node).filter { !inside.contains($0) }
    return (unmodified, inside.subtracting(reachable(from: open, stoppingAt: closed)))
  }

  private func reachable(from start: [Int], stoppingAt barriers: Set<Int>) -> Set<Int> {
    var (found, pending) = (Set<Int>(), start)
    while let node = pending.popLast() {
      if !barriers.contains(node), found.insert(node).inserted { pending += plan.graph.nodes[node].row.linkedNodes }
    }
    return found
  }
}
