import Foundation
import RestiveMapping

/// The Codable keys of the plain values that are nested in objects, by the name of their type.
struct NestedKeys: Sendable {
  private(set) var byType: [String: Set<String>] = [:]
  private(set) var count: Int = 0

  mutating func add(_ keys: [String: Set<String>]) {
    byType.merge(keys) { $0.union($1) }
    count = byType.values.reduce(0) { $0 + $1.count }
  }

  func subtracting(_ other: NestedKeys) -> [String: Set<String>] {
    byType.filter { !$0.value.isSubset(of: other.byType[$0.key] ?? []) }
  }
}

/// Notices that the app's models have gained a property, after which no validator, mark, age or revision may stand
/// for what the server has.
///
/// A type's keys show only when it is decoded. Those of a model are new if they have no column, and those of a nested
/// value if `restive_values` does not list them.
struct NewProperties: TransactionFace {
  private static let prefix: String = "keys of "

  let transaction: StoreTransaction

  /// Whether the type, or anything that it holds, asks stored rows for a key that they were not written with.
  func exist(in type: EntityType) throws -> Bool { try survey(type) != nil }

  /// If so, makes all shortcuts void, and the keys known.
  func settle(in type: EntityType) throws {
    guard let (reader, keys) = try survey(type) else { return }
    try transaction.requireWriter()
    try forgetShortcuts()
    try reader.addNewColumns()
    try record(keys, onto: recorded)
  }

  /// Records the keys of the nested values that are about to be written.
  func noteWrittenKeys() throws {
    let met = catalog.nestedKeys.withLock { $0 }
    guard met.count != database.recordedNestedKeys else { return }
    let recorded = try recorded
    let new = met.subtracting(recorded)
    // A type that is met for the first time is no news, unless it may be a known one under a new name.
    let unmet = recorded.byType.filter { met.byType[$0.key] == nil }.values
    if new.contains(where: { type, keys in recorded.byType[type] != nil || unmet.contains { !$0.isDisjoint(with: keys) }
    }) {
      try forgetShortcuts()
    }
    try record(new, onto: recorded)
    database.recordedNestedKeys = met.count
  }

  private var recorded: NestedKeys {
    get throws {
      var keys = NestedKeys()
      let rows = try connection.rows("SELECT name, value FROM restive_values WHERE name GLOB '\(Self.prefix)*'")
      let pairs = rows.map { row in
        let names = (try? JSONValue(parsing: Data(row[1].json.utf8)))?.array?.compactMap(\.string) ?? []
        return (String((row[0].text ?? "").dropFirst(Self.prefix.count)), Set(names))
      }
      keys.add(Dictionary(pairs) { $0.union($1) })
      return keys
    }
  }

  private func record(_ new: [String: Set<String>], onto recorded: NestedKeys) throws {
    for (type, keys) in new {
      let all = JSONValue(keys.union(recorded.byType[type] ?? []).sorted().map { JSONValue($0) })
      try connection.run(
        "INSERT OR REPLACE INTO restive_values VALUES (?, ?)", [.text(Self.prefix + type), .text(all.description)])
    }
  }

  private func forgetShortcuts() throws {
    try StoreFormat.forgetShortcuts(in: connection)
    try connection.run("DELETE FROM restive_revisions")
  }

  /// Decodes the fullest rows of the type's table and of those that it links to. `nil` if they show nothing new, which
  /// then holds until the app is launched again.
  private func survey(_ type: EntityType) throws -> (reader: ObjectReader, keys: [String: Set<String>])? {
    guard !type.isSurveyed.withLock({ $0 }) else { return nil }
    let reader = ObjectReader(transaction, for: .merging)
    reader.embeddedKeys = NestedKeys()
    let model = type.model
    var (hasRows, next) = (try decodeFullestRows(of: model, with: reader), 1)
    while next < reader.types.count {
      let linked = reader.types[next].model
      hasRows = try decodeFullestRows(of: linked, with: reader) || hasRows
      next += 1
    }
    reader.noteKeys(readBy: reader.plainJSON)
    let new = try reader.embeddedKeys?.subtracting(recorded) ?? [:]
    guard new.isEmpty, !reader.hasMetNewKeys else { return (reader, new) }
    if hasRows { type.isSurveyed.withLock { $0 = true } }
    return nil
  }

  /// For each column, that is the row with the longest value among its latest. Returns whether there was any.
  private func decodeFullestRows(of model: (some Storable).Type, with reader: ObjectReader) throws -> Bool {
    let table = try reader.cache(for: model).table
    let keys = try table.columns.flatMap { slot in
      try connection.integers(
        """
        SELECT restive_key FROM (
          SELECT restive_key, length(\(table.column(slot))) AS size FROM \(table.name.quoted)
          WHERE \(table.column(slot)) IS NOT NULL ORDER BY restive_key DESC LIMIT 1000)
        ORDER BY size DESC LIMIT 2
        """)
    }
    for row in try table.rows(keys: KeySet(keys).sorted) {
      _ = try reader.objectIfDecodable(row.cells, key: row.key, as: model)
    }
    return !keys.isEmpty
  }
}
