import Foundation
import Restive
import RestiveTesting
import Testing

/// Every kind of call against everything that can happen while it is on its way, from its own store and from another.
/// A new kind of call joins `CallScene.Kind`.
@Suite(.timeLimit(.minutes(10))) struct CallTableTests {
  @Test(arguments: CallScene.Kind.allCases, [false, true])
  func undisturbed(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    #expect(try await scene.run {} == nil)
    #expect(try await scene.tickets == Self.outcome(of: kind))
    #expect(try await scene.listed == Self.list(after: kind))
  }

  @Test(arguments: CallScene.Kind.allCases, [false, true])
  func aReset(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    var requests = 0
    let error = try await scene.run {
      try await scene.rival.store?.reset()
      scene.manager.client.configuration.authentication = .bearer("second")
      try await scene.rival.outbox.enqueue(RESTRequest(.post, "tickets/9/close"))
      requests = scene.server.requests.count
    }

    #expect((error as? StoreError)?.code == .wasReset)
    #expect(try await scene.tickets == [])
    #expect(try await scene.listed == nil)
    #expect(try await scene.manager.info(for: CallScene.tagged) == nil)
    #expect(scene.server.requests.count == requests)
    #expect(try await scene.manager.outbox.writes.map(\.state) == [.waiting])
    // No mark and no validator has come through either.
    try await scene.syncIncrementally()
    try await scene.manager.get(Ticket(id: 1), at: "tagged")
    #expect(scene.server.requests[requests].target == "/tickets")
    #expect(scene.server.requests.last?.headers["If-None-Match"] == nil)
  }

  @Test(arguments: CallScene.Kind.allCases, [false, true])
  func aLaterWrite(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    let id = kind == .queuedCreate ? 3 : 1
    let error = try await scene.run {
      try await scene.rival.patch(Ticket(id: id, title: "later"), from: Ticket(id: id, title: "stored"))
    }

    // The write keeps the title that it set, and holds back nothing else.
    var expected = Self.outcome(of: kind).map { $0.hasPrefix("\(id) ") ? "\(id) later answered" : $0 }
    // The 304 no longer stands for the row, so the server is asked again, and that answer is the latest.
    if kind.isConditional { expected = Self.outcome(of: kind) }
    // An event is as new as its arrival, however long its connection has been open.
    if kind == .follow { expected = Self.outcome(of: kind) }
    #expect(error == nil)
    #expect(try await scene.tickets == expected)
    if kind.isConditional { #expect(scene.server.requests.last?.target == "/tagged") }
  }

  /// An event that arrives after a deletion is the later of the two, so a followed stream is not among these.
  @Test(arguments: CallScene.Kind.allCases.filter { $0 != .follow }, [false, true])
  func aLaterDelete(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    let id = kind == .queuedCreate ? 3 : 1
    let error = try await scene.run {
      try await scene.rival.delete(Ticket(id: id))
      if kind.isConditional { scene.server.on(.get, "/tagged", reply: StubResponse(status: 404)) }
    }

    #expect(kind.isConditional ? (error as? ResponseError)?.status == 404 : error == nil)
    #expect(try await scene.tickets == Self.outcome(of: kind).filter { !$0.hasPrefix("\(id) ") })
    #expect(try await scene.listed == Self.list(after: kind)?.filter { $0 != id })
    #expect(try await scene.manager.outbox.writes == [])
  }

  @Test(arguments: CallScene.Kind.allCases, [false, true])
  func cancelAll(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    let before = (tickets: try await scene.tickets, requests: scene.server.requests.count)
    let error = try await scene.run { #expect(await scene.rival.cancelAll() == 1) }

    #expect(error is CancellationError)
    #expect(try await scene.tickets == before.tickets)
    #expect(scene.server.requests.count == before.requests + 1)
    #expect(try await scene.listed == (kind == .nextPage ? [1] : nil))
    #expect(try await scene.manager.outbox.pendingCount == (kind.isQueued ? 1 : 0))
  }

  @Test(arguments: CallScene.Kind.allCases, [false, true])
  func aChangeOfServerAndCredentials(kind: CallScene.Kind, fromAnotherStore: Bool) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: fromAnotherStore)
    let before = scene.server.requests.count
    let error = try await scene.run {
      // This makes a 304 useless, so that the request is repeated.
      try await scene.rival.store?.save(Ticket(id: 1, title: "stored", note: kind.isConditional ? "x" : "stored"))
      scene.rival.client.configure {
        $0.baseURL = scene.otherServer.url
        $0.authentication = .bearer("second")
      }
    }

    let count = kind.makesTwoRequests || kind.isConditional ? 2 : 1
    #expect(error == nil)
    #expect(try await scene.tickets == Self.outcome(of: kind))
    #expect(
      scene.server.requests[before...].map { $0.headers["Authorization"] }
        == repeatElement("Bearer first", count: count).map(\.self))
    #expect(scene.otherServer.requests.isEmpty)
  }

  @Test(arguments: CallScene.Kind.allCases)
  func closingTheManager(kind: CallScene.Kind) async throws {
    let scene = try await CallScene(kind, rivalHasItsOwnStore: true)
    let before = (tickets: try await scene.tickets, requests: scene.server.requests.count)
    let error = try await scene.run {
      await scene.manager.close()
      let states = try await scene.manager.outbox.writes.map(\.state)
      #expect(!states.contains(.sending))
    }

    #expect(error is CancellationError)
    #expect(try await scene.tickets == before.tickets)
    #expect(scene.server.requests.count == before.requests + 1)
    #expect(try await scene.rival.outbox.pendingCount == (kind.isQueued ? 1 : 0))
  }

  private static func list(after kind: CallScene.Kind) -> [Int]? {
    [.resource: [1], .nextPage: [1, 2], .resourceSync: [1, 2]][kind]
  }

  /// The tickets after a call that nothing has disturbed.
  private static func outcome(of kind: CallScene.Kind) -> [String] {
    switch kind {
    case .conditionalGet, .conditionalResource: ["1 stored stored", "2 stored stored"]
    case .delete: ["2 stored stored"]
    case .queuedCreate: ["1 stored stored", "2 stored stored", "3 answered answered"]
    case .batch, .pages, .sync, .incrementalSync, .nextPage, .resourceSync:
      ["1 answered answered", "2 answered answered"]
    case .get, .resource, .blankPut, .queuedUpdate, .queuedRequest, .follow: ["1 answered answered", "2 stored stored"]
    }
  }
}
