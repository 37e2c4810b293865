/// Finds the column of a stored property that no index declares.
///
/// A key path does not tell its Codable key. Also, a model's own coding may store another value under that key, such as
/// cents for euros, or nothing for a default. So a column must pass two tests. First, the property must come from it:
/// the column has the property's name, or copying its cell from another row changes the property to match. Second, in
/// decoded rows the property must equal the column. Rows that are written later are checked again.
struct ColumnFinder<Model: Storable>: TransactionFace {
  /// Up to this many rows, all are decoded. Of more, only those that ``TellingRows`` picks.
  private static var fewRows: Int { 2000 }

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
      // A write may have changed the rows that ruled out another column, so with no match the search starts over.
      let slots = known.slots.isEmpty ? [] : try narrowing(known.slots, among: written.sorted)
      evidence = slots.isEmpty || slots.first != known.slots.first ? nil : ColumnEvidence(slots: slots)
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
      try rows.lazy.compactMap { row in
        try reader.objectIfDecodable(row.cells, key: row.key, as: Model.self).map { (row: row, model: $0) }
      }.first
    }
    let field = sample.flatMap { StoredField(of: $0.model, at: place) }
    // Rows that no longer decode must still be found and deleted by id. With no object to look at, only the key path's
    // own description can tell. Where an app is built without that, such a query fails as a read of those rows does.
    let isID = sample == nil ? property.keyPath?.debugDescription == "\\\(Model.self).id" : field?.name == "id"
    if isID, property.type == Model.ID.self { return ColumnEvidence(slots: [table.idSlot], isID: true) }
    guard let sample else { return ColumnEvidence(slots: []) }
    let read = try reader.cache(for: Model.self).cursor.slots.filter(table.hasColumn(at:))
    let agreeing = try narrowing(read, by: rows)
    let named = agreeing.first { field?.name?.isSameKey(as: table.slots.name(of: $0)) == true }
    guard let source = try named ?? agreeing.first(where: { try follows($0, in: sample.row) }) else {
      return ColumnEvidence(slots: [])
    }
    // A key may be named like another property. So when a column is chosen by its name, the other columns with equal
    // values stay candidates.
    let slots = try narrowing([source] + (named == nil ? [] : agreeing.filter { $0 != source }), among: nil)
    if let other = slots.first, other != source {
      return ColumnEvidence(slots: try slots.first { try follows($0, in: sample.row) }.map { [$0] } ?? [])
    }
    return ColumnEvidence(slots: slots)
  }

  /// Whether the property comes from a column: `row` is given another row's cell there, and the decoded property must
  /// match it.
  private func follows(_ slot: Int, in row: TableRow) throws -> Bool {
    let own = property.links != nil && row.cells[slot] == .text("[]") ? .null : row.cells[slot]
    guard let other = try table.rows("WHERE \(comparable(slot)) IS NOT ? LIMIT 1", [own]).first else { return false }
    let mixed = TableRow(key: row.key, cells: row.cells.applying([slot: other.cells[slot]]))
    let decodes = try withoutNotingReads {
      try makeReader().objectIfDecodable(mixed.cells, key: row.key, as: Model.self) != nil
    }
    return try decodes && narrowing([slot], by: [mixed]) == [slot]
  }

  /// A column as SQL compares it here.
  private func comparable(_ slot: Int) -> String { property.links == nil ? table.column(slot) : table.linkColumn(slot) }

  /// Those of `slots` whose kind of link fits the property. A column that has only ever been empty has no kind yet, and
  /// always fits.
  private func candidates(among slots: [Int]) throws -> [Int] {
    var target: String?
    if let model = property.links?.model { target = try catalog.type(of: model).name.foldedName }
    return slots.filter { slot in
      let relations = table.relations.filter { $0.slot == slot }
      guard let target else { return relations.allSatisfy { $0.kind == .reference } }
      return relations.count <= 1
        && relations.allSatisfy { $0.target.foldedName == target && $0.isListed != property.isLink }
    }
  }

  /// Those of `slots` that equal the property in the rows with these keys or, if `keys` is `nil`, in all rows.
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
      let columns = slots.map(comparable)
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
    var nowhere: Dependencies?
    return try transaction.notingReads(in: &nowhere, body)
  }
}
