import Foundation

/// A table that another module keeps in the store's file. It is created on first use.
package struct BookkeepingTable: Sendable {
  let name: String
  let schema: String

  /// `name` starts with `restive_`, and `schema` creates the table and its indexes.
  package init(name: String, schema: String) {
    self.name = name
    self.schema = schema
  }
}

/// What the file keeps beside the objects: the marks of syncs, and the tables of other modules.
package struct Records: TransactionFace {
  /// Ends the name of the value that has a mark's ``UnfilledColumns``.
  private static let unfilledSuffix: String = " unfilled"

  let transaction: StoreTransaction

  /// Differs once any store on the file has learnt something.
  package var version: Int64 { get throws { try Journal.end(in: connection) } }

  /// Where the next incremental sync of a URL starts, unless the type has gained a property since the last.
  package func mark(for url: String, of type: any Storable.Type) throws -> String? {
    let table = try table(for: type)
    let sample = try connection.integers("SELECT restive_key FROM \(table.name.quoted) ORDER BY 1 DESC LIMIT 16")
    let (reader, entity) = (ObjectReader(transaction, for: .indexing), try catalog.type(of: type))
    // At once, since the sync that now starts afresh may be cut short after it has added the column.
    try transaction.newProperties.settle(in: entity)
    if try hasGainedProperties(type, sample: sample, reader) || entity.hasUnreadableRows.withLock({ $0 }) {
      try transaction.requireWriter()
      try StoreFormat.forgetShortcuts(in: connection)
      try reader.addNewColumns()
      entity.hasUnreadableRows.withLock { $0 = false }
    }
    let unfilled = try storedMark(for: url + Self.unfilledSuffix, of: type)
    return reader.hasMet(anyOf: UnfilledColumns(SQLValue(unfilled))) ? nil : try storedMark(for: url, of: type)
  }

  /// Moves a mark on or drops it, unless it is no longer `former`: another sync has moved it, or it has become void.
  package func moveMark(for url: String, of type: any Storable.Type, from former: String?, to mark: String?) throws {
    try transaction.requireWriter()
    guard mark != former, try former == nil || storedMark(for: url, of: type) == former else { return }
    guard let mark else {
      return try connection.run("DELETE FROM restive_values WHERE name = ?", [markName(url, type)])
    }
    let sql = "INSERT OR REPLACE INTO restive_values VALUES (?, ?)"
    try connection.run(sql, [markName(url, type), .text(mark)])
    // An increment fills nothing that the listings before it lacked.
    let (name, unfilled) = (try markName(url + Self.unfilledSuffix, type), try UnfilledColumns(in: transaction).cell)
    if !unfilled.isNull {
      try connection.run(sql, [name, unfilled])
    } else if former == nil {
      try connection.run("DELETE FROM restive_values WHERE name = ?", [name])
    }
  }

  package func forgetMarks(ofTable name: String) throws {
    try transaction.requireWriter()
    try connection.run(
      "DELETE FROM restive_values WHERE instr(lower(name), lower(?)) = 1", [.text("\(StoreFormat.markPrefix)\(name) ")])
  }

  /// Drops the marks of a table that has lost rows which the server still has, and the validators of its plain GETs.
  func forgetShortcuts(ofTable name: String) throws {
    try forgetMarks(ofTable: name)
    let isKept = try resourceTables.exist ? "url IN (SELECT name FROM restive_resources)" : "0"
    try connection.run("DELETE FROM restive_validators WHERE owner = ? AND NOT \(isKept)", [.text(name)])
  }

  /// Differs after each reset of the file.
  package var lastReset: Int64 { get throws { try database.summary.lastReset.nanoseconds } }

  /// Throws unless the store's limit and its disk both leave room for so many bytes.
  package func requireRoom(for bytes: Int) throws {
    let disk = try? connection.path.map(FileManager.default.attributesOfFileSystem(forPath:))
    // A change goes to the write-ahead log first, along with the pages of indexes and bookkeeping.
    let isDiskFull = (disk?[.systemFreeSize] as? NSNumber).map { $0.int64Value < 2 * bytes + (256 << 10) } ?? false
    guard try isDiskFull || !connection.hasRoom(for: bytes) else { return }
    throw StoreError(
      .diskFull, "The store has no room to record the answer to a write. Free some space, or raise its maxBytes.")
  }

  /// Runs one statement on a bookkeeping table, and returns its rows.
  @discardableResult
  package func execute(_ sql: String, _ arguments: [SQLValue] = [], on table: BookkeepingTable) throws -> [[SQLValue]] {
    if !database.ensured.contains(table.name) {
      if try connection.integer("SELECT count(*) FROM sqlite_master WHERE name = ?", [.text(table.name)]) == 0 {
        if connection.isReadOnly, sql.hasPrefix("SELECT") {
          transaction.reads?.insertAll(in: table.name)
          return []
        }
        try transaction.requireWriter()
        try connection.runScript(table.schema)
      }
      database.ensured.insert(table.name)
    }
    if try !connection.statement(sql).isReadOnly { try transaction.requireWriter() }
    let before = connection.rowsWritten
    let rows = try connection.rows(sql, arguments)
    transaction.reads?.insertAll(in: table.name)
    if connection.rowsWritten != before { transaction.written.insertAll(in: table.name) }
    return rows
  }

  /// A type's keys show only when it is decoded. Rows that no longer decode are left for their reader to report.
  func hasGainedProperties(_ model: (some Storable).Type, sample keys: [Int64], _ reader: ObjectReader) throws -> Bool {
    do {
      _ = try reader.objects(keys: keys, as: model)
    } catch let error where StoreError.isUndecodableRow(error) {
      return true
    }
    return try reader.hasMetNewKeys || transaction.newProperties.exist(in: catalog.type(of: model))
  }

  private func storedMark(for url: String, of type: any Storable.Type) throws -> String? {
    try connection.rows("SELECT value FROM restive_values WHERE name = ?", [markName(url, type)]).first?[0].text
  }

  private func markName(_ url: String, _ type: any Storable.Type) throws -> SQLValue {
    .text("\(StoreFormat.markPrefix)\(try catalog.type(of: type).name) \(url)")
  }
}
