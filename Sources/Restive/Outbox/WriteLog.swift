import Foundation

/// The outbox's table, within one transaction. Its columns and their spellings are part of the file format.
struct WriteLog {
  private static let table: BookkeepingTable = BookkeepingTable(
    name: "restive_outbox",
    schema: """
      CREATE TABLE restive_outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT, outbox TEXT NOT NULL, kind TEXT NOT NULL,
        entity TEXT, entity_key INTEGER, change INTEGER, relationship TEXT, request TEXT,
        state TEXT NOT NULL, idempotency_key TEXT NOT NULL, attempts INTEGER NOT NULL, date REAL NOT NULL,
        may_have_arrived INTEGER NOT NULL, error TEXT, status INTEGER, body BLOB);
      CREATE INDEX restive_outbox_entity ON restive_outbox (entity, entity_key);
      CREATE INDEX restive_outbox_change ON restive_outbox (change);
      """)
  private static let progressColumns: String =
    "state, idempotency_key, attempts, date, may_have_arrived, error, status, body"

  let transaction: StoreTransaction
  let outbox: String

  var count: Int {
    get throws {
      Int(
        try execute("SELECT count(*) FROM restive_outbox WHERE outbox = ?", [.text(outbox)]).first?.first?.integer ?? 0)
    }
  }

  /// Oldest first.
  func all() throws -> [QueuedWrite] { try select("1", []) }

  func write(_ id: Int64) throws -> QueuedWrite? { try select("id = ?", [.integer(id)]).first }

  func writes(about row: QueuedWrite.Row) throws -> [QueuedWrite] {
    try select("entity = ? AND entity_key = ?", [.text(row.table), .integer(row.key)])
  }

  func creates(in table: String) throws -> [QueuedWrite] {
    try select("entity = ? AND kind = 'create'", [.text(table)])
  }

  func request(of write: QueuedWrite) throws -> RESTRequest? {
    let text = try execute("SELECT request FROM restive_outbox WHERE id = ?", [.integer(write.id)]).first?.first?.text
    return try text.map { text in
      try Data(text.utf8).withUnsafeBytes { try StoredJSON(links: nil).decode(RequestRecord.self, from: $0) }.request()
    }
  }

  @discardableResult
  func append(
    _ kind: QueuedWrite.Kind, about row: QueuedWrite.Row? = nil, change: Int64? = nil, relationship: String? = nil,
    request: RESTRequest? = nil
  ) throws -> Int64 {
    let subject: [SQLValue] = [
      .text(outbox), .text(kind.description), SQLValue(row?.table), Self.integer(row?.key), Self.integer(change),
      SQLValue(relationship), SQLValue(try request.map(Self.text)),
    ]
    let sql = """
      INSERT INTO restive_outbox (outbox, kind, entity, entity_key, change, relationship, request, \(Self.progressColumns))
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id
      """
    return try execute(sql, subject + Self.progress(of: QueuedWrite(id: 0, kind: kind))).first?.first?.integer ?? 0
  }

  func update(_ write: QueuedWrite) throws {
    let sql = "UPDATE restive_outbox SET (\(Self.progressColumns)) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
    try execute(sql, Self.progress(of: write) + [.integer(write.id)])
  }

  func replaceRequest(of write: QueuedWrite, with request: RESTRequest) throws {
    try execute(
      "UPDATE restive_outbox SET request = ? WHERE id = ?", [.text(Self.text(of: request)), .integer(write.id)])
  }

  func remove(_ write: QueuedWrite) throws {
    try execute("DELETE FROM restive_outbox WHERE id = ?", [.integer(write.id)])
  }

  /// Drops a write and undoes its change. With a draft go all the writes that need it.
  func discard(_ write: QueuedWrite) throws {
    try remove(write)
    for change in try write.change.map(transaction.staging.discard) ?? [] {
      try execute("DELETE FROM restive_outbox WHERE change = ?", [.integer(change.id)])
      guard change.kind == .create else { continue }
      try execute(
        "DELETE FROM restive_outbox WHERE entity = ? AND entity_key = ?", [.text(change.table), .integer(change.key)])
    }
  }

  /// Drops the writes to an object that the server has deleted. The answer to one that is on its way finds it gone.
  func discardWrites<Model: Storable>(to object: Model) throws {
    guard let key = try transaction.finder.key(of: Reference(object)) else { return }
    let writes = try writes(about: QueuedWrite.Row(table: Model.tableName, key: key))
    for write in writes.reversed() { try discard(write) }
  }

  /// Applies the app's decision about a write that is not on its way.
  func resolve(_ write: QueuedWrite, _ resolution: WriteResolution, stamp: StoreStamp?, restarting: Bool) throws {
    switch resolution.action {
    case .keep: break
    case .discard: try discard(write)
    case .taken(let object):
      guard let change = write.change, let stamp else { return try remove(write) }
      if let object, write.kind != .delete {
        try settle(change, as: object, stamp: stamp)
      } else {
        try transaction.staging.settle(change, stamp: stamp)
      }
      try remove(write)
    case .resend:
      var write = write
      // To resend what is not safe to repeat is to say that it has not arrived.
      if write.state == .inDoubt { write.mayHaveArrived = false }
      write.state = .waiting
      if restarting { (write.attempts, write.date) = (0, Date()) }
      try update(write)
    }
  }

  /// The server's object knows nothing of the app's own properties, so those are kept.
  private func settle<Model: Storable>(_ change: Int64, as object: Model, stamp: StoreStamp) throws {
    let local = try transaction.staging.versions(of: change, as: Model.self).after
    try transaction.staging.settle(
      change, as: Model.mapping.merging(object, keepingLocalPropertiesOf: local), stamp: stamp)
  }

  private func select(_ condition: String, _ arguments: [SQLValue]) throws -> [QueuedWrite] {
    let sql = """
      SELECT id, kind, entity, entity_key, change, relationship, \(Self.progressColumns)
      FROM restive_outbox WHERE outbox = ? AND \(condition) ORDER BY id
      """
    return try execute(sql, [.text(outbox)] + arguments).map { row in
      // When a draft turns out to be a row that a refresh had brought, that row's changes move to the draft.
      let subject =
        try row[4].integer.flatMap(transaction.staging.change).map(QueuedWrite.Row.init)
        ?? row[2].text.map { QueuedWrite.Row(table: $0, key: row[3].integer ?? 0) }
      return QueuedWrite(
        id: row[0].integer ?? 0, kind: .init(description: row[1].text ?? ""),
        state: .init(description: row[6].text ?? ""),
        idempotencyKey: row[7].text ?? "", attempts: Int(clamping: row[8].integer ?? 0),
        date: Date(timeIntervalSince1970: row[9].real ?? 0),
        failure: row[11].text.map {
          .init(description: $0, status: row[12].integer.map(Int.init(clamping:)), body: row[13].blob)
        },
        row: subject, change: row[4].integer, relationship: row[5].text,
        mayHaveArrived: row[10].integer == 1)
    }
  }

  private static func progress(of write: QueuedWrite) -> [SQLValue] {
    [
      .text(write.state.description), .text(write.idempotencyKey), .integer(Int64(write.attempts)),
      .real(write.date.timeIntervalSince1970), .integer(write.mayHaveArrived ? 1 : 0),
      SQLValue(write.failure?.description),
      integer(write.failure?.status.map(Int64.init)), write.failure?.body.map(SQLValue.blob) ?? .null,
    ]
  }

  private static func integer(_ value: Int64?) -> SQLValue { value.map(SQLValue.integer) ?? .null }

  private static func text(of request: RESTRequest) throws -> String {
    try StoredJSON(links: nil).encode(RequestRecord(request))
  }

  @discardableResult
  private func execute(_ sql: String, _ arguments: [SQLValue]) throws -> [[SQLValue]] {
    try transaction.records.execute(sql, arguments, on: Self.table)
  }
}

extension QueuedWrite.Row {
  init(_ change: StagedChange) { self.init(table: change.table, key: change.key) }
}
