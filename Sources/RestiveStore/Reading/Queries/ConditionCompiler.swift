import RestiveMapping

/// A piece of SQL, with its arguments.
struct SQLFragment {
  var text: String
  var arguments: [SQLValue] = []

  static func join(_ parts: [SQLFragment], with separator: String) -> SQLFragment {
    SQLFragment(text: parts.map { "(\($0.text))" }.joined(separator: separator), arguments: parts.flatMap(\.arguments))
  }
}

/// A condition in the forms that must agree: for SQLite, if it can answer, and for memory.
struct CompiledCondition<Model> {
  /// Never null, so that `NOT` means what `!` does.
  var sql: SQLFragment?
  /// The columns that `sql` reads.
  var columns: [QueryColumn] = []
  /// The same condition as a test on one row's cells, if that needs no SQLite. Observers use it to judge writes.
  var test: (@Sendable (Cells) -> Bool)?
  let matches: (Model) throws -> Bool
}

/// Turns a ``StoreCondition`` into SQL where it can, and always into a test on decoded objects.
struct ConditionCompiler<Model: Storable> {
  private typealias Condition = StoreCondition<Model>

  /// Bounds that keep a statement well inside SQLite's own. What exceeds them runs in memory.
  private static var maxTerms: Int { 200 }
  private static var maxSQLDepth: Int { 8 }
  private static var maxDepth: Int { 100 }

  let table: Table
  let reader: ObjectReader

  private var transaction: StoreTransaction { reader.transaction }

  /// The parts of `condition` that must all hold.
  func conjuncts(of condition: StoreCondition<Model>) throws -> [CompiledCondition<Model>] {
    guard condition.depth <= Self.maxDepth else {
      throw StoreError(.invalidQuery, "The condition is nested more than \(Self.maxDepth) levels deep. Flatten it.")
    }
    guard case .group(let parts, true) = condition.node else { return [try compile(condition)] }
    return try parts.map(compile)
  }

  private func compile(_ condition: Condition) throws -> CompiledCondition<Model> {
    var compiled: CompiledCondition<Model>
    switch condition.node {
    case .closure(let test): compiled = CompiledCondition(matches: test)
    case .property(let property, let test): compiled = try compile(test, on: property)
    case .not(let inner):
      let inner = try compile(inner)
      compiled = CompiledCondition(columns: inner.columns) { try !inner.matches($0) }
      compiled.sql = inner.sql.map { SQLFragment(text: "NOT (\($0.text))", arguments: $0.arguments) }
      if let test = inner.test { compiled.test = { !test($0) } }
    case .group(let parts, let needsAll):
      let parts = try parts.map(compile)
      let fragments = parts.compactMap(\.sql)
      let tests = parts.compactMap(\.test)
      compiled = CompiledCondition(columns: parts.flatMap(\.columns)) { model in
        try parts.contains { try $0.matches(model) != needsAll } != needsAll
      }
      if fragments.count == parts.count, parts.count <= Self.maxTerms {
        compiled.sql = .join(fragments, with: needsAll ? " AND " : " OR ")
      }
      if tests.count == parts.count {
        compiled.test = { cells in tests.contains { $0(cells) != needsAll } != needsAll }
      }
    }
    if condition.depth > Self.maxSQLDepth || compiled.sql?.arguments.count ?? 0 > Self.maxTerms { compiled.sql = nil }
    return compiled
  }

  private func compile(_ test: Condition.Test, on property: QueryProperty<Model>) throws -> CompiledCondition<Model> {
    let column = try QueryColumn(for: property, in: reader)
    func condition(_ sql: SQLFragment?, _ holds: @escaping @Sendable (SQLValue) -> Bool) -> CompiledCondition<Model> {
      var compiled = CompiledCondition<Model>(sql: sql, columns: column.map { [$0] } ?? []) {
        holds(try property.cell($0))
      }
      if let slot = column?.slot { compiled.test = { holds($0[slot]) } }
      return compiled
    }
    switch test {
    case .oneOf(let operands):
      let values = Set(try operands().map { try property.comparable(resolve($0, referenced: property.referenced)) })
      // A list of links is kept as local keys, and compared as the objects that it holds.
      let sql = try (property.links != nil && !property.isLink ? nil : column).flatMap {
        try property.isLink ? membership(of: $0, in: values) : equality(of: $0, to: values)
      }
      let isLink = property.isLink
      var compiled = condition(sql) { values.contains(isLink ? $0 : $0.composed) }
      if let column, let relation = try relations(at: column.slot).first(where: { $0.kind != .reference }) {
        compiled.test = sql == nil ? nil : try linkTest(relation, leadingTo: values)
      } else if property.links != nil {
        compiled.test = nil
      }
      return compiled
    case .compares(let comparison, let order, let operand):
      let value = try operand()
      let sql = column.map { "\($0.name) IS NOT NULL AND \($0.name) \(comparison.rawValue) ?\(order.collation)" }
      return condition(sql.map { SQLFragment(text: $0, arguments: [value]) }) {
        !$0.isNull && comparison.holds(order.compare($0, value))
      }
    case .text(let given, let isPrefix, let ignoresCase):
      let part = given.comparable(ignoringCase: ignoresCase)
      return condition(try column.map { try text(in: $0, part, isPrefix: isPrefix, ignoresCase: ignoresCase) }) {
        guard let text = $0.text?.comparable(ignoringCase: ignoresCase) else { return false }
        return isPrefix ? text.utf8.starts(with: part.utf8) : text.containsBytes(of: part)
      }
    case .holds(let element):
      let comparable: (SQLValue) -> SQLValue = EmbeddedLinkWriter.isLink(element.type) ? { $0 } : \.composed
      let value = try comparable(resolve(element.wanted(), referenced: (element.type as? any AnyReference.Type)?.model))
      var compiled = CompiledCondition<Model> { try element.all($0).contains { comparable($0) == value } }
      guard element.isListed, let column else { return compiled }
      compiled.columns = [column]
      compiled.sql = try list(in: column, holding: value, of: element.type)
      if compiled.sql != nil, let relation = try relations(at: column.slot).first(where: \.isListed) {
        compiled.test = try linkTest(relation, leadingTo: [value])
      }
      return compiled
    }
  }

  /// For an observer, notes that the result depends on the rows with these ids, and tests a column for links to them.
  private func linkTest(_ relation: Relation, leadingTo ids: Set<SQLValue>) throws -> (@Sendable (Cells) -> Bool)? {
    guard transaction.reads != nil else { return nil }
    guard !relation.isReference else {
      return { relation.targets(in: $0[relation.slot]).contains(where: ids.contains) }
    }
    let target = try transaction.table(named: relation.target)
    // A link to any hidden row reads as `nil`.
    guard !ids.contains(.null), let list = list(of: ids) else {
      transaction.reads?.filters.append(RowFilter(table: target.name, slots: target.rowsWithIDs(ids).slots))
      return nil
    }
    transaction.reads?.filters.append(target.rowsWithIDs(ids))
    let sql = keys(in: target, withIDs: list.text, hidden: relation.kind == .toOne && relation.isRequired)
    let keys = Set(try transaction.connection.integers(sql, list.arguments).map(SQLValue.integer))
    return { relation.targets(in: $0[relation.slot]).contains(where: keys.contains) }
  }

  private func resolve(_ operand: Condition.Operand, referenced: (any Storable.Type)?) throws -> SQLValue {
    let cell = operand.cell
    guard let referenced else { return cell }
    let target = try transaction.table(for: referenced)
    if let key = cell.draftKey {
      transaction.reads?.insert(key, in: target.name)
    } else {
      // A draft may come to have the id as its placeholder.
      transaction.reads?.filters.append(target.rowsWithIDs([cell]))
    }
    return try transaction.finder.resolve(reference: cell, madeFrom: operand.copy, to: target, readsPlaceholders: true)
  }

  /// SQL that matches any Unicode spelling of `values`, which are composed. With an index it lists the spellings that
  /// the index holds. Without one it composes each row's text.
  private func equality(of column: QueryColumn, to values: Set<SQLValue>) throws -> SQLFragment? {
    let texts = values.compactMap(\.text).filter { !IndexedSpellings.isSole($0) }
    guard !texts.isEmpty else { return try membership(of: column, in: values) }
    guard let spellings = IndexedSpellings(at: column.slot, in: table, connection: transaction.connection) else {
      return try membership(of: column, readAs: SQLFunctions.comparable(column.name), in: values)
    }
    return try membership(of: column, in: values.union(texts.flatMap { try spellings.of($0).map(SQLValue.text) }))
  }

  private func membership(of source: QueryColumn, readAs expression: String? = nil, in values: Set<SQLValue>) throws
    -> SQLFragment?
  {
    let column = expression ?? source.name
    guard let list = list(of: values.filter { !$0.isNull }) else { return nil }
    var sql = SQLFragment(text: "\(column) IS NOT NULL AND \(column) IN \(list.text)", arguments: list.arguments)
    var isEmpty = "\(column) IS NULL"
    if let relation = try relations(at: source.slot).first(where: { $0.kind != .reference }) {
      guard relation.kind == .toOne else { return nil }
      let target = try transaction.table(named: relation.target)
      sql.text =
        "\(column) IS NOT NULL AND \(column) IN (\(keys(in: target, withIDs: list.text, hidden: relation.isRequired)))"
      isEmpty += " OR \(column) IN (SELECT restive_key FROM \(target.name.quoted) WHERE restive_key IN "
      isEmpty += "(SELECT key FROM restive_changes WHERE kind = 'delete') AND NOT \(StoreFormat.isVisible))"
    }
    guard values.contains(.null) else { return sql }
    return values.count == 1 ? SQLFragment(text: isEmpty) : .join([sql, SQLFragment(text: isEmpty)], with: " OR ")
  }

  /// Few values are bound one by one, and many as one JSON array, if JSON can spell them.
  private func list(of values: Set<SQLValue>) -> SQLFragment? {
    guard values.count > 16 else {
      return SQLFragment(text: "(\(values.map { _ in "?" }.joined(separator: ", ")))", arguments: Array(values))
    }
    let elements = values.compactMap { value -> JSONValue? in
      value.integer.map { JSONValue($0) } ?? value.text.flatMap { $0.utf8.contains(0) ? nil : JSONValue($0) }
    }
    guard elements.count == values.count else { return nil }
    return SQLFragment(text: "(SELECT value FROM json_each(?))", arguments: [.text(JSONValue(elements).description)])
  }

  private func text(in source: QueryColumn, _ part: String, isPrefix: Bool, ignoresCase: Bool) throws -> SQLFragment {
    let column = source.name
    let text = SQLFunctions.comparable(column, ignoringCase: ignoresCase)
    let test = SQLFragment(text: "coalesce(instr(\(text), ?), 0) \(isPrefix ? "= 1" : "> 0")", arguments: [.text(part)])
    guard isPrefix, !ignoresCase,
      let spellings = IndexedSpellings(at: source.slot, in: table, connection: transaction.connection)
    else { return test }
    let ranges = try spellings.beginnings(for: part).map {
      SQLFragment(text: IndexedSpellings.range(of: column), arguments: [.text($0), .text($0)])
    }
    return ranges.isEmpty ? SQLFragment(text: "0") : .join([.join(ranges, with: " OR "), test], with: " AND ")
  }

  private func list(in column: QueryColumn, holding value: SQLValue, of type: Any.Type) throws -> SQLFragment? {
    guard !column.isOfEmptyTable else { return SQLFragment(text: column.name) }
    if type == Int.self || type == Int64.self || (type == String.self && value.text?.utf8.contains(0) == false) {
      let elements = "json_each(\(table.name.quoted).\(column.name)) AS restive_element"
      // `json_each` may cut a text at a null character, so the whole spelling has to be there too.
      let element = SQLFunctions.comparable("restive_element.value")
      let list = SQLFunctions.comparable(column.name)
      return SQLFragment(
        text: "EXISTS (SELECT 1 FROM \(elements) WHERE \(element) = ?) AND instr(\(list), ?)",
        arguments: [value, .text(value.text.map { JSONValue($0).description.composed } ?? value.json)])
    }
    guard EmbeddedLinkWriter.isLink(type), let relation = try relations(at: column.slot).first(where: \.isListed) else {
      return nil
    }
    try transaction.database.links.flush()
    let targets =
      relation.isReference
      ? "?" : keys(in: try transaction.table(named: relation.target), withIDs: "(?)", hidden: false)
    return SQLFragment(
      text:
        "restive_key IN (SELECT owner FROM restive_links WHERE relation = \(relation.id) AND target IN (\(targets)))",
      arguments: [value])
  }

  private func relations(at slot: Int) throws -> [Relation] {
    try transaction.database.relations.filter { $0.owner == table.name && $0.slot == slot }
  }

  private func keys(in target: Table, withIDs list: String, hidden: Bool) -> String {
    "SELECT +restive_key FROM \(target.name.quoted) WHERE \(target.column(target.idSlot)) IN \(list)"
      + (hidden ? "" : " AND \(StoreFormat.isVisible)")
  }
}
