import RestiveMapping

// The end of a staged change: the server took it, or the app gave it up.
extension Staging {
  /// The server took a change. If its answer describes the object, import that next: the first outermost object of the
  /// change's table lands on its row. Without one, a draft keeps the id that it has.
  package func settle(_ id: Int64, describedBy answer: PayloadGraph? = nil, stamp: StoreStamp) throws {
    try transaction.atomically {
      let table = try change(id)?.table.foldedName
      let object = answer.flatMap { answer in
        answer.outermost.lazy.map { answer.groups[$0] }.first { answer.types[$0.type].name.foldedName == table }
      }
      let identity = object.flatMap { answer?.graph.nodes[$0.node].identityCells }
      try settle(id, identity: identity ?? [:], answered: object?.mentions ?? .empty, stamp: stamp)
    }
  }

  /// The server took a change, and `object` is what it now holds.
  package func settle<Model: Storable>(_ id: Int64, as object: Model, stamp: StoreStamp) throws {
    try transaction.atomically {
      let (staged, position) = try stagedRow(of: id, as: Model.self)
      let encoded = try EncodedObjects([object], using: GraphEncoder(in: transaction))
      try settle(id, identity: encoded.graph.nodes[encoded.nodes[0]].identityCells, answered: .empty, stamp: stamp)
      if staged.edits[position].change.kind != .delete { try LocalSave(encoded, in: transaction).run() }
    }
  }

  /// Gives up a change, and returns all that went with it, oldest first.
  ///
  /// A draft goes with its later changes, and with the changes that cannot do without it.
  @discardableResult
  package func discard(_ id: Int64) throws -> [StagedChange] {
    try transaction.atomically { try drop(id).sorted { $0.id < $1.id } }
  }

  /// Gives a row the identity that the server has for it. If another row has that already, the two become this one.
  func adopt(_ identity: [Int: SQLValue], key: Int64, in table: Table, after later: LaterKnowledge) throws {
    guard let row = try table.row(key: key) else { return }
    let cells = row.cells.applying(identity)
    guard row.isDraft || cells != row.cells else { return }
    guard table.identity(of: cells).isComplete else {
      throw StoreError(
        .missingIdentity, "The server gave no id to a draft of the table \(table.name.quoted). Look it up.")
    }
    let relations = try LinkHolders(transaction).relations(to: table)
    if let twin = try table.row(identity: table.identity(of: cells)), twin.key != key {
      let sightings = later.sightings(of: twin.key, in: table)
      let twinCells = try transaction.rows.serverVersion(of: twin, in: table)
      transaction.formerKeys[RowAddress(table: table.name, key: key)] = twin.key
      transaction.facts += sightings.map { .sighting($0, table: table.name, keys: [key]) }
      let addresses: [SQLValue] = [.integer(key), .text(table.name), .integer(twin.key)]
      try connection.run("UPDATE restive_changes SET key = ?1 WHERE owner = ?2 AND key = ?3", addresses)
      try connection.run("UPDATE restive_cells SET key = ?1 WHERE owner = ?2 AND key = ?3 AND change > 0", addresses)
      try connection.run("DELETE FROM restive_cells WHERE owner = ?2 AND key = ?3", addresses)
      // The object lives on in this row, so no answer has to keep it away.
      try transaction.rows.remove([twin.key], from: table, asOf: .distantPast)
      // The twin's changes need the server's values beside them before anything else reads this row.
      var merged = try StagedRow(key: key, in: table, transaction: transaction)
      // What came after the request left is newer than the draft.
      let newer = sightings.reduce(PropertySet.empty) { $0.union($1.shown) }
      merged.server = table.cells(
        merged.server, taking: newer.parts.map { PropertySet($0.keys) } ?? .whole, from: twinCells)
      try merged.save()
      for relation in relations where !relation.isReference {
        try LinkHolders(transaction).redirect(.integer(twin.key), to: .integer(key), through: relation)
      }
    }
    var staged = try StagedRow(key: key, in: table, transaction: transaction)
    staged.server = staged.server.applying(identity)
    staged.isDraft = false
    try staged.save()
    for relation in relations where relation.isReference {
      try LinkHolders(transaction).redirect(
        table.referenceCell(to: row), to: table.referenceCell(to: staged.row), through: relation)
    }
  }

  /// `answered` are the properties that the answer gives for the object.
  private func settle(_ id: Int64, identity: [Int: SQLValue], answered: PropertySet, stamp: StoreStamp) throws {
    guard case (var staged, let position)? = try stagedRow(of: id) else {
      throw StoreError(.notFound, "There is no such unsent write. It was sent or discarded.")
    }
    let edit = try staged.remove(at: position)
    let (table, key) = (staged.table, edit.change.key)
    guard edit.change.kind != .delete else {
      try staged.save()
      try Deletion(transaction).deleteIfPossible([key], in: table)
      return
    }

    let later = try LaterKnowledge(after: stamp, in: transaction)
    let edited = staged.server.applying(edit.cells)
    let changed = table.differences(between: staged.server, and: edited)
      .union(PropertySet(edit.cells.filter { $1 == staged.server[$0] }.keys.map(table.slots.name(of:))))
    let sighting = Sighting(shown: changed, written: changed, start: stamp.departure, end: .now)
    let others = later.sightings(of: key, in: table)
    if !others.isEmpty, let type = catalog.type(named: table.name) {
      // Where the answer speaks, its import decides between it and the others, on the values that it really has.
      staged.server = try GraphWriter(transaction: transaction, isLocal: true).cells(
        edited, of: sighting, givingWayTo: others, alsoKeeping: answered, of: staged.server, as: type
      ).cells
    } else {
      staged.server = edited
    }
    try staged.save()
    try adopt(identity, key: key, in: table, after: later)
    transaction.facts.append(.sighting(sighting, table: table.name, keys: [key]))
    // The new object may have been deleted already, by someone who had learnt its id another way.
    if edit.change.kind == .create, later.wasDeleted(table.identity(of: edited.applying(identity)), from: table) {
      try Deletion(transaction).deleteIfPossible([key], in: table)
    }
  }

  private func drop(_ id: Int64) throws -> [StagedChange] {
    guard case (var staged, let position)? = try stagedRow(of: id) else { return [] }
    let isCreate = staged.edits[position].change.kind == .create
    var dropped = try (isCreate ? staged.edits.indices.reversed() : [position]).map { try staged.remove(at: $0).change }
    try staged.save()
    guard isCreate else { return dropped }
    for relation in try LinkHolders(transaction).relations(to: staged.table)
    where relation.isRequired || relation.rule == .cascade {
      let target = staged.table.target(staged.row, for: relation)
      let owner = try table(named: relation.owner)
      for key in try LinkHolders(transaction).keys(holding: target, through: relation)
      where try owner.row(key: key) != nil {
        let holder = try StagedRow(key: key, in: owner, transaction: transaction)
        for position in holder.edits.indices
        where relation.targets(in: holder.values(at: position)[relation.slot]).contains(target) {
          dropped += try drop(holder.edits[position].change.id)
        }
      }
    }
    try Deletion(transaction).delete([staged.row.key], in: staged.table)
    return dropped
  }
}
