import Foundation
import Restive
import RestiveTesting
import Testing

/// No account drops or changes another's unsent write.
@Suite(.onEachTransport) struct OutboxAccountTests {
  let fixture: Fixture
  let draft: Reference<Ticket>
  let write: QueuedWrite

  /// Ann has a draft, and Bob is signed in.
  init() async throws {
    fixture = try Fixture()
    fixture.manager.client.configuration.account = "ann"
    draft = try await fixture.outbox.create(Ticket(title: "a", owner: Person(id: 0, name: "new")))
    write = try #require(await fixture.outbox.writes.first)
    fixture.manager.client.configuration.account = "bob"
  }

  func expectRefusal(sourceLocation: SourceLocation = #_sourceLocation, _ call: () async throws -> Void) async throws {
    let before = try await fixture.outbox.writes
    let error = await #expect(throws: OutboxError.self, sourceLocation: sourceLocation) { try await call() }
    #expect(error?.code.description == "otherAccount", sourceLocation: sourceLocation)
    #expect(try await fixture.outbox.writes == before, sourceLocation: sourceLocation)
  }

  @Test func anothersDraftIsNotDroppedOrChanged() async throws {
    try await expectRefusal { try await fixture.outbox.update(draft) { $0.owner?.name = "b" } }
    try await expectRefusal { try await fixture.outbox.amend(write, as: Ticket.self) { $0.title = "b" } }
    try await expectRefusal { try await fixture.outbox.resolve(write, .discard) }
    try await expectRefusal { try await fixture.outbox.delete(draft) }
  }

  @Test func aDraftThatAnothersWriteNeedsIsNotDropped() async throws {
    try await fixture.outbox.create(Remark(text: "b", ticket: draft))
    fixture.manager.client.configuration.account = "ann"

    try await expectRefusal { try await fixture.outbox.delete(draft) }
    try await expectRefusal { try await fixture.outbox.resolve(write, .discard) }
  }

  @Test func aHandlerThatWouldDropAnothersWriteDoesNotStopTheRound() async throws {
    try await fixture.outbox.create(Remark(text: "b", ticket: draft))
    fixture.manager.client.configuration.account = "ann"
    try await fixture.manager.router.add(OutboxPolicy.manual { $0.onConflict = { _, _ in .discard } })
    fixture.server.on(.post, "/tickets", reply: StubResponse(status: 409))

    #expect(try await fixture.outbox.flush().map(\.account) == ["ann", "bob"])
  }

  @Test func withNobodySignedInTheAppMayClearAnyWrite() async throws {
    try await fixture.outbox.create(Remark(text: "b", ticket: draft))
    fixture.manager.client.configuration.account = nil

    try await fixture.outbox.resolve(write, .discard)
    #expect(try await fixture.outbox.pendingCount == 0)
  }

  @Test func aDirectDeleteLeavesAnothersEdit() async throws {
    _ = try await fixture.serveTickets([4])
    try await fixture.outbox.update(Ticket(id: 4)) { $0.title = "b" }
    fixture.manager.client.configuration.account = "ann"

    try await fixture.manager.delete(Ticket(id: 4))
    #expect(try await fixture.outbox.writes.map(\.account) == ["ann", "bob"])
  }
}
