import Foundation
import Restive
import RestiveTesting
import Testing

/// The server refuses a title that is a number, with that number as the status.
@Suite(.onEachTransport) struct OutboxFailureTests {
  @Test func aRefusedWriteIsKeptAndHoldsBackOnlyWhatDependsOnIt() async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets([1])
    let draft = try await fixture.outbox.create(Ticket(title: "422"))
    try await fixture.outbox.create(Remark(text: "waits", ticket: draft))
    try await fixture.outbox.update(draft) { $0.note = "waits" }
    try await fixture.outbox.update(Ticket(id: 1)) { $0.title = "goes" }

    try await fixture.outbox.flush()

    let refused = try #require(await fixture.outbox.writes.first)
    #expect(try await fixture.states == [.failed, .waiting, .waiting])
    #expect(refused.failure?.status == 422 && refused.failure?.body == Data(#"{"code":"refused"}"#.utf8))
    #expect(remote.titles == ["goes"])

    try await fixture.outbox.amend(refused, as: Ticket.self) { $0.title = "mended" }
    try await fixture.outbox.flush()
    #expect(remote.titles == ["goes", "mended"])
    #expect(remote.state.withLock { $0.remarks.map(\.text) } == ["waits"])
    #expect(
      fixture.server.requests[0].headers["Idempotency-Key"] != fixture.server.requests[2].headers["Idempotency-Key"])
    #expect(
      await #expect(throws: OutboxError.self) { try await fixture.outbox.resolve(refused, .resend) }?.code
        == .noSuchWrite)
  }

  @Test func discardingRestoresTheServersLatestVersion() async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets([1, 2])
    try await fixture.outbox.update(Ticket(id: 1)) { $0.title = "403" }
    try await fixture.outbox.delete(Ticket(id: 2))
    remote.put(1, title: "theirs")
    try await fixture.manager.sync(Ticket.self, from: "tickets")

    for write in try await fixture.outbox.writes { try await fixture.outbox.resolve(write, .discard) }

    #expect(try await fixture.tickets.map(\.title) == ["theirs", "t2"])
  }

  @Test func aWriteRunsOutOfAttemptsUnderOneKey() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { $0.maxAttempts = 2 } }
    _ = try await fixture.serveTickets([1])
    try await fixture.outbox.update(Ticket(id: 1)) { $0.title = "500" }

    for expected in [QueuedWrite.State.waiting, .failed, .failed] {
      try await fixture.outbox.flush()
      #expect(try await fixture.states == [expected])
    }
    let write = try #require(await fixture.outbox.writes.first)
    try await fixture.outbox.resolve(write, .resend)
    try await fixture.outbox.flush()

    #expect(
      fixture.server.requests.map { $0.headers["Idempotency-Key"] } == Array(repeating: write.idempotencyKey, count: 3))
  }

  @Test func aWriteThatIsTooOldFailsUnsent() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { $0.maxAge = .zero } }
    try await fixture.outbox.create(Ticket(title: "late"))
    try await fixture.outbox.flush()
    #expect(try await fixture.outbox.writes.map { $0.failure?.description.contains("maxAge") } == [true])
    #expect(fixture.sent.isEmpty)
  }

  @Test(arguments: ["401", "429", "503"])
  func aServerThatIsNotReadyStopsTheFlushAndCostsNoWrite(status: String) async throws {
    let fixture = try Fixture()
    _ = try await fixture.serveTickets()
    for title in [status, "next"] { try await fixture.outbox.create(Ticket(title: title)) }
    await #expect(throws: ResponseError.self) { try await fixture.outbox.flush() }
    #expect(try await fixture.states == [.waiting, .waiting])
  }

  @Test(arguments: ["409", "412"])
  func aConflictGoesToTheHandler(status: String) async throws {
    let fixture = try Fixture {
      OutboxPolicy.manual {
        $0.onConflict = { write, manager in
          #expect(await #expect(throws: OutboxError.self) { try await manager.outbox.flush() }?.code == .flushInHandler)
          try await manager.outbox.amend(write, as: Ticket.self) {
            $0.title = "merged after \(write.failure?.status ?? 0)"
          }
          return .resend
        }
      }
    }
    let remote = try await fixture.serveTickets([1])
    try await fixture.outbox.update(Ticket(id: 1)) { $0.title = status }
    try await fixture.outbox.flush()
    #expect(remote.titles == ["merged after \(status)"])
  }

  @Test func aCreateWhoseAnswerIsLostIsInDoubtAndNotResent() async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets()
    let draft = try await fixture.outbox.create(Ticket(title: "once", isStarred: true))
    remote.expect(.answerLost)

    await #expect(throws: TransportError.self) { try await fixture.outbox.flush() }
    try await fixture.outbox.flush()
    #expect(try await fixture.states == [.inDoubt])

    let found = try await fixture.manager.load([Ticket].self, from: "tickets")[0]
    try await fixture.outbox.resolve(fixture.outbox.writes[0], .taken(found))
    #expect(try await fixture.tickets == [Ticket(id: 101, title: "once", isStarred: true)])
    #expect(try await fixture.store.find(draft)?.id == 101)
    #expect(remote.titles == ["once"])
  }

  @Test func aDraftInDoubtIsDeletedOnTheServerRatherThanDropped() async throws {
    let fixture = try Fixture {
      OutboxPolicy.manual {
        $0.onDoubt = { _, manager in .taken(try await manager.load([Ticket].self, from: "tickets")[0]) }
      }
    }
    let remote = try await fixture.serveTickets()
    let draft = try await fixture.outbox.create(Ticket(title: "regretted"))
    remote.expect(.answerLost)
    _ = try? await fixture.outbox.flush()

    try await fixture.outbox.delete(draft)
    try await fixture.outbox.flush()

    #expect(remote.titles == [])
    #expect(try await fixture.ids == [])
  }

  @Test(arguments: [
    StubResponse(status: 201), .json("not JSON", status: 201), StubResponse(status: 504), .json(#"{"ok":true}"#),
  ])
  func aCreateWithAnAnswerThatNamesNoObjectIsInDoubt(answer: StubResponse) async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: answer)
    try await fixture.outbox.create(Ticket(title: "a"))
    for _ in 1...2 { try await fixture.outbox.flush() }
    #expect(try await fixture.states == [.inDoubt])
    #expect(fixture.sent.count == 1)
  }

  @Test func aCreateThatIsCancelledOnItsWayIsInDoubt() async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: .never)
    try await fixture.outbox.create(Ticket(title: "a"))
    let flush = Task { try await fixture.outbox.flush() }
    await fixture.server.waitForRequests(1)
    let write = try await fixture.outbox.writes[0]
    #expect(
      await #expect(throws: OutboxError.self) { try await fixture.outbox.resolve(write, .discard) }?.code
        == .isBeingSent)

    flush.cancel()

    await #expect(throws: CancellationError.self) { try await flush.value }
    #expect(try await fixture.states == [.inDoubt])
  }

  @Test func whatIsSafeToRepeatIsSimplyResent() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { $0.serverHonorsKeys = true } }
    let remote = try await fixture.serveTickets(honorsKeys: true)
    try await fixture.outbox.create(Ticket(title: "once"))
    remote.expect(.answerLost)
    _ = try? await fixture.outbox.flush()
    try await fixture.outbox.flush()
    #expect(remote.titles == ["once"])
    #expect(try await fixture.ids == [101])
  }

  @Test(arguments: [true, false])
  func notFoundToARepeatedDeleteCountsAsDone(onAReusedConnection: Bool) async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets([1])
    if onAReusedConnection { try await fixture.manager.get(Ticket(id: 1)) }
    try await fixture.outbox.delete(Ticket(id: 1))
    remote.expect(.answerLost)
    _ = try? await fixture.outbox.flush()
    try await fixture.outbox.flush()
    #expect(try await fixture.outbox.pendingCount == 0)
    #expect(remote.titles == [])
  }

  @Test func aCredentialThatARefusalQuotesIsNotKept() async throws {
    let server = try LoopbackServer()
    server.on(.post, "/tickets", reply: .json(#"{"detail":"Token sesame lacks access"}"#, status: 403))
    let client = RESTClient(baseURL: server.url) { $0.authentication = .bearer("sesame") }
    let manager = try ObjectManager(client: client, store: .inMemory()) {
      APIRoute(Ticket.self, "tickets", method: .post)
      OutboxPolicy.manual { _ in }
    }
    try await manager.outbox.create(Ticket(title: "draft"))
    let failure = try #require(await manager.outbox.flush().first?.failure)
    #expect(failure.body(as: [String: String].self) == ["detail": "Token REDACTED lacks access"])
    #expect(!"\(failure) \(failure.userMessage)".contains("sesame"))
  }
}
