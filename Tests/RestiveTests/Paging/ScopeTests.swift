import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct ScopeTests {
  @Test func aWholeListingDeletesOnlyTheOrphansOfItsScope() async throws {
    let fixture = try Fixture()
    try await fixture.save(1...3)
    try await fixture.store.save(Ticket(id: 9, project: "other"))
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1, 3])), .json("[]"))

    try await fixture.manager.load(
      [Ticket].self, from: "tickets", options: RequestOptions { $0.deletesOrphans = false })
    #expect(try await fixture.ids == [1, 2, 3, 9])
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [9])
  }

  @Test(arguments: [
    StubResponse.json("[]", status: 500), .json("[{"), .json("{}"), .json("null"), StubResponse(status: 204),
    .json("[]", status: 206),
    .json("[]", headers: ["Link": "<?page=2>; rel=next"]), .json("[]", headers: ["Link": "<?page=1>; rel=prev"]),
    .json("[]", headers: ["X-Total-Count": "1"]), .json(#"{"items":[],"next_cursor":"k"}"#),
    .json(#"{"items":[],"meta":{"total":3}}"#), .json(#"{"items":[],"has_more":true}"#), .json(#"{"items":null}"#),
  ])
  func whatMayNotBeTheWholeCollectionDeletesNothing(response: StubResponse) async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self)
      ResponseDescriptor(Ticket.self, keyPath: "items")
    }
    try await fixture.save([1])
    fixture.server.on(.get, "/tickets", reply: response, .json(#"{"items":[],"next_cursor":null,"total":0}"#))

    _ = try? await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [1])
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [])
  }

  @Test(arguments: [
    ("lists/7?state=all&min=2", true), ("lists/7?sort=up&min=2&state=all", true), ("lists/7?state=open&min=2", false),
    ("lists/7?state=all", false), ("lists/7?state=all&min=2&label=bug", false),
    ("lists/7?state=all&min=2&limit=1", false),
    ("lists/8?state=all&min=2", false),
  ])
  func aRequestIsInsideAScopeOnlyWithThePatternsQuery(path: String, isInside: Bool) async throws {
    let fixture = try Fixture {
      CollectionScope("lists/:list?state=all&min=:min", ignoring: ["sort"]) { arguments in
        try arguments.value("list") == 7 ? Ticket.filter(\.id >= arguments.value("min", as: Int.self)) : nil
      }
    }
    try await fixture.save(1...3)
    fixture.server.on(.get, "/lists/:list", reply: .json(ticketList([3])))
    try await fixture.manager.load([Ticket].self, from: RequestPath(raw: path))
    #expect(try await fixture.ids == (isInside ? [1, 3] : [1, 2, 3]))
  }

  @Test func theNewestScopeThatAnswersWinsAndNeedsNoNetwork() async throws {
    let fixture = try Fixture {
      CollectionScope("tickets") { _ in Ticket.filter(\.id == 2) }
      CollectionScope("tickets") { _ in StoreQuery<Ticket>?.none }
    }
    try await fixture.save(1...3)

    #expect(try await fixture.manager.stored(Ticket.self, from: "tickets").map(\.id) == [2])
    #expect(
      await #expect(throws: RouteError.self) { try await fixture.manager.stored(Ticket.self, from: "other") }?.code
        == .noScope)
    #expect(await fixture.manager.router.components(of: CollectionScope.self).count == 3)
    #expect(fixture.sent.isEmpty)
  }

  @Test func aSkippedRecordIsNoOrphan() async throws {
    let fixture = try Fixture()
    try await fixture.save([2, 4])
    fixture.server.on(
      .get, "/tickets", reply: .json(#"[{"id":1,"title":"a"},{"id":2,"title":{}},{"id":3,"title":"c"}]"#))

    await #expect(throws: MappingError.self) { try await fixture.manager.load([Ticket].self, from: "tickets") }
    #expect(try await fixture.ids == [2, 4])
    let request = RESTRequest(.get, "tickets", options: RequestOptions { $0.mapping.isTolerant = true })
    let outcome = try await fixture.manager.send(request, returning: [Ticket].self)

    #expect(outcome.value.map(\.id) == [1, 3])
    #expect(outcome.skipped.map(\.path) == ["[1].title"])
    #expect(try await fixture.ids == [1, 2, 3])
  }

  @Test func aScreenGetsTheStoredObjectsAndThenTheFreshOnesOrTheError() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([2])), StubResponse(status: 500))
    var results: [[Int]] = []
    func show() async throws {
      for try await tickets in fixture.manager.storedThenFresh(Ticket.self, from: "tickets") {
        results.append(tickets.map(\.id))
      }
    }

    try await show()
    await #expect(throws: ResponseError.self) { try await show() }
    #expect(results == [[1], [2], [2]])
  }

  @Test func nestedAndUnchangedObjectsAreNoOrphans() async throws {
    struct Topic: Storable {
      var id: Int
      var revision: Int = 1
      var related: [Topic] = []
      static let table = StoreTable<Topic>("topics").skippingUnmodified(by: Indexed("revision", \.revision))
    }
    let fixture = try Fixture { CollectionScope("topics") { _ in Topic.all } }
    try await fixture.store.save((1...4).map { Topic(id: $0) })
    let body = #"[{"id":1,"revision":1},{"id":2,"revision":2,"related":[{"id":3,"revision":1}]}]"#
    fixture.server.on(.get, "/topics", reply: .json(body))

    try await fixture.manager.load([Topic].self, from: "topics")
    #expect(try await fixture.store.fetch(Topic.all).map(\.id) == [1, 2, 3])
  }

  @Test func theAnswerToAnotherMethodDeletesNothing() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    fixture.server.on(.post, "/tickets", reply: .json(ticketList([2])))
    try await fixture.manager.send(RESTRequest(.post, "tickets"), returning: [Ticket].self)
    #expect(try await fixture.ids == [1, 2])
  }
}
