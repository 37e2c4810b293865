/// Finds the column of a stored property that no index declares.
///
/// A key path does not tell its Codable key, and a model's own coding may keep another value under that key, such as
/// cents for euros, or nothing for a default. So the rows decide: a column holds a property if decoding them gives the
/// property just the values of that column. Rows are looked at again when they are written. No value is made up, so a
/// model's code gets only what a plain read would give it.
struct ColumnFinder<Model: Storable>: TransactionFace {
  /// Up to this many rows are all decoded. Of more, those are that ``TellingRows`` picks.
  private static var fewRows: Int { 256 }

  let transaction: StoreTransaction
  private let property: QueryProperty<Model>
  private let place: PropertyPlace
  private let table: Table

  init(_ property: QueryProperty<Model>, offset: Int, in table: Table, _ transaction: StoreTransaction) {
    self.property = property
    self.table = table
    self.transaction = transaction
    place = PropertyPlace(offset: offset, type: ObjectIdentifier(property.type))
  }

  func column() throws -> QueryColumn? {
    guard let evidence = try presentEvidence() else { return .ofEmptyTable }
    guard let slot = evidence.slots.first else { return nil }
    var column = QueryColumn(slot, in: table)
    guard !evidence.isID, transaction.reads != nil else { return column }
    column.assumption = ColumnAssumption(table: table.name, place: place, slot: slot) {
      [property, offset = place.offset] keys, transaction in
      let finder = ColumnFinder(property, offset: offset, in: try transaction.table(for: Model.self), transaction)
      return try finder.narrowing([slot], by: finder.table.rows(keys: keys)) == [slot]
    }
    return column
  }

  /// `nil` if the table is empty.
  private func presentEvidence() throws -> ColumnEvidence? {
    var evidence = table.evidence[place]
    if evidence?.isID == true { return evidence }
    let mark = database.isWriter ? nil : try database.mark
    let written =
      database.isWriter
      ? evidence?.written : database.commits.written(from: evidence?.mark, to: mark)?.rows.keys(in: table.name)
    if let known = evidence, let written, !written.isEmpty {
      // The write may have ended whatever spoke against another column.
      let slots = known.slots.isEmpty ? [] : try narrowing(known.slots, among: written.sorted)
      evidence = slots.isEmpty ? nil : ColumnEvidence(slots: slots)
    } else if written == nil {
      evidence = nil
    }
    if evidence == nil { evidence = try freshEvidence() }
    evidence?.mark = mark
    table.evidence[place] = evidence
    return evidence
  }

  private func freshEvidence() throws -> ColumnEvidence? {
    let rows = try table.rows("LIMIT 8", []) + table.rows("ORDER BY restive_key DESC LIMIT 8", [])
    guard !rows.isEmpty else { return nil }
    let reader = makeReader()
    let sample = try withoutNotingReads {
      try rows.lazy.compactMap { try reader.objectIfDecodable($0.cells, key: $0.key, as: Model.self) }.first
    }
    let field = sample.flatMap { StoredField(of: $0, at: place) }
    // Rows that no longer decode must still be found and deleted by id. With no object to look at, only the key path's
    // own description can tell. Where an app is built without that, such a query fails as a read of those rows does.
    let isID = sample == nil ? property.keyPath?.debugDescription == "\\\(Model.self).id" : field?.name == "id"
    if isID, property.type == Model.ID.self { return ColumnEvidence(slots: [table.idSlot], isID: true) }
    guard sample != nil else { return ColumnEvidence(slots: []) }
    // A property inside a linked object changes with no write to this table.
    guard field != nil || table.relations.allSatisfy(\.isReference) else { return ColumnEvidence(slots: []) }
    let read = try reader.cache(for: Model.self).cursor.slots.filter(table.hasColumn(at:))
    let slots = try narrowing(narrowing(candidates(among: read), by: rows), among: nil)
    return ColumnEvidence(slots: slots)
  }

  /// The columns whose kind of link fits. A column that has only ever been empty has none, and comes last.
  private func candidates(among slots: [Int]) throws -> [Int] {
    var target: String?
    if let model = property.links?.model { target = try catalog.type(of: model).name.foldedName }
    func relations(at slot: Int) -> [Relation] { table.relations.filter { $0.slot == slot } }
    let fitting = slots.filter { slot in
      guard let target else { return relations(at: slot).allSatisfy { $0.kind == .reference } }
      return relations(at: slot).count <= 1 && relations(at: slot).allSatisfy { $0.target.foldedName == target }
    }
    return fitting.filter { !relations(at: $0).isEmpty } + fitting.filter { relations(at: $0).isEmpty }
  }

  /// Those of `slots` that hold the property in the rows with these keys, or with `nil` in all.
  private func narrowing(_ slots: [Int], among keys: [Int64]?) throws -> [Int] {
    var slots = try candidates(among: slots)
    guard !slots.isEmpty else { return [] }
    let source =
      "FROM \(table.name.quoted) WHERE " + (keys == nil ? "1" : "restive_key IN (SELECT value FROM json_each(?))")
    let arguments = keys.map { [SQLValue(keys: $0)] } ?? []
    let few = try keys ?? connection.integers("SELECT restive_key \(source) LIMIT \(Self.fewRows + 1)")
    if few.count <= Self.fewRows { return try narrowing(slots, by: table.rows(keys: few)) }

    // A row in which two columns differ rules one of them out.
    while slots.count > 1 {
      let columns = slots.map { property.links == nil ? table.column($0) : "nullif(\(table.column($0)), '[]')" }
      let differ = columns.dropFirst().prefix(100).map { "\($0) IS NOT \(columns[0])" }.joined(separator: " OR ")
      let telling = try connection.integers("SELECT restive_key \(source) AND (\(differ)) LIMIT 16", arguments)
      guard !telling.isEmpty else { break }
      let left = try narrowing(slots, by: table.rows(keys: telling))
      slots = left == slots ? [] : left
    }
    guard let first = slots.first else { return [] }
    var telling = TellingRows()
    try connection.statement("SELECT restive_key, \(table.column(first)) \(source)").run(arguments) {
      telling.consider($0.value(at: 1), of: $0.integer(at: 0))
    }
    return try narrowing(slots, by: table.rows(keys: telling.keys))
  }

  /// A row that does not decode tells nothing. It fails, or is passed over, when a query selects it.
  private func narrowing(_ slots: [Int], by rows: [TableRow]) throws -> [Int] {
    var slots = try candidates(among: slots)
    let reader = makeReader()
    try withoutNotingReads {
      for row in rows where !slots.isEmpty {
        guard let model = try reader.objectIfDecodable(row.cells, key: row.key, as: Model.self) else { continue }
        if let links = property.links {
          let ids = try links.ids(model).filter { !$0.isNull }
          slots = try slots.filter { try leads(row.cells[$0], at: $0, to: ids) }
        } else {
          // A value that has no cell is in no column.
          let cell = try? property.cell(model)
          slots.removeAll { row.cells[$0] != cell }
        }
      }
    }
    return slots
  }

  private func leads(_ cell: SQLValue, at slot: Int, to ids: [SQLValue]) throws -> Bool {
    guard let relation = table.relations.first(where: { $0.slot == slot }) else { return cell.isNull && ids.isEmpty }
    var targets = relation.targets(in: cell)
    if !relation.isReference {
      let linked = try table(named: relation.target)
      targets = try targets.compactMap { try $0.integer.flatMap(linked.row(key:))?.cells[linked.idSlot] }
    }
    return relation.isEmbedded ? Set(targets) == Set(ids) : targets == ids
  }

  private func makeReader() -> ObjectReader { ObjectReader(transaction, for: .merging) }

  /// An observer's result does not depend on the rows that are read only to find a column.
  private func withoutNotingReads<Value>(_ body: () throws -> Value) rethrows -> Value {
    let reads = transaction.reads.take()
    defer { transaction.reads = reads }
    return try body()
  }
}
