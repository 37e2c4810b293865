import RestiveMapping

/// The stored objects that an `init(from:)` has built of its holder's keys, such as a user of `user_id` and `user_name`.
///
/// No mapping has read them, so they look like a default that the initializer has put in place of a missing key. They
/// count as the payload's if their holder's part of it has their id and at least one more of their values.
struct BuiltEntities {
  /// Each with the columns that it has a value in.
  private(set) var all: [(node: Int, slots: SlotSet)] = []

  init(in payload: PayloadGraph, reading makePass: ((any EntityResolver)?) -> MappingPass) {
    let nodes = payload.graph.nodes
    guard nodes.count > payload.groups.count else { return }
    let pass = makePass(nil)
    var met: Set<Int> = []
    // What came with a target or a stored row was not built.
    for group in payload.groups where !group.first.hasBase && !group.first.isMade {
      var pending = nodes[group.node].row.linkedNodes.filter { nodes[$0].isCarried && !met.contains($0) }
      guard !pending.isEmpty else { continue }
      let given = Self.scalars(in: pass.value(at: group.first.place))
      func isGiven(_ cell: SQLValue) -> Bool { given.contains((cell.text ?? cell.json).lowercased()) }
      while let node = pending.popLast() {
        let (entity, cells) = (nodes[node], nodes[node].row.cells)
        let filled = entity.row.plainSlots.filter {
          ![.null, .text(""), .text("[]"), .integer(0), .real(0)].contains(cells[$0])
        }
        guard entity.isCarried, entity.identity.values.allSatisfy(isGiven),
          filled.contains(where: { !entity.type.identitySlots.contains($0) && isGiven(cells[$0]) }),
          met.insert(node).inserted
        else { continue }
        let model = entity.type.model
        let remote = filled.filter { !model.isLocal(entity.type.slots.name(of: $0)) }
        all.append((node, remote.reduce(into: SlotSet()) { $0.insert($1) }))
        pending += entity.row.linkedNodes
      }
    }
  }

  private static func scalars(in root: JSONValue) -> Set<String> {
    var (scalars, pending): (Set<String>, [JSONValue]) = ([], [root])
    while let value = pending.popLast() {
      if let text = value.scalarText, !value.isNull { scalars.insert(text.lowercased()) }
      pending += value.members?.map(\.value) ?? value.array ?? []
    }
    return scalars
  }
}

extension Importer {
  /// Stores what is new in the objects that an `init(from:)` has built itself. Missing ones are inserted like any link.
  func updateBuiltEntities() throws {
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
}
