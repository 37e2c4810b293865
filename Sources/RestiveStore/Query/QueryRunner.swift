/// Runs a query: as much as it can in SQLite, and the rest on decoded objects, a few at a time.
struct QueryRunner<Model: Storable> {
  private typealias Match = (row: TableRow, model: Model)

  private let query: StoreQuery<Model>
  private let bounds: (count: Int, offset: Int)
  let reader: ObjectReader
  let table: Table
  private let filter: SQLFragment
  private let residue: [(Model) throws -> Bool]
  /// `nil` if the objects must be sorted in memory.
  private let order: String?

  init(_ query: StoreQuery<Model>, reader: ObjectReader) throws {
    let transaction = reader.transaction
    let cache = try reader.cache(for: Model.self)
    let table = cache.table
    bounds = try query.bounds
    try ComputedColumns(transaction: transaction).refresh()
    transaction.reads?.insertAll(in: table.name)

    var fragments = [SQLFragment(text: StoreFormat.isVisible)]
    if query.rows != .all {
      // No index covers a row's state, but the list of changes is short.
      let changed = "restive_key IN (SELECT key FROM \(Staging.changesTable) WHERE owner = ?)"
      let kind = query.rows == .drafts ? "restive_draft > 0" : "restive_state > 0"
      fragments.append(SQLFragment(text: "\(changed) AND \(kind)", arguments: [.text(table.name)]))
    }
    if !query.searches.isEmpty {
      let search = TextSearch<Model>(transaction: transaction, type: cache.modelTable.type, table: table)
      fragments.append(try search.condition(matching: query.searches))
    }
    var residue: [(Model) throws -> Bool] = []
    let compiler = ConditionCompiler(model: cache.modelTable, table: table, transaction: transaction)
    for condition in try query.conditions.flatMap(compiler.conjuncts(of:)) {
      if let sql = condition.sql, fragments.count < 100 {
        fragments.append(sql)
      } else {
        residue.append(condition.matches)
      }
    }
    let terms = query.sorts.compactMap { sort -> String? in
      guard let order = sort.property.order, let slot = sort.property.slot(in: table, of: cache.modelTable) else {
        return nil
      }
      return table.column(slot) + order.collation + (sort.isReverse ? " DESC" : "")
    }

    self.query = query
    self.reader = reader
    self.table = table
    self.residue = residue
    filter = .join(fragments, with: " AND ")
    // A repeated term would have SQLite sort rows that its index gives in order.
    let ties = table.identityColumns.filter { !terms.contains($0) }
    order = terms.count == query.sorts.count ? (terms + ties).joined(separator: ", ") : nil
  }

  var plan: StoreQueryPlan { StoreQueryPlan(filtersInSQLite: residue.isEmpty, sortsInSQLite: order != nil) }

  func objects() throws -> (rows: [TableRow], models: [Model]) {
    let cache = try reader.cache(for: Model.self)
    // SQLite's window would count the rows that are passed over.
    if residue.isEmpty, let order, !cache.skipsUnreadable || bounds.offset == 0 {
      let rows = try table.rows("WHERE \(filter.text) ORDER BY \(order) LIMIT ? OFFSET ?", filter.arguments + window)
      let found = try cache.objects(rows)
      if found.rows.count == rows.count || rows.count < bounds.count { return found }
    }
    let matches = try matches()
    return (matches.map(\.row), matches.map(\.model))
  }

  func count() throws -> Int {
    var total = 0
    if residue.isEmpty {
      total = Int(try connection.integer("SELECT count(*) \(source)", filter.arguments))
    } else {
      try scan(connection.integers("SELECT restive_key \(source)", filter.arguments)) {
        total += $0.count
        return true
      }
    }
    return min(max(total - bounds.offset, 0), bounds.count)
  }

  /// The local keys of the results that pass `isWanted`, in no set order. It decodes no more than it must.
  func keys(where isWanted: (Int64) -> Bool = { _ in true }) throws -> [Int64] {
    if query.window != nil {
      guard residue.isEmpty, let order else { return try matches().map(\.row.key).filter(isWanted) }
      let sql = "SELECT restive_key \(source) ORDER BY \(order) LIMIT ? OFFSET ?"
      return try connection.integers(sql, filter.arguments + window).filter(isWanted)
    }
    var candidates: [Int64] = []
    try connection.statement("SELECT restive_key \(source)").run(filter.arguments) {
      if case let key = $0.integer(at: 0), isWanted(key) { candidates.append(key) }
    }
    guard !residue.isEmpty else { return candidates }
    var keys: [Int64] = []
    try scan(candidates) {
      keys += $0.map(\.row.key)
      return true
    }
    return keys
  }

  /// A condition on the table that holds for just the results. It decodes objects only if the query needs that.
  func selection() throws -> SQLFragment {
    if residue.isEmpty, query.window == nil { return filter }
    guard residue.isEmpty, let order else {
      return SQLFragment(
        text: "restive_key IN (SELECT value FROM json_each(?))", arguments: [SQLValue(keys: try keys())])
    }
    return SQLFragment(
      text: "restive_key IN (SELECT restive_key \(source) ORDER BY \(order) LIMIT ? OFFSET ?)",
      arguments: filter.arguments + window)
  }

  /// Calls `body` with each result, in no set order. Without a window, only a few are in memory at a time.
  func forEachObject(_ body: (Model) throws -> Void) throws {
    guard query.window == nil else { return try objects().models.forEach(body) }
    try scan(connection.integers("SELECT restive_key \(source)", filter.arguments)) { batch in
      for match in batch { try body(match.model) }
      return true
    }
  }

  private var connection: SQLConnection { reader.transaction.connection }
  private var source: String { "FROM \(table.name.quoted) WHERE \(filter.text)" }
  private var window: [SQLValue] { [bounds.count, bounds.offset].map { .integer(Int64($0)) } }

  private func matches() throws -> [Match] {
    let (count, offset) = bounds
    let needed = count > .max - offset ? .max : count + offset
    var matches: [Match] = []
    let keys = try connection.integers(
      "SELECT restive_key \(source) ORDER BY \(order ?? table.identityOrder)", filter.arguments)
    try scan(keys) { batch in
      matches += batch
      // Only the best so far can be among the results.
      if order == nil, matches.count / 2 > needed { matches = Array(try sorted(matches).prefix(needed)) }
      return order == nil || matches.count < needed
    }
    return Array(try (order == nil ? sorted(matches) : matches).dropFirst(offset).prefix(count))
  }

  /// Hands the matching objects to `body` in batches, for as long as it returns true.
  private func scan(_ keys: [Int64], _ body: ([Match]) throws -> Bool) throws {
    for start in stride(from: 0, to: keys.count, by: 1000) {
      try reader.transaction.checkCancellation()
      let (rows, models) = try reader.objects(keys: Array(keys[start...].prefix(1000)), as: Model.self)
      guard try body(zip(rows, models).filter { _, model in try residue.allSatisfy { try $0(model) } }) else { return }
    }
  }

  /// A stable sort, so that ties stay in the order of their ids.
  private func sorted(_ matches: [Match]) throws -> [Match] {
    let comparisons = try query.sorts.map { sort -> (Int, Int) -> Int in
      let sign = sort.isReverse ? -1 : 1
      guard let order = sort.property.order else {
        return {
          sort.precedes(matches[$0].model, matches[$1].model)
            ? -sign : sort.precedes(matches[$1].model, matches[$0].model) ? sign : 0
        }
      }
      let cells = try matches.map { try sort.property.cell($0.model) }
      return { sign * order.compare(cells[$0], cells[$1]) }
    }
    return matches.indices.sorted { left, right in
      for compare in comparisons {
        if case let order = compare(left, right), order != 0 { return order < 0 }
      }
      return left < right
    }.map { matches[$0] }
  }
}
