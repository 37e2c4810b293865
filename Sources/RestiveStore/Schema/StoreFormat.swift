import Foundation

/// The layout of the file, which the manual describes, and the opening of one.
enum StoreFormat {
  static let version: Int64 = 2
  /// "RSTV".
  static let applicationID: Int64 = 0x5253_5456
  /// Starts every name that the store keeps for itself.
  static let prefix: String = "restive_"
  /// Holds `Model.id` in a table that is identified by other keys.
  static let idColumn: String = "restive_id"
  /// Names the value above which local keys start after a reset.
  static let keyFloor: String = "restive_key_floor"
  /// Names the moment of the latest reset.
  static let lastReset: String = "restive_last_reset"
  /// Names a random number that changes whenever a row is updated or removed, while the store has resources.
  static let rewriteMark: String = "restive_rewrite_mark"
  /// Starts the names of the marks of incremental syncs.
  static let markPrefix: String = "sync mark "
  /// The condition that leaves out rows hidden by a staged deletion.
  static let isVisible: String = "restive_state < 2"

  /// Format 1, which ``FormatUpgrade`` completes.
  private static let schema: String = """
    CREATE TABLE restive_tables (
      id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE, version INTEGER NOT NULL,
      declaration TEXT NOT NULL, id_column TEXT NOT NULL, last_key INTEGER NOT NULL DEFAULT 0,
      derives INTEGER NOT NULL DEFAULT 0, is_stale INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE restive_relations (
      id INTEGER PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, target TEXT NOT NULL, kind TEXT NOT NULL,
      is_required INTEGER NOT NULL, on_delete TEXT, is_owning INTEGER NOT NULL);
    CREATE TABLE restive_links (
      relation INTEGER NOT NULL, target NOT NULL, owner INTEGER NOT NULL, position INTEGER NOT NULL,
      PRIMARY KEY (relation, target, owner, position)) WITHOUT ROWID;
    CREATE TABLE restive_changes (
      id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, key INTEGER NOT NULL, kind TEXT NOT NULL);
    CREATE INDEX restive_changes_by_row ON restive_changes (owner, key);
    CREATE TABLE restive_cells (
      owner TEXT NOT NULL, key INTEGER NOT NULL, change INTEGER NOT NULL, name TEXT NOT NULL COLLATE NOCASE, value,
      PRIMARY KEY (owner, key, change, name)) WITHOUT ROWID;
    CREATE TABLE restive_values (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    PRAGMA application_id = \(applicationID);
    """

  /// Drops the validators and marks and makes every resource stale, so that each URL is fetched in full again.
  static func forgetShortcuts(in connection: SQLConnection) throws {
    try connection.run("DELETE FROM restive_validators")
    if try ResourceTables.exist(in: connection) { try connection.run("UPDATE restive_resources SET is_void = 1") }
    try connection.run("DELETE FROM restive_values WHERE name GLOB '\(markPrefix)*'")
  }

  /// Opens the writing connection. A file that is not a store of ours is not written to.
  static func openWriter(path: String, configuration: ObjectStore.Configuration) throws -> SQLConnection {
    let connection = try SQLConnection(path: path, busyTimeout: configuration.busyTimeout)
    let isEmpty = try isEmpty(connection, path: path)
    guard !connection.isReadOnly else { throw StoreError.readOnly(path) }
    if isEmpty, configuration.seed != nil { try plant(makeScratch(from: configuration), in: connection, path: path) }
    try connection.enableLog(within: configuration.busyTimeout)
    // Not `temp_store = MEMORY`: SQLite walks a savepoint's journal in memory from its start after each statement that
    // fires a trigger, which makes writes to a searched table quadratic.
    try connection.runScript(
      """
      PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384;
      PRAGMA journal_size_limit = 67108864
      """)
    try bringUpToDate(connection, path: path)
    if let bytes = configuration.maxBytes {
      let pages = Int64(bytes) / (try connection.integer("PRAGMA page_size"))
      try connection.runScript("PRAGMA max_page_count = \(min(max(pages, 1), Int64(Int32.max)))")
    }
    return connection
  }

  /// Opens a connection that cannot write, to a store that needs no upgrade. `path` is `nil` in memory.
  static func openReadOnly(path: String?, configuration: ObjectStore.Configuration) throws -> SQLConnection {
    guard let path else {
      throw StoreError(.cannotOpen, "A store in memory cannot be read-only. Open a file, or leave isReadOnly off.")
    }
    let remedy = "Open it once without isReadOnly, as by launching the app."
    guard FileManager.default.fileExists(atPath: path),
      case let connection = try SQLConnection(path: path, access: .readOnly, busyTimeout: configuration.busyTimeout),
      try !isEmpty(connection, path: path)
    else {
      throw StoreError(.cannotOpen, "There is no store at \(path) yet, and a read-only one creates none. \(remedy)")
    }
    guard try connection.integer("PRAGMA user_version") == version else {
      throw StoreError(.needsMigration, "\(path) has an earlier format, and a read-only store upgrades none. \(remedy)")
    }
    return connection
  }

  /// A temporary store with the contents of the seed, or with none.
  static func makeScratch(from configuration: ObjectStore.Configuration) throws -> SQLConnection {
    let scratch = try SQLConnection(path: "", busyTimeout: configuration.busyTimeout)
    if let seed = configuration.seed {
      // To read a file in WAL mode SQLite makes two beside it, which an app's bundle does not allow.
      let file = seed.resolvingSymlinksInPath().path
      let isInUse = ["-wal", "-journal"].contains { suffix in
        (try? URL(filePath: file + suffix).resourceValues(forKeys: [.fileSizeKey]))?.fileSize ?? 0 > 0
      }
      let source = try SQLConnection(
        path: seed.path, access: isInUse ? .readOnly : .unchanging, busyTimeout: configuration.busyTimeout)
      guard try !isEmpty(source, path: seed.path) else { throw StoreError.notAStore(seed.path) }
      try scratch.replaceContents(with: source)
    }
    try bringUpToDate(scratch, path: "")
    return scratch
  }

  /// Whether the database holds nothing yet. Throws unless it is that, or a store that this version can read.
  private static func isEmpty(_ connection: SQLConnection, path: String) throws -> Bool {
    let header = try connection.rows(
      """
      SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
      FROM pragma_application_id, pragma_user_version
      """
    ).joined().map { $0.integer ?? 0 }
    if header == [0, 0, 0] { return true }
    guard header[0] == applicationID else { throw StoreError.notAStore(path) }
    guard header[1] <= version else {
      throw StoreError(
        .newerFormat,
        "\(path) has format \(header[1]), but this version of Restive reads up to \(version). Update the app.")
    }
    return false
  }

  /// Creates the store's tables or upgrades them, in one transaction.
  private static func bringUpToDate(_ connection: SQLConnection, path: String) throws {
    guard try connection.integer("PRAGMA user_version") < version else { return }
    try connection.runScript("BEGIN IMMEDIATE")
    // Another process may have come first.
    if try isEmpty(connection, path: path) { try connection.runScript(schema) }
    if try connection.integer("PRAGMA user_version") < 2 { try FormatUpgrade.run(on: connection) }
    try connection.runScript("COMMIT")
  }

  /// Copies a seed into an empty file, with one lock held from the check to the end of the copy.
  private static func plant(_ seed: SQLConnection, in connection: SQLConnection, path: String) throws {
    try connection.runScript("BEGIN IMMEDIATE")
    guard try isEmpty(connection, path: path) else { return try connection.runScript("COMMIT") }
    try connection.runScript("PRAGMA locking_mode = EXCLUSIVE; COMMIT")
    try connection.replaceContents(with: seed)
    // The copy has the seed's journal mode, and a log opened under the exclusive lock would keep that lock.
    try connection.runScript(
      "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_master")
  }

}
