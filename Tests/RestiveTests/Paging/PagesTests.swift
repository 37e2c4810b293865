import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct PagesTests {
  func pages(_ fixture: Fixture, _ style: Pagination, options: RequestOptions = .init()) async throws -> [[Int]] {
    try await fixture.manager.pages(of: Ticket.self, from: "tickets", using: style, options: options).reduce(into: []) {
      $0.append($1.objects.map(\.id))
    }
  }

  /// Five records, two to a page, in an envelope with every kind of pointer.
  func enveloped(start: @escaping @Sendable (ReceivedRequest) -> Int) throws -> Fixture {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    fixture.server.on(.get, "/tickets") { request in
      let start = start(request)
      let pointers =
        start < 4
        ? #""cursor":"k+9/w==\#(start + 2)","next":"tickets?offset=\#(start + 2)""# : #""cursor":null,"next":"""#
      return .json(#"{"items":\#(ticketList((1...5).dropFirst(start).prefix(2))),"total":5,"size":2,\#(pointers)}"#)
    }
    return fixture
  }

  let expected = [[1, 2], [3, 4], [5]]

  @Test func linkHeadersAreFollowedLazily() async throws {
    let fixture = try Fixture()
    fixture.servePages(of: 2) { _ in Array(1...5) }
    for try await page in fixture.manager.pages(of: Ticket.self, from: "tickets") {
      #expect([page.number, page.total, page.pageCount] as [Int?] == [1, 5, 3])
      break
    }
    #expect(fixture.sent.count == 1)
    #expect(try await pages(fixture, .linkHeader) == expected)
    #expect(try await fixture.ids == [1, 2, 3, 4, 5])
  }

  @Test func offsetsAndNumbersEndAtAnEmptyPageOrAtTheTotal() async throws {
    let byOffset = try enveloped { Int($0.query["offset"]!)! }
    #expect(try await pages(byOffset, .offset(size: 50)) == expected)
    #expect(byOffset.sent.last == "GET /tickets?offset=5&limit=50")

    let byNumber = try enveloped { Int($0.query["p"]!)! * 2 }
    #expect(
      try await pages(byNumber, .pageNumber(parameter: "p", startingAt: 0).counts(PageCounts(total: "total")))
        == expected)
    #expect(byNumber.sent == ["GET /tickets?p=0", "GET /tickets?p=1", "GET /tickets?p=2"])
  }

  @Test func aCursorReachesTheServerUnchanged() async throws {
    let fixture = try enveloped { $0.query["after"].flatMap { Int($0.suffix(1)) } ?? 0 }
    #expect(try await pages(fixture, .cursor(at: "cursor", parameter: "after")) == expected)
    #expect(fixture.server.requests.map { $0.query["after"] } == [nil, "k+9/w==2", "k+9/w==4"])
  }

  @Test func nextURLsAndCustomStylesAreFollowed() async throws {
    let fixture = try enveloped { $0.query["offset"].flatMap { Int($0) } ?? 0 }
    let afterLastID = Pagination.custom { page in
      var request = page.request
      request.query["offset"] = try page.value(at: "items.@max.id")
      return page.recordCount == 2 ? request : nil
    }
    #expect(try await pages(fixture, .nextURL(at: "next")) == expected)
    #expect(try await pages(fixture, afterLastID) == expected)
  }

  @Test func aRepeatingLinkCursorOrPageEndsWithAnError() async throws {
    let fixture = try enveloped { _ in 0 }
    for style in [Pagination.nextURL(at: "next"), .cursor(at: "cursor", parameter: "after"), .pageNumber()] {
      #expect(await #expect(throws: PagingError.self) { try await pages(fixture, style) }?.code == .repeated)
    }
  }

  @Test(arguments: [
    #"<?page=2>;rel=next"#, #"<?a=1,2>; rel="prev", <?page=2> ; title="a, <b>; rel=\"x\""; REL = "Last NEXT""#,
    #"<?no>; rel=next; anchor="/other", <?page=2>; rel=next; rel=prev"#,
  ])
  func linkHeadersAreReadInEverySpelling(link: String) async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1]), headers: ["Link": link]), .json(ticketList([2])))
    #expect(try await pages(fixture, .linkHeader) == [[1], [2]])
    #expect(fixture.sent.last == "GET /tickets?page=2")
  }

  @Test func credentialsDoNotFollowALinkToAnotherOrigin() async throws {
    let (fixture, other) = (try Fixture(), try Fixture())
    fixture.manager.client.configure { $0.authentication = .bearer("client") }
    fixture.server.on(
      .get, "/tickets", reply: .json("[]", headers: ["Link": "<http://127.0.0.1:\(other.server.port)/more>; rel=next"]))
    other.server.on(.get, "/more", reply: .json(ticketList([1]), headers: ["Link": "<file:///more>; rel=next"]))

    let error = await #expect(throws: PagingError.self) {
      try await pages(fixture, .linkHeader, options: RequestOptions(headers: ["X-Api-Key": "call"]))
    }

    #expect(error?.code == .invalidLink)
    let (home, away) = (fixture.server.requests[0].headers, other.server.requests[0].headers)
    #expect(
      [home["Authorization"], home["X-Api-Key"], away["Authorization"], away["X-Api-Key"]] == [
        "Bearer client", "call", nil, nil,
      ])
  }

  @Test func aPaginatorMovesFreelyThroughAPattern() async throws {
    let fixture = try enveloped { Int($0.query["offset"]!)! }
    let pattern: PathPattern = "tickets?page=:currentPage&n=:perPage&offset=:offset"
    #expect(throws: RouteError.self) {
      try fixture.manager.paginator(of: Ticket.self, pattern: pattern, pageSize: 2, counts: PageCounts())
    }
    let paginator = try fixture.manager.paginator(
      of: Ticket.self, pattern: pattern, pageSize: 2, counts: PageCounts(total: "total", pageSize: "size"))
    #expect(await paginator.hasNext == nil)

    let last = try await paginator.load(page: 3)
    #expect(last.objects.map(\.id) == [5] && last.pageCount == 3 && !last.hasNext)
    #expect(await #expect(throws: PagingError.self) { try await paginator.loadNext() }?.code == .noSuchPage)
    #expect(try await paginator.loadPrevious().objects.map(\.id) == [3, 4])
    try await paginator.loadPrevious()
    #expect(await !paginator.hasPrevious)
    #expect(fixture.sent.last == "GET /tickets?page=1&n=2&offset=0")
    #expect(try await fixture.ids == [1, 2, 3, 4, 5])
  }

  @Test func aPaginatorLoadsOneAtATimeAndCanBeCancelled() async throws {
    let fixture = try Fixture()
    fixture.servePages(of: 2) { _ in Array(1...5) }
    let paginator = fixture.manager.paginator(of: Ticket.self, from: "tickets")
    try await paginator.loadNext()
    #expect(await #expect(throws: PagingError.self) { try await paginator.load(page: 3) }?.code == .noSuchPage)

    fixture.server.on(.get, "/tickets", reply: .never)
    let second = Task { try await paginator.loadNext() }
    await fixture.server.waitForRequests(2)
    #expect(await #expect(throws: PagingError.self) { try await paginator.loadNext() }?.code == .alreadyLoading)
    await paginator.cancel()

    await #expect(throws: CancellationError.self) { try await second.value }
    #expect(await paginator.page?.number == 1)
  }

  @Test func aRepeatIsNoticedBehindAChangingEnvelopeAndInARequestsBody() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    fixture.server.on(nil, "/tickets") { _ in .json(#"{"trace":"\#(UUID())","items":\#(ticketList([1, 2]))}"#) }
    let posting = Pagination.custom { _ in RESTRequest(.post, "tickets", parameters: ["after": 2]) }
    for style in [.pageNumber(), posting] {
      #expect(await #expect(throws: PagingError.self) { try await pages(fixture, style) }?.code == .repeated)
    }
  }

  @Test func eachCountIsReadFromThePlaceThatIsNamed() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    let body = #"{"items":\#(ticketList([1])),"meta":{"page":"4","pages":4}}"#
    fixture.server.on(.get, "/tickets", reply: .json(body, headers: ["X-Records": "7"]))
    let counts = PageCounts(page: "meta.page", pageCount: "meta.pages", totalHeader: "X-Records")
    let paginator = try fixture.manager.paginator(
      of: Ticket.self, pattern: "tickets?page=:currentPage", pageSize: 2, counts: counts)

    let page = try await paginator.load(page: 4)
    #expect([page.number, page.pageCount, page.total] as [Int?] == [4, 4, 7])
    #expect(!page.hasNext)
  }
}
