import RestiveMapping

/// `restive_draft_copies`, which tells the draft that a copy in the app's memory was made from.
///
/// Drafts share a placeholder id, such as 0, and a copy keeps that id for good. So the store keeps a digest of each
/// version that a draft has had. A copy of a draft that has since been sent then finds the server's object, and never
/// another draft.
struct DraftCopies: TransactionFace {
  /// A version is forgotten once so many have been noted after it.
  private static let limit: Int = 20_000

  let transaction: StoreTransaction

  func note(_ cells: Cells, of key: Int64, in table: Table) throws {
    let isNested = try transaction.staging.firstChange(table: table.name, key: key)?.parent != nil
    try connection.run(
      "INSERT OR IGNORE INTO restive_draft_copies VALUES (NULL, ?, ?, ?, ?)",
      [.text(table.name), digest(of: cells, in: table), .integer(key), SQLValue(isNested)])
    try connection.run(
      "DELETE FROM restive_draft_copies WHERE id <= (SELECT max(id) FROM restive_draft_copies) - \(Self.limit)")
    database.forgetSummary()
  }

  /// The draft, or the object made of one, that has had the copy's plain values; `nil` if none has, or it is gone.
  ///
  /// - Throws: ``StoreError`` if it could be either of two, even if one of those is gone.
  func row(resembling copy: DraftCopy, in table: Table, includingNested: Bool = true) throws -> TableRow? {
    guard try database.summary.hasDraftCopies else { return nil }
    let keys = try keys(thatHaveHad: copy.row.cells, in: table, includingNested: includingNested)
    let rows = try table.rows(keys: keys)
    guard !rows.isEmpty, keys.count > 1 || wasErased(copy, in: table) else { return rows.first }
    // Among drafts, one that has these values now is likelier than one that once had them.
    let current = try rows.filter { try copy.hasValues(of: $0, in: transaction) }
    guard rows.allSatisfy(\.isDraft), current.count == 1 else { throw StoreError.ambiguousDraft(in: table.name) }
    return current.first
  }

  /// Whether some draft has had the copy's plain values, even one whose row is gone.
  func knows(_ copy: DraftCopy, in table: Table) throws -> Bool {
    try wasErased(copy, in: table) || !keys(thatHaveHad: copy.row.cells, in: table).isEmpty
  }

  /// The keys of the drafts that have had these plain values, including those whose rows are gone.
  func keys(thatHaveHad cells: Cells, in table: Table, includingNested: Bool = true) throws -> [Int64] {
    try connection.integers(
      "SELECT key FROM restive_draft_copies WHERE owner = ? AND digest = ? AND is_nested <= ?",
      [.text(table.name), digest(of: cells, in: table), SQLValue(includingNested)])
  }

  /// Keeps the digests in memory ahead of a reset. The file must hold nothing of the drafts, but a screen may still
  /// have a copy.
  static func keepInMemory(from database: Database) {
    // A reset must also work on a damaged file.
    let digests = (try? database.connection.rows("SELECT digest FROM restive_draft_copies")) ?? []
    database.catalog.erasedDraftCopies.withLock { $0.formUnion(digests.joined()) }
  }

  private func wasErased(_ copy: DraftCopy, in table: Table) -> Bool {
    let digest = digest(of: copy.row.cells, in: table)
    return catalog.erasedDraftCopies.withLock { $0.contains(digest) }
  }

  /// A digest of the values that are set and hold no link. It goes by column names, so adding a column does not change
  /// it.
  private func digest(of cells: Cells, in table: Table) -> SQLValue {
    let linkSlots = table.relations.map(\.slot)
    var digest = StableDigest()
    for slot in table.slots(holding: table.properties(setIn: cells)) where !linkSlots.contains(slot) {
      digest.combine(.text(table.slots.name(of: slot).foldedName))
      digest.combine(cells[slot])
    }
    return .integer(Int64(bitPattern: digest.value))
  }
}
