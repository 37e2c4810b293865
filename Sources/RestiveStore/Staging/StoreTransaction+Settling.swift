// The end of a staged change: the server took it, or the app gave it up.
extension StoreTransaction {
  /// The server took a change and sent nothing back. A draft keeps the id that it has.
  package func settle(_ id: Int64) throws { try atomically { try settle(id, identity: [:]) } }

  /// The server took a change and answered. The first outermost object of the change's table lands on its row.
  package func settle<Value>(_ id: Int64, with prepared: PreparedImport<Value>) throws -> ImportResult<Value> {
    try atomically {
      let plan = try prepared.plan(in: self)
      let table = try change(id)?.table.foldedName
      let answer = plan.payload.outermost.lazy.map { plan.payload.graph.nodes[plan.payload.groups[$0].node] }.first {
        $0.type.name.foldedName == table
      }
      try settle(id, identity: answer?.identityCells ?? [:])
      return try apply(plan, stamp: nil, returnsValue: true)
    }
  }

  /// The server took a change, and `object` is what it now holds.
  package func settle<Model: Storable>(_ id: Int64, as object: Model) throws {
    try atomically {
      let (staged, position) = try stagedRow(of: id, as: Model.self)
      let encoded = try EncodedObjects([object], using: makeEncoder())
      try settle(id, identity: encoded.graph.nodes[encoded.nodes[0]].identityCells)
      if staged.edits[position].change.kind != .delete { try save(encoded) }
    }
  }

  /// Gives up a change, and returns all that went with it, oldest first.
  ///
  /// A draft goes with its later changes, and with the changes that cannot do without it.
  @discardableResult
  package func discard(_ id: Int64) throws -> [StagedChange] {
    try atomically { try drop(id).sorted { $0.id < $1.id } }
  }

  /// Gives a row the identity that the server has for it. If another row has that already, the two become this one.
  func adopt(_ identity: [Int: SQLValue], key: Int64, in table: Table) throws {
    guard let row = try table.row(key: key) else { return }
    let cells = row.cells.applying(identity)
    guard row.isDraft || cells != row.cells else { return }
    guard table.identity(of: cells).isComplete else {
      throw StoreError(
        .missingIdentity, "The server gave no id to a draft of the table \(table.name.quoted). Look it up.")
    }
    let relations = try relations(to: table)
    if let twin = try table.row(identity: table.identity(of: cells)), twin.key != key {
      let addresses: [SQLValue] = [.integer(key), .text(table.name), .integer(twin.key)]
      try connection.run("UPDATE restive_changes SET key = ?1 WHERE owner = ?2 AND key = ?3", addresses)
      try connection.run("UPDATE restive_cells SET key = ?1 WHERE owner = ?2 AND key = ?3 AND change > 0", addresses)
      try connection.run("DELETE FROM restive_cells WHERE owner = ?2 AND key = ?3", addresses)
      try remove(twin, from: table)
      // The twin's changes need the server's values beside them before anything else reads this row.
      var merged = try StagedRow(key: key, in: table, transaction: self)
      try merged.save()
      for relation in relations where !relation.isReference {
        try LinkHolders(self).redirect(.integer(twin.key), to: .integer(key), through: relation)
      }
    }
    var staged = try StagedRow(key: key, in: table, transaction: self)
    staged.server = staged.server.applying(identity)
    staged.isDraft = false
    try staged.save()
    for relation in relations where relation.isReference {
      try LinkHolders(self).redirect(
        table.referenceCell(to: row), to: table.referenceCell(to: staged.row), through: relation)
    }
  }

  private func settle(_ id: Int64, identity: [Int: SQLValue]) throws {
    guard case (var staged, let position)? = try stagedRow(of: id) else {
      throw StoreError(.notFound, "There is no such unsent write. It was sent or discarded.")
    }
    let edit = try staged.remove(at: position)
    staged.server = staged.server.applying(edit.cells)
    try staged.save()
    if edit.change.kind == .delete {
      try deleteIfPossible([edit.change.key], in: staged.table)
    } else {
      try adopt(identity, key: edit.change.key, in: staged.table)
      marks.append(.written([edit.change.key], table: staged.table.name, stamp: nil))
    }
  }

  private func drop(_ id: Int64) throws -> [StagedChange] {
    guard case (var staged, let position)? = try stagedRow(of: id) else { return [] }
    let isCreate = staged.edits[position].change.kind == .create
    var dropped = try (isCreate ? staged.edits.indices.reversed() : [position]).map { try staged.remove(at: $0).change }
    try staged.save()
    guard isCreate else { return dropped }
    for relation in try relations(to: staged.table) where relation.isRequired || relation.rule == .cascade {
      let target = staged.table.target(staged.row, for: relation)
      let owner = try table(named: relation.owner)
      for key in try LinkHolders(self).keys(holding: target, through: relation) where try owner.row(key: key) != nil {
        let holder = try StagedRow(key: key, in: owner, transaction: self)
        for position in holder.edits.indices
        where relation.targets(in: holder.values(at: position)[relation.slot]).contains(target) {
          dropped += try drop(holder.edits[position].change.id)
        }
      }
    }
    try delete([staged.row.key], in: staged.table)
    return dropped
  }
}
