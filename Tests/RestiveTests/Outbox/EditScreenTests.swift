import Foundation
import Restive
import RestiveTesting
import Testing

/// An update from the copy that an edit screen was opened with.
@Suite(.onEachTransport) struct EditScreenTests {
  func edited(_ original: Doc, _ change: (inout Doc) -> Void) -> Doc {
    var doc = original
    change(&doc)
    return doc
  }

  @Test(arguments: DocServer.preconditions, [false, true])
  func whatARefreshBroughtMeanwhileIsAConflict(precondition: WritePrecondition, isBehindAnother: Bool) async throws {
    let server = try await DocServer(precondition, combinesEdits: true)
    let original = try await server.stored
    server.changeElsewhere(["title": "x"])
    try await server.refresh()
    if isBehindAnother { try await server.outbox.update(original) { $0.place.city = "other screen" } }
    try await server.outbox.update(edited(original) { $0.title = "m" }, from: original)

    #expect(try await server.conflicts() == [["title"]])
    let write = try #require(await server.outbox.writes.first)
    let conflict = try #require(await server.outbox.conflict(of: write, as: Doc.self))
    #expect([conflict.base.title, conflict.mine.title, conflict.theirs.title, server.title] == ["t", "m", "x", "x"])

    try await server.outbox.resolve(write, .resend)
    try await server.outbox.update(edited(original) { $0.title = "n" }, from: original)
    #expect(try await server.conflicts() == [])
    #expect(server.title == "n")
  }

  @Test(arguments: DocServer.preconditions)
  func onlyWhatTheUserChangedIsQueued(precondition: WritePrecondition) async throws {
    let server = try await DocServer(precondition)
    let original = try await server.stored
    server.changeElsewhere(["title": "x", "place": ["zip": "y"], "parts": [["id": 5, "text": "x"]]])
    try await server.refresh()
    try await server.outbox.update(original, from: original)
    #expect(try await server.outbox.pendingCount == 0)
    try await server.outbox.update(edited(original) { $0.place.city = "m" }, from: original)

    #expect(try await server.conflicts() == [])
    let stored = try await server.stored
    #expect([stored.title, stored.place.city, stored.place.zip, stored.parts[0].text] == ["x", "m", "y", "x"])
    #expect(try server.fixture.server.requests.last?.value()["place"] == ["city": "m"])
  }

  @Test func theOriginalsVersionIsSent() async throws {
    let server = try await DocServer(.field("version"))
    let original = try await server.stored
    server.changeElsewhere(["title": "x"])
    try await server.fixture.receive(Doc.self, #"{"id":1,"version":2}"#)
    try await server.outbox.update(edited(original) { $0.title = "m" }, from: original)

    #expect(try await server.conflicts() == [["title"]])
    #expect(server.fixture.sent.contains(#"PATCH /docs/1 {"title":"m","version":1}"#))
  }

  @Test(arguments: DocServer.preconditions, DocServer.Answer.allCases)
  func onesOwnEditsAreNoConflict(precondition: WritePrecondition, answer: DocServer.Answer) async throws {
    for (flushesEach, combines) in [(false, false), (false, true), (true, false)] {
      let server = try await DocServer(precondition, combinesEdits: combines)
      let original = try await server.stored
      server.answers.withLock { $0 = [answer] }
      try await server.outbox.update(original) { ($0.title, $0.place.city) = ("a", "a") }
      for text in ["b", "d"] {
        if flushesEach { #expect(try await server.conflicts() == []) }
        try await server.outbox.update(edited(original) { ($0.title, $0.place.city) = (text, text) }, from: original)
      }

      #expect(try await server.conflicts() == [])
      #expect(server.title == "d")
    }
  }

  @Test(arguments: DocServer.preconditions, [false, true])
  func onesOwnEditOnTopOfTheirsIsNotOverwritten(precondition: WritePrecondition, isSent: Bool) async throws {
    let server = try await DocServer(precondition)
    let original = try await server.stored
    server.changeElsewhere(["title": "x"])
    try await server.refresh()
    try await server.outbox.update(original) { $0.title += "a" }
    if isSent { try await server.outbox.flush() }
    try await server.outbox.update(edited(original) { $0.title = "m" }, from: original)

    #expect(try await server.conflicts() == [["title"]])
    #expect(server.title == "xa")
  }

  @Test(arguments: DocServer.preconditions) func theirUndoingOfOnesEditIsAConflict(precondition: WritePrecondition)
    async throws
  {
    let server = try await DocServer(precondition)
    try await server.outbox.update(server.stored) { $0.title = "a" }
    try await server.outbox.flush()
    let original = try await server.stored
    server.changeElsewhere(["title": "t"])
    try await server.refresh()
    try await server.outbox.update(edited(original) { $0.title = "m" }, from: original)

    #expect(try await server.conflicts() == [["title"]])
  }

  @Test func anEditThatWasDiscardedIsNoConflict() async throws {
    let server = try await DocServer(.refetch)
    try await server.outbox.update(server.stored) { $0.title = "a" }
    let original = try await server.stored
    try await server.outbox.resolve(#require(await server.outbox.writes.first), .discard)
    try await server.outbox.update(edited(original) { $0.title = "m" }, from: original)

    #expect(try await server.conflicts() == [])
    #expect(server.title == "m")
  }

  @Test func aCopyOfADraftIsNoConflictOnceThatIsSent() async throws {
    let server = try await DocServer(.refetch)
    let (draft, taken) = (Doc(title: "d", parts: [Doc.Part(text: "a"), Doc.Part(text: "b")]), Locked<JSONValue>(.null))
    taken.withLock {
      $0 = ["id": 2, "title": "D", "version": 7, "parts": [["id": 8, "text": "a"], ["id": 9, "text": "b"]]]
    }
    try await server.fixture.manager.router.add(APIRoute(Doc.self, "docs/2", method: .post))
    server.fixture.server.on(nil, "/docs/2") { request in
      try taken.withLock { doc in
        if request.method == .patch { doc = try doc.merging(request.value()) }
        return .json("\(doc)")
      }
    }
    try await server.outbox.create(draft)
    try await server.outbox.flush()

    try await server.outbox.update(edited(draft) { $0.title = "m" }, from: draft)
    #expect(try await server.conflicts() == [])
    #expect(server.fixture.sent.last == #"PATCH /docs/2 {"title":"m"}"#)
    try await server.outbox.delete(draft)
    #expect(try await server.conflicts() == [])
    #expect(try await server.fixture.store.fetch(Doc.Part.all).map(\.id) == [5])
  }

  @Test func withoutAPreconditionTheLastWriteWins() async throws {
    let fixture = try Fixture()
    _ = try await fixture.serveTickets([1])
    let original = try await fixture.tickets[0]
    try await fixture.receive(Ticket.self, #"{"id":1,"title":"x","note":"theirs"}"#)
    try await fixture.outbox.update(Ticket(id: 1, title: "m", isStarred: true), from: original)

    #expect(try await fixture.tickets == [Ticket(id: 1, title: "m", note: "theirs", isStarred: true)])
    #expect(try await fixture.outbox.flush() == [])
    #expect(fixture.sent.last == #"PATCH /tickets/1 {"title":"m"}"#)
  }

  @Test func anEditInsideAnObjectWithItsOwnRowIsRefused() async throws {
    let server = try await DocServer(.refetch)
    let original = try await server.stored

    await #expect(throws: StoreError.self) {
      try await server.outbox.update(edited(original) { $0.parts[0].text = "m" }, from: original)
    }
  }
}
