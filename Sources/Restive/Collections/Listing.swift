import Foundation

/// Keeps the pages of a walk as a list.
protocol PageKeeper: Sendable {
  func wantsPage(after facts: PageFacts) -> Bool
  func step(for facts: PageFacts) -> any CommitStep
}

/// One walk through all pages of a collection into the store, and what it saw. Its size does not grow with the pages'.
struct Listing<Model: Storable>: Sendable {
  private(set) var summary: SyncSummary = SyncSummary()
  private(set) var seen: KeySet = KeySet()
  private(set) var pageCount: Int = 0
  /// The first page, whose stamp stands for the whole walk.
  private(set) var firstArrival: Arrival?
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
    let arrival: Arrival
    var summary: SyncSummary
    var seen: KeySet = KeySet()
    var hasGaps: Bool
    var startTime: Date?
    var mark: String?
    var looksCutShort: Bool
    var wasOvertaken: Bool = false
  }

  /// Fetches each page as soon as the one before has been read, while that one commits. They commit in order.
  init(
    _ request: RESTRequest, using style: Pagination, in call: ObjectCall, keeper: (any PageKeeper)?,
    onProgress: (SyncSummary) -> Void
  ) async throws {
    let collection = try call.ticket.snapshot.location(of: request).storageKey
    try await withThrowingTaskGroup(of: Page.self) { group in
      var walk = try PageWalk(from: request, using: style, in: call)
      var isOneCommitting = false
      while let position = try walk.advance() {
        let (onward, continuation) = AsyncStream<PagePosition>.makeStream()
        let (turn, turnGiver) = AsyncStream<Never>.makeStream()
        group.addTask {
          defer { continuation.finish() }
          return try await Self.importPage(at: position, of: collection, using: style, in: call, keeper: keeper) {
            if let next = $0.next, keeper?.wantsPage(after: $0) != false { continuation.yield(next) }
            for await _ in turn {}
          }
        }
        if exchange(&isOneCommitting, with: true), let page = try await group.next() {
          add(page)
          onProgress(summary)
        }
        turnGiver.finish()
        for await next in onward {
          walk.upcoming = next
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
    if page.number == 1 {
      firstArrival = page.arrival
      startTime = page.startTime
    }
    if page.number > pageCount { (pageCount, lastDocumentMark) = (page.number, page.mark) }
  }

  private static func importPage(
    at position: PagePosition, of collection: String, using style: Pagination, in call: ObjectCall,
    keeper: (any PageKeeper)?, beforeCommit: (PageFacts) async -> Void
  ) async throws -> Page {
    var page: Page?
    let tally = ImportTally()
    let stored = try await call.loadPage(
      of: Model.self, at: position, using: style, collection: collection, returnsObjects: keeper != nil
    ) { answer, facts in
      page = try describe(answer, facts, at: position)
      await beforeCommit(facts)
      return (answer.entities == nil ? [] : [tally]) + [keeper?.step(for: facts)].compactMap(\.self)
    }
    guard var page else { throw CancellationError() }
    page.summary.skipped = stored.page.skipped.count
    guard let imported = tally.summary.withLock({ $0 }) else { return page }
    page.summary.inserted = imported.inserted(Model.self)
    page.summary.updated = imported.updated(Model.self)
    page.seen = imported.seen(Model.self)
    page.wasOvertaken = imported.wasOvertaken
    page.hasGaps = page.hasGaps || imported.hasUnidentifiedSkips
    return page
  }

  /// What a page shows before it is stored.
  private static func describe(_ answer: Answer<[Model]>, _ facts: PageFacts, at position: PagePosition) throws -> Page
  {
    let (headers, arrival) = (answer.response.headers, answer.arrival)
    let links = LinkHeader(headers)
    let isMidway = position.number == 1 && (links["prev"] ?? links["previous"]) != nil
    let elapsed = Double(Moment.now.nanoseconds - (arrival.stamp?.departure ?? .now).nanoseconds) / 1e9
    return Page(
      number: position.number, arrival: arrival,
      summary: SyncSummary(received: facts.recordCount, total: facts.total),
      hasGaps: isMidway || !answer.plan.isListing || (answer.entities == nil && !answer.skipped.isEmpty),
      // The header is in whole seconds and was written after the server's query, so the mark is set back by both.
      startTime: (headers["Date"].flatMap(HTTPDate.parse) ?? Date()) - elapsed - 1,
      mark: try answer.context.options.sync.markKeyPath.flatMap { try answer.document?.value(at: $0)?.scalarText },
      looksCutShort: position.number == 1 && facts.next == nil && answer.showsSignsOfPaging)
  }
}

/// Hands what an import did to the code that waits for the commit.
private final class ImportTally: CommitStep {
  let summary: Locked<ImportSummary?> = Locked(nil)

  func run(in commit: Commit) { summary.withLock { $0 = commit.imported } }
}
