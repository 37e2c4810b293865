import Foundation
import Restive
import RestiveTesting
import Testing

/// An app and its extension, each with a store of its own on one file.
@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct SharedOutboxTests {
  let folder: TemporaryFolder
  let fixture: Fixture

  init() throws { (folder, fixture) = (try TemporaryFolder(), try Fixture()) }

  private func automaticManager(_ clock: ManualClock, isReadOnly: Bool = false) throws -> ObjectManager {
    let store = try ObjectStore(at: folder.storeFile) { $0.isReadOnly = isReadOnly }
    return try fixture.automaticManager(on: clock, store: store)
  }

  private func manualManager() throws -> ObjectManager {
    try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile))
  }

  #if os(Linux) && compiler(>=6.3)
    @Test func theAppShowsAndSendsWhatAnotherProcessQueued() async throws {
      let remote = try await fixture.serveTickets()
      let app = try automaticManager(ManualClock())
      let widget = try ObjectStore(at: folder.storeFile) { $0.isReadOnly = true }
      var results = widget.observe(Ticket.filter(\.id > 0)).makeAsyncIterator()
      #expect(try await results.next() == [])

      let (file, url) = (folder.storeFile, fixture.server.url)
      await #expect(processExitsWith: .success) { [file = file as URL, url = url as URL] in
        try await Fixture.manager(url, ObjectStore(at: file)).outbox.create(Ticket(title: "shared"))
      }

      #expect(try await results.next()?.map(\.title) == ["shared"])
      #expect(remote.titles == ["shared"])
      #expect(try await app.outbox.pendingCount == 0)
    }

    @Test func anotherProcessWithASlimModelLeavesTheAppsDataRight() async throws {
      let store = try ObjectStore(at: folder.storeFile)
      try await store.save(Ticket(id: 1, title: "old", note: "kept"))
      var results = store.observe(Ticket.filter(\.project == "main")).makeAsyncIterator()
      #expect(try await results.next()?.count == 1)

      await #expect(processExitsWith: .success) { [file = folder.storeFile as URL] in
        try await ObjectStore(at: file).save(SharedOutboxTests.Headline(id: 1, title: "new"))
      }

      #expect(try await results.next() == [Ticket(id: 1, title: "new", note: "kept")])
    }

    struct Headline: Storable {
      static let table: StoreTable<Headline> = StoreTable("tickets")
      var id: Int
      var title: String
    }
  #endif

  @Test func theOutboxIsObservedAcrossStores() async throws {
    let (app, share) = (try manualManager(), try manualManager())
    var writes = try app.outbox.observe().makeAsyncIterator()
    #expect(try await writes.next()?.count == 0)

    try await share.outbox.create(Ticket(title: "a"))
    #expect(try await writes.next()?.map(\.kind) == [.create])
  }

  @Test func othersCommitsAndAttemptsDoNotCutABackoffShort() async throws {
    let (clock, remote) = (ManualClock(), try await fixture.serveTickets([1]))
    fixture.server.on(.patch, "/tickets/1", reply: StubResponse(status: 500))
    let (app, share) = (try automaticManager(clock), try manualManager())
    try await share.store?.save(Ticket(id: 1, title: "t1"))
    try await share.outbox.update(Ticket(id: 1)) { $0.title = "a" }
    _ = try await app.outbox.observe().first { $0.map(\.attempts) == [1] }
    await clock.waitForSleeper()

    try await share.store?.save(Person(id: 1, name: "unrelated"))
    try await share.outbox.flush()
    _ = try await app.outbox.observe().first { $0.map(\.attempts) == [2] }
    try await share.outbox.create(Ticket(title: "new"))

    _ = try await app.store?.observe(Ticket.self, id: 101).first { $0 != nil }
    #expect(remote.titles == ["t1", "new"])
    #expect(try await app.outbox.writes.map(\.attempts) == [2])
  }

  @Test func aWriteThatAnotherStoreAmendsIsSentAfterABackoff() async throws {
    let (clock, remote) = (ManualClock(), try await fixture.serveTickets())
    let (app, share) = (try automaticManager(clock), try manualManager())
    try await share.outbox.create(Ticket(title: "422"))
    let refused = try #require(await app.outbox.observe().first { $0.first?.state == .failed }?.first)

    try await share.outbox.amend(refused, as: Ticket.self) { $0.title = "fine" }
    let time = Task { while !Task.isCancelled { await clock.advanceToNextSleeper() } }
    defer { time.cancel() }
    _ = try await app.outbox.observe().first { $0.isEmpty }
    #expect(remote.titles == ["fine"])
  }

  @Test func aManagerOnAReadOnlyStoreShowsWritesAndSendsNone() async throws {
    try await manualManager().outbox.create(Ticket(title: "a"))
    let widget = try automaticManager(ManualClock(), isReadOnly: true)

    #expect(try await widget.outbox.pendingCount == 1)
    let error = await #expect(throws: StoreError.self) { try await widget.outbox.flush() }
    #expect(error?.code == .readOnly)
    #expect(fixture.sent == [])
  }
}
