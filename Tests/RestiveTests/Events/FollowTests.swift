import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct FollowTests {
  static func event(_ id: Int, _ data: String, name: String = "upsert") -> String {
    "id: \(id)\nevent: \(name)\ndata: \(data)\n\n"
  }

  static func upsert(_ id: Int, ticket: Int, _ title: String = "new") -> String {
    event(id, #"{"id":\#(ticket),"title":"\#(title)"}"#)
  }

  /// Follows one connection with this text, and returns the id that it was asked to start after.
  @discardableResult
  func follow(_ text: String, in fixture: Fixture, _ following: FollowOptions = .init()) async throws -> String? {
    let before = fixture.server.requests.count
    fixture.server.on(.get, "/events", reply: .events(text), .noMore)
    try await fixture.manager.follow(
      Ticket.self, from: "events", deletingOn: "delete", using: .serverSent.eager, following: following)
    return fixture.server.requests[before].headers["Last-Event-ID"]
  }

  @Test func eventsMergeInOrderAndTheNextCallGoesOnAfterThem() async throws {
    let fixture = try Fixture()
    let text =
      Self.upsert(1, ticket: 1) + Self.event(2, #"{"id":1,"note":"sparse"}"#) + Self.event(3, ticketList([2, 3]))
      + Self.event(4, #"{"id":2}"#, name: "delete") + Self.upsert(5, ticket: 2, "again") + Self.event(6, "[]")
    #expect(try await follow(text, in: fixture) == nil)
    #expect(try await fixture.tickets.map { "\($0.title) \($0.note ?? "-")" } == ["new sparse", "again -", "t3 -"])

    #expect(try await follow("", in: fixture, FollowOptions { $0.firstID = "0" }) == "6")
    #expect(try await follow(Self.upsert(7, ticket: 1), in: fixture, FollowOptions { $0.resumes = false }) == nil)
    try await fixture.store.reset()
    #expect(try await follow("", in: fixture, FollowOptions { $0.firstID = "0" }) == "0")
  }

  @Test(arguments: ["2", #""2""#, "[2,9]", #"{"id":2}"#, #"[{"id":2},{"id":9}]"#, #"{"id":2,"title":"t2"}"#])
  func aDeletionNeedsOnlyTheID(data: String) async throws {
    let fixture = try Fixture()
    try await fixture.save([1, 2])
    try await follow(Self.event(1, data, name: "delete"), in: fixture)
    #expect(try await fixture.ids == [1])
  }

  @Test func descriptorsFindTheObjectsOfAnEvent() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, path: "events", keyPath: "ticket") }
    try await fixture.save([1, 2])
    try await follow(
      Self.event(1, #"{"id":1,"ticket":{"id":3,"title":"new"}}"#)
        + Self.event(2, #"{"id":3,"ticket":{"id":1}}"#, name: "delete") + Self.event(3, "2", name: "delete"),
      in: fixture)
    #expect(try await fixture.ids == [3])
  }

  @Test(arguments: ["upsert", "delete"], ["{", "{}", "null", "", #"{"title":"no id"}"#, #"{"id":"x"}"#, "not json"])
  func anEventThatDoesNotFitEndsTheCallUnlessTheAppLetsItGo(name: String, data: String) async throws {
    let fixture = try Fixture()
    let rest = Self.event(2, data, name: name) + Self.upsert(3, ticket: 3)
    let error = await #expect(throws: MappingError.self) {
      try await follow(Self.upsert(1, ticket: 1) + rest, in: fixture)
    }
    #expect(error?.description.contains("in an event named \"\(name)\"") == true)
    #expect(try await fixture.ids == [1])

    let unreadable = Log<String?>()
    let lenient = FollowOptions { $0.onUnreadable = { event, _ in unreadable.append(event.id) } }
    #expect(try await follow(rest, in: fixture, lenient) == "1")
    #expect(unreadable.values == ["2"])
    #expect(try await fixture.ids == [1, 3])
  }

  @Test func eventsOfOtherNamesOnlyMoveThePosition() async throws {
    let (fixture, options) = (try Fixture(), FollowOptions { $0.names = ["upsert"] })
    try await follow(
      Self.upsert(1, ticket: 1) + Self.event(2, #"{"id":5,"title":""}"#, name: "user"), in: fixture, options)
    #expect(try await fixture.ids == [1])
    #expect(try await follow("", in: fixture, options) == "2")
  }

  @Test func anIDWithoutAnEventIsKeptForTheNextLaunch() async throws {
    let fixture = try Fixture()
    try await follow("id: 40\n\n", in: fixture)
    #expect(try await follow(Self.upsert(41, ticket: 1, "old") + "id: 41\n\n", in: fixture) == "40")
    try await fixture.receive(Ticket.self, #"{"id":1,"title":"newer"}"#)
    #expect(try await follow(Self.upsert(41, ticket: 1, "old") + "id: 50\n\n", in: fixture) == "41")
    #expect(try await fixture.tickets.map(\.title) == ["newer"])
    #expect(try await follow("", in: fixture) == "50")
  }

  @Test func anEventAndItsIDCommitTogether() async throws {
    struct Refusal: Error {}
    let fixture = try Fixture {
      ResponseHook.willSave { answer, _ in if answer.result.first(Ticket.self)?.id == 2 { throw Refusal() } }
    }
    await #expect(throws: Refusal.self) {
      try await follow(Self.upsert(1, ticket: 1) + Self.upsert(2, ticket: 2), in: fixture)
    }
    #expect(try await fixture.ids == [1])
    #expect(try await follow("", in: fixture) == "1")
  }

  @Test func anEventWinsOverASlowerGet() async throws {
    let fixture = try Fixture()
    try await fixture.receiveLate([Ticket].self, ticketList([1, 2, 3])) {
      try await follow(Self.upsert(1, ticket: 1) + Self.event(2, "2", name: "delete"), in: fixture)
    }
    #expect(try await fixture.tickets.map(\.title) == ["new", "t3"])
  }

  @Test func anEventThatIsSentAgainUndoesNothing() async throws {
    let fixture = try Fixture()
    try await follow(Self.upsert(1, ticket: 1, "old"), in: fixture)
    try await fixture.receive(Ticket.self, #"{"id":1,"title":"newer"}"#)
    try await follow(Self.upsert(1, ticket: 1, "old") + Self.upsert(1, ticket: 2), in: fixture)
    #expect(try await fixture.tickets.map(\.title) == ["newer", "new"])
  }

  @Test func aRevisionKeepsAnOldEventFromUndoingAnything() async throws {
    struct Page: Storable {
      var id: Int
      var version: Int
      static let table = StoreTable<Page>("pages").skippingUnmodified(by: Indexed("version", \.version))
    }
    let fixture = try Fixture()
    try await fixture.receive(Page.self, #"{"id":1,"version":5}"#)
    fixture.server.on(.get, "/events", reply: .events(Self.event(1, #"{"id":1,"version":4}"#)), .noMore)
    try await fixture.manager.follow(Page.self, from: "events", using: .serverSent.eager)
    #expect(try await fixture.store.fetch(Page.all).map(\.version) == [5])
  }

  @Test func aCallThatFallsBehindAnotherGoesOnFromThere() async throws {
    let (fixture, feed) = (try Fixture(), Feed())
    fixture.server.on(.get, "/events", reply: feed.response)
    async let slow: Void = fixture.manager.follow(
      Ticket.self, from: "events", deletingOn: "delete", using: .serverSent.eager)
    await fixture.server.waitForRequests(1)
    feed.send(Self.upsert(1, ticket: 1))
    try await fixture.store.wait(for: Ticket.self) { !$0.isEmpty }
    try await follow(Self.upsert(2, ticket: 1, "old") + Self.upsert(3, ticket: 1, "newest"), in: fixture)
    feed.send(Self.upsert(2, ticket: 1, "old"))
    try await slow

    #expect(try await fixture.tickets.map(\.title) == ["newest"])
    #expect(fixture.server.requests.last?.headers["Last-Event-ID"] == "3")
  }

  @Test(arguments: ["reset", "another store's reset", "store", "manager", "task"])
  func aSilentStreamEndsToo(cause: String) async throws {
    let (folder, server, feed) = (try TemporaryFolder(), try LoopbackServer(), Feed())
    defer { server.stop() }
    let store = try ObjectStore(at: folder.storeFile)
    let manager = try Fixture.manager(server.url, store)
    server.on(.get, "/events", reply: feed.response)
    let call = Task { try await manager.follow(Ticket.self, from: "events") }
    feed.send(Self.upsert(1, ticket: 1))
    try await store.wait(for: Ticket.self) { !$0.isEmpty }
    switch cause {
    case "reset": try await store.reset()
    case "store": try await store.close()
    case "manager": await manager.close()
    case "task": call.cancel()
    default: try await ObjectStore(at: folder.storeFile).reset()
    }

    let error = await #expect(throws: (any Error).self) { try await call.value }
    #expect(error is CancellationError == (cause == "manager" || cause == "task"))
    #expect((error as? StoreError)?.code == (cause.hasSuffix("reset") ? .wasReset : cause == "store" ? .closed : nil))
    withExtendedLifetime((feed, folder)) {}
  }

  @Test func aSilentStreamLetsTheStoreForget() async throws {
    let (fixture, feed) = (try Fixture(), Feed())
    fixture.server.on(.get, "/events", reply: feed.response)
    let call = Task { try await fixture.manager.follow(Ticket.self, from: "events") }
    feed.send(Self.upsert(1, ticket: 1))
    try await fixture.store.wait(for: Ticket.self) { !$0.isEmpty }
    // The event's own stamp goes a moment after its commit.
    while !StoreStamp(in: fixture.store.beginEpoch()).isAlone, !Task.isCancelled { await Task.yield() }
    #expect(StoreStamp(in: fixture.store.beginEpoch()).isAlone)
    call.cancel()
    feed.end()
  }

  @Test func linesAreFollowedByTheirOwnPosition() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    let text = """
      {"seq":1,"op":"upsert","ticket":{"id":2,"title":"new"}}
      {"seq":2,"op":"delete","ticket":{"id":1}}

      """
    fixture.server.on(.get, "/feed", reply: .lines(text), .noMore)
    let style = StreamStyle.lines(id: "seq", parameter: "after", name: "op", data: "ticket").eager
    for _ in 0..<2 { try await fixture.manager.follow(Ticket.self, from: "feed", deletingOn: "delete", using: style) }
    #expect(try await fixture.ids == [2])
    #expect(fixture.sent == ["GET /feed", "GET /feed?after=2", "GET /feed?after=2"])
  }

  @Test func aLineThatIsStoredNeedsItsPosition() async throws {
    let fixture = try Fixture()
    let text = #"{"op":"ping","ticket":{}}"# + "\n" + #"{"seq":1,"op":"upsert","ticket":{"id":2,"title":"new"}}"# + "\n"
    func follow(id: String) async throws {
      fixture.server.on(.get, "/feed", reply: .lines(text), .noMore)
      try await fixture.manager.follow(
        Ticket.self, from: "feed", using: .lines(id: id, parameter: "after", name: "op", data: "ticket").eager,
        following: FollowOptions { $0.names = ["upsert"] })
    }
    let error = await #expect(throws: MappingError.self) { try await follow(id: "sequence") }
    #expect(error?.path == "sequence")
    #expect(try await fixture.ids == [])
    try await follow(id: "seq")
    #expect(try await fixture.ids == [2])
  }

  @Test(arguments: [RequestOptions { $0.storage = .skip }, RequestOptions { $0.mapping.isTolerant = true }])
  func anOptionThatCannotBeHonouredThrows(options: RequestOptions) async throws {
    let fixture = try Fixture()
    await #expect(throws: RouteError.self) {
      try await fixture.manager.follow(Ticket.self, from: "x", options: options)
    }
    #expect(fixture.sent == [])
  }

  @Test(arguments: [
    (APIConventions.djangoREST, #"{"id":3,"title":"new"}"#, #"{"id":2}"#),
    (APIConventions { $0.envelope = APIEnvelope("data") }, #"{"data":{"id":3,"title":"new"}}"#, "2"),
    (
      .jsonAPI, #"{"data":{"type":"tickets","id":"3","attributes":{"title":"new"}}}"#,
      #"{"data":{"type":"tickets","id":"2"}}"#
    ),
  ])
  func eventsAndLocationsAreReadUnderAnyEnvelope(conventions: APIConventions, upsert: String, delete: String)
    async throws
  {
    let fixture = try Fixture { conventions }
    try await fixture.save([1, 2])
    try await follow(Self.event(1, upsert) + Self.event(2, delete, name: "delete"), in: fixture)
    fixture.server.on(.post, "/tickets", reply: StubResponse(status: 201, headers: ["Location": "/tickets/4"]))
    try await fixture.manager.outbox.create(Ticket(title: "queued"))
    #expect(try await fixture.manager.outbox.flush() == [])
    #expect(try await fixture.tickets.map { "\($0.id) \($0.title)" } == ["1 t1", "3 new", "4 queued"])
  }
}
