import Foundation
import Restive
import RestiveTesting
import Testing

/// A queued delete tells the app's own writes from other people's.
@Suite(.onEachTransport) struct DeleteConflictTests {
  let reference: Reference<Doc> = Reference(id: 1)

  @Test(arguments: DocServer.preconditions, DocServer.Answer.allCases)
  func onesOwnEditIsNoConflict(precondition: WritePrecondition, answer: DocServer.Answer) async throws {
    for flushesEach in [false, true] {
      let server = try await DocServer(precondition)
      let copy = try await server.stored
      server.answers.withLock { $0 = [answer, answer] }
      for title in ["m", "n"] {
        try await server.outbox.update(reference) { $0.title = title }
        if flushesEach { #expect(try await server.conflicts() == []) }
      }
      try await server.outbox.delete(copy)
      try await server.outbox.flush()

      #expect(try await server.conflicts() == [])
      #expect(server.isDeleted)
    }
  }

  @Test(arguments: DocServer.preconditions, [true, false])
  func onesOwnRequestIsNoConflict(precondition: WritePrecondition, isQueued: Bool) async throws {
    let server = try await DocServer(precondition)
    let copy = try await server.stored
    server.answers.withLock { $0 = [.blank] }
    if isQueued {
      try await server.outbox.enqueue(.put, relationship: "title", of: reference, body: .json(["title": "m"])) {
        $0.title = "m"
      }
    } else {
      var edited = copy
      edited.title = "m"
      try await server.fixture.manager.patch(edited, from: copy)
    }
    try await server.outbox.delete(copy)

    #expect(try await server.conflicts() == [])
    #expect(server.isDeleted)
  }

  @Test(arguments: DocServer.preconditions, DocServer.Answer.allCases)
  func onesOwnEditHidesNobodyElses(precondition: WritePrecondition, answer: DocServer.Answer) async throws {
    let server = try await DocServer(precondition)
    server.answers.withLock { $0 = [answer] }
    try await server.outbox.update(reference) { $0.title = "m" }
    try await server.outbox.flush()
    try await server.outbox.delete(reference)
    server.changeElsewhere(["likes": 1])

    #expect(try await server.conflicts().map { $0.contains("likes") } == [true])
    #expect(!server.isDeleted)
  }

  @Test(arguments: DocServer.preconditions)
  func aTimestampCountsAgainOnceItHasBeenSeen(precondition: WritePrecondition) async throws {
    let server = try await DocServer(precondition)
    server.answers.withLock { $0 = [.blank] }
    try await server.outbox.update(reference) { $0.title = "m" }
    try await server.outbox.flush()
    try await server.refresh()
    try await server.outbox.delete(reference)
    server.changeElsewhere(["unmapped": true])

    #expect(try await server.conflicts() == [["updatedAt", "version"]])
  }

  @Test(arguments: DocServer.preconditions, [true, false])
  func theAnswerToAnUnguardedRequestHidesNobodyElses(precondition: WritePrecondition, isQueued: Bool) async throws {
    let server = try await DocServer(precondition)
    let copy = try await server.stored
    try await server.fixture.manager.router.add(ResponseDescriptor(Doc.self))
    if isQueued {
      try await server.outbox.enqueue(.put, relationship: "title", of: reference, body: .json(["title": "m"])) {
        $0.title = "m"
      }
    }
    try await server.outbox.delete(reference)
    server.changeElsewhere(["likes": 1])
    var edited = copy
    edited.title = "m"
    if !isQueued { try await server.fixture.manager.patch(edited, from: copy) }

    #expect(try await server.conflicts() == [["likes"]])
  }

  @Test func aStampMayBeTheModificationKeyButNotContentOfALikeName() async throws {
    struct Package: Storable {
      var id: Int = 1
      var name: String = "a"
      var version: String = "1.0"
      var serial: Int = 1
      static let table: StoreTable<Package> = StoreTable<Package>("packages").skippingUnmodified(
        by: Indexed("serial", \.serial))
    }
    let fixture = try Fixture {
      APIRoute(Package.self, "packages/:id")
      OutboxPolicy.manual { $0.precondition = .refetch }
    }
    try await fixture.store.save(Package())
    fixture.server.on(.get, "/packages/1", reply: .json(#"{"id":1}"#))
    fixture.server.on(.patch, "/packages/1", reply: StubResponse(status: 204))
    try await fixture.outbox.update(Package()) { $0.name = "b" }
    try await fixture.outbox.flush()
    try await fixture.outbox.delete(Package())
    fixture.server.on(.get, "/packages/1", reply: .json(#"{"id":1,"name":"b","version":"2.0","serial":3}"#))

    let write = try #require(await fixture.outbox.flush().first)
    #expect(try await fixture.outbox.conflict(of: write, as: Package.self)?.properties == ["version"])
  }

  @Test func theTagOfABlankAnswerServesTheNextEdit() async throws {
    let server = try await DocServer(.entityTag)
    server.answers.withLock { $0 = [.blank] }
    for title in ["m", "n"] {
      try await server.outbox.update(reference) { $0.title = title }
      try await server.outbox.flush()
    }

    #expect(server.fixture.server.requests.map { $0.headers["If-Match"] } == [nil, #""1""#, #""2""#])
  }

  @Test(arguments: DocServer.preconditions, [["title": "x"], ["parts": [["id": 5, "text": "x"]]]] as [JSONValue])
  func theCopyIsWhatTheUserSaw(precondition: WritePrecondition, theirs: JSONValue) async throws {
    let server = try await DocServer(precondition)
    let copy = try await server.stored
    server.changeElsewhere(theirs)
    try await server.refresh()
    try await server.outbox.delete(copy)

    #expect(try await server.conflicts() == [[theirs["title"] == nil ? "parts" : "title", "updatedAt", "version"]])
    try await server.outbox.resolve(#require(await server.outbox.writes.first), .resend)
    #expect(try await server.conflicts() == [])
    #expect(server.isDeleted)
  }

  @Test(arguments: [true, false]) func anEditOfAnOwnedObjectIsAConflict(isRefreshed: Bool) async throws {
    let server = try await DocServer(.refetch)
    try await server.outbox.delete(reference)
    for text in ["x", "y"] {
      server.doc.withLock { $0?["parts"] = [["id": 5, "text": JSONValue(text)]] }
      if isRefreshed { try await server.fixture.manager.get(Doc.Part(id: 5, text: "")) }
      // The decision about "x" is made after "y" was written, and does not cover that.
      if text == "y" { try await server.outbox.resolve(#require(await server.outbox.writes.first), .resend) }
      #expect(try await server.conflicts() == [["parts"]])
    }

    try await server.outbox.resolve(#require(await server.outbox.writes.first), .resend)
    #expect(try await server.conflicts() == [])
    #expect(server.isDeleted)
  }

  @Test func onesOwnEditOfAnOwnedObjectIsNoConflict() async throws {
    let server = try await DocServer(.refetch)
    let copy = try await server.stored
    try await server.outbox.update(copy.parts[0]) { $0.text = "m" }
    try await server.outbox.delete(copy)
    try await server.fixture.store.save(Doc.Part(id: 5, text: "m", isOpen: true))

    #expect(try await server.conflicts() == [])
    #expect(server.isDeleted)
  }
}
