/// Deletes the stored objects of a scope that a whole listing lacked.
final class OrphanSweep<Model: Storable>: CommitStep {
  private let query: StoreQuery<Model>
  /// What the pages of a walk have shown; `nil` if the listing is the answer that this commits with.
  private let seen: KeySet?
  private let deleted: Locked<Int> = Locked(0)

  init(_ query: StoreQuery<Model>, seen: KeySet?) {
    self.query = query
    self.seen = seen
  }

  /// How many objects went, once the step has run.
  var count: Int { deleted.withLock { $0 } }

  func run(in commit: Commit) throws {
    // A record that was dropped without a name may be any of the rows.
    let hasGap = commit.imported?.hasUnidentifiedSkips ?? (commit.outcome?.skipped.isEmpty == false)
    guard !hasGap else { return }
    let seen = seen ?? commit.imported?.seen(Model.self) ?? KeySet()
    let count = try commit.transaction.imports.deleteOrphans(in: query, seen: seen, since: commit.stamp)
    deleted.withLock { $0 = count }
  }
}

extension StoredShape {
  /// The deletion of orphans, if the answer lists the whole of a scoped collection.
  func orphanSweep(for answer: Answer<Value>) throws -> (any CommitStep)? {
    guard isList, answer.context.options.deletesOrphans,
      let sweep = try type.sweep(of: answer.response.request.location, answer.context)
    else { return nil }
    return answer.plan.isListing && !answer.showsSignsOfPaging ? sweep : nil
  }
}

extension Storable {
  fileprivate static func sweep(of url: AbsoluteURL, _ context: ReadingContext) throws -> (any CommitStep)? {
    try context.patterns.scopes.query(of: self, for: url).map { OrphanSweep($0, seen: nil) }
  }
}
