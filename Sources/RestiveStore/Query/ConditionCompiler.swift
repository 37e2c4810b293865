import RestiveMapping

/// A piece of SQL, with its arguments.
struct SQLFragment {
  var text: String
  var arguments: [SQLValue] = []

  static func join(_ parts: [SQLFragment], with separator: String) -> SQLFragment {
    SQLFragment(text: parts.map { "(\($0.text))" }.joined(separator: separator), arguments: parts.flatMap(\.arguments))
  }
}

/// A condition in the two forms that must agree: for SQLite, if it can answer, and for memory.
struct CompiledCondition<Model> {
  /// Never null, so that `NOT` means what `!` does.
  var sql: SQLFragment?
  let matches: (Model) throws -> Bool
}

struct ConditionCompiler<Model: Storable> {
  private typealias Condition = StoreCondition<Model>

  /// Bounds that keep a statement well inside SQLite's own. What exceeds them runs in memory.
  private static var maxTerms: Int { 200 }
  private static var maxSQLDepth: Int { 8 }
  private static var maxDepth: Int { 100 }

  let model: ModelTable<Model>
  let table: Table
  let transaction: StoreTransaction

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
      compiled = CompiledCondition(
        sql: inner.sql.map { SQLFragment(text: "NOT (\($0.text))", arguments: $0.arguments) }
      ) {
        try !inner.matches($0)
      }
    case .group(let parts, let needsAll):
      let parts = try parts.map(compile)
      let fragments = parts.compactMap(\.sql)
      compiled = CompiledCondition { model in try parts.contains { try $0.matches(model) != needsAll } != needsAll }
      if fragments.count == parts.count, parts.count <= Self.maxTerms {
        compiled.sql = .join(fragments, with: needsAll ? " AND " : " OR ")
      }
    }
    if condition.depth > Self.maxSQLDepth || compiled.sql?.arguments.count ?? 0 > Self.maxTerms { compiled.sql = nil }
    return compiled
  }

  private func compile(_ test: Condition.Test, on property: QueryProperty<Model>) throws -> CompiledCondition<Model> {
    let slot = property.slot(in: table, of: model)
    let column = slot.map(table.column)
    switch test {
    case .oneOf(let operands):
      let values = Set(try operands().map { try property.comparable(resolve($0, referenced: property.referenced)) })
      let sql = try slot.flatMap { try property.isLink ? membership(of: $0, in: values) : equality(of: $0, to: values) }
      return CompiledCondition(sql: sql) { values.contains(property.comparable(try property.cell($0))) }
    case .compares(let comparison, let order, let operand):
      let value = try operand()
      let sql = column.map { "\($0) IS NOT NULL AND \($0) \(comparison.rawValue) ?\(order.collation)" }
      return CompiledCondition(sql: sql.map { SQLFragment(text: $0, arguments: [value]) }) {
        let cell = try property.cell($0)
        return !cell.isNull && comparison.holds(order.compare(cell, value))
      }
    case .text(let given, let isPrefix, let ignoresCase):
      let part = given.comparable(ignoringCase: ignoresCase)
      return CompiledCondition(
        sql: try slot.map { try text(at: $0, part, isPrefix: isPrefix, ignoresCase: ignoresCase) }
      ) {
        guard let stored = try property.cell($0).text else { return false }
        let text = stored.comparable(ignoringCase: ignoresCase)
        return isPrefix ? text.utf8.starts(with: part.utf8) : text.containsBytes(of: part)
      }
    case .holds(let element):
      let comparable: (SQLValue) -> SQLValue = EmbeddedLinkWriter.isLink(element.type) ? { $0 } : \.composed
      let value = try comparable(resolve(element.wanted(), referenced: (element.type as? any AnyReference.Type)?.model))
      let slot = element.isListed ? slot : nil
      return CompiledCondition(sql: try slot.flatMap { try list(at: $0, holding: value, of: element.type) }) {
        try element.all($0).contains { comparable($0) == value }
      }
    }
  }

  private func resolve(_ cell: SQLValue, referenced: (any Storable.Type)?) throws -> SQLValue {
    guard let referenced else { return cell }
    let target = try transaction.table(for: referenced)
    if cell.draftKey != nil { transaction.reads?.insertAll(in: target.name) }
    return try transaction.finder.resolve(reference: cell, to: target, readsPlaceholders: true)
  }

  /// Tests for any spelling of composed values: for those that an index holds, or else on each row's composed text.
  private func equality(of slot: Int, to values: Set<SQLValue>) throws -> SQLFragment? {
    let texts = values.compactMap(\.text).filter { !IndexedSpellings.isSole($0) }
    guard !texts.isEmpty else { return try membership(of: slot, in: values) }
    guard let spellings = IndexedSpellings(at: slot, in: table, connection: transaction.connection) else {
      return try membership(of: slot, readAs: SQLFunctions.comparable(table.column(slot)), in: values)
    }
    return try membership(of: slot, in: values.union(texts.flatMap { try spellings.of($0).map(SQLValue.text) }))
  }

  private func membership(of slot: Int, readAs expression: String? = nil, in values: Set<SQLValue>) throws
    -> SQLFragment?
  {
    let column = expression ?? table.column(slot)
    guard let list = list(of: values.filter { !$0.isNull }) else { return nil }
    var sql = SQLFragment(text: "\(column) IS NOT NULL AND \(column) IN \(list.text)", arguments: list.arguments)
    var isEmpty = "\(column) IS NULL"
    if let relation = try relations(at: slot).first(where: { $0.kind != .reference }) {
      guard relation.kind == .toOne else { return nil }
      let target = try linkedTable(relation)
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

  private func text(at slot: Int, _ part: String, isPrefix: Bool, ignoresCase: Bool) throws -> SQLFragment {
    let column = table.column(slot)
    let text = SQLFunctions.comparable(column, ignoringCase: ignoresCase)
    let test = SQLFragment(text: "coalesce(instr(\(text), ?), 0) \(isPrefix ? "= 1" : "> 0")", arguments: [.text(part)])
    guard isPrefix, !ignoresCase,
      let spellings = IndexedSpellings(at: slot, in: table, connection: transaction.connection)
    else { return test }
    let ranges = try spellings.beginnings(for: part).map {
      SQLFragment(text: IndexedSpellings.range(of: column), arguments: [.text($0), .text($0)])
    }
    return ranges.isEmpty ? SQLFragment(text: "0") : .join([.join(ranges, with: " OR "), test], with: " AND ")
  }

  private func list(at slot: Int, holding value: SQLValue, of type: Any.Type) throws -> SQLFragment? {
    if type == Int.self || type == Int64.self || (type == String.self && value.text?.utf8.contains(0) == false) {
      let elements = "json_each(\(table.name.quoted).\(table.column(slot))) AS restive_element"
      // `json_each` may cut a text at a null character, so the whole spelling has to be there too.
      let (element, list) = (
        SQLFunctions.comparable("restive_element.value"), SQLFunctions.comparable(table.column(slot))
      )
      return SQLFragment(
        text: "EXISTS (SELECT 1 FROM \(elements) WHERE \(element) = ?) AND instr(\(list), ?)",
        arguments: [value, .text(value.text.map { JSONValue($0).description.composed } ?? value.json)])
    }
    guard EmbeddedLinkWriter.isLink(type), let relation = try relations(at: slot).first(where: \.isListed) else {
      return nil
    }
    try transaction.database.links.flush()
    let targets = relation.isReference ? "?" : keys(in: try linkedTable(relation), withIDs: "(?)", hidden: false)
    return SQLFragment(
      text:
        "restive_key IN (SELECT owner FROM restive_links WHERE relation = \(relation.id) AND target IN (\(targets)))",
      arguments: [value])
  }

  private func relations(at slot: Int) throws -> [Relation] {
    try transaction.database.relations.filter { $0.owner == table.name && $0.slot == slot }
  }

  private func linkedTable(_ relation: Relation) throws -> Table {
    transaction.reads?.insertAll(in: relation.target)
    return try transaction.table(named: relation.target)
  }

  private func keys(in target: Table, withIDs list: String, hidden: Bool) -> String {
    "SELECT +restive_key FROM \(target.name.quoted) WHERE \(target.column(target.idSlot)) IN \(list)"
      + (hidden ? "" : " AND \(StoreFormat.isVisible)")
  }
}
