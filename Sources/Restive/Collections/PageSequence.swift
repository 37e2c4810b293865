/// The pages of a collection, each loaded when it is asked for. Each iteration is one call.
struct PageSequence<Model: Mappable>: AsyncSequence, Sendable {
  let pipeline: Pipeline
  let request: RESTRequest
  let style: Pagination

  func makeAsyncIterator() -> Iterator { Iterator(pages: self) }

  struct Iterator: AsyncIteratorProtocol {
    let pages: PageSequence
    var walk: PageWalk?

    mutating func next() async throws -> ResultPage<Model>? {
      walk = try walk ?? PageWalk(from: pages.request, using: pages.style, in: ObjectCall(pages.pipeline))
      guard let call = walk?.call, let position = try walk?.advance() else { return nil }
      let (page, facts) = try await call.loadPage(of: Model.self, at: position, using: pages.style)
      walk?.upcoming = facts.next
      // An empty page that only showed where the collection ends is not one of its pages.
      return position.number > 1 && facts.recordCount == 0 && facts.next == nil ? nil : page
    }
  }
}
