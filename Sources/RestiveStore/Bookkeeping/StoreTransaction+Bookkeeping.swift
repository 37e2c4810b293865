/// What makes a later GET conditional, and the objects that the URL last gave.
package struct StoredValidator: Sendable, Equatable {
  package var etag: String?
  package var lastModified: String?
  package var keys: [Int64]

  package init(etag: String?, lastModified: String?, keys: [Int64]) {
    self.etag = etag
    self.lastModified = lastModified
    self.keys = keys
  }
}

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

extension StoreTransaction {
  private static let valuesTable: String = "restive_values"
  /// A validator is forgotten once so many have been written after it, or ever-new URLs would grow the file for good.
  private static let validatorLimit: Int = 10_000

  package func value(named name: String) throws -> String? {
    reads?.insertAll(in: Self.valuesTable)
    return try connection.rows("SELECT value FROM restive_values WHERE name = ?", [.text(name)]).first?[0].text
  }

  package func setValue(_ value: String?, named name: String) throws {
    try requireWriter()
    guard try value != self.value(named: name) else { return }
    try connection.run("DELETE FROM restive_values WHERE name = ?", [.text(name)])
    if let value { try connection.run("INSERT INTO restive_values VALUES (?, ?)", [.text(name), .text(value)]) }
    written.insertAll(in: Self.valuesTable)
  }

  package var hasValidators: Bool {
    get throws { try connection.integer("SELECT EXISTS (SELECT 1 FROM restive_validators)") == 1 }
  }

  /// The validator for a URL, as long as all of its objects are still stored and their types have no new property.
  package func validator(for url: String, of type: any Storable.Type) throws -> StoredValidator? {
    let table = try table(for: type)
    guard let validator = try storedValidator(for: url, in: table) else { return nil }
    let present = try connection.integer(
      "SELECT count(*) FROM \(table.name.quoted) WHERE restive_key IN (SELECT value FROM json_each(?)) AND \(StoreFormat.isVisible)",
      [SQLValue(keys: validator.keys)])
    guard present == KeySet(validator.keys).count else { return nil }
    return try hasGainedProperties(type, sample: Array(validator.keys.prefix(16))) ? nil : validator
  }

  /// A type's keys show only when it is decoded. Rows that no longer decode are left for their reader to report.
  private func hasGainedProperties(_ model: (some Storable).Type, sample keys: [Int64]) throws -> Bool {
    let reader = ObjectReader(self, for: .indexing)
    do {
      _ = try reader.objects(keys: keys, as: model)
    } catch let error as StoreError where error.code == .undecodableRow {
      return true
    }
    return reader.hasMetNewKeys
  }

  package func setValidator(_ validator: StoredValidator?, for url: String, of type: any Storable.Type) throws {
    try requireWriter()
    let table = try table(for: type)
    guard try validator != storedValidator(for: url, in: table) else { return }
    let address: [SQLValue] = [.text(url), .text(table.name)]
    guard let validator else {
      return try connection.run("DELETE FROM restive_validators WHERE url = ? AND owner = ?", address)
    }
    try connection.run(
      "INSERT OR REPLACE INTO restive_validators VALUES (NULL, ?, ?, ?, ?, ?)",
      address + [SQLValue(validator.etag), SQLValue(validator.lastModified), SQLValue(keys: validator.keys)])
    try connection.run("DELETE FROM restive_validators WHERE id <= last_insert_rowid() - \(Self.validatorLimit)")
  }

  /// Runs one statement on a bookkeeping table, and returns its rows.
  @discardableResult
  package func execute(_ sql: String, _ arguments: [SQLValue] = [], on table: BookkeepingTable) throws -> [[SQLValue]] {
    if !database.ensured.contains(table.name) {
      if try connection.integer("SELECT count(*) FROM sqlite_master WHERE name = ?", [.text(table.name)]) == 0 {
        try requireWriter()
        try connection.runScript(table.schema)
      }
      database.ensured.insert(table.name)
    }
    if try !connection.statement(sql).isReadOnly { try requireWriter() }
    let before = rowsWritten
    let rows = try connection.rows(sql, arguments)
    reads?.insertAll(in: table.name)
    if rowsWritten != before { written.insertAll(in: table.name) }
    return rows
  }

  private func storedValidator(for url: String, in table: Table) throws -> StoredValidator? {
    let sql = "SELECT etag, last_modified, keys FROM restive_validators WHERE url = ? AND owner = ?"
    guard let row = try connection.rows(sql, [.text(url), .text(table.name)]).first, let keys = row[2].keys else {
      return nil
    }
    return StoredValidator(etag: row[0].text, lastModified: row[1].text, keys: keys)
  }
}
