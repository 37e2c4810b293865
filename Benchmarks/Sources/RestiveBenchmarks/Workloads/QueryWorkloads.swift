import BenchmarkModels
import Foundation
import Restive

extension Workload {
  /// What a screen waits for, on 20,000 tickets.
  static let queries: [Workload] = [
    Workload(name: "Query: page of 50, indexed", baseline: "hand-written SQLite", target: 0.7) { settings in
      let stores = try await FilledStores(count: settings.scaled(20_000), isIndexed: true)
      return try await settings.compare(
        restive: { try await repeating(200, $0) { try await stores.ours.fetch(indexedPage) }.map(\.ticket) },
        baseline: { try await repeating(200, $0) { try await stores.theirs.page(state: "open", size: 50) } },
        agree: agree)
    },
    Workload(name: "Query: page and count, no index", baseline: "hand-written SQLite", target: 0.8) { settings in
      let stores = try await FilledStores(count: settings.scaled(20_000))
      let open = Ticket.filter(\.state == "open")
      let page = open.sorted(by: \.updatedAt, order: .reverse).limit(50)
      return try await settings.compare(
        restive: { try await repeating(10, $0) { try await (stores.ours.fetch(page), stores.ours.count(open)) } },
        baseline: {
          try await repeating(10, $0) {
            try await (stores.theirs.page(state: "open", size: 50), stores.theirs.count(state: "open"))
          }
        }, agree: { agree($0.0, $1.0) && $0.1 == $1.1 })
    },
    Workload(name: "Observe: a write to a page of 50", baseline: "a write, then SQL", target: 0.7) { settings in
      let stores = try await FilledStores(count: settings.scaled(20_000), isIndexed: true)
      var results = stores.ours.observe(indexedPage).makeAsyncIterator()
      _ = try await results.next()
      var (ours, theirs) = (Edits(of: stores.tickets), Edits(of: stores.tickets))
      return try await settings.compare(
        restive: {
          try await repeating(100, $0) {
            try await stores.ours.save(IndexedTicket(ours.next().ticket))
            return try await results.next() ?? []
          }.map(\.ticket)
        },
        baseline: {
          try await repeating(100, $0) {
            try await stores.theirs.save([theirs.next()])
            return try await stores.theirs.page(state: "open", size: 50)
          }
        }, agree: agree)
    },
    Workload(name: "Observe: a write to 20,000 rows", baseline: "a write, then SQL", target: 3) { settings in
      let stores = try await FilledStores(count: settings.scaled(20_000))
      var results = stores.ours.observe(Ticket.all).makeAsyncIterator()
      _ = try await results.next()
      var (ours, theirs) = (Edits(of: stores.tickets), Edits(of: stores.tickets))
      return try await settings.compare(
        restive: {
          try await repeating(3, $0) {
            try await stores.ours.save(ours.next().ticket)
            return try await results.next() ?? []
          }
        },
        baseline: {
          try await repeating(3, $0) {
            try await stores.theirs.save([theirs.next()])
            return try await stores.theirs.tickets()
          }
        }, agree: agree)
    },
    Workload(name: "Observe: a write under 1,000 others", baseline: "a write with none", target: 0.2) { settings in
      let count = settings.scaled(20_000)
      let (watched, unwatched) = (try await FilledStores(count: count), try await FilledStores(count: count))
      // Each waits for a ticket that never comes.
      let (ready, didStart) = AsyncStream<Void>.makeStream()
      let observers = (1...settings.scaled(1000)).map { number in
        Task {
          for try await _ in watched.ours.observe(Ticket.filter(\.id > count && \.number == number)) {
            didStart.yield()
          }
        }
      }
      defer { for observer in observers { observer.cancel() } }
      for await _ in ready.prefix(observers.count) {}
      var (ours, theirs) = (Edits(of: watched.tickets), Edits(of: unwatched.tickets))
      func write(_ edits: inout Edits, to store: ObjectStore, _ stopwatch: Stopwatch) async throws -> [Ticket] {
        try await repeating(200, stopwatch) { try await store.save(edits.next(renumbered: true).ticket) }
        return try await store.tickets()
      }
      return try await settings.compare(
        restive: { try await write(&ours, to: watched.ours, $0) },
        baseline: { try await write(&theirs, to: unwatched.ours, $0) }, agree: ==)
    },
  ]

  private static var indexedPage: StoreQuery<IndexedTicket> {
    IndexedTicket.filter(\.ticket.state == "open").sorted(by: \.ticket.updatedAt, order: .reverse).limit(50)
  }

  /// Times several calls together, and returns the result of the last.
  private static func repeating<Value>(_ count: Int, _ stopwatch: Stopwatch, _ body: () async throws -> Value)
    async throws -> Value
  {
    try await stopwatch.time {
      for _ in 1..<count { _ = try await body() }
      return try await body()
    }
  }
}

/// Makes one ticket after another the latest open one, under a new title.
private struct Edits {
  private let tickets: [KeyedTicket]
  private var count: Int = 0

  init(of tickets: [KeyedTicket]) { self.tickets = tickets }

  /// With `renumbered`, the edit also changes a property that the observers filter by.
  mutating func next(renumbered: Bool = false) -> KeyedTicket {
    count += 1
    var ticket = tickets[count * 37 % tickets.count]
    ticket.title = "Edit \(count)"
    ticket.state = "open"
    ticket.updatedAt = Date(timeIntervalSince1970: Double(1_800_000_000 + count))
    if renumbered { ticket.number = -count }
    return ticket
  }
}
