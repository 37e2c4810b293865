import RestiveMapping

// What the server no longer has.
extension Imports {
  /// Follows a deletion on the server. Returns false if a required link or an unsent write keeps the row.
  @discardableResult
  package func delete<Model: Storable>(_ object: Model, stamp: StoreStamp) throws -> Bool {
    try transaction.requireWriter()
    let model = try catalog.table(for: Model.self)
    let (table, identity) = (try table(for: model.type), try model.identity(object))
    guard let row = try table.row(identity: identity) else {
      transaction.facts.append(.absence([Fact.Subject(identity, in: table.name)], at: stamp.end))
      return true
    }
    return try Deletion(transaction, asOf: stamp.end).deleteIfPossible([row.key], in: table) == 1
  }

  /// The rows of `query` that a listing did not show, but for those that unsent writes need or that were seen since it began.
  package func orphans<Model>(in query: StoreQuery<Model>, seen: KeySet, since stamp: StoreStamp) throws -> [Int64] {
    let table = try table(for: Model.self)
    let needed = try NeededRows(in: transaction)
    let later = try LaterKnowledge(after: stamp, in: transaction)
    return try QueryRunner(query, reader: ObjectReader(transaction)).keys { key in
      !seen.contains(key) && !needed.contains(key, in: table.name) && later.sightings(of: key, in: table).isEmpty
    }
  }

  /// Follows a whole listing: deletes the orphans that no required link holds, and returns their number.
  @discardableResult
  package func deleteOrphans<Model>(in query: StoreQuery<Model>, seen: KeySet, since stamp: StoreStamp) throws -> Int {
    try transaction.requireWriter()
    let table = try table(for: Model.self)
    if let collection = stamp.collection {
      transaction.facts.append(.absence([Fact.Subject(collection: collection, of: table.name)], at: stamp.departure))
    }
    let orphans = try orphans(in: query, seen: seen, since: stamp)
    return try Deletion(transaction, asOf: stamp.departure).deleteIfPossible(orphans, in: table)
  }
}
