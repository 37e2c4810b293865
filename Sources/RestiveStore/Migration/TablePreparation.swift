/// Brings a table in line with its type's declaration: creates it, migrates it and builds its indexes.
///
/// An index that the type does not declare may belong to another process's model, so only a migration or a new identity
/// drops it. The same holds for the rules of links that the type does not have.
struct TablePreparation {
  let type: EntityType
  let transaction: StoreTransaction

  private var database: Database { transaction.database }
  private var connection: SQLConnection { transaction.connection }

  func run() throws -> Table {
    let known = try database.table(named: type.name)
    if let known, known.version > type.version {
      throw StoreError(
        .newerFormat,
        "The table \(type.name.quoted) is at version \(known.version), but the migrations of \(type.model) end at "
          + "\(type.version). Update the app.")
    }
    if connection.isReadOnly { return try use(ReadOnlyTables(transaction: transaction).table(for: type, known: known)) }
    let table = try declaredTable(from: known)
    let references = NewReferences(type: type, table: table, transaction: transaction)
    guard try references.exist() else { return table }
    return try writing {
      try references.record()
      return table
    }
  }

  private func declaredTable(from known: Table?) throws -> Table {
    guard let known, known.version == type.version, known.declaration.identity == type.identityColumns else {
      return try writing { try build(from: known) }
    }
    let declaration = try withdrawingRules(from: known.declaration.adding(type.declaration), of: known)
    if declaration == known.declaration, declaration.staleRows(in: type.declaredColumns) == nil,
      try search(of: known).isCurrent
    {
      return use(known)
    }
    return try writing { try extend(known, to: declaration) }
  }

  /// Removes the recorded rules that the type no longer declares, for the links that it has.
  ///
  /// Once it finds nothing to remove, it stops for the life of the store, so that two processes cannot undo each other
  /// for ever.
  private func withdrawingRules(from declaration: TableDeclaration, of table: Table) throws -> TableDeclaration {
    guard !type.hasSettledRules.withLock({ $0 }) else { return declaration }
    var withdrawn = declaration
    withdrawn.rules = type.declaration.rules
    withdrawn.owns = type.declaration.owns
    if withdrawn != declaration, let known = try TypeKeys(of: type, in: use(table), transaction).names {
      withdrawn.rules.merge(declaration.rules.filter { !known.contains($0.key) }) { own, _ in own }
      withdrawn.owns.formUnion(declaration.owns.subtracting(known))
    }
    if withdrawn == declaration { type.hasSettledRules.withLock { $0 = true } }
    return withdrawn
  }

  private func use(_ table: Table) -> Table {
    table.othersColumns = table.declaration.columns.subtracting(type.declaredColumns)
    database.prepared.add(table, for: type.model)
    return table
  }

  private func writing(_ body: () throws -> Table) throws -> Table {
    try transaction.requireWriter()
    do {
      return try body()
    } catch {
      // Half a migration must never be committed, even if the caller swallows the error.
      transaction.fault = error
      throw error
    }
  }

  /// Creates or migrates the table, and gives it just the indexes and rules of the type.
  private func build(from known: Table?) throws -> Table {
    if let known {
      try dropIndexes(of: known)
      try migrate(from: known.version)
    } else {
      // Create the columns for all keys met so far. Adding each later would make SQLite read the whole schema again.
      let columns = type.encodingPlan.withLock { $0.slots }.map { type.slots.name(of: $0).quoted }
      try connection.runScript(StoreFormat.creation(ofTable: type.name, columns: columns))
    }
    let table = use(try recordDeclaration())
    try applyRules(of: table)
    if known != nil { try NewReferences(type: type, table: table, transaction: transaction).record() }
    try fillColumns(of: table, in: known == nil ? nil : .all)
    try createIdentityIndex(on: table)
    try createIndexes(on: table, from: 0)
    if !table.declaration.search.isEmpty { try search(of: table).rebuild() }
    return table
  }

  /// Adds what the type declares and the table lacks, and computes the type's stale columns anew.
  private func extend(_ table: Table, to declaration: TableDeclaration) throws -> Table {
    let old = table.declaration
    var new = declaration
    for column in type.declaredColumns { new.stale[column] = nil }
    try database.redeclare(table, as: new)
    try applyRules(of: use(table))
    if new.search != old.search { try search(of: table).drop() }
    try fillColumns(of: table, in: new.columns == old.columns ? old.staleRows(in: type.declaredColumns) : .all)
    try createIndexes(on: table, from: old.indexes.count)
    try new.search == old.search ? search(of: table).update() : search(of: table).rebuild()
    return table
  }

  private func fillColumns(of table: Table, in rows: TableDeclaration.StaleRows?) throws {
    let names = type.identityColumns + type.declaration.columnNames
    try table.addColumns(names.map(type.slots.slot(named:)))
    guard let rows else { return }
    let model = type.model
    try table.forEachBatch(of: rows) {
      try ComputedColumns(transaction: transaction).recomputeIndexedCells(of: $0, as: model)
    }
  }

  private func migrate(from version: Int) throws {
    for step in type.migrations where step.version > version {
      do {
        try step.body(StoreMigration(table: TableMigration(type: type, transaction: transaction)))
      } catch {
        throw failure("Its migration to version \(step.version) failed: \(error)", error)
      }
    }
    if version < type.version {
      transaction.written.insertAll(in: type.name)
      // What a server sent before may lack what the new version needs, so it is asked again in full.
      try StoreFormat.forgetShortcuts(in: connection)
      try connection.run("DELETE FROM restive_revisions WHERE owner = ? COLLATE NOCASE", [.text(type.name)])
    }
  }

  private func recordDeclaration() throws -> Table {
    try connection.run(
      """
      INSERT INTO restive_tables (name, version, declaration, id_column, last_key)
      VALUES (?1, ?2, ?3, ?4, coalesce((SELECT value FROM restive_values WHERE name = '\(StoreFormat.keyFloor)'), 0))
      ON CONFLICT (name) DO UPDATE SET version = ?2, declaration = ?3, id_column = ?4, derives = 0, is_stale = 0
      """, [.text(type.name), .integer(Int64(type.version)), .text(type.declaration.text), .text(type.idColumn)])
    database.forget(type.name)
    guard let table = try database.table(named: type.name) else { throw StoreError.notFound(in: "restive_tables") }
    return table
  }

  private func applyRules(of table: Table) throws {
    for relation in table.relations {
      try connection.run(
        "UPDATE restive_relations SET on_delete = ?, is_owning = ? WHERE id = ?",
        [
          SQLValue(table.declaration.rules[relation.column]?.name),
          SQLValue(table.declaration.owns.contains(relation.column)),
          .integer(relation.id),
        ])
    }
    try database.reloadRelations()
  }

  private func dropIndexes(of table: Table) throws {
    let owned = try connection.rows(
      "SELECT type, name FROM sqlite_master WHERE tbl_name = ? AND name GLOB 'restive_*'", [.text(table.name)])
    for row in owned { try connection.runScript("DROP \(row[0].text ?? "") \((row[1].text ?? "").quoted)") }
    try search(of: table).drop()
    database.ensured = []
  }

  private func search(of table: Table) -> SearchIndex { SearchIndex(transaction: transaction, table: table) }

  private func createIdentityIndex(on table: Table) throws {
    let name = table.name.quoted
    do {
      try connection.runScript("CREATE UNIQUE INDEX restive_identity_\(table.id) ON \(name) (\(table.identityOrder))")
    } catch let error as StoreError where error.code == .database {
      throw failure("Some rows share the identity that it now declares. Add a migration that removes them.", error)
    }
  }

  private func createIndexes(on table: Table, from first: Int) throws {
    let name = table.name.quoted
    for (number, column) in table.declaration.indexes.enumerated().dropFirst(first) {
      try connection.runScript(
        "CREATE INDEX restive_index_\(table.id)_\(number) ON \(name) (\(column.quoted), \(table.indexEnd))")
    }
    for index in table.declaration.compounds { try connection.runScript(index.creation(on: table)) }
  }

  private func failure(_ reason: String, _ error: any Error) -> StoreError {
    StoreError(.migrationFailed, "The table \(type.name.quoted) is left as it was. \(reason)", underlying: error)
  }
}

extension Database {
  /// A database whose tables are created or migrated at their first use.
  convenience init(_ connection: SQLConnection, catalog: Catalog, commits: CommitLog = CommitLog()) {
    self.init(connection, catalog: catalog, commits: commits) { try TablePreparation(type: $0, transaction: $1).run() }
  }
}
