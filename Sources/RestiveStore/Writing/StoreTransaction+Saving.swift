extension StoreTransaction {
  /// Stores an object, in place of the one with its id if there is one.
  ///
  /// Objects nested in it are inserted if they are missing and otherwise left alone, so a stale copy cannot undo
  /// newer data. Edits that wait in the outbox stay on top of what is saved.
  public func save<Model: Storable>(_ object: Model) throws { try save([object]) }

  /// Stores several objects, each in the way that one is saved.
  public func save<Model: Storable>(_ objects: [Model]) throws {
    try atomically { try save(EncodedObjects(objects, using: makeEncoder())) }
  }

  func save(_ objects: EncodedObjects) throws {
    let writer = GraphWriter(objects.graph, transaction: self, isLocal: true)
    var keys: [Int64] = []
    for (count, node) in objects.nodes.enumerated() {
      if count % 256 == 255 { try checkCancellation() }
      try writer.write(node)
      if let key = try writer.storedKey(of: node) { keys.append(key) }
    }
    try finish(writer)
    marks.append(.written(keys, table: try table(for: objects.type).name, stamp: nil))
  }

  /// Ends a write of the app's own: inserts what is missing, and validates all that was written.
  func finish(_ writer: GraphWriter) throws {
    try writer.finish()
    if let failure = try invalidRows(writtenBy: writer).first { throw failure.error }
  }

  /// An encoder that knows which identities are the placeholders of drafts.
  func makeEncoder(_ graph: EntityGraph = EntityGraph()) -> GraphEncoder {
    var anyDrafts: Bool?
    return GraphEncoder(graph, catalog: catalog) { [self] type, identity in
      anyDrafts = try anyDrafts ?? hasDrafts
      guard anyDrafts == true else { return false }
      let table = try table(for: type)
      return try !table.drafts(identity: identity).isEmpty && table.row(identity: identity) == nil
    }
  }

  func insert(_ row: TableRow, in table: Table) throws {
    try table.insert(row)
    written.insert(row.key, in: table.name)
    if table.derives, table.relations.contains(where: { !$0.isReference }) {
      outdated[table.name, default: KeySet()].insert(row.key)
    }
  }

  func update(_ old: TableRow, to row: TableRow, in table: Table) throws {
    guard row != old else { return }
    try table.update(old, to: row)
    written.insert(row.key, in: table.name)
    if try database.derivation.sources.contains(table.name) { outdated[table.name, default: KeySet()].insert(row.key) }
  }

  func remove(_ row: TableRow, from table: Table) throws {
    try table.remove(row)
    written.insert(row.key, in: table.name)
  }
}

/// Objects that are to be saved.
struct EncodedObjects: Sendable {
  let type: EntityType
  let graph: EntityGraph
  let nodes: [Int]

  init<Model: Storable>(_ objects: [Model], using encoder: GraphEncoder) throws {
    let coding = try encoder.coding(for: Model.self)
    type = coding.type
    nodes = try objects.map { try encoder.add($0, coding, as: .saved) }
    graph = encoder.graph
  }
}
