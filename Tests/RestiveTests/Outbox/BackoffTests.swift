import Restive
import RestiveTesting
import Testing

/// When an outbox that sends by itself tries a failed write again. The server answers every edit with a 500.
@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct BackoffTests {
  let fixture: Fixture
  let clock: ManualClock = ManualClock()
  let manager: ObjectManager

  init() async throws {
    fixture = try Fixture()
    _ = try await fixture.serveTickets([1, 2])
    // No connection is kept, so a request to the stopped server is known not to have left.
    fixture.server.on(.patch, "/tickets/:id", reply: StubResponse(status: 500, headers: ["Connection": "close"]))
    manager = try fixture.automaticManager(on: clock)
  }

  private var methods: [HTTPMethod] { fixture.server.requests.map(\.method) }

  private func edit(_ id: Int) async throws { try await manager.outbox.update(Ticket(id: id)) { $0.title = "a" } }

  private func waitForWrites(_ condition: ([QueuedWrite]) -> Bool) async throws {
    _ = try await manager.outbox.observe().first(where: condition)
  }

  @Test func aRetryGoesOnTimeAmidNewWrites() async throws {
    let (allQueued, ids) = (Gate(), Log<Void>())
    fixture.server.on(.patch, "/tickets/1", reply: StubResponse(status: 500), StubResponse(status: 204))
    fixture.server.on(.post, "/tickets") { [clock] _ in
      await allQueued.wait()
      clock.advance(by: .milliseconds(400))
      ids.append(())
      return .json(#"{"id":\#(100 + ids.values.count)}"#)
    }
    try await edit(1)
    await clock.waitForSleeper()

    for _ in 1...5 { try await manager.outbox.create(Ticket(title: "new")) }
    await allQueued.open()
    try await waitForWrites { $0.isEmpty }

    #expect(methods == [.patch, .post, .post, .post, .patch, .post, .post])
  }

  @Test func aWriteThatIsAmendedAfterItsLastAttemptGoesAtOnce() async throws {
    try await edit(1)
    await clock.waitForSleeper()
    fixture.server.on(.patch, "/tickets/1", reply: StubResponse(status: 503))
    while try await manager.outbox.writes.first?.state != .failed { _ = try? await manager.outbox.flush() }

    fixture.server.on(.patch, "/tickets/1", reply: StubResponse(status: 204))
    try await manager.outbox.amend(manager.outbox.writes[0], as: Ticket.self) { $0.title = "b" }
    try await waitForWrites { $0.isEmpty }
    #expect(fixture.sent.last == #"PATCH /tickets/1 {"title":"b"}"#)
  }

  @Test func aNewWriteThatFindsTheServerDownDoesNotMoveARetry() async throws {
    try await edit(1)
    await clock.waitForSleeper()
    clock.advance(by: .milliseconds(750))

    fixture.server.stop()
    try await manager.outbox.create(Ticket(title: "down"))
    try await waitForWrites { $0.count == 2 && $0[1].failure != nil }
    #expect(await clock.waitForSleeper() == .milliseconds(250))
    try fixture.server.restart()
    try await manager.outbox.create(Ticket(title: "up"))
    try await waitForWrites { $0.count == 1 }

    #expect(await clock.waitForSleeper() == .milliseconds(250))
    #expect(methods == [.patch, .post, .post])
  }

  @Test func eachWriteHasABackoffOfItsOwn() async throws {
    try await edit(1)
    for seconds in [1, 2] { try #require(await clock.advanceToNextSleeper() == .seconds(seconds)) }
    try #require(await clock.waitForSleeper() == .seconds(4))

    try await edit(2)
    try await waitForWrites { $0.map(\.attempts) == [3, 1] }
    for seconds in [1, 2, 1] { try #require(await clock.advanceToNextSleeper() == .seconds(seconds)) }
    await clock.waitForSleeper()

    #expect(fixture.server.requests.map(\.path) == [1, 1, 1, 2, 2, 2, 1].map { "/tickets/\($0)" })
  }

  @Test func aFailureInAFlushStartsABackoff() async throws {
    fixture.server.stop()
    try await edit(1)
    await clock.waitForSleeper()
    try fixture.server.restart()

    // The sender may get an attempt in before the flush, but none after it.
    let attempts = try await manager.outbox.flush().map(\.attempts)
    try await manager.outbox.create(Ticket(title: "new"))
    try await waitForWrites { $0.count == 1 }

    #expect(try await manager.outbox.writes.map(\.attempts) == attempts)
  }

  @Test func aWriteThatTheAppResendsStartsAnew() async throws {
    try await edit(1)
    await clock.advanceToNextSleeper()
    try #require(await clock.waitForSleeper() == .seconds(2))

    try await manager.outbox.resolve(manager.outbox.writes[0], .resend)
    try await manager.outbox.create(Ticket(title: "new"))
    try await waitForWrites { $0.count == 1 }

    #expect(methods == [.patch, .patch, .patch, .post])
    #expect(await clock.waitForSleeper() == .seconds(1))
  }
}
