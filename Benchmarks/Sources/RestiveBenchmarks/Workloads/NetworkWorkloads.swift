import BenchmarkModels
import Foundation
import Restive

extension FileServer {
  /// Serves tickets under their ids, each padded to 1 KB with a key that no model has.
  static func withTickets(_ count: Int) async throws -> FileServer {
    let server = try await FileServer()
    for number in 0..<count {
      let ticket = Payloads.ticket(number).dropLast()
      let padding = String(repeating: "x", count: max(0, 1010 - ticket.utf8.count))
      try server.add("\(number + 1)", Data(#"\#(ticket),"node_id":"\#(padding)"}"#.utf8))
    }
    return server
  }

  /// Without a transport it has the platform's usual one.
  func manager(store: ObjectStore? = nil, transport: (any Transport)? = nil) throws -> ObjectManager {
    let client = RESTClient(baseURL: url, transport: transport) { $0.maxConcurrentRequests = 16 }
    return try ObjectManager(client: client, store: store) {
      APIRoute(Ticket.self, "\(\.id)")
      CollectionScope("list") { _ in Ticket.all }
    }
  }
}

extension Workload {
  static let http: [Workload] = [
    getting("HTTP: 1 KB get, 16 at a time", width: 16, target: 7),
    getting("HTTP: 1 KB get, one at a time", width: 1, target: 2.3),
    getting("HTTP on URLSession: 16 at a time", width: 16, target: 1, transport: URLSessionTransport()),
    getting("HTTP on URLSession: one at a time", width: 1, target: 1, transport: URLSessionTransport()),
  ]

  private static func getting(
    _ name: String, width: Int, target: Double, transport: @autoclosure @escaping @Sendable () -> (any Transport)? = nil
  ) -> Workload {
    Workload(name: name, baseline: "URLSession + JSONDecoder", target: target) { settings in
      let count = settings.scaled(2000)
      let server = try await FileServer.withTickets(100)
      defer { withExtendedLifetime(server) {} }
      let (manager, session) = (try server.manager(transport: transport()), SessionClient(baseURL: server.url))
      return try await settings.compare(
        restive: {
          try await $0.time {
            try await concurrently(count, width: width) { try await manager.get(Ticket.with(id: $0 % 100 + 1)) }
          }
        },
        baseline: {
          try await $0.time {
            try await concurrently(count, width: width) { try await session.get(KeyedTicket.self, "\($0 % 100 + 1)") }
          }
        },
        agree: agree)
    }
  }

  static let wholePath: [Workload] = [
    Workload(name: "Whole: tickets into a store", baseline: "URLSession + the same", target: 2) { settings in
      let server = try await FileServer()
      try server.add("tickets", Payloads.tickets(0..<settings.scaled(10_000)))
      return try await intoStores(settings, server) { manager in
        try await manager.load([Ticket].self, from: "tickets")
      } baseline: { session, store in
        let tickets = try await session.get([KeyedTicket].self, "tickets")
        try await store.save(tickets)
        return tickets
      }
    },
    Workload(name: "Whole: 5,000 GETs, committed", baseline: "URLSession + the same", target: 4.5) { settings in
      let count = settings.scaled(5000)
      return try await intoStores(settings, FileServer.withTickets(count)) { manager in
        try await manager.batch(.get, (1...count).map(Ticket.with(id:))).values
      } baseline: { session, store in
        try await concurrently(count, width: 16) { index in
          let ticket = try await session.get(KeyedTicket.self, "\(index + 1)")
          try await store.save([ticket])
          return ticket
        }
      }
    },
  ]

  /// Each run has a new store, and is checked by what it returned and by what that store then holds.
  private static func intoStores(
    _ settings: Settings, _ server: FileServer, restive: (ObjectManager) async throws -> [Ticket],
    baseline: (SessionClient, HandwrittenStore) async throws -> [KeyedTicket]
  ) async throws -> Comparison {
    let (folder, session) = (try ScratchFolder(), SessionClient(baseURL: server.url))
    return try await settings.compare(
      restive: { stopwatch in
        let store = try await ObjectStore.prepared(in: folder)
        let manager = try server.manager(store: store)
        return try await stopwatch.time { try await restive(manager) } + store.tickets()
      },
      baseline: { stopwatch in
        let store = try HandwrittenStore(at: folder.newFile)
        return try await stopwatch.time { try await baseline(session, store) } + store.tickets()
      }, agree: agree)
  }
}

extension Gauge {
  /// What the server and the machine allow any client.
  static let server: [Gauge] = [
    Gauge(name: "HTTP: wrk, 16 at a time", measure: "ms for 2,000 requests", limit: nil) { _ in
      guard let wrk = ChildProcess.find("wrk") else { throw Skip(reason: "wrk is not installed") }
      let server = try await FileServer.withTickets(1)
      defer { withExtendedLifetime(server) {} }
      let words = try ChildProcess.output(
        of: wrk, ["-t1", "-c16", "-d1s", server.url.appending(path: "1").absoluteString]
      ).split(whereSeparator: \.isWhitespace)
      guard let rate = words.drop(while: { $0 != "Requests/sec:" }).dropFirst().first.flatMap({ Double($0) }) else {
        throw Failure("wrk gave no rate")
      }
      return 2_000_000 / rate
    }
  ]
}
