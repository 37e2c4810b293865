import Foundation
import RestiveMapping

extension ObjectStore {
  /// Empties the store, or takes it back to its seed, in one transaction. Writes that wait in the outbox go too.
  ///
  /// Observers get the new results. A call that began before this, on any store or process of the file, stores nothing
  /// more and throws ``StoreError`` with the code `wasReset`. When this returns, what was stored is gone from the files.
  ///
  /// - Throws: ``StoreError``. With the code `busy`, the store may be empty, while another process's long read keeps
  ///   the old text in the files. Reset it again.
  public func reset() throws {
    let committer = try requireCommitter()
    let connection = committer.database.connection
    try connection.requireFile()
    let scratch = try StoreFile.makeScratch(from: configuration)
    DraftCopies.keepInMemory(from: committer.database)
    defer { committer.forget() }
    committer.forget()
    // Listed now, since another store may add the next account's files as soon as the reset is committed.
    let files = try? FileManager.default.contentsOfDirectory(at: filesFolder, includingPropertiesForKeys: nil)

    if let path {
      // No other store may commit between the reading of the counters and the end of the copy. A connection cannot
      // read while it is being copied to, so another does.
      try connection.replaceContents(with: scratch) {
        try Self.carryOver(from: SQLConnection(path: path, access: .existing, busyTimeout: .zero), to: scratch)
      }
    } else {
      try Self.carryOver(from: connection, to: scratch)
      try connection.replaceContents(with: scratch)
    }
    ledger.noteReset(at: .now)
    observers.notifyAll()
    for file in files ?? [] { try? FileManager.default.removeItem(at: file) }
    try connection.emptyLog(within: configuration.busyTimeout)
  }

  /// Copies the counters of local keys, changes and writes, so that no id from before the reset can ever match a new
  /// row.
  private static func carryOver(from old: SQLConnection, to new: SQLConnection) throws {
    let names = try old.rows("SELECT name FROM restive_tables").compactMap(\.[0].text)
    let highestKeys = try names.map { try old.integer("SELECT max(restive_key) FROM \($0.quoted)") }
    let lastKey = try Swift.max(
      highestKeys.max() ?? 0, old.integer("SELECT max(last_key) FROM restive_tables"),
      old.integer("SELECT value FROM restive_values WHERE name = ?", [.text(StoreFormat.keyFloor)]))
    try new.run("UPDATE restive_tables SET last_key = max(last_key, ?)", [.integer(lastKey)])
    for (name, value) in [(StoreFormat.keyFloor, lastKey), (StoreFormat.lastReset, Moment.now.nanoseconds)] {
      try new.run("INSERT OR REPLACE INTO restive_values VALUES (?, ?)", [.text(name), .integer(value)])
    }
    for counter in try old.rows("SELECT name, seq FROM sqlite_sequence WHERE name GLOB 'restive_*'") {
      try new.run("DELETE FROM sqlite_sequence WHERE name = ? AND seq <= ?", counter)
      try new.run(
        "INSERT INTO sqlite_sequence SELECT ?1, ?2 WHERE ?1 NOT IN (SELECT name FROM sqlite_sequence)", counter)
    }
    try Journal.restart(in: new, after: Journal.end(in: old))
  }
}
