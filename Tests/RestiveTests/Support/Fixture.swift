import Foundation
import Restive
import RestiveTesting
import Testing

/// A loopback server, a store and a manager that knows the usual routes. Its outbox sends only when flushed.
final class Fixture: Sendable {
  let server: LoopbackServer
  let store: ObjectStore
  let manager: ObjectManager

  init(@APIBuilder api: () -> [any APIComponent] = { [] }) throws {
    server = try LoopbackServer()
    store = try ObjectStore.inMemory()
    manager = try Self.manager(server.url, store, api: api)
  }

  deinit { server.stop() }

  static func manager(_ url: URL, _ store: ObjectStore, @APIBuilder api: () -> [any APIComponent] = { [] }) throws
    -> ObjectManager
  {
    let client = RESTClient(baseURL: url, transport: EachTransport.transport) {
      $0.headers["Accept"] = "application/json"
      // A test may hold an answer back while it works, which takes long under a sanitizer.
      $0.timeout = .seconds(600)
    }
    return try ObjectManager(client: client, store: store) {
      APIRoute(Ticket.self, "tickets/\(\.id)")
      APIRoute(Ticket.self, "tickets", method: .post)
      APIRoute(Ticket.self, relationship: "remarks", "tickets/:id/remarks")
      APIRoute(name: "remarks", "tickets/:ticket/remarks")
      APIRoute(Remark.self, "tickets/\(\.ticket, \.id)/remarks", method: .post)
      APIRoute(Memo.self, "memos/:id")
      APIRoute(Memo.self, "memos", method: .post)
      CollectionScope("tickets") { _ in Ticket.filter(\.project == "main") }
      OutboxPolicy { $0.sendsAutomatically = false }
      api()
    }
  }

  /// Another manager for the same server, whose outbox sends by itself. It shares the store unless given one.
  func automaticManager(on clock: ManualClock, store: ObjectStore? = nil) throws -> ObjectManager {
    let client = RESTClient(baseURL: server.url, transport: EachTransport.transport) { $0.clock = clock }
    return try ObjectManager(client: client, store: store ?? self.store) {
      APIRoute(Ticket.self, "tickets/:id")
      APIRoute(Ticket.self, "tickets", method: .post)
    }
  }

  var tickets: [Ticket] {
    get async throws { try await store.fetch(Ticket.all.sorted(by: \.id)) }
  }

  var ids: [Int] {
    get async throws { try await tickets.map(\.id) }
  }

  /// Each request so far, as "METHOD target body".
  var sent: [String] {
    server.requests.map { "\($0.method) \($0.target) \($0.text)".trimmingCharacters(in: .whitespaces) }
  }

  func save(_ ids: some Sequence<Int>) async throws {
    try await store.save(ids.map { Ticket(id: $0, title: "t\($0)") })
  }
}

/// The JSON list of the tickets that `Fixture.save` makes.
func ticketList(_ ids: some Sequence<Int>) -> String {
  "[" + ids.map { #"{"id":\#($0),"title":"t\#($0)"}"# }.joined(separator: ",") + "]"
}

/// A folder that goes when the value does.
final class TemporaryFolder: Sendable {
  let url: URL = FileManager.default.temporaryDirectory.appending(path: "restive-\(UUID().uuidString)")
  var storeFile: URL { url.appending(path: "store.sqlite") }

  init() throws { try FileManager.default.createDirectory(at: url, withIntermediateDirectories: true) }
  deinit { try? FileManager.default.removeItem(at: url) }
}

/// Lets a test decide when a waiting handler goes on.
actor Gate {
  private var isOpen: Bool = false
  private var waiters: [CheckedContinuation<Void, Never>] = []

  func wait() async {
    if !isOpen { await withCheckedContinuation { waiters.append($0) } }
  }

  func open() {
    isOpen = true
    for waiter in exchange(&waiters, with: []) { waiter.resume() }
  }
}

/// Collects values from any thread.
final class Log<Value: Sendable>: Sendable {
  private let storage: Locked<[Value]> = Locked([])
  var values: [Value] { storage.withLock { $0 } }
  func append(_ value: Value) { storage.withLock { $0.append(value) } }
}

/// SplitMix64, so that a seed always gives the same run.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    let mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    let again = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
    return again ^ (again >> 31)
  }
}
