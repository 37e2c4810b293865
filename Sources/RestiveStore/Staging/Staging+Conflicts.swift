import RestiveMapping

// What other people have done to a row since the user edited it.
extension Staging {
  /// The properties in conflict: those that the change sets, and to which someone else has given a third value, neither
  /// the one that the user saw nor the one that is set. For a delete, all that others have changed, also in the `owned`
  /// rows.
  package func disputes(of id: Int64, owning owned: OwnedRows?) throws -> PropertySet {
    guard let (staged, change) = try stagedRow(of: id) else { return .empty }
    let base = try fillingDefaults(in: staged.base(of: id), of: staged)
    let theirs = staged.table.differences(between: base, and: staged.server)
    guard change.kind != .delete else {
      let address = RowAddress(table: change.table, key: change.key)
      return try transaction.ownWrites.removingOwnVersions(
        from: theirs, seen: RowDigest(base, in: staged.table), address
      )
      .union(othersChanges(to: owned))
    }
    return try theirs.intersection(staged.properties(of: staged.cells.edit(of: id)))
      .intersection(staged.table.differences(between: staged.server, and: staged.version(after: id)))
  }

  /// The object as the user saw it when editing, and as the server is known to have it.
  package func baseAndServer<Model: Storable>(of id: Int64, as model: Model.Type) throws -> (base: Model, server: Model)
  {
    let staged = try stagedRow(of: id, as: model).staged
    let reader = ObjectReader(transaction, for: .merging)
    let server = try reader.object(staged.server, key: staged.row.key, as: model)
    return (try reader.objectIfDecodable(staged.base(of: id), key: staged.row.key, as: model) ?? server, server)
  }

  /// One column's value in the base and in the server's version. The name may differ from the Codable key in case and
  /// underscores, as it does on the wire. Returns `nil` if there is no such column.
  package func values(of name: String, under id: Int64) throws -> (key: String, base: SQLValue, server: SQLValue)? {
    guard let staged = try stagedRow(of: id)?.staged,
      let key = staged.table.columnNames.first(where: { $0 == name })
        ?? staged.table.columnNames.first(where: { $0.isSameKey(as: name) })
    else { return nil }
    let slot = staged.table.slots.slot(named: key)
    return (key, staged.base[slot], staged.server[slot])
  }

  package func serverVersion(under id: Int64) throws -> ServerVersion? {
    try stagedRow(of: id).map { ServerVersion(cells: $0.staged.server, owned: try ownedRows(deletedBy: $0.change)) }
  }

  /// Resolves a conflict in favour of a change, by moving its base to the server's values: those in `seen`, or else the
  /// present ones.
  package func rebase(_ id: Int64, on seen: ServerVersion?) throws {
    try transaction.atomically {
      guard case (var staged, let change)? = try stagedRow(of: id) else { return }
      let own = change.kind == .delete ? .whole : staged.properties(of: try staged.cells.edit(of: id))
      staged.base = staged.table.cells(staged.base, taking: own, from: seen?.cells ?? staged.server)
      try staged.forgetUnmergedValues(of: own, before: id)
      try staged.save()
    }
  }

  /// Resolves a conflict by merging: rebases the change on `seen`, and amends it with `edit`.
  ///
  /// A later change to a merged property was made without knowing of the merge, and so is in conflict in its turn.
  package func merge<Model: Storable>(
    _ id: Int64, as model: Model.Type, with seen: ServerVersion?, _ edit: (inout Model) throws -> Void
  ) throws {
    try transaction.atomically {
      var staged = try stagedRow(of: id, as: model).staged
      let mine = try staged.version(after: id)
      let theirs = try staged.table.differences(between: staged.base(of: id), and: seen?.cells ?? staged.server)
      try rebase(id, on: seen)
      try amend(id, as: model, edit)
      staged = try stagedRow(of: id, as: model).staged
      let merged = try staged.table.differences(between: mine, and: staged.version(after: id))
      try staged.keepUnmergedValues(of: merged.intersection(theirs), in: mine, replacedIn: id)
      try staged.save()
    }
  }

  /// A base as the user saw it. In a row from before the type gained a property, a null reads as that property's
  /// default, and the next answer writes the default out.
  private func fillingDefaults(in base: Cells, of staged: StagedRow) throws -> Cells {
    let filled = staged.server.slots.filter { base[$0].isNull && !staged.server[$0].isNull }
    guard !filled.isEmpty, let model = catalog.type(named: staged.table.name)?.model else { return base }
    func seen(as model: (some Storable).Type) throws -> Cells {
      // The writer is never finished, and so inserts nothing.
      try ObjectReader(transaction, for: .merging).objectIfDecodable(base, key: staged.row.key, as: model)
        .map { try GraphWriter(transaction: transaction, isLocal: false).cells(of: $0) } ?? base
    }
    let defaults = try seen(as: model)
    return filled.reduce(into: base) { if defaults[$1] == staged.server[$1] { $0[$1] = defaults[$1] } }
  }
}

/// What the server was known to hold of a row at one moment.
package struct ServerVersion: Sendable {
  let cells: Cells
  /// The rows that it owns, if the change is a delete.
  package let owned: OwnedRows?
}
