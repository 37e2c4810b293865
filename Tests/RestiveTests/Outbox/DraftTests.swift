import Foundation
import Restive
import RestiveTesting
import Testing

/// Drafts that are given to calls which go straight to the server.
@Suite(.onEachTransport) struct DraftTests {
  func expectRefusal(sourceLocation: SourceLocation = #_sourceLocation, _ call: () async throws -> Any) async {
    let error = await #expect(throws: RouteError.self, sourceLocation: sourceLocation) { try await call() }
    #expect(error?.code == .unsentDraft, sourceLocation: sourceLocation)
  }

  @Test(arguments: [1, 3])
  func noPathIsMadeFromAPlaceholder(drafts: Int) async throws {
    let fixture = try Fixture()
    _ = try await fixture.serveTickets([4])
    let (manager, draft, edited) = (fixture.manager, Ticket(title: "d1"), Ticket(title: "edited"))
    try await manager.get(Ticket(id: 4))
    let reference = try await fixture.outbox.create(draft)
    for number in 1..<drafts { try await fixture.outbox.create(Ticket(title: "other \(number)")) }

    await expectRefusal { try await manager.get(draft) }
    await expectRefusal { try await manager.patch(edited) }
    await expectRefusal { try await manager.patch(edited, from: draft) }
    await expectRefusal { try await manager.delete(draft) }
    await expectRefusal { try await manager.load([Remark].self, relationship: "remarks", of: draft) }
    await expectRefusal { try await manager.batch(.put, [draft]).values }
    #expect(fixture.sent == ["GET /tickets/4"])

    try await fixture.outbox.flush()
    let sent = try #require(try await fixture.store.find(reference))
    #expect(try await manager.patch(sent).id == sent.id)
  }

  @Test func aDraftFromAnEarlierLaunchIsKnown() async throws {
    let fixture = try Fixture()
    try await fixture.outbox.create(Ticket(title: "draft"))
    let later = try Fixture.manager(fixture.server.url, fixture.store)
    await expectRefusal { try await later.put(Ticket(title: "draft")) }
  }

  @Test func whatOnlySharesADraftsIDIsSent() async throws {
    let fixture = try Fixture { APIRoute(Ticket.self, "tickets/:title", method: .get) }
    _ = try await fixture.serveTickets([4])
    try await fixture.outbox.create(Ticket(title: "draft"))

    #expect(try await fixture.manager.get(Ticket(title: "4")).id == 4)
    #expect(try await fixture.manager.patch(Ticket(id: 4, title: "stored")).title == "stored")
    #expect(try await fixture.manager.post(Ticket(title: "direct")).id > 100)
    #expect(try await fixture.tickets.map(\.title) == ["draft", "stored", "direct"])
  }

  @Test func aDraftWithAUUIDCanBeLookedUp() async throws {
    struct Sketch: Storable {
      var id = UUID()
      static let table = StoreTable<Sketch>("sketches")
    }
    let (fixture, draft) = (try Fixture { APIRoute(Sketch.self, "sketches/:id") }, Sketch())
    try await fixture.outbox.create(draft)
    #expect(await #expect(throws: ResponseError.self) { try await fixture.manager.get(draft) }?.status == 404)
  }
}
