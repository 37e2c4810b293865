extension StoreTransaction {
  /// Deletes an object, if it is stored, and applies the rules of the links to it.
  ///
  /// - Throws: ``StoreError`` if another object needs it, or if it has writes that wait in the outbox.
  public func delete<Model: Storable>(_ object: Model) throws {
    try atomically { try deleteRow(of: object) }
  }

  /// Deletes all the objects that `query` selects, or none if one cannot go, and returns their number.
  @discardableResult
  public func delete<Model>(_ query: StoreQuery<Model>) throws -> Int {
    try atomically { try deleteRows(of: query) }
  }

  // These two serve a call that is a whole transaction. A savepoint would only copy each page that it changes.

  func deleteRow<Model: Storable>(of object: Model) throws {
    try delete(row(for: object).map { [$0.key] } ?? [], in: table(for: Model.self))
  }

  func deleteRows<Model>(of query: StoreQuery<Model>) throws -> Int {
    let keys = try QueryRunner(query, reader: ObjectReader(self)).keys()
    try delete(keys, in: table(for: Model.self))
    return keys.count
  }

  /// Follows a deletion on the server. Returns false if a required link or an unsent write keeps the row.
  @discardableResult
  package func deleteIfPossible<Model: Storable>(_ object: Model) throws -> Bool {
    try requireWriter()
    let model = try catalog.table(for: Model.self)
    let (table, identity) = (try table(for: model.type), try model.identity(object))
    guard let row = try table.row(identity: identity) else {
      marks.append(.deleted([identity], table: table.name))
      return true
    }
    return try deleteIfPossible([row.key], in: table) == 1
  }

  /// The rows of `query` that a listing did not show, but for those with unsent writes or written since it began.
  package func orphans<Model>(in query: StoreQuery<Model>, seen: KeySet, since stamp: StoreStamp?) throws -> [Int64] {
    let table = try table(for: Model.self)
    let (staged, later) = (KeySet(try stagedKeys(in: table.name)), try stamps.marks(after: stamp))
    return try QueryRunner(query, reader: ObjectReader(self)).keys { key in
      !seen.contains(key) && !staged.contains(key) && later?.wasWritten(key, in: table.name) != true
    }
  }

  /// Deletes the orphans that no required link holds, and returns their number.
  @discardableResult
  package func deleteOrphans<Model>(in query: StoreQuery<Model>, seen: KeySet, since stamp: StoreStamp?) throws -> Int {
    try requireWriter()
    return try deleteIfPossible(orphans(in: query, seen: seen, since: stamp), in: table(for: Model.self))
  }

  func delete(_ keys: [Int64], in table: Table) throws {
    let deletion = Deletion(self)
    if let refusal = try deletion.mark(keys, in: table.name, cause: .app) { throw refusal }
    try deletion.finish()
  }

  /// Returns how many of the rows went.
  @discardableResult
  func deleteIfPossible(_ keys: [Int64], in table: Table) throws -> Int {
    let deletion = Deletion(self)
    let staying = try deletion.markIfPossible(keys, in: table.name)
    try deletion.finish()
    return keys.count - staying
  }
}
