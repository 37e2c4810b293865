import RestiveMapping

/// One table of objects, as one connection knows it: its columns, and its rows as cells.
final class Table: InsertHolder {
  let id: Int64
  let name: String
  let slots: ColumnSlots
  let version: Int
  let identitySlots: [Int]
  let idSlot: Int
  var declaration: TableDeclaration
  /// The folded names of the indexed and searched columns that only other models of the table declare.
  var othersColumns: Set<String> = []
  /// Whether the table has a computed column: one that an index fills from a nested or computed property.
  var derives: Bool = false
  /// The table's own links.
  var relations: [Relation] = [] {
    didSet {
      // Only the latest relation of each column counts, since format 1 kept earlier ones.
      let latest = relations.filter { own in relations.last { $0.slot == own.slot }?.id == own.id }
      keySlots = latest.filter(\.holdsKeys).map(\.slot)
    }
  }
  /// The columns that hold local keys.
  private(set) var keySlots: [Int] = []

  /// For the undeclared properties that queries have used, which columns hold them.
  var evidence: [PropertyPlace: ColumnEvidence] = [:]

  let connection: SQLConnection
  private let links: LinkTable
  /// The slots of the columns, apart from the store's own three.
  private(set) var columns: [Int] = []
  private var columnSet: SlotSet = SlotSet()
  /// `nil` until a row is read or written with the present columns.
  private var knownStatements: RowStatements?
  private var heldRows: [TableRow] = []
  private var propertySets: [SlotSet: PropertySet] = [:]
  private var lastKey: Int64?

  /// `nil` if the file has no such table.
  convenience init?(named name: String, connection: SQLConnection, links: LinkTable, slots: ColumnSlots) throws {
    let sql = "SELECT id, name, version, declaration, id_column, derives, is_stale FROM restive_tables WHERE name = ?"
    guard let row = try connection.rows(sql, [.text(name)]).first else { return nil }
    try self.init(
      id: row[0].integer ?? 0, name: row[1].text ?? name, version: Int(clamping: row[2].integer ?? 0),
      TableDeclaration(text: row[3].text ?? "", isStale: row[6].isTrue), idColumn: row[4].text ?? "",
      connection: connection, links: links, slots: slots)
    derives = row[5].isTrue
  }

  init(
    id: Int64, name: String, version: Int, _ declaration: TableDeclaration, idColumn: String,
    connection: SQLConnection, links: LinkTable, slots: ColumnSlots
  ) throws {
    self.id = id
    self.name = name
    self.version = version
    self.declaration = declaration
    self.connection = connection
    self.links = links
    self.slots = slots
    idSlot = slots.slot(named: idColumn)
    identitySlots = declaration.identity.isEmpty ? [idSlot] : declaration.identity.map(slots.slot(named:))
    let names = try connection.rows("SELECT name FROM pragma_table_info(?) WHERE cid > 2", [.text(name)])
    for name in names.compactMap(\.[0].text) { note(slots.slot(named: name)) }
  }

  /// Whether this is the empty table that a read-only store makes in memory for a type that the file lacks.
  var isStandIn: Bool { id == 0 }
  var columnNames: [String] { columns.map(slots.name(of:)) }
  /// The SQL terms that sort rows by identity, an order that the identity index serves.
  var identityOrder: String { identityColumns.joined(separator: ", ") }
  private(set) lazy var identityColumns: [String] = identitySlots.map(column) + ["restive_draft"]
  /// The columns that end every index: the identity, which breaks ties, and the row's state. With those, a count or a
  /// list of keys reads nothing but the index.
  var indexEnd: String { identityOrder + ", restive_state" }

  func column(_ slot: Int) -> String { slots.name(of: slot).quoted }

  /// The SQL for a column that holds links, in which an empty list is null.
  func linkColumn(_ slot: Int) -> String { "nullif(\(column(slot)), '[]')" }

  /// The properties that these columns hold, each one whole. The result is cached, since the same few sets are asked
  /// for again and again.
  func properties(at columns: SlotSet) -> PropertySet {
    if let known = propertySets[columns] { return known }
    if propertySets.count > 256 { propertySets = [:] }
    let properties = PropertySet(columns.sorted.map(slots.name(of:)))
    propertySets[columns] = properties
    return properties
  }

  func identity(of cells: Cells) -> Identity { Identity(identitySlots) { cells[$0] } }

  /// What a link of `relation` to this row holds.
  func target(_ row: TableRow, for relation: Relation) -> SQLValue {
    relation.isReference ? referenceCell(to: row) : .integer(row.key)
  }

  func referenceCell(to row: TableRow) -> SQLValue { row.isDraft ? SQLValue(draftKey: row.key) : row.cells[idSlot] }

  /// Adds those of the columns that the table lacks. They have no declared type, so SQLite keeps each value as given.
  func addColumns(_ slots: some Sequence<Int>) throws {
    var met = columnSet
    let missing = slots.filter { slot in
      defer { met.insert(slot) }
      return !met.contains(slot)
    }
    guard !missing.isEmpty else { return }
    let hasRows = try !isEmpty
    // With a validator or a sync mark the server would not resend the stored rows, and the new column would stay empty.
    // All shortcuts go, since the rows may have come nested in another table's.
    if hasRows { try StoreFormat.forgetShortcuts(in: connection) }
    if try !hasRows && recreate(adding: missing) { return missing.forEach(note) }
    for slot in missing {
      try connection.runScript("ALTER TABLE \(name.quoted) ADD COLUMN \(column(slot))")
      note(slot)
    }
  }

  func hasColumn(at slot: Int) -> Bool { columnSet.contains(slot) }

  /// Whether a query can rely on a column that its model declares. Only in a read-only store can such a column be
  /// missing or stale.
  func canAnswer(from column: String) -> Bool {
    let name = column.foldedName
    return identitySlots.contains(slots.slot(named: column))
      || (declaration.stale[name] == nil && declaration.columnNames.contains { $0 == column || $0.foldedName == name })
  }

  var statements: RowStatements {
    if let knownStatements { return knownStatements }
    let statements = RowStatements(table: name, columns: columns, slots: slots, connection: connection)
    knownStatements = statements
    return statements
  }

  // MARK: Writing

  /// A local key that no row has ever had.
  func makeKey() throws -> Int64 {
    let key = try (lastKey ?? highestKey) + 1
    lastKey = key
    return key
  }

  func insert(_ row: TableRow) throws {
    if heldRows.isEmpty { connection.heldInserts.add(self) }
    heldRows.append(row)
    noteWrite(of: row.key)
    if !connection.heldInserts.areAllowed || heldRows.count == BulkInsert.rowsPerStatement {
      try connection.heldInserts.insertAll()
    }
    for index in relations.indices where relations[index].isListed {
      try links.add(row.cells[relations[index].slot], of: row.key, relation: relations[index])
    }
  }

  func insertHeldRows() throws { try statements.insert(heldRows) }

  func discardHeldRows() { heldRows.removeAll(keepingCapacity: true) }

  func update(_ old: TableRow, to row: TableRow) throws {
    try statements.update(row)
    noteWrite(of: row.key)
    try relink(row.key, from: old.cells, to: row.cells)
  }

  func remove(_ row: TableRow) throws {
    try connection.run("DELETE FROM \(name.quoted) WHERE restive_key = ?", [.integer(row.key)])
    try connection.run(
      "UPDATE restive_tables SET last_key = ?1 WHERE id = ?2 AND last_key < ?1", [.integer(row.key), .integer(id)])
    noteWrite(of: row.key)
    try relink(row.key, from: row.cells, to: Cells())
  }

  private func noteWrite(of key: Int64) {
    guard !evidence.isEmpty else { return }
    for place in Array(evidence.keys) { evidence[place]?.written.insert(key) }
  }

  /// Keeps `restive_links` in step with the cells of one row.
  private func relink(_ key: Int64, from old: Cells, to new: Cells) throws {
    for index in relations.indices where relations[index].isListed {
      let relation = relations[index]
      guard old[relation.slot] != new[relation.slot] else { continue }
      try links.remove(relation.targets(in: old[relation.slot]), of: key, relation: relation.id)
      try links.add(new[relation.slot], of: key, relation: relation)
    }
  }

  var highestKey: Int64 {
    get throws {
      try connection.integer(
        "SELECT max(last_key, coalesce((SELECT max(restive_key) FROM \(name.quoted)), 0)) FROM restive_tables WHERE id = ?",
        [.integer(id)])
    }
  }

  /// Drops an empty table and creates it again with more columns. This is the case when a screen has read the table
  /// before the first answer arrives. Adding the columns singly would make SQLite read the whole schema again for each.
  ///
  /// Returns false, and does nothing, if the table has more than plain columns, as SQL in a migration may have added.
  private func recreate(adding slots: [Int]) throws -> Bool {
    let sql = """
      SELECT sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE AND sql NOT NULL ORDER BY type != 'table', rowid
      """
    let schema = try connection.rows(sql, [.text(name)]).compactMap(\.[0].text)
    let own = columns.map(column)
    guard schema.first == StoreFormat.creation(ofTable: name, columns: own) else { return false }
    let creation = StoreFormat.creation(ofTable: name, columns: own + slots.map(column))
    for statement in ["DROP TABLE \(name.quoted)", creation] + schema.dropFirst() {
      try connection.runScript(statement)
    }
    return true
  }

  private func note(_ slot: Int) {
    columns.append(slot)
    columnSet.insert(slot)
    knownStatements = nil
    evidence = [:]
  }
}
