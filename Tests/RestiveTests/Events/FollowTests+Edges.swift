import Foundation
import Restive
import RestiveTesting
import Testing

extension FollowTests {
  @Test(arguments: ["", #"{"id":1,"title":"mine","note":null}"#], [true, false])
  func theAnswerToAWriteUndoesNoEvent(body: String, isQueued: Bool) async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    fixture.server.on(.patch, "/tickets/1") { _ in
      try await follow(
        Self.upsert(1, ticket: 1, "mine") + Self.event(2, #"{"id":1,"title":"later","note":"n"}"#), in: fixture)
      return .json(body)
    }
    if isQueued {
      try await fixture.manager.outbox.update(Reference<Ticket>(id: 1)) { $0.title = "mine" }
      #expect(try await fixture.manager.outbox.flush() == [])
    } else {
      try await fixture.manager.patch(Ticket(id: 1, title: "mine"))
    }
    #expect(try await fixture.tickets == [Ticket(id: 1, title: "later", note: "n")])
  }

  @Test func thePositionReplacesThatInThePath() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/changes", reply: .lines(#"{"seq":8,"id":1,"title":"a"}"# + "\n"), .noMore)
    try await fixture.manager.follow(
      Ticket.self, from: "changes?after=0&all=1", using: .lines(id: "seq", parameter: "after").eager)
    #expect(fixture.sent == ["GET /changes?after=0&all=1", "GET /changes?all=1&after=8"])
  }

  @Test func anEventMayReportAFailure() async throws {
    let fixture = try Fixture { APIConventions { $0.errors = .when("ok", is: false) } }
    let text = Self.event(1, #"{"ok":false,"id":5,"title":"bad"}"#) + Self.upsert(2, ticket: 2)
    await #expect(throws: ResponseError.self) { try await follow(text, in: fixture) }
    try await follow(text, in: fixture, FollowOptions { $0.onUnreadable = { _, _ in } })
    #expect(try await fixture.ids == [2])
  }

  @Test(arguments: [true, false]) func bareIDsDeleteWhereTheObjectsWouldBe(isEnvelope: Bool) async throws {
    let fixture = try Fixture()
    let place: any APIComponent =
      isEnvelope
      ? APIConventions { $0.envelope = APIEnvelope("data") } : ResponseDescriptor(Ticket.self, keyPath: "data")
    try await fixture.manager.router.add([place])
    try await fixture.save(1...4)
    try await follow(
      Self.event(1, #"{"data":[1,2]}"#, name: "delete") + Self.event(2, #"{"data":3}"#, name: "delete"), in: fixture)
    #expect(try await fixture.ids == [4])
  }

  @Test func aListsTotalFollowsADeletionOnce() async throws {
    let (fixture, list) = (try Fixture(), RESTResource<[Ticket]>("list"))
    fixture.server.on(
      .get, "/list", reply: .json(ticketList([1, 2]), headers: ["X-Total-Count": "4", "Link": "<?page=2>; rel=next"]),
      .json(ticketList([3, 4]), headers: ["X-Total-Count": "3"]))
    _ = try await fixture.manager.load(list)
    try await follow(Self.event(1, "2", name: "delete"), in: fixture)
    #expect(try await fixture.manager.info(for: list)?.total == 3)
    _ = try await fixture.manager.loadMore(list)
    #expect(try await fixture.manager.info(for: list)?.total == 3)
  }

  @Test(arguments: ["", "id: 4\n\n"]) func anEmptyIDDoesNotLeadBackToTheFirst(start: String) async throws {
    let (fixture, options) = (try Fixture(), FollowOptions { $0.firstID = "0" })
    #expect(try await follow(start + "id\ndata: []\n\n", in: fixture, options) == "0")
    #expect(try await follow(Self.upsert(5, ticket: 1), in: fixture, options) == nil)
    #expect(try await follow("", in: fixture, options) == "5")
  }
}
