import Foundation
import Restive
import RestiveTesting
import Testing

/// Stands for UIKit: it hands out background tasks, and can let their time run out.
@MainActor private final class System {
  var grantsTime: Bool = true
  /// The handlers of the tasks that have not been ended.
  private(set) var handlers: [Int: @MainActor () -> Void] = [:]
  private var lastID: Int = 0

  func makeLifecycle() -> AppLifecycle {
    AppLifecycle(
      begin: { onExpiry -> Int? in
        guard self.grantsTime else { return nil }
        self.lastID += 1
        self.handlers[self.lastID] = onExpiry
        return self.lastID
      }, end: { #expect(self.handlers.removeValue(forKey: $0) != nil) })
  }

  func expire() {
    grantsTime = false
    for id in handlers.keys.sorted() { handlers[id]?() }
  }
}

@MainActor @Suite(.onEachTransport, .timeLimit(.minutes(10))) struct BackgroundTests {
  /// An app with one stored ticket, whose server answers an edit only once it is released.
  @MainActor private final class App {
    let folder: TemporaryFolder
    let server: LoopbackServer
    let store: ObjectStore
    let manager: ObjectManager
    let lifecycle: AppLifecycle
    let system: System = System()
    let release: Gate = Gate()

    init(asksForTime: Bool = true, sendsAutomatically: Bool = true) async throws {
      (folder, server) = (try TemporaryFolder(), try LoopbackServer())
      store = try ObjectStore(at: folder.storeFile)
      lifecycle = asksForTime ? system.makeLifecycle() : AppLifecycle()
      // The clock never moves, so no backoff ends.
      let client = RESTClient(baseURL: server.url, transport: EachTransport.transport) { [lifecycle] in
        ($0.lifecycle, $0.clock) = (lifecycle, ManualClock())
      }
      manager = try ObjectManager(client: client, store: store) {
        APIRoute(Ticket.self, "tickets/\(\.id)")
        APIRoute(Ticket.self, "tickets", method: .post)
        OutboxPolicy { $0.sendsAutomatically = sendsAutomatically }
      }
      server.on(.patch, "/tickets/1") { [release] _ in
        await release.wait()
        return StubResponse(status: 204)
      }
      server.on(.post, "/tickets") { [release] _ in
        await release.wait()
        return .json(#"{"id":5,"title":"new"}"#)
      }
      try await store.save(Ticket(id: 1, title: "a"))
    }

    func edit() async throws { try await manager.outbox.update(Ticket(id: 1, title: "a")) { $0.title = "b" } }

    var holdsLock: Bool {
      let descriptor = open(folder.storeFile.path + "-outbox.lock", O_RDWR)
      defer { close(descriptor) }
      return descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0
    }

    /// Enters the background, and returns when the store is suspended and no time is borrowed.
    func rest() async throws {
      try manager.suspendStoreInBackground()
      lifecycle.didEnterBackground()
      try await wait { store.isSuspended && system.handlers.isEmpty }
    }

    func waitUntilSent() async throws {
      for try await writes in try manager.outbox.observe() where writes.isEmpty { return }
    }

    func wait(until condition: () -> Bool) async throws {
      while !condition() {
        try Task.checkCancellation()
        await Task.yield()
      }
    }
  }

  @Test func aWriteIsFinishedOnBorrowedTime() async throws {
    let app = try await App()
    try await app.edit()
    await app.server.waitForRequests(1)
    app.lifecycle.didEnterBackground()
    #expect(app.holdsLock && app.system.handlers.count == 1)
    await app.release.open()
    try await app.waitUntilSent()
    try await app.wait { app.system.handlers.isEmpty }
    #expect(!app.holdsLock && app.server.requests.count == 1)
  }

  @Test(arguments: [true, false]) func withoutTimeTheOutboxStopsUntilTheAppIsBack(asksForTime: Bool) async throws {
    let app = try await App(asksForTime: asksForTime)
    try await app.edit()
    await app.server.waitForRequests(1)
    app.lifecycle.didEnterBackground()
    app.system.expire()
    #expect(app.system.handlers.isEmpty)
    try await app.wait { !app.holdsLock }
    #expect(try await app.manager.outbox.writes.map(\.state) == [.waiting])

    await app.release.open()
    app.system.grantsTime = true
    app.lifecycle.didBecomeActive()
    // If the app is back before the sender has noticed its stop, that waits out a backoff.
    let time = Task {
      while !Task.isCancelled { await (app.manager.client.configuration.clock as? ManualClock)?.advanceToNextSleeper() }
    }
    defer { time.cancel() }
    try await app.waitUntilSent()
    #expect(app.server.requests.count == 2)
  }

  @Test func aFlushInTheBackgroundSendsOnlyIfItGetsTime() async throws {
    let app = try await App(sendsAutomatically: false)
    try await app.edit()
    await app.release.open()
    app.lifecycle.didEnterBackground()
    app.system.grantsTime = false
    await #expect(throws: CancellationError.self) { try await app.manager.outbox.flush() }
    #expect(app.server.requests.isEmpty)
    app.system.grantsTime = true
    #expect(try await app.manager.outbox.flush().isEmpty)
  }

  @Test func aSuspendedStoreHoldsNoLockAndOnlyReads() async throws {
    let app = try await App(sendsAutomatically: false)
    try await app.edit()
    let flush = Task { try await app.manager.outbox.flush() }
    await app.server.waitForRequests(1)
    await app.store.suspend()
    #expect(app.store.isSuspended && !app.holdsLock)
    await #expect(throws: CancellationError.self) { try await flush.value }
    #expect(try await app.manager.outbox.writes.map(\.state) == [.waiting])
    #expect(try await app.store.fetch(Ticket.all).map(\.title) == ["b"])
    let writes: [() async throws -> Void] = [
      { try await app.store.save(Ticket(id: 2, title: "c")) }, { try await app.store.reset() },
      { try await app.manager.outbox.flush() },
    ]
    for write in writes {
      let error = await #expect(throws: StoreError.self) { try await write() }
      #expect(error?.code == .suspended)
    }

    app.store.resume()
    await app.release.open()
    #expect(try await app.manager.outbox.flush().isEmpty)
  }

  @Test(arguments: [true, false]) func theStoreFollowsTheAppOnceTheOutboxHasHadItsTime(expires: Bool) async throws {
    let app = try await App()
    try app.manager.suspendStoreInBackground()
    try await app.edit()
    await app.server.waitForRequests(1)
    app.lifecycle.didEnterBackground()
    try await app.wait { app.system.handlers.count == 3 }
    #expect(!app.store.isSuspended)
    if expires { app.system.expire() } else { await app.release.open() }
    try await app.wait { app.store.isSuspended }
    #expect(!app.holdsLock)
    #expect(try await app.manager.outbox.pendingCount == (expires ? 1 : 0))

    await app.release.open()
    app.system.grantsTime = true
    app.lifecycle.didBecomeActive()
    #expect(!app.store.isSuspended)
    try await app.waitUntilSent()
    try await app.wait { app.system.handlers.isEmpty }
  }

  @Test func timeIsBorrowedBeforeTheNotificationReturns() async throws {
    let app = try await App(sendsAutomatically: false)
    try app.manager.suspendStoreInBackground()
    app.lifecycle.didEnterBackground()
    #expect(app.system.handlers.count == 1)
  }

  @Test func aLaunchInTheBackgroundSuspendsAndASecondCallChangesNothing() async throws {
    let app = try await App(sendsAutomatically: false)
    app.lifecycle.didEnterBackground()
    try await app.rest()
    try app.manager.suspendStoreInBackground()
    #expect(app.store.isSuspended)
  }

  @Test func anEditWakesTheStoreForAsLongAsThereIsTime() async throws {
    let app = try await App(sendsAutomatically: false)
    try await app.rest()
    try await app.edit()
    try await app.wait { app.store.isSuspended && app.system.handlers.isEmpty }
    #expect(try await app.manager.outbox.pendingCount == 1)

    app.system.grantsTime = false
    let error = await #expect(throws: StoreError.self) { try await app.store.save(Ticket(id: 2, title: "c")) }
    #expect(error?.code == .suspended)
    try await app.store.whileResumed {
      try await app.store.whileResumed { await app.store.suspend() }
      try await app.store.save(Ticket(id: 2, title: "c"))
    }
    #expect(app.store.isSuspended)
  }

  @Test(arguments: [true, false]) func aPostUnderWayIsStoredAndALateOneIsNotSent(expires: Bool) async throws {
    let app = try await App(sendsAutomatically: false)
    try app.manager.suspendStoreInBackground()
    let post = Task { try await app.manager.post(Ticket(id: 0, title: "new")) }
    await app.server.waitForRequests(1)
    app.lifecycle.didEnterBackground()
    if expires { app.system.expire() }
    #expect(app.store.isSuspended == expires)
    await app.release.open()
    if !expires { _ = try await post.value }

    app.system.grantsTime = false
    try await app.wait { app.store.isSuspended }
    let error = await #expect(throws: StoreError.self) { try await app.manager.post(Ticket(id: 0, title: "late")) }
    #expect(error?.code == .suspended && app.server.requests.count == 1)
    app.lifecycle.didBecomeActive()
    #expect(try await post.value.id == 5)
    #expect(try await app.store.count(Ticket.all) == 2)
  }

  @Test(arguments: [true, false]) func anEndlessWriteIsRolledBackUnlessTheStoreResumes(resumes: Bool) async throws {
    let app = try await App(sendsAutomatically: false)
    let (hasBegun, mayEnd) = (Locked(false), Locked(false))
    let write = Task {
      try await app.store.transaction { transaction in
        hasBegun.withLock { $0 = true }
        repeat { try transaction.save(Ticket(id: 2, title: "c")) } while !mayEnd.withLock({ $0 })
      }
    }
    try await app.wait { hasBegun.withLock { $0 } }
    if resumes {
      // This runs as soon as `suspend()` leaves the main actor.
      Task {
        app.store.resume()
        mayEnd.withLock { $0 = true }
      }
    }
    await app.store.suspend()
    var error: StoreError?
    if case .failure(let failure) = await write.result { error = failure as? StoreError }
    #expect(error?.code == (resumes ? nil : .suspended) && app.store.isSuspended == !resumes)
    #expect(try await app.store.count(Ticket.all) == (resumes ? 2 : 1))
  }

  @Test func anObserverAndAStreamOutlastASuspension() async throws {
    struct Label: Storable {
      var id: Int
      static let table: StoreTable<Label> = StoreTable("labels")
    }
    let app = try await App(sendsAutomatically: false)
    app.server.on(.get, "/events") { [release = app.release] _ in
      await release.wait()
      let event = Data("id: 1\ndata: {\"id\":7,\"title\":\"e\"}\n\n".utf8)
      return StubResponse(status: 200, headers: ["Content-Type": "text/event-stream"], body: event)
    }
    let follow = Task { try await app.manager.follow(Ticket.self, from: "events") }
    defer { follow.cancel() }
    await app.server.waitForRequests(1)
    await app.store.suspend()
    await app.release.open()
    let labels = Task { try await app.store.observe(Label.all).first { @Sendable _ in true } }
    try await app.wait { app.store.waitingForSuspension == 2 }
    app.store.resume()
    #expect(try await labels.value?.isEmpty == true)
    for try await tickets in app.store.observe(Ticket.all) where tickets.count == 2 { break }
  }

  @Test func aSuspendedStoreExports() async throws {
    let app = try await App(sendsAutomatically: false)
    await app.store.suspend()
    let copy = app.folder.storeFile.appendingPathExtension("copy")
    try await app.store.export(to: copy)
    #expect(try await ObjectStore(at: copy).count(Ticket.all) == 1)
  }

  @Test func followingTheAppNeedsALifecycle() throws {
    #expect(throws: RouteError.self) { try Fixture().manager.suspendStoreInBackground() }
  }
}
