/// Brings a table in line with its type's declaration: creates it, migrates it and builds its indexes.
struct TablePreparation {
  let type: EntityType
  let transaction: StoreTransaction

  private var database: Database { transaction.database }
  private var connection: SQLConnection { transaction.connection }

  func run() throws -> Table {
    let known = try database.table(named: type.name)
    if let known {
      guard known.version <= type.version else {
        throw StoreError(
          .newerFormat,
          "The table \(type.name.quoted) is at version \(known.version), but the migrations of \(type.model) end at "
            + "\(type.version). Update the app.")
      }
      if known.version == type.version, known.signature == type.signature, !known.isStale {
        database.prepared.add(known, for: type.model)
        return known
      }
    }
    try transaction.requireWriter()
    do {
      if let known {
        try dropIndexes(of: known)
        try migrate(from: known.version)
      } else {
        // The keys met so far. Adding each later would make SQLite read the whole schema again.
        let columns = type.encodingPlan.withLock { $0.slots }.map { ", " + type.slots.name(of: $0).quoted }
        try connection.runScript(
          """
          CREATE TABLE \(type.name.quoted) (
            restive_key INTEGER PRIMARY KEY, restive_draft INTEGER NOT NULL DEFAULT 0,
            restive_state INTEGER NOT NULL DEFAULT 0\(columns.joined()))
          """)
      }
      let table = try recordDeclaration()
      try table.addColumns(
        (type.identityColumns + type.indexedColumns + type.searchedColumns).map(type.slots.slot(named:)))
      database.prepared.add(table, for: type.model)
      let model = type.model
      if known != nil {
        try table.forEachBatch {
          try ComputedColumns(transaction: transaction).recomputeIndexedCells(of: $0, as: model)
        }
      }
      try createIndexes(on: table)
      return table
    } catch {
      // Half a migration must never be committed, even if the caller swallows the error.
      transaction.fault = error
      throw error
    }
  }

  private func migrate(from version: Int) throws {
    for step in type.migrations where step.version > version {
      do {
        try step.body(StoreMigration(type: type, transaction: transaction))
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
      """, [.text(type.name), .integer(Int64(type.version)), .text(type.signature), .text(type.idColumn)])
    database.forget(type.name)
    guard let table = try database.table(named: type.name) else { throw StoreError.notFound(in: "restive_tables") }
    for relation in table.relations {
      try connection.run(
        "UPDATE restive_relations SET on_delete = ?, is_owning = ? WHERE id = ?",
        [
          SQLValue(type.deleteRules[relation.column]?.name), SQLValue(type.ownedColumns.contains(relation.column)),
          .integer(relation.id),
        ])
    }
    try database.reloadRelations()
    return table
  }

  private func dropIndexes(of table: Table) throws {
    let owned = try connection.rows(
      "SELECT type, name FROM sqlite_master WHERE tbl_name = ? AND name GLOB 'restive_*'", [.text(table.name)])
    for row in owned { try connection.runScript("DROP \(row[0].text ?? "") \((row[1].text ?? "").quoted)") }
    try connection.runScript("DROP TABLE IF EXISTS \(table.searchName)")
    database.ensured = []
  }

  private func createIndexes(on table: Table) throws {
    let name = table.name.quoted
    do {
      try connection.runScript("CREATE UNIQUE INDEX restive_identity_\(table.id) ON \(name) (\(table.identityOrder))")
    } catch let error as StoreError where error.code == .database {
      throw failure("Some rows share the identity that it now declares. Add a migration that removes them.", error)
    }
    for (number, column) in type.indexedColumns.enumerated() {
      try connection.runScript(
        "CREATE INDEX restive_index_\(table.id)_\(number) ON \(name) (\(column.quoted), \(table.identityOrder))")
    }
    if !type.searchedColumns.isEmpty { try createSearch(on: table) }
  }

  /// An FTS5 index that holds no copy of the text, kept up to date by triggers.
  private func createSearch(on table: Table) throws {
    let (search, name) = (table.searchName, table.name.quoted)
    let columns = type.searchedColumns.map(\.quoted)
    let fields = columns.indices.map { "c\($0)" }.joined(separator: ", ")
    func values(_ row: String) -> String { (["restive_key"] + columns).map { "\(row).\($0)" }.joined(separator: ", ") }
    let add = "INSERT INTO \(search) (rowid, \(fields)) VALUES (\(values("new")));"
    let remove = "INSERT INTO \(search) (\(search), rowid, \(fields)) VALUES ('delete', \(values("old")));"
    try connection.runScript(
      """
      CREATE VIRTUAL TABLE \(search) USING fts5(\(fields), content = '', tokenize = 'unicode61 remove_diacritics 2');
      INSERT INTO \(search) (rowid, \(fields)) SELECT \(values("source")) FROM \(name) AS source;
      CREATE TRIGGER \(search)_insert AFTER INSERT ON \(name) BEGIN \(add) END;
      CREATE TRIGGER \(search)_delete AFTER DELETE ON \(name) BEGIN \(remove) END;
      CREATE TRIGGER \(search)_update AFTER UPDATE ON \(name) WHEN (\(values("old"))) IS NOT (\(values("new")))
      BEGIN \(remove) \(add) END
      """)
  }

  private func failure(_ reason: String, _ error: any Error) -> StoreError {
    StoreError(.migrationFailed, "The table \(type.name.quoted) is left as it was. \(reason)", underlying: error)
  }
}
