/// The tables of resources. They are created at their first use, so that they cost other stores neither room nor time.
struct ResourceTables: TransactionFace {
  private static let schema: String = """
    CREATE TABLE restive_resources (
      id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, owner TEXT NOT NULL, fetched_at REAL NOT NULL,
      used_at REAL NOT NULL, is_void INTEGER NOT NULL, invalidation INTEGER NOT NULL, settlement INTEGER NOT NULL,
      pages TEXT, unfilled TEXT, lost INTEGER NOT NULL, UNIQUE (name, owner));
    CREATE TABLE restive_members (
      resource INTEGER NOT NULL, position INTEGER NOT NULL, key INTEGER NOT NULL,
      PRIMARY KEY (resource, position), UNIQUE (key, resource)) WITHOUT ROWID;
    CREATE TABLE restive_invalidations (id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL UNIQUE);
    CREATE TABLE restive_settlements (
      id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, key INTEGER NOT NULL, was_draft INTEGER NOT NULL);
    """

  let transaction: StoreTransaction

  static func exist(in connection: SQLConnection) throws -> Bool {
    try connection.integer("SELECT count(*) FROM sqlite_master WHERE name = 'restive_resources'") > 0
  }

  var exist: Bool {
    get throws {
      let exist = try database.hasResourceTables ?? Self.exist(in: connection)
      database.hasResourceTables = exist
      return exist
    }
  }

  /// Creates them if need be. Returns false only in a read-only store that lacks them.
  func prepare() throws -> Bool {
    guard try !exist, !connection.isReadOnly else { return try exist }
    try transaction.requireWriter()
    try connection.runScript(Self.schema)
    database.hasResourceTables = true
    return true
  }
}

extension TransactionFace {
  var resourceTables: ResourceTables { ResourceTables(transaction: transaction) }
}
