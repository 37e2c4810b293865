import Foundation

/// The stored list that a sync keeps beside the rows.
struct SyncedList {
  /// What its mark is kept under. A sync of the same URL without the list must not move that.
  let markKey: String
  /// Whether all its pages are stored, without which the changes since a mark are not enough.
  let isWhole: Bool
  /// Makes the keeper for one walk, which has either all records or only those that changed.
  let makeKeeper: (_ isDelta: Bool) -> any PageKeeper
}

/// Mirrors a collection in the store: all of it, or what has changed since the last time.
struct CollectionSync<Model: Storable> {
  private let call: ObjectCall
  private let request: RESTRequest
  private let style: Pagination
  private let context: ReadingContext
  private let url: AbsoluteURL
  private let list: SyncedList?

  init(_ request: RESTRequest, using style: Pagination, in call: ObjectCall, list: SyncedList? = nil) throws {
    guard request.options.storage == .save else {
      throw RouteError.misconfigured("A sync always saves. To read pages without saving them, use pages(of:from:).")
    }
    self.list = list
    self.call = call
    self.request = request
    self.style = style
    _ = try call.pipeline.requireStore(for: "A sync")
    context = call.context(for: request.options)
    url = try context.client.location(of: request)
  }

  func run() async throws -> SyncSummary {
    try await context.options.sync.sinceParameter == nil ? runWhole() : runIncrementally()
  }

  private func runWhole() async throws -> SyncSummary {
    var listing = try await walk(request)
    var (summary, seen) = (listing.summary, listing.seen)
    func keeping(_ reason: SyncSummary.Reason) -> SyncSummary {
      summary.reasonForKeepingOrphans = reason
      return summary
    }
    guard context.options.deletesOrphans else { return keeping(.notAsked) }

    guard !url.queryItems.contains(where: { style.positionParameters.contains($0.name) && !Self.isStart($0, style) })
    else { return keeping(.incomplete) }
    // A size or page is a parameter of paging only if the server pages. Otherwise it has cut the list short.
    let isPaged = listing.pageCount > 1 || summary.total != nil
    let paging = isPaged ? style.positionParameters.union(Pagination.sizeParameters) : []
    guard let query = try context.patterns.scopes.query(of: Model.self, for: url, alsoIgnoring: paging) else {
      return keeping(.noScope)
    }

    guard let first = listing.firstArrival, let stamp = first.stamp else { return keeping(.incomplete) }
    if listing.pageCount > 1, context.options.sync.confirmsOrphans,
      try await call.readStore({ [seen] in try !$0.imports.orphans(in: query, seen: seen, since: stamp).isEmpty })
    {
      listing = try await Listing(request, using: style, in: call, keeper: list?.makeKeeper(false)) { _ in }
      summary.inserted += listing.summary.inserted
      summary.updated += listing.summary.updated
      seen.formUnion(listing.seen)
    }
    guard listing.isWhole, !listing.looksCutShort else { return keeping(.incomplete) }
    let sweep = OrphanSweep(query, seen: seen)
    try await call.commit([sweep], asOf: first)
    summary.deleted = sweep.count
    return summary
  }

  private func runIncrementally() async throws -> SyncSummary {
    let key = list?.markKey ?? url.storageKey
    let mark = list?.isWhole == false ? nil : try await call.readStore { try $0.records.mark(for: key, of: Model.self) }
    var request = request
    if let mark, let parameter = context.options.sync.sinceParameter { request.query[parameter] = mark }
    let listing = try await walk(request, isDelta: mark != nil)

    // The old mark stays if a record may have been missed, and also if nothing changed, which saves a write.
    let next =
      context.options.sync.markKeyPath == nil ? listing.startTime.map(Self.wholeSeconds) : listing.lastDocumentMark
    let hasNews =
      mark == nil || listing.summary.inserted + listing.summary.updated > 0 || listing.lastDocumentMark != nil
    if let next, hasNews, listing.isWhole, !listing.mayLackChanges, listing.summary.skipped == 0,
      let first = listing.firstArrival
    {
      try await call.commit([MarkMove(url: key, type: Model.self, former: mark, next: next)], asOf: first)
    }
    var summary = listing.summary
    summary.reasonForKeepingOrphans = .notAsked
    return summary
  }

  private func walk(_ request: RESTRequest, isDelta: Bool = false) async throws -> Listing<Model> {
    try await Listing(request, using: style, in: call, keeper: list?.makeKeeper(isDelta)) {
      context.options.sync.onProgress?($0)
    }
  }

  /// Some servers page only when asked for a page, so `page=1` is a common way to begin.
  private static func isStart(_ item: (name: String, value: String), _ style: Pagination) -> Bool {
    style.jump == nil && item == ("page", "1")
  }

  private static func wholeSeconds(_ date: Date) -> String {
    ISO8601.string(from: Date(timeIntervalSince1970: date.timeIntervalSince1970.rounded(.down)))
  }
}

/// Records where the next incremental sync starts.
private struct MarkMove: CommitStep {
  let url: String
  let type: any Storable.Type
  let former: String?
  let next: String

  func run(in commit: Commit) throws {
    try commit.transaction.records.moveMark(for: url, of: type, from: former, to: next)
  }
}
