/// Finds the *holders* of a row: the rows that link to it, also in the server's version of an edited row or in an
/// unsent edit.
struct LinkHolders: TransactionFace {
  let transaction: StoreTransaction

  init(_ transaction: StoreTransaction) { self.transaction = transaction }

  func keys(holding target: SQLValue, through relation: Relation) throws -> [Int64] {
    let visible = try visibleKeys(holding: target, through: relation)
    let staged = try connection.integers(
      "SELECT DISTINCT key FROM restive_staged_links WHERE relation = ? AND target = ?",
      [.integer(relation.id), target])
    return staged.isEmpty ? visible : Set(staged + visible).sorted()
  }

  func visibleKeys(holding target: SQLValue, through relation: Relation) throws -> [Int64] {
    guard !relation.isListed else {
      try database.links.flush()
      let sql = "SELECT DISTINCT owner FROM restive_links WHERE relation = ? AND target = ?"
      return try connection.integers(sql, [.integer(relation.id), target])
    }
    let owner = relation.owner.quoted
    let column = relation.column.quoted
    // Built on first need, so that a store that never asks this pays nothing for it on import.
    if case let index = "restive_holders_\(relation.id)", database.ensured.insert(index).inserted {
      try connection.runScript("CREATE INDEX IF NOT EXISTS \(index) ON \(owner) (\(column))")
    }
    return try connection.integers("SELECT restive_key FROM \(owner) WHERE \(column) = ?", [target])
  }

  /// The relations that lead to `table`. Their owners are migrated first, where their types are known.
  func relations(to table: Table) throws -> [Relation] {
    for relation in try database.relations where relation.target == table.name {
      let owner = try self.table(named: relation.owner)
      if !relation.isListed, let type = catalog.type(named: owner.name),
        database.ensured.insert("restive_required_\(relation.id)").inserted,
        let isRequired = try isRequired(relation, in: owner, of: type.model)
      {
        try database.relate(
          owner, slot: relation.slot, to: table, kind: relation.kind, isRequired: isRequired)
      }
    }
    return try database.relations.filter { $0.target == table.name }
  }

  /// Whether the type now requires a link. The file may record what an earlier version of the app required. Only
  /// encoding a value shows this, so the result is `nil` if no row has the link.
  private func isRequired<Model: Storable>(_ relation: Relation, in owner: Table, of model: Model.Type) throws -> Bool?
  {
    let rows = try owner.rows("WHERE \(relation.column.quoted) IS NOT NULL LIMIT 1", [])
    let encoder = GraphEncoder(catalog: catalog, origin: .store)
    do {
      guard let object = try ObjectReader(transaction, for: .merging).objects(rows, as: model).models.first else {
        return nil
      }
      switch try encoder.row(for: object, encoder.coding(for: model)).links.first(where: { $0.slot == relation.slot })?
        .link
      {
      case .entity(_, _, let isRequired), .reference(_, let isRequired, _): return isRequired
      case .entities, .embedded, nil: return nil
      }
    } catch let error where StoreError.isUndecodableRow(error) {
      return nil
    }
  }
}
