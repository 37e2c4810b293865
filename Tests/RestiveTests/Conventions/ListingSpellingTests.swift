import Foundation
import Restive
import RestiveTesting
import Testing

/// Conventions hold for every request of a walk or stream, and for the scope that it is matched with.
@Suite(.timeLimit(.minutes(10))) struct ListingSpellingTests {
  struct Filter: Codable {
    var openedAfter: Date
  }

  let date: Date = Date(timeIntervalSince1970: 100)
  let fixture: Fixture

  init() throws {
    fixture = try Fixture { [date] in
      APIConventions {
        $0.keys = .snakeCase
        $0.dates = .epochSeconds
        $0.uuids = .lowercase
        $0.envelope = APIEnvelope(lists: "items")
        $0.paging = .cursor(at: "to", parameter: "to").inBody()
      }
      CollectionScope("search") { _ in Ticket.all }.posting(["opened_after": date])
      CollectionScope("owned?by=:by") { Ticket.filter(\.project == (try $0.value("by"))) }
    }
    fixture.server.on(.get, "/owned", reply: .json("[]"))
  }

  private func servePages(_ method: HTTPMethod, _ path: PathPattern) {
    fixture.server.on(method, path) {
      .json(
        $0.query["to"] != nil || $0.text.contains("to") ? #"{"items":[]}"# : #"{"items":\#(ticketList([1])),"to":"x"}"#)
    }
  }

  @Test func everyPageOfAPostHasTheSameBody() async throws {
    servePages(.post, "/search")
    let request = RESTRequest(.post, "search", body: .json(Filter(openedAfter: date)))
    _ = try await fixture.manager.pages(of: Ticket.self, startingWith: request).collected
    let paginator = fixture.manager.paginator(of: Ticket.self, startingWith: request)
    for _ in 1...2 { try await paginator.loadNext() }
    #expect(try await fixture.manager.sync(Ticket.self, startingWith: request).reasonForKeepingOrphans == nil)
    let walk = [#"{"opened_after":100}"#, #"{"opened_after":100,"to":"x"}"#]
    #expect(fixture.server.requests.map(\.text) == walk + walk + walk)
  }

  @Test func aStoredListKeepsItsParametersAsTheyWereSpelled() async throws {
    servePages(.get, "/tickets")
    let list = RESTResource<[Ticket]>("tickets", parameters: ["after": date])
    try await fixture.manager.load(list)
    try await fixture.manager.loadMore(list)
    #expect(fixture.sent == ["GET /tickets?after=100", "GET /tickets?after=100&to=x"])
  }

  @Test func aScopeSeesTheValuesThatTheServerDoes() async throws {
    let owner = try #require(UUID(uuidString: "ABCDEFAB-0000-4000-8000-00000000000A"))
    var ticket = Ticket(id: 9)
    ticket.project = owner.uuidString.lowercased()
    try await fixture.store.save(ticket)
    #expect(try await fixture.manager.stored(Ticket.self, from: "owned", parameters: ["by": owner]).count == 1)
    #expect(try await fixture.manager.sync(Ticket.self, from: "owned", parameters: ["by": owner]).deleted == 1)
  }

  @Test func aStreamAndAMarkByTimeAreSpelledToo() async throws {
    fixture.server.on(.get, "/events", reply: .noMore)
    try await fixture.manager.follow(Ticket.self, from: "events", parameters: ["after": date])
    #expect(fixture.sent == ["GET /events?after=100"])

    let options = RequestOptions { $0.sync.delta = .time(parameter: "since") }
    for _ in 1...2 { try await fixture.manager.sync(Ticket.self, from: "owned", options: options) }
    #expect(fixture.server.requests.last?.query["since"].flatMap { Int($0) } != nil)
  }

  @Test func aPresetFollowsTheLinkOfAPostWithAGet() async throws {
    let fixture = try Fixture { APIConventions.odata }
    fixture.server.on(.post, "/search", reply: .json(#"{"value":[],"@odata.nextLink":"/search?skip=1"}"#))
    fixture.server.on(.get, "/search", reply: .json(#"{"value":\#(ticketList([1]))}"#))
    try await fixture.manager.sync(Ticket.self, startingWith: RESTRequest(.post, "search", body: .encoded(["q": "a"])))
    #expect(fixture.sent == [#"POST /search {"q":"a"}"#, "GET /search?skip=1"])
  }
}
