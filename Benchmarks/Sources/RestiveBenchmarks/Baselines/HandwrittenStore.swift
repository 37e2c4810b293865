import BaselineSQLite
import BenchmarkModels
import Foundation

/// Tickets in SQLite as a careful engineer would write it: the same journal and syncing as Restive's, statements
/// prepared once, one transaction a call, each user and label written once, and no checkpoint inside the call.
actor HandwrittenStore {
  // Pointer invariant: the handle and its statements are closed by `deinit`, and a workload makes one call at a time,
  // or else only calls that are isolated to the actor.
  private nonisolated(unsafe) var database: OpaquePointer?
  private nonisolated(unsafe) var statements: [String: Statement] = [:]

  private static let joined: String = "SELECT tickets.*, users.login, users.full_name, users.avatar_url"

  init(at file: URL, isIndexed: Bool = false) throws {
    sqlite3_open_v2(file.path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nil)
    let schema = """
      PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;
      CREATE TABLE users (id INTEGER PRIMARY KEY, login TEXT, full_name TEXT, avatar_url TEXT);
      CREATE TABLE labels (id INTEGER PRIMARY KEY, name TEXT, color TEXT);
      CREATE TABLE tickets (
        id INTEGER PRIMARY KEY, number INTEGER, title TEXT, body TEXT, state TEXT, is_locked INTEGER,
        comment_count INTEGER, html_url TEXT, created_at REAL, updated_at REAL, user INTEGER);
      CREATE TABLE ticket_labels (ticket INTEGER, position INTEGER, label INTEGER, PRIMARY KEY (ticket, position))
        WITHOUT ROWID;
      \(isIndexed ? "CREATE INDEX latest ON tickets (state, updated_at DESC, id)" : "")
      """
    try check(sqlite3_exec(database, schema, nil, nil, nil) == SQLITE_OK, "the schema to be made")
  }

  deinit {
    for statement in statements.values { sqlite3_finalize(statement.handle) }
    sqlite3_close(database)
  }

  func save(_ tickets: [KeyedTicket]) throws {
    let user = try statement("INSERT OR REPLACE INTO users VALUES (?, ?, ?, ?)")
    let label = try statement("INSERT OR REPLACE INTO labels VALUES (?, ?, ?)")
    let row = try statement("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
    let unlink = try statement("DELETE FROM ticket_labels WHERE ticket = ?")
    let link = try statement("INSERT INTO ticket_labels VALUES (?, ?, ?)")
    var (users, labels): (Set<Int>, Set<Int>) = ([], [])

    try statement("BEGIN IMMEDIATE").run()
    for ticket in tickets {
      if users.insert(ticket.user.id).inserted {
        try user.bind(1, ticket.user.id).bind(2, ticket.user.login).bind(3, ticket.user.fullName).bind(
          4, ticket.user.avatarUrl
        ).run()
      }
      try row.bind(1, ticket.id).bind(2, ticket.number).bind(3, ticket.title).bind(4, ticket.body).bind(5, ticket.state)
        .bind(6, ticket.isLocked ? 1 : 0).bind(7, ticket.commentCount).bind(8, ticket.htmlUrl).bind(9, ticket.createdAt)
        .bind(10, ticket.updatedAt).bind(11, ticket.user.id).run()
      try unlink.bind(1, ticket.id).run()
      for (position, member) in ticket.labels.enumerated() {
        if labels.insert(member.id).inserted {
          try label.bind(1, member.id).bind(2, member.name).bind(3, member.color).run()
        }
        try link.bind(1, ticket.id).bind(2, position).bind(3, member.id).run()
      }
    }
    try statement("COMMIT").run()
  }

  /// Every ticket with its user and labels, by id, in four statements.
  func tickets() throws -> [KeyedTicket] {
    var (users, labels, links): ([Int: KeyedUser], [Int: KeyedLabel], [Int: [KeyedLabel]]) = ([:], [:], [:])
    var tickets: [KeyedTicket] = []
    try statement("SELECT * FROM users").forEachRow { row in
      var user = KeyedUser.blank
      (user.id, user.login, user.fullName, user.avatarUrl) = (row.int(0), row.text(1), row.text(2), row.text(3))
      users[user.id] = user
    }
    try statement("SELECT * FROM labels").forEachRow { row in
      var label = KeyedLabel.blank
      (label.id, label.name, label.color) = (row.int(0), row.text(1), row.text(2))
      labels[label.id] = label
    }
    try statement("SELECT ticket, label FROM ticket_labels ORDER BY ticket, position").forEachRow { row in
      if let label = labels[row.int(1)] { links[row.int(0), default: []].append(label) }
    }
    try statement("SELECT * FROM tickets ORDER BY id").forEachRow { row in
      var ticket = row.ticket
      (ticket.user, ticket.labels) = (users[row.int(10)] ?? .blank, links[ticket.id] ?? [])
      tickets.append(ticket)
    }
    return tickets
  }

  /// The latest tickets in a state.
  func page(state: String, size: Int) throws -> [KeyedTicket] {
    let sql = """
      \(Self.joined) FROM (SELECT * FROM tickets WHERE state = ? ORDER BY updated_at DESC, id LIMIT ?) AS tickets
      CROSS JOIN users ON users.id = user
      """
    return try tickets(joinedBy: statement(sql).bind(1, state).bind(2, size))
  }

  func count(state: String) throws -> Int {
    var count = 0
    try statement("SELECT count(*) FROM tickets WHERE state = ?").bind(1, state).forEachRow { count = $0.int(0) }
    return count
  }

  nonisolated func ticket(id: Int) throws -> KeyedTicket? {
    try tickets(joinedBy: statement(Self.byID).bind(1, id)).first
  }

  private static let byID: String = "\(joined) FROM tickets JOIN users ON users.id = user WHERE tickets.id = ?"

  /// The labels are read while the outer statement is open, and so from the same snapshot.
  private nonisolated func tickets(joinedBy rows: Statement) throws -> [KeyedTicket] {
    let labels = try statement(
      "SELECT labels.* FROM ticket_labels JOIN labels ON labels.id = label WHERE ticket = ? ORDER BY position")
    var tickets: [KeyedTicket] = []
    rows.forEachRow { row in
      var ticket = row.ticket
      (ticket.user.id, ticket.user.login) = (row.int(10), row.text(11))
      (ticket.user.fullName, ticket.user.avatarUrl) = (row.text(12), row.text(13))
      labels.bind(1, ticket.id).forEachRow { row in
        var label = KeyedLabel.blank
        (label.id, label.name, label.color) = (row.int(0), row.text(1), row.text(2))
        ticket.labels.append(label)
      }
      tickets.append(ticket)
    }
    return tickets
  }

  private nonisolated func statement(_ sql: String) throws -> Statement {
    if let known = statements[sql] { return known }
    var handle: OpaquePointer?
    try check(sqlite3_prepare_v2(database, sql, -1, &handle, nil) == SQLITE_OK, "valid SQL")
    statements[sql] = Statement(handle: handle)
    return Statement(handle: handle)
  }
}

private struct Statement {
  let handle: OpaquePointer?

  func bind(_ index: Int32, _ value: Int) -> Statement {
    sqlite3_bind_int64(handle, index, Int64(value))
    return self
  }

  func bind(_ index: Int32, _ value: Date) -> Statement {
    sqlite3_bind_double(handle, index, value.timeIntervalSinceReferenceDate)
    return self
  }

  func bind(_ index: Int32, _ value: String) -> Statement {
    // Unsafe invariant: -1 is SQLITE_TRANSIENT, by which SQLite copies the text before the call returns.
    sqlite3_bind_text(
      handle, index, value, Int32(value.utf8.count), unsafeBitCast(-1, to: sqlite3_destructor_type.self))
    return self
  }

  func run() throws {
    defer { sqlite3_reset(handle) }
    try check(sqlite3_step(handle) == SQLITE_DONE, "the statement to run")
  }

  func forEachRow(_ body: (Statement) -> Void) {
    while sqlite3_step(handle) == SQLITE_ROW { body(self) }
    sqlite3_reset(handle)
  }

  /// The row's first ten columns, without user and labels.
  var ticket: KeyedTicket {
    var ticket = KeyedTicket.blank
    (ticket.id, ticket.number, ticket.title, ticket.body) = (int(0), int(1), text(2), text(3))
    (ticket.state, ticket.isLocked, ticket.commentCount) = (text(4), int(5) == 1, int(6))
    (ticket.htmlUrl, ticket.createdAt, ticket.updatedAt) = (text(7), date(8), date(9))
    return ticket
  }

  func int(_ column: Int32) -> Int { Int(sqlite3_column_int64(handle, column)) }
  func date(_ column: Int32) -> Date { Date(timeIntervalSinceReferenceDate: sqlite3_column_double(handle, column)) }
  func text(_ column: Int32) -> String { String(cString: sqlite3_column_text(handle, column)) }
}
