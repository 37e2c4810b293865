import Foundation

/// One walk through all pages of a collection into the store, and what it saw. Its size does not grow with the pages'.
struct Listing<Model: Storable>: Sendable {
  private(set) var summary: SyncSummary = SyncSummary()
  private(set) var seen: KeySet = KeySet()
  private(set) var pageCount: Int = 0
  /// The server's time shortly before it made the first page.
  private(set) var startTime: Date?
  private(set) var lastDocumentMark: String?
  /// Whether a page was not a list, a record could not be told apart, or the first page was not the collection's.
  private var hasGaps: Bool = false
  /// Whether a record may have slipped between pages, or was passed over for a later write.
  private(set) var mayLackChanges: Bool = false
  /// Whether the only page looks like one of several, as when the style does not fit the server.
  private(set) var looksCutShort: Bool = false

  /// Whether every record of the collection is accounted for.
  var isWhole: Bool { !hasGaps && min(seen.count + summary.skipped, summary.received) >= summary.total ?? 0 }

  /// What one page adds.
  private struct Page: Sendable {
    let number: Int
    var summary: SyncSummary
    var seen: KeySet = KeySet()
    var hasGaps: Bool
    var startTime: Date?
    var mark: String?
    var looksCutShort: Bool
    var wasOvertaken: Bool = false
  }

  /// Fetches each page as soon as the one before has been read, while that one commits.
  init(
    _ request: RESTRequest, using style: Pagination, _ pipeline: Pipeline, _ store: ObjectStore,
    onProgress: (SyncSummary) -> Void
  ) async throws {
    try await withThrowingTaskGroup(of: Page.self) { group in
      var upcoming: PagePosition? = try style.position(of: 1, from: request)
      var loopGuard = LoopGuard()
      var isOneCommitting = false
      while let position = upcoming.take() {
        try loopGuard.visit(position, pipeline.client)
        let (onward, continuation) = AsyncStream<PagePosition>.makeStream()
        group.addTask {
          defer { continuation.finish() }
          return try await Self.importPage(at: position, using: style, pipeline, store) { continuation.yield($0) }
        }
        if exchange(&isOneCommitting, with: true), let page = try await group.next() {
          add(page)
          onProgress(summary)
        }
        for await next in onward {
          upcoming = next
          break
        }
      }
      for try await page in group {
        add(page)
        onProgress(summary)
      }
    }
    // Cancellation ends the wait for the next page as the last page does.
    try Task.checkCancellation()
  }

  private mutating func add(_ page: Page) {
    summary.inserted += page.summary.inserted
    summary.updated += page.summary.updated
    summary.received += page.summary.received
    summary.skipped += page.summary.skipped
    if let total = page.summary.total {
      mayLackChanges = mayLackChanges || total != summary.total ?? total
      summary.total = max(total, summary.total ?? 0)
    }
    seen.formUnion(page.seen)
    hasGaps = hasGaps || page.hasGaps
    mayLackChanges = mayLackChanges || page.wasOvertaken
    looksCutShort = looksCutShort || page.looksCutShort
    if page.number == 1 { startTime = page.startTime }
    if page.number > pageCount { (pageCount, lastDocumentMark) = (page.number, page.mark) }
  }

  private static func importPage(
    at position: PagePosition, using style: Pagination, _ pipeline: Pipeline, _ store: ObjectStore,
    onward: (PagePosition) -> Void
  ) async throws -> Page {
    let context = pipeline.context(for: position.request.options)
    let (stamp, sent) = (store.stamp(), Date())
    return try await pipeline.reporting(position.request, context) {
      try await pipeline.exchange(position.request, context, stamp: stamp) { delivery in
        let elapsed = Date().timeIntervalSince(sent)
        let answer = try await delivery.map(onto: [Model]?.none)
        let facts = try style.facts(of: answer, at: position)
        if let next = facts.next { onward(next) }

        let headers = answer.response.headers
        let isMidway = position.number == 1 && (LinkHeader(headers)["prev"] ?? LinkHeader(headers)["previous"]) != nil
        let page = Page(
          number: position.number,
          summary: SyncSummary(received: facts.recordCount, skipped: answer.skipped.count, total: facts.total),
          hasGaps: isMidway || !answer.isListing || (answer.entities == nil && !answer.skipped.isEmpty),
          // The header is in whole seconds and was written after the server's query, so the mark is set back by both.
          startTime: (headers["Date"].flatMap(HTTPDate.parse).map { $0 - elapsed } ?? sent) - 1,
          mark: try context.options.sync.markKeyPath.flatMap { try answer.document?.value(at: $0)?.scalarText },
          looksCutShort: position.number == 1 && facts.next == nil && answer.showsSignsOfPaging)
        guard let entities = answer.entities else { return try answer.outcome().with(page) }
        return try await delivery.commit(to: store) { transaction in
          let imported = try transaction.apply(entities, stamp: stamp, returnsValue: !context.hooks.isEmpty)
          var page = page
          (page.summary.inserted, page.summary.updated) = (imported.inserted(Model.self), imported.updated(Model.self))
          (page.summary.skipped, page.seen) = (imported.skipped.count, imported.seen(Model.self))
          page.wasOvertaken = imported.wasOvertaken(Model.self)
          page.hasGaps = page.hasGaps || imported.hasUnidentifiedSkips
          return try answer.outcome(imported).with(page)
        }
      }
    }.value
  }
}
