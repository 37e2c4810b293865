import Foundation
import Restive
import RestiveTesting
import Testing

/// One call that is on its way, with its first answer held back, so that a test can do something else meanwhile.
///
/// The store starts with tickets 1 and 2, whose title and note are "stored". Every answer shows each ticket with the
/// title and note "answered". The calls that make several requests get ticket 1 first, and then ticket 2.
final class CallScene: Sendable {
  enum Kind: CaseIterable, Sendable {
    case get, conditionalGet, blankPut, delete, batch, pages, sync, incrementalSync
    case resource, conditionalResource, nextPage, resourceSync
    case queuedCreate, queuedUpdate, queuedRequest
    case follow

    var isQueued: Bool { [.queuedCreate, .queuedUpdate, .queuedRequest].contains(self) }
    var makesTwoRequests: Bool { [.batch, .pages, .sync, .incrementalSync, .resourceSync, .follow].contains(self) }
    var isConditional: Bool { self == .conditionalGet || self == .conditionalResource }
  }

  static let list: RESTResource<[Ticket]> = RESTResource("tickets")
  static let tagged: RESTResource<Ticket> = RESTResource("tagged")

  let kind: Kind
  let server: LoopbackServer
  /// Where the app points its client next.
  let otherServer: LoopbackServer
  let manager: ObjectManager
  /// The manager that acts meanwhile: the same, or one with the same client and another store on the file.
  let rival: ObjectManager
  private let folder: TemporaryFolder
  private let holding: Gate = Gate()
  private let gate: Gate = Gate()
  private let isHolding: Locked<Bool> = Locked(false)

  init(_ kind: Kind, rivalHasItsOwnStore: Bool) async throws {
    self.kind = kind
    let (folder, server) = (try TemporaryFolder(), try LoopbackServer())
    let client = RESTClient(baseURL: server.url) { $0.authentication = .bearer("first") }
    func launch() throws -> ObjectManager {
      try ObjectManager(client: client, store: ObjectStore(at: folder.storeFile)) {
        APIRoute(Ticket.self, "tickets/\(\.id)")
        APIRoute(Ticket.self, "tickets", method: .post)
        ResponseDescriptor(Ticket.self)
        CollectionScope("tickets") { _ in Ticket.all }
        OutboxPolicy { $0.sendsAutomatically = false }
      }
    }
    self.folder = folder
    self.server = server
    otherServer = try LoopbackServer()
    manager = try launch()
    rival = rivalHasItsOwnStore ? try launch() : manager
    serve()
    try await prepare()
  }

  deinit {
    server.stop()
    otherServer.stop()
  }

  var store: ObjectStore { get throws { try #require(manager.store) } }

  /// Each ticket as "id title note".
  var tickets: [String] {
    get async throws { try await store.fetch(Ticket.all).map { "\($0.id) \($0.title) \($0.note ?? "-")" } }
  }

  /// The ids in the stored list.
  var listed: [Int]? {
    get async throws { try await rival.stored(Self.list)?.map(\.id) }
  }

  /// Makes the call, runs `meanwhile` while its first answer is held back, and returns the call's error, if any.
  func run(meanwhile: () async throws -> Void) async throws -> (any Error)? {
    isHolding.withLock { $0 = true }
    let call = Task { try await makeCall() }
    await holding.wait()
    try await meanwhile()
    await gate.open()
    guard case .failure(let error) = await call.result else { return nil }
    return error
  }

  private func prepare() async throws {
    try await store.save([1, 2].map { Ticket(id: $0, title: "stored", note: "stored") })
    switch kind {
    case .conditionalGet: try await manager.get(Ticket(id: 1), at: "tagged")
    case .conditionalResource: try await manager.load(Self.tagged)
    case .nextPage:
      try await manager.load(Self.list)
      try await store.save(Ticket(id: 1, title: "stored", note: "stored"))
    case .queuedCreate: try await manager.outbox.create(Ticket(title: "draft"))
    case .queuedUpdate: try await manager.outbox.update(Ticket(id: 1)) { $0.title = "answered" }
    case .queuedRequest: try await manager.outbox.enqueue(RESTRequest(.post, "tickets/1/close"))
    default: break
    }
  }

  private func makeCall() async throws {
    switch kind {
    case .get: try await manager.get(Ticket(id: 1))
    case .conditionalGet: try await manager.get(Ticket(id: 1), at: "tagged")
    case .blankPut: try await manager.put(Ticket(id: 1, title: "answered", note: "answered"))
    case .delete: try await manager.delete(Ticket(id: 1))
    case .batch: _ = try await manager.batch(.get, [Ticket(id: 1), Ticket(id: 2)], maxConcurrent: 1).values
    case .pages: for try await _ in manager.pages(of: Ticket.self, from: "tickets") {}
    case .sync: try await manager.sync(Ticket.self, from: "tickets")
    case .incrementalSync: try await syncIncrementally()
    case .resource: try await manager.load(Self.list)
    case .conditionalResource: try await manager.load(Self.tagged)
    case .nextPage: try await manager.loadMore(Self.list)
    case .resourceSync: try await manager.sync(Self.list)
    case .follow: try await manager.follow(Ticket.self, from: "events", using: .serverSent.eager)
    case .queuedCreate, .queuedUpdate, .queuedRequest: try await manager.outbox.flush()
    }
  }

  func syncIncrementally() async throws {
    try await manager.sync(Ticket.self, from: "tickets", options: RequestOptions { $0.sync.sinceParameter = "since" })
  }

  private func serve() {
    for pattern: PathPattern in ["/:a", "/:a/:b", "/:a/:b/:c"] {
      server.on(nil, pattern) { [gate, holding, isHolding] request in
        guard isHolding.withLock({ exchange(&$0, with: false) }) else { return Self.answer(request, isHeld: false) }
        await holding.open()
        await gate.wait()
        return Self.answer(request, isHeld: true)
      }
    }
  }

  private static func answer(_ request: ReceivedRequest, isHeld: Bool) -> StubResponse {
    func ticket(_ id: some CustomStringConvertible, _ text: String = "answered") -> String {
      #"{"id":\#(id),"title":"\#(text)","note":"\#(text)"}"#
    }
    let path = request.path.split(separator: "/")
    switch (request.method, path.count) {
    case (.get, 1) where path[0] == "tagged":
      guard request.headers["If-None-Match"] == nil else { return StubResponse(status: 304) }
      return .json(ticket(1, "stored"), headers: ["ETag": "v"])
    case (.get, 1) where path[0] == "events":
      return isHeld ? .events("id: 1\ndata: \(ticket(1))\n\n") : .noMore
    case (.get, 1) where request.query["page"] == nil:
      return .json("[\(ticket(1))]", headers: ["Link": #"</tickets?page=2>; rel="next""#])
    case (.get, 1): return .json(isHeld ? "[\(ticket(1)),\(ticket(2))]" : "[\(ticket(2))]")
    case (.post, 1): return .json(ticket(3), status: 201)
    case (.put, _), (.delete, _): return StubResponse(status: 204)
    // The write that comes meanwhile. Its answer is sparse.
    case (.patch, _) where !isHeld: return .json(#"{"id":\#(path[1]),"title":"later"}"#)
    default: return .json(ticket(path[1]))
    }
  }
}
