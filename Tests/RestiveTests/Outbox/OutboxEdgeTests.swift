import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct OutboxEdgeTests {
  @Test(arguments: [(302, 200, [QueuedWrite.State.inDoubt]), (303, 503, [.inDoubt]), (303, 200, []), (307, 200, [])])
  func aRedirectedCreateCountsAsTakenOnlyWhenThatIsSure(redirect: Int, status: Int, left: [QueuedWrite.State])
    async throws
  {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: .redirect(to: "/there", status: redirect))
    fixture.server.on(nil, "/there", reply: .json(#"{"id":7}"#, status: status))
    try await fixture.outbox.create(Ticket(title: "a"))
    for _ in 1...2 { try await fixture.outbox.flush() }
    #expect(try await fixture.states == left)
    #expect(fixture.sent.count == 2)
  }

  @Test func anUpdateThatIsRedirectedToAPageIsNotTaken() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    fixture.server.on(.patch, "/tickets/1", reply: .redirect(to: "/sign-in"))
    fixture.server.on(nil, "/sign-in", reply: .text("Who are you?"))
    try await fixture.outbox.update(Ticket(id: 1)) { $0.title = "a" }
    try await fixture.outbox.flush()
    #expect(try await fixture.states == [.inDoubt])
  }

  @Test func aWriteThatWaitsInTheQueueCanBeCancelledOrAmended() async throws {
    let fixture = try Fixture()
    let (remote, queue) = (try await fixture.serveTickets(), fixture.manager.client.queue)
    try await fixture.outbox.create(Ticket(title: "first thought"))
    await queue.suspend()
    func waitingFlush() async -> Task<[QueuedWrite], any Error> {
      let flush = Task { try await fixture.outbox.flush() }
      _ = await queue.activity.first { $0.waiting == 1 }
      return flush
    }

    let cancelled = await waitingFlush()
    await fixture.manager.cancelAll()
    await #expect(throws: CancellationError.self) { try await cancelled.value }
    #expect(try await fixture.states == [.waiting])

    let held = await waitingFlush()
    try await fixture.outbox.amend(fixture.outbox.writes[0], as: Ticket.self) { $0.title = "second thought" }
    await queue.resume()
    #expect(try await held.value == [])
    #expect(remote.titles == ["second thought"])
  }

  @Test func aChildsWriteGoesOutBeforeItsParentsQueuedDelete() async throws {
    let fixture = try Fixture()
    _ = try await fixture.serveTickets([1])
    try await fixture.outbox.create(Remark(text: "last words", ticket: Reference(id: 1)))
    try await fixture.outbox.delete(Ticket(id: 1))
    try await fixture.outbox.flush()
    #expect(fixture.server.requests.map(\.path) == ["/tickets/1/remarks", "/tickets/1"])
  }

  @Test func aHandlerThatThrowsHoldsBackOnlyItsWrite() async throws {
    struct NotFound: Error {}
    let fixture = try Fixture { OutboxPolicy.manual { $0.onDoubt = { _, _ in throw NotFound() } } }
    let remote = try await fixture.serveTickets()
    for title in ["500", "fine"] { try await fixture.outbox.create(Ticket(title: title)) }
    try await fixture.outbox.flush()
    #expect(try await fixture.outbox.writes.map(\.failure?.description) == ["NotFound()"])
    #expect(remote.titles == ["fine"])
  }

  @Test func aHandlerCannotResendPastTheLimit() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { ($0.onDoubt, $0.maxAttempts) = ({ _, _ in .resend }, 3) } }
    _ = try await fixture.serveTickets()
    try await fixture.outbox.create(Ticket(title: "500"))
    for _ in 1...5 { try await fixture.outbox.flush() }
    #expect(try await fixture.states == [.failed])
    #expect(fixture.sent.count == 3)
  }

  @Test func whatMayHaveBeenCreatedCannotBeAmendedButARefusedRequestCan() async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets([1])
    try await fixture.outbox.create(Ticket(title: "500"))
    try await fixture.outbox.enqueue(RESTRequest(.patch, "tickets/1", body: .json(["title": "422"])))
    try await fixture.outbox.flush()
    let writes = try await fixture.outbox.writes

    let error = await #expect(throws: OutboxError.self) {
      try await fixture.outbox.amend(writes[0], as: Ticket.self) { $0.title = "b" }
    }
    try await fixture.outbox.amend(writes[1], body: .json(["title": "mended"]))
    try await fixture.outbox.flush()

    #expect(error?.code == .cannotAmend)
    #expect(remote.titles == ["mended"])
  }

  @Test func aRequestWithCredentialsOfItsOwnIsNotQueued() async throws {
    let fixture = try Fixture()
    let request = RESTRequest(.post, "x", options: RequestOptions { $0.authentication = .bearer("other") })
    await #expect(throws: RouteError.self) { try await fixture.outbox.enqueue(request) }
  }

  @Test(arguments: [503, 500])
  func newWritesDoNotSpendTheAttemptsOfOneThatIsWaiting(status: Int) async throws {
    let (fixture, clock) = (try Fixture(), ManualClock())
    let remote = try await fixture.serveTickets([1])
    fixture.server.on(
      .patch, "/tickets/1", reply: StubResponse(status: status, headers: ["Retry-After": "90"]),
      StubResponse(status: 204))
    let manager = try fixture.automaticManager(on: clock)
    try await manager.outbox.update(Ticket(id: 1)) { $0.title = "a" }
    #expect(await clock.waitForSleeper() == .seconds(status == 503 ? 90 : 1))

    try await manager.outbox.create(Ticket(title: "new"))
    if status == 500 {
      #expect(try await manager.outbox.observe().first { $0.count == 1 }?.map(\.attempts) == [1])
      _ = await clock.waitForSleeper()
    }
    clock.advance(by: .seconds(90))
    _ = try await manager.outbox.observe().first { $0.isEmpty }

    #expect(
      fixture.server.requests.map(\.method) == (status == 503 ? [.patch, .patch, .post] : [.patch, .post, .patch]))
    #expect(remote.titles == ["t1", "new"])
  }

  @Test func newWritesDoNotPutOffOneThatIsWaiting() async throws {
    let (fixture, clock) = (try Fixture(), ManualClock())
    _ = try await fixture.serveTickets([1])
    fixture.server.on(.patch, "/tickets/1", reply: StubResponse(status: 500), StubResponse(status: 204))
    let manager = try fixture.automaticManager(on: clock)
    try await manager.outbox.update(Ticket(id: 1)) { $0.title = "a" }
    try #require(await clock.waitForSleeper() == .seconds(1))

    for left in [750, 500, 250] {
      clock.advance(by: .milliseconds(250))
      try await manager.outbox.create(Ticket(title: "new"))
      _ = try await manager.outbox.observe().first { $0.count == 1 }
      try #require(await clock.waitForSleeper() == .milliseconds(left))
    }
    clock.advance(by: .milliseconds(250))
    _ = try await manager.outbox.observe().first { $0.isEmpty }

    #expect(fixture.server.requests.map(\.method) == [.patch, .post, .post, .post, .patch])
  }

  /// The rows are as format 1 spells them, and must stay readable.
  @Test func writesQueuedInFormatOneAreSent() async throws {
    let fixture = try Fixture()
    fixture.server.on(nil, "/:name", reply: StubResponse(status: 204))
    let requests = [
      #"{"method":"POST","path":"files?v=1","query":"eyJhIjoxfQ==","headers":{"fields":[]},"priority":0,"tags":[],"#
        + #""body":{"multipart":{"_0":[{"fields":{"json":"eyJiIjoyfQ=="}},"#
        + #"{"single":{"_0":{"source":{"data":{"_0":"dA=="}},"name":"n"}}}]}}}"#,
      #"{"method":"PUT","path":"flag","headers":{"fields":[{"name":"X-A","value":"b"}]},"priority":0,"tags":[],"#
        + #""body":{"value":{"json":"eyJvbiI6dHJ1ZX0="}},"timeout":[3,4659767778871345152]}"#,
    ]
    let table = BookkeepingTable(
      name: "restive_outbox",
      schema: """
        CREATE TABLE restive_outbox (
          id INTEGER PRIMARY KEY AUTOINCREMENT, outbox, kind, entity, entity_key, change, relationship, request, state,
          idempotency_key, attempts, date, may_have_arrived, error, status, body, details)
        """)
    let insert = """
      INSERT INTO restive_outbox (outbox, kind, request, state, idempotency_key, attempts, date, may_have_arrived)
      VALUES ('default', 'request', ?, 'waiting', 'k', 0, 1700000000.5, 0)
      """
    try await fixture.store.write {
      for request in requests { try $0.records.execute(insert, [.text(request)], on: table) }
    }

    try await fixture.outbox.flush()

    let sent = fixture.server.requests
    try #require(sent.map(\.target) == ["/files?v=1&a=1", "/flag"])
    #expect(sent[0].text.contains("name=\"b\"\r\n\r\n2") && sent[0].text.contains("name=\"n\"\r\n\r\nt"))
    #expect([sent[1].text, sent[1].headers["X-A"], sent[1].headers["Idempotency-Key"]] == [#"{"on":true}"#, "b", "k"])
  }

  @Test func anEditThatNoRequestWouldCarryIsRefused() async throws {
    let fixture = try Fixture { RequestDescriptor(Ticket.self) { ["title": $0.title] } }
    try await fixture.save([1])
    let error = await #expect(throws: OutboxError.self) {
      try await fixture.outbox.update(Ticket(id: 1)) { $0.note = "lost" }
    }
    #expect(error?.description.contains("changes note") == true)
    #expect(try await fixture.tickets.map(\.note) == [nil])
  }

  @Test func aChildKeepsItsParentWhenItsOwnAnswerIsMapped() async throws {
    struct Note: Storable {
      var id: Int = 0
      var ticket: Reference<Ticket>
      static let table = StoreTable<Note>("notes")
      static let mapping = Mapping<Note>.codable { Field("@metadata.routing.id", property: "ticket") }
    }
    let fixture = try Fixture { APIRoute(Note.self, "notes") }
    fixture.server.on(nil, "/notes", reply: .json(#"{"id":5}"#))
    try await fixture.outbox.create(Note(ticket: Reference(id: 4)))

    #expect(try await fixture.outbox.flush() == [])
    try await fixture.manager.put(Note(id: 5, ticket: Reference(id: 4)))

    #expect(try await fixture.store.fetch(Note.all).map { "\($0.ticket)" } == ["Ticket 4"])
  }
}
