import Foundation
import RestiveMapping

extension ObjectStore {
  /// Reads JSON as a response would be read, stores the objects in it, and returns the value as it is stored.
  ///
  ///     try await store.importJSON([Ticket].self, from: Data(contentsOf: file), at: "items")
  ///
  /// A key that is absent keeps its stored value, and a null clears it.
  @discardableResult
  public nonisolated func importJSON<Value: Mappable>(
    _ type: Value.Type, from data: Data, at keyPath: String? = nil, mapping: Mapping<Value>? = nil
  ) async throws -> Value {
    let prepared = try await MappingExecutor.run {
      try self.prepare(MappingJob(mapping ?? Value.mapping, data: data, at: keyPath))
    }
    return try await write { transaction in
      let plan = try prepared.plan(in: transaction)
      return try transaction.apply(plan, stamp: nil, returnsValue: true).value ?? plan.value
    }
  }

  /// Writes a compact copy of the store to a new file, for use as a ``Configuration/seed`` or a backup.
  public func export(to file: URL) throws {
    guard file.isFileURL, !FileManager.default.fileExists(atPath: file.path) else {
      throw StoreError(.cannotOpen, "Cannot export to \(file.path). Give the URL of a file that does not exist yet.")
    }
    try committer.database.connection.run("VACUUM INTO ?", [.text(file.absoluteURL.path)])
  }

  /// Empties the store, or takes it back to its seed, in one transaction. Writes that wait in the outbox go too.
  ///
  /// Observers get the new results. Requests that are on their way fail and store nothing.
  public func reset() throws {
    let database = committer.database
    let scratch = try StoreFormat.makeScratch(from: configuration)
    defer { database.forget() }
    database.forget()

    // Local keys and the ids of changes are never used again, so that nothing from before finds a new row.
    let names = try database.connection.rows("SELECT name FROM restive_tables").compactMap(\.[0].text)
    let floors = try database.connection.integers(
      "SELECT value FROM restive_values WHERE name = ?", [.text(StoreFormat.keyFloor)])
    let lastKey = try (floors + names.compactMap { try database.table(named: $0)?.highestKey }).max() ?? 0
    let lastChange = try database.connection.integer("SELECT seq FROM sqlite_sequence WHERE name = 'restive_changes'")
    try scratch.run("UPDATE restive_tables SET last_key = max(last_key, ?)", [.integer(lastKey)])
    try scratch.run(
      "INSERT OR REPLACE INTO restive_values VALUES (?, ?)", [.text(StoreFormat.keyFloor), .integer(lastKey)])
    try scratch.run("INSERT OR IGNORE INTO restive_changes VALUES (?, '', 0, '')", [.integer(lastChange)])
    try scratch.run("DELETE FROM restive_changes WHERE kind = ''")

    try database.connection.replaceContents(with: scratch)
    stamps.invalidateStamps()
    observers.notify(nil)
  }
}
