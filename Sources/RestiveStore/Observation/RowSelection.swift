/// Some rows and some whole tables: what a transaction wrote, or what an observer read.
struct RowSelection: Sendable {
  private struct Part: Sendable {
    let table: String
    var isWhole: Bool = false
    var keys: KeySet = KeySet()
    var insertions: Int = 0
  }

  /// Past this many rows of one table, it is quicker to count the whole table.
  private static let rowLimit: Int = 256

  private var parts: [Part] = []

  var isEmpty: Bool { parts.isEmpty }
  var tables: [String] { parts.map(\.table) }

  /// `nil` for a whole table.
  func keys(in table: String) -> [Int64]? {
    guard let part = parts.first(where: { $0.table == table }) else { return [] }
    return part.isWhole ? nil : part.keys.sorted
  }

  mutating func insert(_ key: Int64, in table: String) {
    let index = index(of: table)
    guard !parts[index].isWhole else { return }
    parts[index].keys.insert(key)
    parts[index].insertions += 1
    parts[index].isWhole = parts[index].insertions > Self.rowLimit
  }

  mutating func insert(_ keys: [Int64], in table: String) {
    for key in keys.prefix(Self.rowLimit + 1) { insert(key, in: table) }
  }

  mutating func insertAll(in table: String) { parts[index(of: table)].isWhole = true }

  mutating func formUnion(_ other: RowSelection) {
    for part in other.parts {
      if part.isWhole { insertAll(in: part.table) } else { insert(part.keys.sorted, in: part.table) }
    }
  }

  func overlaps(_ other: RowSelection) -> Bool {
    parts.contains { mine in
      other.parts.contains { $0.table == mine.table && ($0.isWhole || mine.isWhole || mine.keys.intersects($0.keys)) }
    }
  }

  private mutating func index(of table: String) -> Int {
    if let index = parts.firstIndex(where: { $0.table == table }) { return index }
    parts.append(Part(table: table))
    return parts.count - 1
  }
}
