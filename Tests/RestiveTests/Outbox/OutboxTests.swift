import Foundation
import Observation
import Restive
import RestiveTesting
import Testing

@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct OutboxTests {
  @Test func writesShowAtOnceSurviveARestartAndGoOutInOrder() async throws {
    let (folder, fixture) = (try TemporaryFolder(), try Fixture())
    let remote = try await fixture.serveTickets([1, 2])
    do {
      let store = try ObjectStore(at: folder.storeFile)
      let manager = try Fixture.manager(fixture.server.url, store)
      manager.client.configure { $0.authentication = .bearer("client-secret") }
      try await manager.sync(Ticket.self, from: "tickets")
      fixture.server.stop()

      try await manager.outbox.update(Ticket(id: 1)) { $0.title = "A" }
      try await manager.outbox.delete(Ticket(id: 2))
      try await manager.outbox.create(Ticket(title: "B"))
      let options = RequestOptions(headers: ["Authorization": "call-secret"])
      try await manager.outbox.enqueue(RESTRequest(.put, "tickets/1/flag", body: .json(["on": true]), options: options))
      await #expect(throws: TransportError.self) { try await manager.outbox.flush() }
      await #expect(throws: TransportError.self) { try await manager.sync(Ticket.self, from: "tickets") }
      #expect(try await store.fetch(Ticket.all.sorted(by: \.title)).map(\.title) == ["A", "B"])
      for file in try FileManager.default.contentsOfDirectory(at: folder.url, includingPropertiesForKeys: nil) {
        #expect(try Data(contentsOf: file).range(of: Data("-secret".utf8)) == nil)
      }
    }
    try fixture.server.restart()
    let manager = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile))
    #expect(try await manager.outbox.writes.map(\.attempts) == [0, 0, 0, 0])

    try await manager.outbox.flush()

    #expect(
      fixture.sent.dropFirst() == [
        #"PATCH /tickets/1 {"title":"A"}"#, "DELETE /tickets/2", #"POST /tickets {"id":0,"title":"B"}"#,
        #"PUT /tickets/1/flag {"on":true}"#,
      ])
    #expect(remote.titles == ["A", "B"])
    #expect(try await manager.outbox.pendingCount == 0)
  }

  @Test func aDraftTakesTheServersIDAndLaterWritesFollowIt() async throws {
    let fixture = try Fixture { APIRoute(Ticket.self, relationship: "note", "tickets/:id/note", method: .put) }
    let remote = try await fixture.serveTickets()
    let (first, second) = (
      try await fixture.outbox.create(Ticket(title: "first")), try await fixture.outbox.create(Ticket(title: "second"))
    )
    let remark = try await fixture.outbox.create(Remark(text: "on second", ticket: second))
    try await fixture.outbox.update(second) { $0.title = "edited" }
    try await fixture.outbox.enqueue(.put, relationship: "note", of: first, body: .json(["note": "n"])) {
      $0.note = "n"
    }
    #expect(try await fixture.store.find(first)?.note == "n")

    try await fixture.outbox.flush()

    #expect(
      fixture.sent.map { $0.prefix { $0 != "{" } } == [
        "POST /tickets ", "POST /tickets ", "POST /tickets/102/remarks ", "PATCH /tickets/102 ",
        "PUT /tickets/101/note ",
      ])
    #expect(
      try await fixture.tickets == [Ticket(id: 101, title: "first", note: "n"), Ticket(id: 102, title: "edited")])
    #expect(try await fixture.store.find(second)?.id == 102)
    #expect(try await fixture.store.find(remark)?.ticket.id == 102)
    #expect(remote.titles == ["first", "edited"])
  }

  @Test func deletingAnUnsentDraftDropsItsWritesAndItsChildrens() async throws {
    let fixture = try Fixture()
    let draft = try await fixture.outbox.create(Ticket(title: "a"))
    try await fixture.outbox.create(Remark(text: "r", ticket: draft))
    try await fixture.outbox.update(draft) { $0.title = "b" }

    try await fixture.outbox.delete(draft)

    #expect(try await fixture.outbox.pendingCount == 0)
    #expect(try await fixture.store.count(Ticket.all) + fixture.store.count(Remark.all) == 0)
  }

  @Test func aRefreshUndoesNoUnsentWrite() async throws {
    let fixture = try Fixture()
    let remote = try await fixture.serveTickets([6, 7, 8])
    try await fixture.outbox.update(Ticket(id: 6)) { $0.title = "final" }
    try await fixture.outbox.delete(Ticket(id: 7))
    try await fixture.outbox.update(Ticket(id: 8)) { $0.title = "gone there" }
    try await fixture.outbox.create(Ticket(title: "draft"))
    remote.state.withLock {
      $0.tickets[6]?["note"] = "theirs"
      $0.tickets[8] = nil
    }

    try await fixture.manager.sync(Ticket.self, from: "tickets")

    #expect(try await Set(fixture.tickets.map(\.title)) == ["final", "gone there", "draft"])
    #expect(try await fixture.store.find(Ticket.self, id: 6)?.note == "theirs")
    try await fixture.outbox.flush()
    #expect(fixture.sent[1] == #"PATCH /tickets/6 {"title":"final"}"#)
  }

  @Test func aChangeThatTheServerNeverSeesIsNotSent() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    try await fixture.outbox.update(Ticket(id: 1)) { $0.isStarred = true }
    try await fixture.outbox.flush()
    #expect(try await fixture.tickets.map(\.isStarred) == [true])
    #expect(try await fixture.outbox.pendingCount == 0)
    #expect(fixture.sent.isEmpty)
  }

  @Test func anUpdateCanBeAWholePut() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { $0.updateMethod = .put } }
    _ = try await fixture.serveTickets([1])
    try await fixture.outbox.update(Ticket(id: 1)) { $0.note = "n" }
    try await fixture.outbox.flush()
    #expect(fixture.sent == [#"PUT /tickets/1 {"id":1,"title":"t1","note":"n"}"#])
  }

  @Test func aQueuedUploadStreamsItsFile() async throws {
    let (fixture, folder) = (try Fixture(), try TemporaryFolder())
    let file = folder.url.appending(path: "log.txt")
    try Data("contents".utf8).write(to: file)
    fixture.server.on(.post, "/files", reply: StubResponse(status: 201))
    try await fixture.outbox.enqueue(RESTRequest(.post, "files", body: .multipart([.file(file, name: "f")])))
    try await fixture.outbox.flush()
    #expect(fixture.server.requests.map { $0.text.contains("contents") } == [true])
  }

  @Test func aWriteThatCouldNeverBeSentIsRefusedAtOnce() async throws {
    let fixture = try Fixture()
    #expect(
      await #expect(throws: RouteError.self) { try await fixture.outbox.create(Person(id: 0, name: "")) }?.code
        == .noRoute)
    await #expect(throws: StoreError.self) { try await fixture.outbox.update(Ticket(id: 1)) { $0.title = "x" } }
    let storeless = try ObjectManager(baseURL: fixture.server.url)
    #expect(await #expect(throws: RouteError.self) { try await storeless.outbox.flush() }?.code == .needsStore)
    #expect(try await fixture.outbox.pendingCount + fixture.store.count(Person.all) == 0)
  }

  @Test func twoManagersOnOneFileSendEachWriteOnce() async throws {
    let (folder, fixture) = (try TemporaryFolder(), try Fixture())
    let remote = try await fixture.serveTickets()
    let managers = try (1...2).map { _ in try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) }
    let elsewhere = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) {
      OutboxPolicy.manual { $0.name = "other" }
    }
    for title in ["a", "b", "c"] { try await managers[0].outbox.create(Ticket(title: title)) }
    #expect(try await elsewhere.outbox.pendingCount == 0)

    _ = try await elsewhere.batch(managers) { try await $0.outbox.flush() }.values

    #expect(remote.titles == ["a", "b", "c"])
    #expect(try await managers[1].outbox.pendingCount == 0)
  }

  @Test(arguments: [true, false])
  func writesGoOutByThemselves(whenTheNetworkReturns: Bool) async throws {
    let (fixture, clock, network) = (try Fixture(), ManualClock(), NetworkMonitor(.offline))
    let remote = try await fixture.serveTickets()
    try await fixture.outbox.create(Ticket(title: "from the last run"))
    fixture.server.stop()
    let client = RESTClient(baseURL: fixture.server.url, transport: EachTransport.transport, network: network) {
      $0.clock = clock
    }
    let manager = try ObjectManager(client: client, store: fixture.store) {
      APIRoute(Ticket.self, "tickets", method: .post)
    }

    #expect(await clock.advanceToNextSleeper() == .seconds(1))
    #expect(await clock.waitForSleeper() == .seconds(2))
    try fixture.server.restart()
    if whenTheNetworkReturns { network.report(.wifi) } else { clock.advance(by: .seconds(2)) }
    _ = try await manager.outbox.observe().first { $0.isEmpty }
    try await manager.outbox.create(Ticket(title: "online"))
    _ = try await manager.outbox.observe().first { $0.isEmpty }

    #expect(remote.titles == ["from the last run", "online"])
  }

  @MainActor @Test func aLiveRowKeepsItsIdentityWhenItsDraftIsSent() async throws {
    struct Offline: Error {}
    let fixture = try Fixture()
    _ = try await fixture.serveTickets()
    try await fixture.outbox.create(Ticket(title: "a"))
    let live = LiveQuery(Ticket.all, in: fixture.store) { throw Offline() }
    #expect(live.isLoading)
    let running = Task { await live.run() }
    defer { running.cancel() }

    await until { !live.isLoading && live.error != nil }
    let draft = try #require(live.rows.first)
    #expect(draft.hasUnsentWrites && live.error is Offline)
    try await fixture.outbox.flush()
    await until { live.rows.first?.hasUnsentWrites == false }

    #expect(live.rows.map(\.id) == [draft.id])
    #expect(live.rows.map(\.value.id) == [101])
  }

  @Test func theKeyTravelsInTheHeaderThatThePolicyNames() async throws {
    let fixture = try Fixture { OutboxPolicy.manual { $0.idempotencyHeader = "X-Request-Key" } }
    _ = try await fixture.serveTickets()
    try await fixture.outbox.create(Ticket())
    let keys: [String?] = try await fixture.outbox.writes.map(\.idempotencyKey)
    try await fixture.outbox.flush()
    #expect(fixture.server.requests.map { $0.headers["X-Request-Key"] } == keys)
  }
}
