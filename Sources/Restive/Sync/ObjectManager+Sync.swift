import Foundation

extension ObjectManager {
  /// Imports every page of a collection, and only then deletes what its scope holds and the server did not send.
  ///
  /// Each page commits on its own while the next is fetched, so memory stays flat. If a page fails, those before it
  /// stay stored and nothing is deleted. Objects with unsent writes are never deleted.
  ///
  /// - Throws: What any call throws, and ``PagingError``.
  @discardableResult
  public func sync<Model: Storable>(
    _ type: Model.Type, from path: RequestPath, parameters: Parameters = [:], using style: Pagination = .linkHeader,
    options: RequestOptions = .init()
  ) async throws -> SyncSummary {
    guard options.storage == .save else {
      throw RouteError.misconfigured("A sync always saves. To read pages without saving them, use pages(of:from:).")
    }
    let request = RESTRequest(.get, path, query: parameters, options: options)
    let sync = try CollectionSync<Model>(pipeline, request, style)
    return try await options.sync.sinceParameter != nil ? sync.runIncrementally() : sync.run()
  }
}

private struct CollectionSync<Model: Storable> {
  private let pipeline: Pipeline
  private let store: ObjectStore
  private let request: RESTRequest
  private let style: Pagination
  private let context: CallContext
  private let url: AbsoluteURL

  init(_ pipeline: Pipeline, _ request: RESTRequest, _ style: Pagination) throws {
    self.pipeline = pipeline
    self.request = request
    self.style = style
    store = try pipeline.requireStore(for: "A sync")
    context = pipeline.context(for: request.options)
    url = try context.client.location(of: request)
  }

  func run() async throws -> SyncSummary {
    let stamp = store.stamp()
    var listing = try await list(request)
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

    let hasOrphans = try await store.read { [seen] in try !$0.orphans(in: query, seen: seen, since: stamp).isEmpty }
    if hasOrphans, listing.pageCount > 1, context.options.sync.confirmsOrphans {
      listing = try await Listing(request, using: style, pipeline, store) { _ in }
      summary.inserted += listing.summary.inserted
      summary.updated += listing.summary.updated
      seen.formUnion(listing.seen)
    }
    guard listing.isWhole, !listing.looksCutShort else { return keeping(.incomplete) }
    if hasOrphans {
      summary.deleted = try await store.write { [seen] in try $0.deleteOrphans(in: query, seen: seen, since: stamp) }
    }
    return summary
  }

  func runIncrementally() async throws -> SyncSummary {
    let name = "sync mark \(Model.tableName) \(url.storageKey)"
    let mark = try await store.read { try $0.value(named: name) }
    var request = request
    if let mark, let parameter = context.options.sync.sinceParameter { request.query[parameter] = mark }
    let listing = try await list(request)

    // The old mark stays if a record may have been missed, and also if nothing changed, which saves a write.
    let next =
      context.options.sync.markKeyPath == nil ? listing.startTime.map(Self.wholeSeconds) : listing.lastDocumentMark
    let hasNews =
      mark == nil || listing.summary.inserted + listing.summary.updated > 0 || listing.lastDocumentMark != nil
    if let next, hasNews, listing.isWhole, !listing.mayLackChanges, listing.summary.skipped == 0 {
      try await store.write { try $0.setValue(next, named: name) }
    }
    var summary = listing.summary
    summary.reasonForKeepingOrphans = .notAsked
    return summary
  }

  private func list(_ request: RESTRequest) async throws -> Listing<Model> {
    try await Listing(request, using: style, pipeline, store) { context.options.sync.onProgress?($0) }
  }

  /// Some servers page only when asked for a page, so `page=1` is a common way to begin.
  private static func isStart(_ item: (name: String, value: String), _ style: Pagination) -> Bool {
    style.jump == nil && item == ("page", "1")
  }

  private static func wholeSeconds(_ date: Date) -> String {
    ISO8601.string(from: Date(timeIntervalSince1970: date.timeIntervalSince1970.rounded(.down)))
  }
}
