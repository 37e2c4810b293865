import BenchmarkModels
import Foundation
import Restive
import RestiveTesting

extension Gauge {
  /// Each is named by its larger size.
  static let growth: [Gauge] = [
    growing("decode 100,000", from: 10_000) { count, stopwatch in
      let payload = Payloads.tickets(0..<count)
      try check(await stopwatch.time { try [Ticket].mapping.decode(payload) }.count == count, "every ticket")
    },
    growing("encode 100,000", from: 10_000) { count, stopwatch in
      let tickets = try [Ticket].mapping.decode(Payloads.tickets(0..<count))
      let payload = try await stopwatch.time { try [Ticket].mapping.encode(tickets).serialized() }
      try check([Ticket].mapping.decode(payload) == tickets, "the same tickets back")
    },
    growing("import 100,000", from: 10_000) { count, stopwatch in
      let (folder, payload) = (try ScratchFolder(), Payloads.tickets(0..<count))
      let store = try await ObjectStore.prepared(in: folder)
      _ = try await stopwatch.time { try await store.importJSON([Ticket].self, from: payload) }
      try check(await store.count(Ticket.all) == count, "every ticket")
    },
    growing("read 100,000", from: 10_000) { count, stopwatch in
      let (folder, store) = try await storeWithTickets(count)
      try check(await stopwatch.time { try await store.tickets() }.count == count, "every ticket")
      withExtendedLifetime(folder) {}
    },
    growing("refresh 400,000", from: 40_000) { count, stopwatch in
      // A tenth are dropped, and those that are open change.
      let (folder, store) = try await storeWithTickets(count)
      let (server, kept) = (try await FileServer(), count - count / 10)
      let list = (0..<kept).map { Payloads.ticket($0).replacing(#""open""#, with: #""shut""#) }
      try server.add("list", Data("[\(list.joined(separator: ","))]".utf8))
      let summary = try await stopwatch.time { try await server.manager(store: store).sync(Ticket.self, from: "list") }
      let changed = list.count { $0.contains("shut") }
      try check(summary.deleted == count - kept && summary.updated == changed, "\(changed) changes, not \(summary)")
      withExtendedLifetime((folder, server)) {}
    },
    growing("delete 100,000 orphans", from: 10_000) { count, stopwatch in
      let (folder, store) = try await storeWithTickets(count)
      let server = try await FileServer()
      try server.add("list", Data("[]".utf8))
      let summary = try await stopwatch.time { try await server.manager(store: store).sync(Ticket.self, from: "list") }
      try check(summary.deleted == count, "every ticket to be deleted, not \(summary)")
      withExtendedLifetime((folder, server)) {}
    },
    growing("delete labels of 100,000", from: 10_000) { count, stopwatch in
      let (folder, store) = try await storeWithTickets(count)
      _ = try await stopwatch.time { try await store.delete(Label.all) }
      try check(await store.tickets().allSatisfy(\.labels.isEmpty), "no ticket to keep a label")
      withExtendedLifetime(folder) {}
    },
    growing("50,000 GETs, committed", from: 5000) { count, stopwatch in
      let (folder, server) = (try ScratchFolder(), try await FileServer.withTickets(count))
      let store = try await ObjectStore.prepared(in: folder)
      _ = try await stopwatch.time {
        try await server.manager(store: store).batch(.get, (1...count).map(Ticket.with(id:))).values
      }
      try check(await store.count(Ticket.all) == count, "every ticket")
      withExtendedLifetime((folder, server)) {}
    },
    growing("cancel 100,000 waiting", from: 10_000) { count, stopwatch in
      let queue = RequestQueue(isSuspended: true)
      let client = RESTClient(baseURL: URL(string: "http://localhost"), transport: StubTransport(), queue: queue)
      let cancelled = try await stopwatch.time {
        let calls = (0..<count).map { number in Task { try await client.get("tickets/\(number)") } }
        _ = await queue.activity.first { $0.waiting == count }
        let cancelled = await client.cancelAll(matching: "tickets/:id")
        for call in calls { try check((try? await call.value) == nil, "no request to be sent") }
        return cancelled
      }
      try check(cancelled == count, "every request to be cancelled")
    },
    growing("1,000 routes, 10 calls each", from: 100) { count, stopwatch in
      let stub = StubTransport()
      stub.on(.get, "/:kind/:id", reply: .json(#"{"data":\#(Payloads.ticket(0))}"#))
      try await stopwatch.time {
        let manager = try ObjectManager(client: RESTClient(baseURL: URL(string: "http://localhost"), transport: stub)) {
          for kind in 0..<count {
            APIRoute(name: "\(kind)", PathPattern("kind\(kind)/:id"))
            ResponseDescriptor(Ticket.self, path: PathPattern("kind\(kind)/:id"), keyPath: "data")
          }
        }
        for call in 0..<count * 10 {
          try check(await manager.load(Ticket.self, route: "\(call % count)", with: ["id": call]).id == 1, "the ticket")
        }
      }
    },
    growing("1,000 observers, a write each", from: 100) { count, stopwatch in
      let (folder, store) = try await storeWithTickets(count)
      let tickets = try await store.tickets()
      let (ready, didStart) = AsyncStream<Void>.makeStream()
      try await stopwatch.time {
        async let observers = concurrently(count, width: count) { index in
          try await store.observe(Ticket.self, id: index + 1).contains { ticket in
            didStart.yield()
            return ticket?.title == "edited"
          }
        }
        for await _ in ready.prefix(count) {}
        for var ticket in tickets {
          ticket.title = "edited"
          try await store.save(ticket)
        }
        try check(await observers.allSatisfy { $0 }, "every observer to see its write")
      }
      withExtendedLifetime(folder) {}
    },
    growing("outbox of 2,000", from: 200) { count, stopwatch in
      let (stub, store) = (StubTransport(), try ObjectStore.inMemory())
      stub.on(.patch, "/:id", reply: StubResponse(status: 204))
      let manager = try managerWithOutbox(stub, store)
      let tickets = try await store.importJSON([Ticket].self, from: Payloads.tickets(0..<count))
      try await stopwatch.time {
        for ticket in tickets { try await manager.outbox.update(ticket) { $0.title = "edited" } }
        try await manager.outbox.flush()
      }
      try check(stub.requests.count == count, "every write to be sent once")
    },
    growing("outbox, 10,000 edits of one", from: 1000) { count, stopwatch in
      let (stub, store) = (StubTransport(), try ObjectStore.inMemory())
      stub.on(.patch, "/:id", reply: StubResponse(status: 204))
      let manager = try managerWithOutbox(stub, store)
      let ticket = try await store.importJSON([Ticket].self, from: Payloads.tickets(0..<1))[0]
      let left = try await stopwatch.time {
        for number in 1...count { try await manager.outbox.update(ticket) { $0.title = "edit \(number)" } }
        return try await manager.outbox.flush()
      }
      try check(left.isEmpty && stub.requests.count == count, "every edit to be sent once")
      try check(await store.tickets().map(\.title) == ["edit \(count)"], "the last edit to stay")
    },
    growing("outbox, 10,000 linked drafts", from: 1000) { count, stopwatch in
      let (stub, store) = (StubTransport(), try ObjectStore.inMemory())
      stub.on(.post, "/replies") { request in
        var reply = try request.value()
        reply["id"] = reply["number"]
        return .json("\(reply)", status: 201)
      }
      let manager = try managerWithOutbox(stub, store)
      let left = try await stopwatch.time {
        var last: Reference<Reply>?
        for number in 1...count { last = try await manager.outbox.create(Reply(number: number, parent: last)) }
        return try await manager.outbox.flush()
      }
      try check(left.isEmpty && stub.requests.count == count, "every draft to be sent once")
      let parents = try await store.fetch(Reply.all.sorted(by: \.id)).map { $0.parent?.id ?? 0 }
      try check(parents == Array(0..<count), "every reply to have the one before as its parent")
    },
    growing("outbox, behind 1,000 failed", from: 100) { count, stopwatch in
      let (stub, store) = (StubTransport(), try ObjectStore.inMemory())
      stub.on(.patch, "/:id", reply: StubResponse(status: 422))
      stub.on(.delete, "/:id", reply: StubResponse(status: 204))
      let manager = try managerWithOutbox(stub, store)
      let tickets = try await store.importJSON([Ticket].self, from: Payloads.tickets(0..<count + 1))
      for ticket in tickets.dropLast() { try await manager.outbox.update(ticket) { $0.title = "refused" } }
      try await manager.outbox.flush()
      // A delete is the dearest write here, since it must not destroy what any of the failed ones needs.
      let left = try await stopwatch.time {
        try await manager.outbox.delete(tickets[count])
        return try await manager.outbox.flush()
      }
      try check(left.map(\.state) == Array(repeating: .failed, count: count), "only the failed writes to be left")
      try check(stub.requests.count == count + 1, "every write to be sent once")
    },
    Gauge(name: "Growth: sync 1,000,000", measure: growthMeasure, limit: 13) { settings in
      let pages = settings.isQuick ? 1 : settings.scaled(100)
      let server = try await FileServer.withPages(pages * 10)
      defer { withExtendedLifetime(server) {} }
      return try MemoryTask.sync.measure(server, size: pages * 10).seconds
        / MemoryTask.sync.measure(server, size: pages).seconds
    },
  ]

  private static let growthMeasure: String = "time / time of a tenth"

  /// The two sizes take turns, and the best of up to three runs of each counts.
  private static func growing(
    _ name: String, from size: Int, _ run: @escaping @Sendable (Int, Stopwatch) async throws -> Void
  ) -> Gauge {
    Gauge(name: "Growth: \(name)", measure: growthMeasure, limit: 13) { settings in
      let small = settings.isQuick ? 20 : settings.scaled(size)
      var best: [Duration] = [.seconds(1_000_000), .seconds(1_000_000)]
      for _ in 0..<min(settings.runs, 3) {
        for (index, count) in [small, small * 10].enumerated() {
          let stopwatch = Stopwatch()
          try await run(count, stopwatch)
          best[index] = min(best[index], stopwatch.elapsed)
        }
      }
      return best[1] / best[0]
    }
  }

  private static func managerWithOutbox(_ stub: StubTransport, _ store: ObjectStore) throws -> ObjectManager {
    try ObjectManager(client: RESTClient(baseURL: URL(string: "http://localhost"), transport: stub), store: store) {
      APIRoute(Ticket.self, ":id")
      APIRoute(Reply.self, "replies", method: .post)
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  private static func storeWithTickets(_ count: Int) async throws -> (ScratchFolder, ObjectStore) {
    let folder = try ScratchFolder()
    let store = try await ObjectStore.prepared(in: folder)
    try await store.importJSON([Ticket].self, from: Payloads.tickets(0..<count))
    return (folder, store)
  }
}

/// One link of a chain of drafts.
private struct Reply: Storable {
  var id: Int = 0
  var number: Int
  var parent: Reference<Reply>?

  static let table: StoreTable<Reply> = StoreTable("replies")
}
