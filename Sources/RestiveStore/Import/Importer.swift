import Foundation
import RestiveMapping

/// Writes the entities of one payload. A row that is absent is inserted and one that is equal is left alone;
/// only one that differs is decoded, merged with the payload and encoded again.
final class Importer {
  let writer: GraphWriter

  private let payload: PayloadGraph
  private let collected: CollectedEntities
  private let transaction: StoreTransaction
  private let stamp: StoreStamp
  private let later: LaterKnowledge
  private let makePass: ((any EntityResolver)?) -> MappingPass
  private var merging: (context: MergeContext, replay: ReplayResolver)?
  private var tombstones: [Int] = []
  /// The stored rows that tombstones stand for.
  private var buried: [(type: EntityType, key: Int64)] = []
  /// The nodes of objects that were deleted after the stamp.
  private var deletedLater: Set<Int> = []
  /// The nodes that no required link may bring in: invalid or deleted later, or in need of such a one.
  private var refused: Set<Int>
  private var sightings: SightingTally = SightingTally()
  /// Whether some of the payload gave way to what came after the stamp.
  private var wasOvertaken: Bool = false
  /// The nodes that were merged or passed over, and so are not stored as the payload gave them.
  private var departed: Set<Int> = []

  init(
    _ payload: PayloadGraph, _ collected: CollectedEntities, transaction: StoreTransaction, stamp: StoreStamp,
    invalid: Set<Int>, makePass: @escaping ((any EntityResolver)?) -> MappingPass
  ) throws {
    self.payload = payload
    self.collected = collected
    self.transaction = transaction
    self.stamp = stamp
    self.makePass = makePass
    later = try LaterKnowledge(after: stamp, in: transaction)
    refused = invalid
    writer = GraphWriter(payload.graph, transaction: transaction, isLocal: false)
    writer.omitted = invalid
  }

  func run() throws {
    for type in payload.types.indices where payload.types[type].hasLookup { try lookUp(entitiesOf: type) }
    if try transaction.staging.hasDrafts { try recogniseDrafts() }
    let skips = try RevisionSkips(for: payload, writer).byNode
    let invalid = writer.omitted
    try transaction.connection.heldInserts.allowing {
      for (count, group) in payload.groups.enumerated() {
        if count % 256 == 0 {
          try transaction.checkCancellation()
          for next in count..<min(count + 256, payload.groups.count) { try writer.locate(payload.groups[next].node) }
        }
        if !refused.isEmpty, try invalid.contains(group.node) || needsRefused(group) {
          refused.insert(group.node)
          if try !invalid.isEmpty || writer.storedKey(of: group.node) == nil { writer.omitted.insert(group.node) }
        } else {
          try write(group, skipping: skips.isEmpty ? nil : skips[group.node])
        }
      }
      try writer.finish()
    }
    try updateBuiltEntities()
  }

  /// Deletes the tombstones, and the former members that the payload does not show anywhere else.
  func deleteGivenUp() throws {
    func node<Model: Storable>(of model: Model) throws -> Int {
      try writer.encoder.carry(model, writer.encoder.coding(for: Model.self))
    }
    let former = try (merging?.replay.replaced ?? []).map { try node(of: $0) }.filter { writer.encoder[$0].isCarried }
    var keys: [String: [Int64]] = [:]
    // A link inside a plain value has brought these back, and may be one that can be dropped.
    let revived = try deletedLater.sorted().filter { try writer.storedKey(of: $0) != nil }
    // A member that something newer has shown is not this payload's to give up.
    let givenUp = try former.filter { node in
      let table = try writer.tally(for: writer.encoder[node].type).table
      return try writer.storedKey(of: node).map { later.sightings(of: $0, in: table).isEmpty } ?? true
    }
    for node in try tombstones + givenUp + revived + deletedLater.flatMap(orphans) {
      let table = try writer.tally(for: writer.encoder[node].type).table.name
      if let key = try writer.storedKey(of: node) {
        keys[table, default: []].append(key)
      } else {
        transaction.facts.append(.absence([Fact.Subject(writer.encoder[node].identity, in: table)], at: stamp.end))
      }
    }
    for (table, keys) in keys {
      try Deletion(transaction, asOf: stamp.end).deleteIfPossible(keys, in: transaction.table(named: table))
    }
    for (table, rows) in try Dictionary(grouping: buried, by: { try writer.tally(for: $0.type).table.name }) {
      try transaction.deferredDeletions.add(rows.map(\.key), in: transaction.table(named: table), asOf: stamp.end)
    }
  }

  /// Sums up the import, and guards what it has shown against the answers to earlier requests.
  func finish() throws -> ImportSummary {
    transaction.facts += sightings.facts(from: stamp.departure, to: stamp.end, isEvent: stamp.isEvent)
    if try transaction.database.summary.hasDeferredDeletions {
      // An id alone, as in a link, does not show that the object exists.
      for rows in sightings.rows where !rows.properties.isEmpty {
        try transaction.deferredDeletions.revoke(rows.keys, in: rows.table)
      }
    }
    var byPosition = Array(repeating: ImportSummary.Tally(), count: payload.types.count)
    for index in payload.groups.indices {
      if let key = try writer.storedKey(of: payload.groups[index].node) {
        byPosition[payload.groups[index].type].seen.append(key)
      }
    }
    try forEachOutermost { type, _, key in byPosition[type].outermost.append(key) }
    var tallies: [ObjectIdentifier: ImportSummary.Tally] = [:]
    for (type, tally) in zip(payload.types, byPosition) { tallies[ObjectIdentifier(type.model)] = tally }
    for (type, identity) in collected.unconfirmed {
      guard let row = try writer.tally(for: type).table.row(identity: identity) else { continue }
      tallies[ObjectIdentifier(type.model), default: ImportSummary.Tally()].seen.append(row.key)
    }
    for type in writer.types {
      tallies[ObjectIdentifier(type.model), default: ImportSummary.Tally()].inserted = try writer.tally(for: type)
        .inserted
        .count
      tallies[ObjectIdentifier(type.model)]?.updated = try writer.tally(for: type).updated.count
    }
    for (type, key) in buried where try writer.tally(for: type).table.row(key: key) == nil {
      tallies[ObjectIdentifier(type.model)]?.deleted += 1
    }
    return ImportSummary(
      hasUnidentifiedSkips: collected.hasUnidentifiedSkips, wasOvertaken: wasOvertaken,
      tombstones: tombstones.count - buried.count, shown: sightings.rows,
      tallies: tallies)
  }

  /// The outermost entities that may be stored otherwise than the payload gave them, as they are stored now.
  func storedObjects() throws -> StoredEntities? {
    let anyMayDiffer =
      !writer.omitted.isEmpty || writer.divergesFromGraph || writer.types.contains(where: \.hasConnections)
    // What was read onto an object has that object's copies of others, which a merge may have outdated.
    let departed = merging == nil ? departed : departed.union(payload.groups.filter { $0.first.hasBase }.map(\.node))
    guard anyMayDiffer || !departed.isEmpty else { return nil }
    var stored = StoredEntities(differing: anyMayDiffer ? nil : payload.graph.holders(of: departed))
    var nodes: [[Int64: Int]] = payload.types.map { _ in [:] }
    try forEachOutermost { type, node, key in if stored.mayDiffer(node) { nodes[type][key] = node } }
    let reader = ObjectReader(transaction)
    func read<Model: Storable>(_ model: Model.Type, nodes: [Int64: Int]) throws {
      let found = try reader.objects(keys: nodes.keys.sorted(), as: model)
      for index in 0..<found.count {
        if let node = nodes[found.rows[index].key] { stored.objects[node] = found.models[index] }
      }
    }
    for (type, nodes) in zip(payload.types, nodes) where !nodes.isEmpty { try read(type.model, nodes: nodes) }
    return stored
  }

  /// Stores what is new in the objects that an `init(from:)` has built itself. Missing ones are inserted like any link.
  private func updateBuiltEntities() throws {
    for built in BuiltEntities(in: payload, reading: makePass).all {
      let (node, type) = (built.node, payload.graph.nodes[built.node].type)
      guard let stored = try writer.storedRow(of: node) else { continue }
      let table = try writer.tally(for: type).table
      let (server, shown) = (
        try transaction.rows.serverVersion(of: stored, in: table), table.properties(at: built.slots)
      )
      let proposed = try writer.cells(server, taking: shown, from: payload.graph.nodes[node].row.cells, as: type)
      let (cells, held) = try writer.cells(
        proposed, of: Sighting(shown: shown, written: .empty, start: stamp.departure, end: stamp.departure),
        givingWayTo: later.sightings(of: stored.key, in: table), of: server, as: type)
      wasOvertaken = wasOvertaken || !held.isEmpty
      try writer.write(cells, to: node)
      sightings.add(stored.key, in: table, shown: shown, written: .empty)
    }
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

  private func write(_ group: PayloadGraph.Group, skipping skip: RevisionSkips.Skip?) throws {
    let (node, type) = (group.node, payload.types[group.type])
    let (stored, table) = (try writer.storedRow(of: node), try writer.tally(for: type).table)
    let isUnwanted = try stored == nil && (isFormerMember(group, of: table) || goesWithDeleted(node, in: table))
    if isUnwanted || later.wasDeleted(group.first.identity, from: table) {
      return giveWay(node, isStored: stored != nil)
    }
    let shown = group.mentions
    let written = group.isOutermost ? stamp.written(to: type, shown: shown) : .empty
    if type.hasTombstones, group.all.contains(where: \.isTombstone) {
      // A later answer that shows the object may only have missed the write that deleted it.
      let others = stored.map { later.sightings(of: $0.key, in: table) } ?? []
      if others.contains(where: { written.isEmpty || !$0.written.isEmpty }) { return giveWay(node, isStored: true) }
      tombstones.append(node)
      if let stored { buried.append((type, stored.key)) }
      writer.omitted.insert(node)
      return
    }
    guard let stored else {
      guard skip == nil else { return }
      let cells =
        try group.later.isEmpty ? writer.cells(of: writer.encoder[node].row, type: type) : merged(group, onto: nil)
      let key = try writer.write(cells, to: node)
      sightings.add(key, in: table, shown: shown, written: written)
      guard type.modification != nil, let revision = group.revision else { return }
      return try RevisionRecord(of: key, in: table, isNew: true, transaction.connection)
        .note(group.mentions, under: revision, of: cells)
    }
    try update(stored, in: table, from: group, written: written, skipping: skip)
  }

  private func update(
    _ stored: TableRow, in table: Table, from group: PayloadGraph.Group, written: PropertySet,
    skipping skip: RevisionSkips.Skip?
  ) throws {
    let type = payload.types[group.type]
    var server = stored
    if stored.state != .synced { server.cells = try transaction.rows.serverVersion(of: stored, in: table) }
    var (shown, held, cells) = (group.mentions, PropertySet.empty, server.cells)
    let skipped = skip?.properties ?? .empty

    if skip != nil, skipped.isSuperset(of: shown) {
      departed.insert(group.node)
    } else if try !group.later.isEmpty || !writer.confirm(group.node, equals: server.cells) {
      let givenUpBefore = merging?.replay.replaced.count ?? 0
      let (proposed, others) = (try merged(group, onto: server), later.sightings(of: stored.key, in: table))
      let changed = PropertySet(proposed.changes(from: server.cells).keys.map(table.slots.name(of:)))
      // A hand-written initializer or a hook may set a property from a key of another name.
      let derived = PropertySet(changed.parts?.keys.filter { shown[$0].isEmpty } ?? [])
      let isOutdated =
        !derived.isEmpty && others.contains { outdates($0, derived, of: group, changing: changed, in: table) }
      let outdated = isOutdated ? derived.intersection(table.properties(setIn: server.cells)) : .empty
      shown = shown.union(derived.subtracting(outdated))
      (cells, held) = try writer.cells(
        proposed, of: Sighting(shown: shown, written: written, start: stamp.departure, end: stamp.departure),
        givingWayTo: others, alsoKeeping: skipped.union(outdated), of: server.cells, as: type)
      // A link that gave way has replaced nothing.
      if table.relations.contains(where: { cells[$0.slot] != proposed[$0.slot] }) {
        merging?.replay.forgetReplaced(after: givenUpBefore)
      }
      wasOvertaken = wasOvertaken || !held.isEmpty
      try writer.write(cells, to: group.node, own: group.isOutermost ? stamp.ownChanges(to: type) : nil)
      if try !group.later.isEmpty || !writer.confirm(group.node, equals: cells) { departed.insert(group.node) }
    }

    if skip?.isOutOfDate == true { shown = shown.subtracting(skipped) }
    sightings.add(stored.key, in: table, shown: shown, written: written.intersection(shown))
    guard type.modification != nil, let revision = group.revision else { return }
    if skip != nil, skipped.isSuperset(of: group.mentions) { return }
    let known = skip?.isOutOfDate == false ? skipped : .empty
    try RevisionRecord(of: stored.key, in: table, transaction.connection)
      .note(shown.subtracting(held).union(known), under: revision, of: cells)
  }

  /// Whether a later sighting, which does not name the derived properties, has a key that they may have come from.
  private func outdates(
    _ other: Sighting, _ derived: PropertySet, of group: PayloadGraph.Group, changing changed: PropertySet,
    in table: Table
  ) -> Bool {
    guard other.start > stamp.departure, other.shown.intersection(derived).isEmpty else { return false }
    let columns = writer.encoder[group.node].row.slots.map(table.slots.name(of:))
    return other.shown.intersection(group.mentions).parts?.keys.contains {
      !changed[$0].isEmpty || !columns.contains($0)
    } == true
  }

  private func merged(_ group: PayloadGraph.Group, onto stored: TableRow?) throws -> Cells {
    if !group.later.isEmpty { departed.insert(group.node) }
    let (type, model) = (payload.types[group.type], payload.types[group.type].model)
    func merge(onto base: TableRow?) throws -> Cells {
      try writer.cells(of: group.first.merge(then: group.later, onto: base, in: mergeContext()), type: type)
    }
    do {
      return try merge(onto: stored)
    } catch let error where StoreError.isUndecodableRow(error) {
      guard let stored else { throw error }
      let repair = RowRepair(
        table: try writer.tally(for: type).table, offered: try merge(onto: nil), mentions: group.mentions,
        reader: mergeContext().reader)
      return try repair.base(for: stored, as: model).map(merge) ?? repair.overwriting(stored.cells)
    }
  }

  /// Whether the payload lists an object that a later listing of the same collection lacked.
  private func isFormerMember(_ group: PayloadGraph.Group, of table: Table) -> Bool {
    stamp.collection != nil && group.isOutermost && later.wasListedAgain(table)
  }

  /// Leaves an object as the store has it, or lacks it.
  private func giveWay(_ node: Int, isStored: Bool) {
    wasOvertaken = true
    departed.insert(node)
    guard !isStored else { return }
    writer.omitted.insert(node)
    refused.insert(node)
    deletedLater.insert(node)
  }

  /// Whether an object has a required link to one that is refused and has no row, unless that link gives way anyhow.
  private func needsRefused(_ group: PayloadGraph.Group) throws -> Bool {
    try payload.graph.nodes[group.node].row.links.contains { slot, link in
      guard case .entity(_, let target, true) = link, refused.contains(target),
        try deletedLater.contains(target) || writer.storedKey(of: target) == nil
      else { return false }
      guard deletedLater.contains(target), let key = try writer.storedKey(of: group.node) else { return true }
      let table = try writer.tally(for: payload.types[group.type]).table
      return !later.sightings(of: key, in: table).contains {
        $0.start > stamp.departure && !$0.shown[table.slots.name(of: slot)].isEmpty
      }
    }
  }

  /// Whether a node has a reference to an object that was deleted after the stamp, and would have gone with it.
  private func goesWithDeleted(_ node: Int, in table: Table) throws -> Bool {
    try later.hasDeletions
      && table.relations.contains { relation in
        guard relation.kind == .reference, relation.rule == .cascade else { return false }
        let id = payload.graph.nodes[node].row.cells[relation.slot]
        return try later.wasDeleted(Identity([id]) { $0 }, from: transaction.table(named: relation.target))
      }
  }

  /// The new objects that one which was deleted after the stamp would have owned.
  private func orphans(of node: Int) throws -> [Int] {
    let owner = payload.graph.nodes[node]
    let slots = try writer.tally(for: owner.type).table.relations.filter(\.isOwning).map(\.slot)
    let owned = owner.row.links.filter { slots.contains($0.slot) }.flatMap { _, link -> [Int] in
      switch link {
      case .entity(_, let node, _): [node]
      case .entities(_, let nodes): Array(nodes)
      default: []
      }
    }
    return try owned.filter { node in
      try writer.storedKey(of: node).map(writer.tally(for: payload.graph.nodes[node].type).inserted.contains) == true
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

  /// Only the app can have chosen a draft's UUID, so an object with that id is the draft, which the server has taken.
  private func recogniseDrafts() throws {
    for group in payload.groups where group.first.identity.first.text.flatMap(UUID.init(uuidString:)) != nil {
      let table = try transaction.table(for: payload.types[group.type])
      guard case let drafts = try table.drafts(identity: group.first.identity), drafts.count == 1 else { continue }
      try transaction.staging.adopt([:], key: drafts[0].key, in: table, after: later)
    }
  }

  /// A row that the payload names by its identity is that object, and so stands for no other.
  private func lookUp(entitiesOf type: Int) throws {
    let table = try transaction.table(for: payload.types[type])
    let entities = payload.groups.filter { $0.type == type }.map(\.first)
    let named = Set(entities.map(\.identity))
    for entity in entities where !later.wasDeleted(entity.identity, from: table) {
      guard try table.row(identity: entity.identity) == nil,
        let row = try entity.lookUp(in: transaction).first(where: {
          !$0.isDraft && !named.contains(table.identity(of: $0.cells))
        })
      else { continue }
      // Something newer has shown the row under the identity that it has now.
      let identity = PropertySet(payload.types[type].identityColumns)
      guard later.sightings(of: row.key, in: table).allSatisfy({ $0.shown.intersection(identity).isEmpty }) else {
        giveWay(entity.node, isStored: false)
        continue
      }
      try transaction.staging.adopt(
        payload.graph.nodes[entity.node].identityCells, key: row.key, in: table, after: later)
    }
  }
}
