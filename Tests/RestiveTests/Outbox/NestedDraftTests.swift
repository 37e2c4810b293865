import Foundation
import Restive
import RestiveTesting
import Testing

/// Edits of the new objects inside a draft, made through that draft.
@Suite(.onEachTransport) struct NestedDraftTests {
  let fixture: Fixture
  let draft: Reference<Doc>

  init() async throws {
    fixture = try Fixture {
      APIRoute(Doc.self, "docs/:id")
      APIRoute(Doc.self, "docs", method: .post)
    }
    draft = try await fixture.outbox.create(Doc(parts: [Doc.Part(text: "a"), Doc.Part(text: "b")]))
  }

  var storedTexts: [String] { get async throws { try await fixture.store.fetch(Doc.Part.all).map(\.text).sorted() } }

  /// The texts that each write would send.
  var queuedTexts: [[String]] {
    get async throws { try await fixture.outbox.writes.map { ($0.object as? Doc)?.parts.map(\.text) ?? [] } }
  }

  @Test func anEditGoesInTheRequestThatCreatesTheChild() async throws {
    fixture.server.on(.post, "/docs", reply: StubResponse(status: 422))
    try await fixture.outbox.flush()
    try await fixture.outbox.update(draft) { $0.parts[0].text = "c" }
    #expect(try await queuedTexts == [["c", "b"]])

    fixture.server.on(.post, "/docs", reply: .json(#"{"id":1,"parts":[{"id":7,"text":"c"},{"id":8,"text":"b"}]}"#))
    #expect(try await fixture.outbox.flush() == [])
    #expect(try await fixture.store.fetch(Doc.Part.all) == [Doc.Part(id: 7, text: "c"), Doc.Part(id: 8, text: "b")])
  }

  @Test(arguments: [false, true]) func itReachesPastLaterWrites(combinesEdits: Bool) async throws {
    try await fixture.manager.router.add(OutboxPolicy.manual { $0.combinesEdits = combinesEdits })
    try await fixture.outbox.update(draft) { $0.parts.append(Doc.Part(text: "d")) }
    try await fixture.outbox.update(draft) { ($0.title, $0.parts[0].text) = ("m", "c") }

    #expect(try await queuedTexts.prefix(2) == [["c", "b"], ["c", "b", "d"]])
    #expect(try await storedTexts == ["b", "c", "d"])
    #expect(try await fixture.store.find(draft)?.title == "m")
  }

  @Test func aChildThatIsRemovedIsNeverSent() async throws {
    try await fixture.outbox.update(draft) { $0.parts.removeFirst() }

    #expect(try await queuedTexts == [["b"]])
    #expect(try await storedTexts == ["b"])
  }

  @Test func anEditIsRefusedOnceTheServerMayHaveTheChild() async throws {
    fixture.server.on(.post, "/docs", reply: StubResponse(status: 504))
    try await fixture.outbox.flush()

    await #expect(throws: OutboxError.self) { try await fixture.outbox.update(draft) { $0.parts[0].text = "c" } }
    #expect(try await storedTexts == ["a", "b"])
  }
}
