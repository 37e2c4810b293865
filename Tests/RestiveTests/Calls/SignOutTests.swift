import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct SignOutTests {
  let fixture: Fixture
  let folder: TemporaryFolder

  init() throws {
    fixture = try Fixture()
    folder = try TemporaryFolder()
  }

  @Test func aResetLeavesNoTextInTheFiles() async throws {
    let (store, other) = (try ObjectStore(at: folder.storeFile), try ObjectStore(at: folder.storeFile))
    let manager = try Fixture.manager(fixture.server.url, store)
    try await store.save((1...500).map { Ticket(id: $0, title: "SECRET \($0)") })
    try await manager.outbox.update(Ticket(id: 1)) { $0.note = "SECRET" }
    #expect(try await other.count(Ticket.all) == 500)
    func filesWithTheText() throws -> [URL] {
      try FileManager.default.contentsOfDirectory(at: folder.url, includingPropertiesForKeys: nil)
        .filter { try Data(contentsOf: $0).contains(Data("SECRET".utf8)) }
    }
    #expect(try !filesWithTheText().isEmpty)

    try await store.reset()
    #expect(try filesWithTheText() == [])
    #expect(try await other.count(Ticket.all) == 0)
  }

  @Test func aRenewalAfterAResetDoesNotSendTheOldAccountsRequest() async throws {
    fixture.manager.client.configuration.authentication = .bearer("first") { "second" }
    let post = { @Sendable in try await fixture.manager.send(RESTRequest(.post, "pay")) }
    let error = await #expect(throws: StoreError.self) {
      try await fixture.answeringLate(.post, "/pay", StubResponse(status: 401), to: post) {
        try await fixture.store.reset()
      }
    }
    #expect(error?.code == .wasReset)
    #expect(fixture.server.requests.map { $0.headers["Authorization"] } == ["Bearer first"])
  }

  @Test func aSignOutRequestStillLeavesWithItsOwnCredentials() async throws {
    let client = fixture.manager.client
    client.configuration.authentication = .bearer("first") { "second" }
    fixture.server.on(.post, "/logout", reply: StubResponse(status: 204))
    await client.queue.suspend()
    async let logout = fixture.manager.send(RESTRequest(.post, "logout"))
    for await activity in client.queue.activity where activity.waiting == 1 { break }
    try await fixture.store.reset()
    await client.queue.resume()

    #expect(try await logout.response.status == 204)
    #expect(fixture.server.requests.map { $0.headers["Authorization"] } == ["Bearer first"])
  }

  @Test func aWaitingRequestOfTheStoresDoesNotLeaveAfterAReset() async throws {
    let queue = fixture.manager.client.queue
    await queue.suspend()
    let put = Task { try await fixture.manager.put(Ticket(id: 1)) }
    for await activity in queue.activity where activity.waiting == 1 { break }
    try await fixture.store.reset()
    await queue.resume()

    #expect(await #expect(throws: StoreError.self) { try await put.value }?.code == .wasReset)
    #expect(fixture.sent == [])
  }

  @Test(arguments: [false, true])
  func aLateAnswerDoesNotPutTheOldCookieBack(emptiesTheJar: Bool) async throws {
    let jar = try #require(fixture.manager.client.configuration.cookies)
    let reply = StubResponse(status: 204, headers: ["Set-Cookie": "sid=first"])
    let call = { @Sendable in try await fixture.manager.send(RESTRequest(.get, "slow")) }
    _ = try? await fixture.answeringLate(
      .get, "/slow", reply, to: call
    ) {
      if emptiesTheJar { jar.removeAll() } else { try await fixture.store.reset() }
      jar.store("sid=second", from: fixture.server.url)
    }
    #expect(jar.values(for: fixture.server.url) == ["sid": "second"])
  }

  @Test func aWaitingItemCarriesNeitherTheNextTokenNorTheNextCookie() async throws {
    let client = fixture.manager.client
    client.configuration.authentication = .bearer("first")
    let requests = [RESTRequest(.get, "slow"), RESTRequest(.get, "slow")]
    let batch = { @Sendable in try await client.batch(requests, maxConcurrent: 1).values }
    try await fixture.answeringLate(.get, "/slow", StubResponse(), to: batch) {
      client.configuration.cookies?.removeAll()
      client.configuration.cookies?.store("sid=second", from: fixture.server.url)
      client.configuration.authentication = .bearer("second")
    }
    #expect(
      fixture.server.requests.map { [$0.headers["Authorization"], $0.headers["Cookie"]] } == [
        ["Bearer first", nil], ["Bearer first", nil],
      ])
  }

  @Test func aPaginatorStartsAgainAfterAReset() async throws {
    fixture.servePages(of: 1) { _ in [1, 2] }
    let paginator = fixture.manager.paginator(of: Ticket.self, from: "tickets")
    try await paginator.loadNext()
    try await fixture.store.reset()

    #expect(await #expect(throws: StoreError.self) { try await paginator.loadNext() }?.code == .wasReset)
    #expect(try await paginator.loadNext().objects.map(\.id) == [1])
  }

  @Test func cancelAllReachesACallThatWaitsForTheStore() async throws {
    let (hasBegun, release) = (Gate(), DispatchSemaphore(value: 0))
    async let long: Void = fixture.store.transaction { _ in
      Task { await hasBegun.open() }
      release.wait()
    }
    await hasBegun.wait()
    let call = Task { try await fixture.receive([Ticket].self, ticketList([1])) }
    for await activity in fixture.manager.client.queue.activity where activity.isBusy { break }

    #expect(await fixture.manager.cancelAll(matching: "now") == 1)
    release.signal()
    try await long
    await #expect(throws: CancellationError.self) { try await call.value }
    #expect(fixture.sent == [])
  }

  @Test func aClosedManagerRefusesCallsAndKeepsItsWrites() async throws {
    let remote = try await fixture.serveTickets()
    try await fixture.outbox.create(Ticket(title: "kept"))
    await fixture.manager.close()

    let calls: [@Sendable (ObjectManager) async throws -> Void] = [
      { try await $0.get(Ticket(id: 1)) }, { try await $0.sync(Ticket.self, from: "tickets") },
      { try await $0.outbox.create(Ticket()) }, { try await $0.outbox.flush() },
      { _ = try await $0.batch(.get, [Ticket(id: 1)]).values },
    ]
    for call in calls {
      #expect(await #expect(throws: RouteError.self) { try await call(fixture.manager) }?.code == .closed)
    }
    try await ObjectManager(client: fixture.manager.client, store: fixture.store) {
      APIRoute(Ticket.self, "tickets", method: .post)
    }.outbox.flush()
    #expect(remote.titles == ["kept"])
  }

  @Test func anInterceptorOfAQueuedWriteCanCloseTheManager() async throws {
    let manager = fixture.manager
    manager.client.configuration.interceptors = [
      Interceptor { request, next in
        await manager.close()
        return try await next(request)
      }
    ]
    defer { manager.client.configuration.interceptors = [] }
    try await manager.outbox.create(Ticket())
    await #expect(throws: CancellationError.self) { try await manager.outbox.flush() }
    #expect(try await manager.outbox.writes.map(\.state) == [.waiting])
  }

  @Test func aClosedStoreFreesItsFilesAndRefusesCalls() async throws {
    let store = try ObjectStore(at: folder.storeFile)
    try await store.save(Ticket(id: 1))
    var results = store.observe(Ticket.all).makeAsyncIterator()
    #expect(try await results.next()?.count == 1)
    for _ in 0..<2 { try await store.close() }

    // The last connection to close moves the log into the file, which is then whole by itself.
    let alone = folder.url.appending(path: "alone.sqlite")
    try FileManager.default.copyItem(at: folder.storeFile, to: alone)
    #expect(try await ObjectStore(at: alone).count(Ticket.all) == 1)
    let calls: [() async throws -> Void] = [
      { try await store.save(Ticket(id: 2)) }, { _ = try await store.fetch(Ticket.all) }, { try await store.reset() },
      { try await store.export(to: folder.url.appending(path: "copy")) }, { _ = try await results.next() },
      { try await Fixture.manager(fixture.server.url, store).get(Ticket(id: 1)) },
    ]
    for call in calls { #expect(await #expect(throws: StoreError.self) { try await call() }?.code == .closed) }
    #expect(try await ObjectStore(at: folder.storeFile).count(Ticket.all) == 1)
  }

  @Test(arguments: [false, true])
  func aStoreWhoseFileWasRemovedRefusesWrites(isReplaced: Bool) async throws {
    let store = try ObjectStore(at: folder.storeFile)
    let outbox = try Fixture.manager(fixture.server.url, store).outbox
    try await outbox.create(Ticket())
    try FileManager.default.removeItem(at: folder.url)
    let successor = isReplaced ? try ObjectStore(at: folder.storeFile) : nil

    #expect(await #expect(throws: StoreError.self) { try await outbox.create(Ticket()) }?.code == .fileRemoved)
    #expect(await #expect(throws: StoreError.self) { try await store.reset() }?.code == .fileRemoved)
    #expect(try await successor?.count(Ticket.all) ?? 0 == 0)
  }

  @Test func aDraftOfAnotherStoreStaysOutOfPaths() async throws {
    let managers = try (0..<2).map { _ in try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) }
    _ = try? await managers[0].get(Ticket(id: 3))
    try await managers[1].outbox.create(Ticket(title: "draft"))
    #expect(
      await #expect(throws: RouteError.self) { try await managers[0].delete(Ticket(title: "draft")) }?.code
        == .unsentDraft)
  }
}
