/// Notes the JSON:API relationships that the server gives page by page, so that a page is never sent back as the whole.
struct PagedRelationships: CommitStep {
  /// Its columns are part of the file format.
  private static let table: BookkeepingTable = BookkeepingTable(
    name: "restive_paged_relationships",
    schema: "CREATE TABLE restive_paged_relationships (type TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (type, name));")

  let relationships: Set<JSONAPIFlattening.Relationship>

  static func names(ofType type: String, in transaction: StoreTransaction) throws -> Set<String> {
    let sql = "SELECT name FROM restive_paged_relationships WHERE type = ?"
    return Set(try transaction.records.execute(sql, [.text(type)], on: table).compactMap(\.[0].text))
  }

  func run(in commit: Commit) throws {
    for relationship in relationships {
      try commit.transaction.records.execute(
        "INSERT OR IGNORE INTO restive_paged_relationships VALUES (?, ?)",
        [.text(relationship.type), .text(relationship.name)], on: Self.table)
    }
  }
}
