import RestiveMapping

/// One table of objects, as one connection knows it: its columns, and its rows as cells.
final class Table: InsertHolder {
  /// Those that run for single rows, where building and looking up their text would cost more than running them.
  private struct Statements {
    var find: SQLStatement?
    var findByKey: SQLStatement?
    var findByID: SQLStatement?
    var insert: BulkInsert?
    var update: SQLStatement?
  }

  let id: Int64
  let name: String
  let slots: ColumnSlots
  let version: Int
  let identitySlots: [Int]
  let idSlot: Int
  var declaration: TableDeclaration
  /// The folded names of the indexed and searched columns that only other models of the table declare.
  var othersColumns: Set<String> = []
  /// Whether an index has a computed column.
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

  private let connection: SQLConnection
  private let links: LinkTable
  /// The slots of the columns, apart from the store's own three.
  private(set) var columns: [Int] = []
  /// By slot, the position of its column in a selected row.
  private var positions: [Int?] = []
  private var statements: Statements = Statements()
  private var heldRows: [TableRow] = []
  private var cachedSelect: String?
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

  /// The empty temporary table that a read-only store has made for a type, since the file has none.
  convenience init(standingInFor type: EntityType, connection: SQLConnection, links: LinkTable) throws {
    try self.init(
      id: 0, name: type.name, version: type.version, TableDeclaration(identity: type.identityColumns),
      idColumn: type.idColumn, connection: connection, links: links, slots: type.slots)
  }

  private init(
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

  var isStandIn: Bool { id == 0 }
  var columnNames: [String] { columns.map(slots.name(of:)) }
  /// The order of ids, which the identity index serves.
  var identityOrder: String { identityColumns.joined(separator: ", ") }
  private(set) lazy var identityColumns: [String] = identitySlots.map(column) + ["restive_draft"]
  /// What follows an index's own columns: the order of ties, and the state, so that a count or a list of keys needs
  /// nothing but the index.
  var indexEnd: String { identityOrder + ", restive_state" }

  func column(_ slot: Int) -> String { slots.name(of: slot).quoted }

  /// The whole of the properties in these columns. The same few sets are asked for again and again.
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

  /// What depends on which rows have one of these ids.
  func rowsWithIDs(_ ids: Set<SQLValue>) -> RowFilter {
    var slots = SlotSet()
    slots.insert(idSlot)
    return RowFilter(table: name, slots: slots, tests: [{ [idSlot] in ids.contains($0[idSlot]) }])
  }

  func referenceCell(to row: TableRow) -> SQLValue { row.isDraft ? SQLValue(draftKey: row.key) : row.cells[idSlot] }

  func addColumns(_ slots: some Sequence<Int>) throws {
    for slot in slots where !hasColumn(at: slot) {
      // No declared type, so that SQLite keeps each value as it is given.
      try connection.runScript("ALTER TABLE \(name.quoted) ADD COLUMN \(column(slot))")
      note(slot)
      // A 304 or a mark would keep the new column empty for good, also where the rows came nested in another table's.
      if try !isEmpty { try StoreFormat.forgetShortcuts(in: connection) }
    }
  }

  func hasColumn(at slot: Int) -> Bool { slot < positions.count && positions[slot] != nil }

  /// Whether a query can go by a column. Only in a read-only store can a model's index be missing or stale.
  func canAnswer(from column: String) -> Bool {
    let name = column.foldedName
    return identitySlots.contains(slots.slot(named: column))
      || (declaration.stale[name] == nil && declaration.columnNames.contains { $0 == column || $0.foldedName == name })
  }

  // MARK: Reading

  /// The rows that `clause` selects, which starts at `WHERE` or later. Hidden rows count as any other.
  func rows(_ clause: String, _ arguments: [SQLValue]) throws -> [TableRow] {
    var rows: [TableRow] = []
    try connection.statement(select + clause).run(arguments) { rows.append(row(from: $0)) }
    return rows
  }

  func row(key: Int64) throws -> TableRow? {
    let statement = try statements.findByKey ?? connection.statement(select + "WHERE restive_key = ?")
    statements.findByKey = statement
    var found: TableRow?
    try statement.bind(key, at: 0)
    try statement.run { found = row(from: $0) }
    return found
  }

  /// In the order of the keys' values, each row once.
  func rows(keys: [Int64]) throws -> [TableRow] {
    guard keys.count > 4 else { return try (keys.count < 2 ? keys : Set(keys).sorted()).compactMap(row(key:)) }
    return try rows("WHERE restive_key IN (SELECT value FROM json_each(?))", [SQLValue(keys: keys)])
  }

  /// In the order of `keys`, without the rows that are hidden.
  func visibleRows(keys: [Int64]) throws -> [TableRow] {
    let rows = Dictionary(try rows(keys: keys).map { ($0.key, $0) }) { first, _ in first }
    return keys.compactMap { rows[$0] }.filter { $0.state != .hidden }
  }

  /// The first two rows with this id, of which one that is no draft comes first.
  func rows(id: SQLValue) throws -> [TableRow] {
    let statement =
      try statements.findByID
      ?? connection.statement(select + "WHERE \(column(idSlot)) IS ? ORDER BY restive_draft LIMIT 2")
    statements.findByID = statement
    var rows: [TableRow] = []
    try statement.bind(id, at: 0)
    try statement.run { rows.append(row(from: $0)) }
    return rows
  }

  /// The row that is no draft and has this identity.
  func row(identity: Identity) throws -> TableRow? {
    let statement = try statements.find ?? connection.statement(select + "WHERE \(identityMatch) AND restive_draft = 0")
    statements.find = statement
    var found: TableRow?
    try statement.bind(identity.first, at: 0)
    for (index, value) in identity.others.enumerated() { try statement.bind(value, at: index + 1) }
    try statement.run { found = row(from: $0) }
    return found
  }

  func drafts(identity: Identity) throws -> [TableRow] {
    try rows("WHERE \(identityMatch) AND restive_draft > 0", identity.values)
  }

  var isEmpty: Bool { get throws { try connection.integers("SELECT 1 FROM \(name.quoted) LIMIT 1").isEmpty } }

  /// Calls `body` with these rows, a few at a time. It may change them.
  func forEachBatch(of stale: TableDeclaration.StaleRows, _ body: ([TableRow]) throws -> Void) throws {
    if case .some(let keys) = stale { try body(rows(keys: Array(keys))) } else { try forEachBatch(body) }
  }

  /// Calls `body` with all rows, a few at a time. It may change them.
  func forEachBatch(_ body: ([TableRow]) throws -> Void) throws {
    var last: Int64 = 0
    while case let batch = try rows("WHERE restive_key > ? ORDER BY restive_key LIMIT 500", [.integer(last)]),
      let end = batch.last
    {
      try body(batch)
      last = end.key
    }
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

  func insertHeldRows() throws {
    // A failure undoes more than this statement, so SQLite is spared the journal that would undo just that.
    let insertion =
      statements.insert
      ?? BulkInsert(
        "INSERT OR FAIL INTO \(name.quoted) (\(columnList))", width: columns.count + 3, connection: connection)
    statements.insert = insertion
    try insertion.run(count: heldRows.count) { try bind(heldRows[$0], to: $1, from: $2) }
  }

  func discardHeldRows() { heldRows.removeAll(keepingCapacity: true) }

  func update(_ old: TableRow, to row: TableRow) throws {
    let statement = try statements.update ?? connection.statement(updateSQL)
    statements.update = statement
    try bind(row, to: statement, from: 0)
    try statement.run()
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

  private var columnList: String {
    "restive_key, restive_draft, restive_state" + columns.map { ", " + column($0) }.joined()
  }
  private var identityMatch: String { identitySlots.map { column($0) + " IS ?" }.joined(separator: " AND ") }

  private var select: String {
    let select = cachedSelect ?? "SELECT \(columnList) FROM \(name.quoted) "
    cachedSelect = select
    return select
  }

  private var updateSQL: String {
    let assignments = columns.enumerated().map { ", \(column($1)) = ?\($0 + 4)" }.joined()
    return "UPDATE \(name.quoted) SET restive_draft = ?2, restive_state = ?3\(assignments) WHERE restive_key = ?1"
  }

  private func note(_ slot: Int) {
    while positions.count <= slot { positions.append(nil) }
    positions[slot] = columns.count + 3
    columns.append(slot)
    statements = Statements()
    cachedSelect = nil
    evidence = [:]
  }

  private func row(from statement: SQLStatement) -> TableRow {
    let cells = Cells(count: positions.count) { [positions] in positions[$0].map(statement.value(at:)) ?? .null }
    return TableRow(
      key: statement.integer(at: 0), isDraft: statement.integer(at: 1) != 0,
      state: TableRow.State(rawValue: statement.integer(at: 2)) ?? .synced, cells: cells)
  }

  private func bind(_ row: TableRow, to statement: SQLStatement, from first: Int) throws {
    try statement.bind(row.key, at: first)
    try statement.bind(row.isDraft ? row.key : 0, at: first + 1)
    try statement.bind(row.state.rawValue, at: first + 2)
    for (index, slot) in columns.enumerated() { try statement.bind(row.cells[slot], at: first + index + 3) }
  }
}
