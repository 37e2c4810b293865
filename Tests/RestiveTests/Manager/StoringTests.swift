import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct StoringTests {
  @Test func aResponseMergesWithTheStoredRowAndNotTheCallersCopy() async throws {
    let fixture = try Fixture()
    try await fixture.store.save(Ticket(id: 4, title: "oak", note: "dry", isStarred: true))
    fixture.server.on(.get, "/tickets/4", reply: .json(#"{"id":4,"note":null}"#))

    let ticket = try await fixture.manager.get(Ticket(id: 4, title: "stale"))

    #expect(ticket == Ticket(id: 4, title: "oak", note: nil, isStarred: true))
    #expect(try await fixture.tickets == [ticket])
  }

  @Test func aPostTakesTheServersID() async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: .json(#"{"id":9223372036854775807}"#, status: 201))
    let created = try await fixture.manager.post(Ticket(title: "new", isStarred: true))
    #expect(try await fixture.tickets == [Ticket(id: .max, title: "new", isStarred: true)])
    #expect(try fixture.manager.router.url(for: created).lastPathComponent == "9223372036854775807")
  }

  @Test func anEditThatIsAnsweredWithNoBodyIsStored() async throws {
    let fixture = try Fixture()
    fixture.server.on(.patch, "/tickets/4", reply: StubResponse(status: 204))
    try await fixture.store.save(Ticket(id: 4, title: "old", note: "newer than the copy"))

    try await fixture.manager.patch(Ticket(id: 4, title: "new"), from: Ticket(id: 4, title: "old"))

    #expect(try await fixture.tickets == [Ticket(id: 4, title: "new", note: "newer than the copy")])
  }

  @Test func parallelResponsesShareOneRowForAnEmbeddedObject() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets/:id") {
      .json(#"{"id":\#($0.arguments["id"]!),"title":"t","owner":{"id":12,"name":"s"}}"#)
    }
    _ = try await fixture.manager.batch(.get, (1...20).map { Ticket(id: $0) }).values
    #expect(try await fixture.store.count(Person.all) == 1)
    #expect(try await fixture.tickets.map(\.owner?.id) == Array(repeating: 12, count: 20))
  }

  @Test(arguments: [
    (204, false, true), (200, false, true), (410, false, true), (404, false, false), (404, true, true),
    (500, true, false),
  ])
  func aDeleteRemovesTheRowOnlyWhenTheServerAgrees(status: Int, notFoundCounts: Bool, isRemoved: Bool) async throws {
    let fixture = try Fixture()
    try await fixture.save([4])
    fixture.server.on(
      .delete, "/tickets/4", reply: status == 204 ? StubResponse(status: 204) : .text("not JSON", status: status))

    let outcome: Void? = try? await fixture.manager.delete(
      Ticket(id: 4), options: RequestOptions { $0.treatsNotFoundAsDeleted = notFoundCounts })

    #expect((outcome != nil) == isRemoved)
    #expect(try await fixture.ids == (isRemoved ? [] : [4]))
  }

  @Test func aCallCanPreviewOrSkipTheStore() async throws {
    let fixture = try Fixture()
    try await fixture.store.save(Ticket(id: 4, title: "old", note: "kept"))
    fixture.server.on(.get, "/tickets/4", reply: .json(#"{"id":4,"title":"new"}"#))

    let preview = try await fixture.manager.load(
      Ticket.self, from: "tickets/4", options: RequestOptions { $0.storage = .preview })
    let skipping = try await fixture.manager.load(
      Ticket.self, from: "tickets/4", options: RequestOptions { $0.storage = .skip })

    #expect(preview == Ticket(id: 4, title: "new", note: "kept"))
    #expect(skipping == Ticket(id: 4, title: "new"))
    #expect(try await fixture.tickets.map(\.title) == ["old"])
  }

  @Test(arguments: [false, true])
  func aLateResponseDoesNotUndoANewerWrite(isDeletion: Bool) async throws {
    let (fixture, gate) = (try Fixture(), Gate())
    try await fixture.save([4])
    fixture.server.on(.get, "/tickets/4") { _ in
      await gate.wait()
      return .json(#"{"id":4,"title":"older"}"#)
    }
    fixture.server.on(.put, "/tickets/4", reply: .json(#"{"id":4,"title":"newer"}"#))
    fixture.server.on(.delete, "/tickets/4", reply: StubResponse(status: 204))

    async let slow = fixture.manager.get(Ticket(id: 4))
    await fixture.server.waitForRequests(1)
    if isDeletion {
      try await fixture.manager.delete(Ticket(id: 4))
    } else {
      try await fixture.manager.put(Ticket(id: 4))
    }
    await gate.open()
    _ = try await slow

    #expect(try await fixture.tickets.map(\.title) == (isDeletion ? [] : ["newer"]))
  }

  @Test(arguments: [(HTTPMethod.delete, [String]()), (.put, ["newer"]), (.get, ["edited"])])
  func aLateAnswerToAWriteGivesWayToLaterWritesButNotToReads(meanwhile: HTTPMethod, titles: [String]) async throws {
    let (fixture, gate) = (try Fixture(), Gate())
    try await fixture.save([4])
    fixture.server.on(nil, "/tickets/4") { request in
      if request.method == .patch { await gate.wait() }
      return .json(#"{"id":4,"title":"\#([.patch: "edited", .put: "newer"][request.method] ?? "not yet edited")"}"#)
    }

    async let slow = fixture.manager.patch(Ticket(id: 4))
    await fixture.server.waitForRequests(1)
    _ = try await fixture.manager.batch(meanwhile, [Ticket(id: 4)]).values
    await gate.open()
    _ = try await slow

    #expect(try await fixture.tickets.map(\.title) == titles)
  }

  @Test func aListingDoesNotShareARequestThatBeganBeforeAWrite() async throws {
    let (fixture, gate) = (try Fixture(), Gate())
    fixture.manager.client.configure { $0.sharesIdenticalRequests = true }
    fixture.server.on(.get, "/tickets") { _ in
      await gate.wait()
      return .json("[]")
    }
    async let older = fixture.manager.load([Ticket].self, from: "tickets")
    await fixture.server.waitForRequests(1)
    try await fixture.save([1])
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1])))

    #expect(try await fixture.manager.load([Ticket].self, from: "tickets").count == 1)
    await gate.open()
    _ = try await older
    #expect(try await fixture.ids == [1])
  }

  @Test func deletingOnTheServerDropsTheObjectsQueuedWrites() async throws {
    let fixture = try Fixture()
    _ = try await fixture.serveTickets([4])
    try await fixture.outbox.update(Ticket(id: 4)) { $0.title = "moot" }
    try await fixture.manager.delete(Ticket(id: 4))
    #expect(try await fixture.outbox.pendingCount + fixture.ids.count == 0)
  }

  @Test func anInterceptorCanAnswerForTheManager() async throws {
    let fixture = try Fixture()
    let canned = Interceptor(method: .get, matching: "tickets") { request, _ in
      RESTResponse(body: Data(ticketList([5]).utf8), request: request)
    }
    fixture.manager.client.configure { $0.interceptors = [canned] }
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [5])
    #expect(fixture.sent.isEmpty)
  }

  @Test func entitiesAreStoredFromInsidePlainAndDynamicModels() async throws {
    struct Event: Mappable {
      var actor: Person?
      static let mapping = Mapping<Event>.dynamic(
        on: "kind", ["joined": Mapping(Event()) { Field("who", \.actor) }], otherwise: Mapping(Event()) {})
    }
    let fixture = try Fixture()
    let body = #"[{"kind":"joined","who":{"id":1,"name":"a"}},{"kind":"other","who":{"id":2,"name":"b"}}]"#
    fixture.server.on(.get, "/events", reply: .json(body))

    #expect(try await fixture.manager.load([Event].self, from: "events").map(\.actor?.id) == [1, nil])
    #expect(try await fixture.store.fetch(Person.all) == [Person(id: 1, name: "a")])
  }

  @Test func anIdentityCanComeFromAroundTheObject() async throws {
    struct Cover: Storable {
      var id: Int
      var color: String
      static let table = StoreTable<Cover>("covers")
      static let mapping = Mapping<Cover>.codable { Field("@parent.id", property: "id") }
    }
    struct Book: Codable, Mappable { var cover: Cover }
    let fixture = try Fixture()
    fixture.server.on(.get, "/books/:color") { .json(#"{"id":4,"cover":{"color":"\#($0.arguments["color"]!)"}}"#) }

    for color in ["red", "blue"] { try await fixture.manager.load(Book.self, from: "books/\(color)") }
    #expect(try await fixture.store.fetch(Cover.all).map { "\($0.id) \($0.color)" } == ["4 blue"])
  }
}
