/// Changes the rows of one table from the shape that an earlier version of the app gave them.
///
///     .migration(to: 1) { try $0.renameColumn("name", to: "title") }
///     .migration(to: 2) { try $0.updateRows { try $0.set("priority", to: 0) } }
///
/// Its methods also reach the values of writes that have not been sent yet.
public struct StoreMigration {
  struct Step: Sendable {
    let version: Int
    let body: @Sendable (StoreMigration) throws -> Void
  }

  /// One row, by the Codable keys that it was written with.
  public struct Row {
    fileprivate var cells: Cells
    fileprivate let type: EntityType
    fileprivate let catalog: Catalog
    fileprivate let linkSlots: Set<Int>
    /// By slot, the table of each reference that has been set.
    fileprivate var targets: [Int: String] = [:]

    /// The value of a column. Ask for an optional if it may be empty.
    public func value<Value: Decodable>(_ column: String, as _: Value.Type = Value.self) throws -> Value {
      try catalog.coder(for: Value.self).value(from: cells[slot(column)])
    }

    /// Sets a column, which is added if the table lacks it. The value is a plain one or a ``Reference``.
    public mutating func set<Value: Encodable>(_ column: String, to value: Value) throws {
      let (slot, coder) = (try slot(column), catalog.coder(for: Value.self))
      cells[slot] = try coder.cell(for: value)
      if let model = coder.referenced { targets[slot] = try catalog.type(of: model).name }
    }

    private func slot(_ column: String) throws -> Int {
      try EntityType.check(name: column, of: type.model)
      let slot = type.slots.slot(named: column)
      guard !linkSlots.contains(slot) else {
        throw StoreError(
          .migrationFailed, "The column \(column.quoted) holds nested objects. Rename or remove it instead.")
      }
      return slot
    }
  }

  let type: EntityType
  let transaction: StoreTransaction

  /// Follows the renaming of a Codable key. It does nothing if no row ever had the key.
  public func renameColumn(_ old: String, to new: String) throws {
    try EntityType.check(name: new, of: type.model)
    try alter(old, "RENAME COLUMN \(old.quoted) TO \(new.quoted)") { table, owner in
      for name in ["restive_cells", "restive_relations"] {
        try transaction.connection.run(
          "UPDATE \(name) SET name = ? WHERE owner = ? AND name = ?", [.text(new), owner, .text(old)])
      }
    }
  }

  /// Removes a column with its values and links. It does nothing if no row ever had the key.
  ///
  /// It needs SQLite 3.35 or later.
  public func removeColumn(_ column: String) throws {
    try alter(column, "DROP COLUMN \(column.quoted)") { table, owner in
      try SQLiteLibrary.require(3, 35, for: "removing a column")
      try transaction.database.unrelate(table.relations.filter { $0.column.foldedName == column.foldedName })
      try transaction.connection.run("DELETE FROM restive_cells WHERE owner = ? AND name = ?", [owner, .text(column)])
    }
  }

  /// Calls `change` for each row: for one with unsent writes, on the server's version and on each edited one.
  public func updateRows(_ change: (inout Row) throws -> Void) throws {
    let table = try table
    let linkSlots = Set(table.relations.filter { $0.kind != .reference }.map(\.slot))
    var targets: [Int: String] = [:]
    try table.forEachBatch { rows in
      for row in rows {
        try transaction.rows.rewriteVersions(of: row, in: table) { cells in
          var row = Row(cells: cells, type: type, catalog: transaction.catalog, linkSlots: linkSlots)
          try change(&row)
          try table.addColumns(row.cells.slots.filter { !row.cells[$0].isNull })
          targets.merge(row.targets) { $1 }
          return row.cells
        }
      }
    }
    try transaction.database.unrelate(
      table.relations.filter { relation in
        targets[relation.slot].map { $0.foldedName != relation.target.foldedName } == true
      })
  }

  /// Runs SQL on the file, as the manual lays it out. It reaches neither links nor the values of unsent writes.
  public func execute(_ sql: String) throws {
    try transaction.database.links.flush()
    // If the SQL deletes rows, links to them must not come to mean new ones.
    try transaction.connection.run(
      "UPDATE restive_tables SET last_key = ? WHERE name = ?", [.integer(table.highestKey), .text(type.name)])
    try transaction.connection.runScript(sql)
    transaction.database.forget(type.name)
  }

  private var table: Table {
    get throws {
      guard let table = try transaction.database.table(named: type.name) else {
        throw StoreError.notFound(in: type.name)
      }
      return table
    }
  }

  private func alter(_ column: String, _ action: String, bookkeeping: (Table, SQLValue) throws -> Void) throws {
    try EntityType.check(name: column, of: type.model)
    let table = try table
    guard table.columnNames.contains(where: { $0.foldedName == column.foldedName }) else { return }
    try transaction.database.links.flush()
    try bookkeeping(table, .text(table.name))
    try execute("ALTER TABLE \(table.name.quoted) \(action)")
    try transaction.database.reloadRelations()
  }
}
