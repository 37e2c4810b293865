import Foundation
import Restive
import RestiveTesting
import Testing

/// Each style lists tickets 1 to 5, two to a page, and so deletes ticket 9.
@Suite struct PagingStyleTests {
  let fixture: Fixture

  init() async throws {
    fixture = try Fixture {
      ResponseDescriptor(Ticket.self)
      ResponseDescriptor(Ticket.self, keyPath: "items")
    }
    try await fixture.save([9])
  }

  static func page(from start: Int) -> String { ticketList((1...5).dropFirst(start).prefix(2)) }

  private func expectAll(by style: Pagination, sourceLocation: SourceLocation = #_sourceLocation) async throws {
    let options = RequestOptions { $0.sync.confirmsOrphans = false }
    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets", using: style, options: options)
    #expect(summary.reasonForKeepingOrphans == nil, sourceLocation: sourceLocation)
    #expect(try await fixture.ids == [1, 2, 3, 4, 5], sourceLocation: sourceLocation)
  }

  @Test(arguments: [
    Pagination.cursor(header: "After", parameter: "after"), .cursor(header: "After", requestHeader: "From"),
  ])
  func byAHeader(style: Pagination) async throws {
    fixture.server.on(.get, "/tickets") {
      let start = Int($0.query["after"] ?? $0.headers["From"] ?? "") ?? 0
      return .json(Self.page(from: start), headers: ["After": start < 4 ? "\(start + 2)" : ""])
    }
    try await expectAll(by: style)
  }

  @Test(arguments: [("has_more", 3), (nil, 4)] as [(String?, Int)])
  func byTheLastID(flag: String?, requests: Int) async throws {
    fixture.server.on(.get, "/tickets") {
      let start = Int($0.query["after"] ?? "") ?? 0
      return .json(#"{"items":\#(Self.page(from: start)),"has_more":\#(start < 4)}"#)
    }
    try await expectAll(by: .lastID(parameter: "after", hasMoreAt: flag))
    #expect(fixture.sent.count == requests)
  }

  @Test(arguments: ["5", "*"]) func byRange(total: String) async throws {
    fixture.server.on(.get, "/tickets") {
      let start = Int($0.headers["Range"]?.dropFirst(6).prefix { $0 != "-" } ?? "") ?? 0
      guard start < 5 else { return .json("{}", status: 416) }
      return .json(
        Self.page(from: start), status: 206, headers: ["Content-Range": "items \(start)-\(start + 1)/\(total)"])
    }
    try await expectAll(by: .range(size: 2, unit: "items"))
    #expect(fixture.server.requests[1].headers["Range"] == "items=2-3")
  }

  @Test(arguments: [5, 4]) func byANumberInThePathUpToA404AfterAShortPage(count: Int) async throws {
    fixture.server.on(.get, "/tickets/page/:number") {
      let ids = (1...count).dropFirst(2 * (Int($0.arguments["number"] ?? "") ?? 1) - 2).prefix(2)
      return ids.isEmpty ? StubResponse(status: 404) : .json(ticketList(ids))
    }
    let style = Pagination.pageNumber { "page/\($0)" }
    guard count == 4 else { return try await expectAll(by: style) }
    // After a full page, a 404 may as well be a failure.
    await #expect(throws: ResponseError.self) { try await expectAll(by: style) }
    #expect(try await fixture.ids.contains(9))
  }

  @Test func anEmptyPageThatRepeatsItsCursorIsTheEnd() async throws {
    fixture.server.on(.get, "/tickets") {
      let start = Int($0.query["cursor"] ?? "") ?? 0
      return .json(#"{"items":\#(Self.page(from: start)),"next":\#(min(start + 2, 5))}"#)
    }
    try await expectAll(by: .cursor(at: "next", parameter: "cursor"))
  }

  @Test func aTotalThatIsTooLowDoesNotEndTheWalk() async throws {
    fixture.server.on(.get, "/tickets") {
      let start = Int($0.query["offset"] ?? "") ?? 0
      return .json(#"{"items":\#(Self.page(from: start)),"has_more":\#(start < 4)}"#, headers: ["X-Total-Count": "2"])
    }
    try await expectAll(by: .offset(size: 2))
  }

  @Test(arguments: [("open", true), ("closed", false)])
  func aListingThatStartsWithAPostDeletesOnlyInsideItsOwnScope(state: String, deletes: Bool) async throws {
    try await fixture.manager.router.add(CollectionScope("tickets") { _ in Ticket.all }.posting(["state": "open"]))
    fixture.server.on(.post, "/tickets") {
      let start = try $0.value()["start"]?.int ?? 0
      return .json(#"{"items":\#(Self.page(from: start)),"next":\#(start < 4 ? "\(start + 2)" : "null")}"#)
    }
    let request = RESTRequest(.post, "tickets", parameters: ["state": state])
    try await fixture.manager.sync(
      Ticket.self, startingWith: request, using: .cursor(at: "next", parameter: "start").inBody())
    #expect(try await fixture.ids == [1, 2, 3, 4, 5] + (deletes ? [] : [9]))
    #expect(fixture.sent[1] == #"POST /tickets {"state":"\#(state)","start":2}"#)
  }

  @Test func aPaginatorByNumbersGoesToAnyPage() async throws {
    fixture.server.on(.get, "/tickets") { .json(Self.page(from: 2 * (Int($0.query["page"] ?? "") ?? 1) - 2)) }
    let paginator = fixture.manager.paginator(of: Ticket.self, from: "tickets", using: .pageNumber())
    #expect(try await paginator.load(page: 2).objects.map(\.id) == [3, 4])
    #expect(try await paginator.loadNext().objects.map(\.id) == [5])
  }

  @Test(arguments: [("example.com", true), ("example.org", false)])
  func aNextLinkNeverDropsToHTTP(host: String, isFollowed: Bool) async throws {
    let (stubs, urls) = (StubTransport(), Log<String>())
    stubs.on(
      .get, "/tickets", reply: .json("[]", headers: ["Link": "<http://\(host)/tickets?p=2>; rel=next"]), .json("[]"))
    let client = RESTClient(baseURL: URL(string: "https://example.com"), transport: stubs) {
      $0.interceptors = [
        Interceptor { request, next in
          urls.append(request.url.absoluteString)
          return try await next(request)
        }
      ]
    }
    let summary = try? await ObjectManager(client: client, store: fixture.store).sync(Ticket.self, from: "tickets")
    #expect((summary != nil) == isFollowed)
    #expect(urls.values == ["https://example.com/tickets"] + (isFollowed ? ["https://example.com/tickets?p=2"] : []))
  }
}
