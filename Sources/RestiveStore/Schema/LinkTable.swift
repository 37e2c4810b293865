/// `restive_links`, which lists the links in to-many columns and in JSON by their targets.
///
/// New links are held back and inserted many to a statement, so whoever reads the table calls `flush` first.
final class LinkTable {
  private static let batchSize: Int = 32

  private let connection: SQLConnection
  /// Four values for each link.
  @exclusivity(unchecked) private var pending: [SQLValue] = []

  init(_ connection: SQLConnection) { self.connection = connection }

  func add(_ targets: [SQLValue], of owner: Int64, relation: Int64) throws {
    for position in targets.indices {
      pending.append(.integer(relation))
      pending.append(targets[position])
      pending.append(.integer(owner))
      pending.append(.integer(Int64(position)))
      if pending.count == Self.batchSize * 4 { try flush() }
    }
  }

  func remove(_ targets: [SQLValue], of owner: Int64, relation: Int64) throws {
    if !targets.isEmpty { try flush() }
    for target in targets {
      try connection.run(
        "DELETE FROM restive_links WHERE relation = ? AND target = ? AND owner = ?",
        [.integer(relation), target, .integer(owner)])
    }
  }

  func flush() throws {
    guard !pending.isEmpty else { return }
    defer { pending.removeAll(keepingCapacity: true) }
    let rows = String(repeating: ", (?, ?, ?, ?)", count: pending.count / 4 - 1)
    try connection.run("INSERT OR IGNORE INTO restive_links VALUES (?, ?, ?, ?)" + rows, pending)
  }

  /// Drops the links of writes that were undone.
  func discard() { pending = [] }
}
