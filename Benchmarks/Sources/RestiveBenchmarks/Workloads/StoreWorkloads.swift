import BenchmarkModels
import Foundation
import Restive

extension ObjectStore {
  /// A store on a new file whose tables exist, as the baseline's do before its clock starts.
  static func prepared(in folder: ScratchFolder) async throws -> ObjectStore {
    let store = try ObjectStore(at: folder.newFile)
    _ = try await (store.count(Ticket.all), store.count(User.all), store.count(Label.all))
    return store
  }

  func tickets() async throws -> [Ticket] { try await fetch(Ticket.all.sorted(by: \.id)) }
}

extension KeyedTicket {
  static func generated(_ count: Int) throws -> [KeyedTicket] {
    try JSONDecoder.baseline().decode([KeyedTicket].self, from: Payloads.tickets(0..<count))
  }
}

/// The same tickets in Restive's store and in the baseline's.
struct FilledStores: Sendable {
  let tickets: [KeyedTicket]
  let ours: ObjectStore
  let theirs: HandwrittenStore
  private let folder: ScratchFolder

  init(count: Int, isIndexed: Bool = false) async throws {
    folder = try ScratchFolder()
    tickets = try KeyedTicket.generated(count)
    ours = try await ObjectStore.prepared(in: folder)
    theirs = try HandwrittenStore(at: folder.newFile, isIndexed: isIndexed)
    let objects = tickets.map(\.ticket)
    try await isIndexed ? ours.save(objects.map(IndexedTicket.init)) : ours.save(objects)
    try await theirs.save(tickets)
  }
}

func agree(_ ours: [Ticket], _ theirs: [KeyedTicket]) -> Bool { !ours.isEmpty && ours == theirs.map(\.ticket) }

extension Workload {
  static let store: [Workload] = [
    Workload(name: "Store: import tickets", baseline: "JSONDecoder + SQLite", target: 2.5) {
      try await importing($0, again: false)
    },
    Workload(name: "Store: the same import again", baseline: "JSONDecoder + SQLite", target: nil) {
      try await importing($0, again: true)
    },
    Workload(name: "Store: import with 10% changed", baseline: "its own first import", target: 0.9) { settings in
      let numbers = 0..<settings.scaled(10_000)
      let payload = Payloads.tickets(numbers)
      let earlier = numbers.map {
        $0 % 10 == 0 ? Payloads.ticket($0).replacing("title\":\"", with: "title\":\"Old ") : Payloads.ticket($0)
      }
      func run(_ stopwatch: Stopwatch, onto stored: [String]) async throws -> [Ticket] {
        let folder = try ScratchFolder()
        defer { withExtendedLifetime(folder) {} }
        let store = try await ObjectStore.prepared(in: folder)
        try await store.importJSON([Ticket].self, from: Payloads.list(stored))
        return try await stopwatch.time { try await store.importJSON([Ticket].self, from: payload) } + store.tickets()
      }
      return try await settings.compare(
        restive: { try await run($0, onto: earlier) }, baseline: { try await run($0, onto: []) }, agree: ==)
    },
    Workload(name: "Store: read all tickets", baseline: "hand-written SQLite", target: 0.7) { settings in
      let stores = try await FilledStores(count: settings.scaled(10_000))
      return try await settings.compare(
        restive: { try await $0.time { try await stores.ours.tickets() } },
        baseline: { try await $0.time { try await stores.theirs.tickets() } },
        agree: agree)
    },
    Workload(name: "Store: 1,000 single saves", baseline: "hand-written SQLite", target: 1) { settings in
      let (folder, keyed) = (try ScratchFolder(), try KeyedTicket.generated(settings.scaled(1000)))
      let tickets = keyed.map(\.ticket)
      return try await settings.compare(
        restive: { stopwatch in
          let store = try await ObjectStore.prepared(in: folder)
          try await stopwatch.time { for ticket in tickets { try await store.save(ticket) } }
          return try await store.tickets()
        },
        baseline: { stopwatch in
          let store = try HandwrittenStore(at: folder.newFile)
          try await stopwatch.time { for ticket in keyed { try await store.save([ticket]) } }
          return try await store.tickets()
        }, agree: agree)
    },
    Workload(name: "Store: 1,000 finds, synchronous", baseline: "hand-written SQLite", target: 0.8) { settings in
      let count = settings.scaled(10_000)
      let (stores, ids) = (try await FilledStores(count: count), Array(stride(from: 1, through: count, by: 10)))
      return try await settings.compare(
        restive: {
          try await $0.time {
            try ids.compactMap { id in try stores.ours.readNow { try $0.find(Ticket.self, id: id) } }
          }
        },
        baseline: { try await $0.time { try ids.compactMap(stores.theirs.ticket(id:)) } },
        agree: agree)
    },
  ]

  private static func importing(_ settings: Settings, again: Bool) async throws -> Comparison {
    let (payload, decoder) = (Payloads.tickets(0..<settings.scaled(10_000)), JSONDecoder.baseline())
    return try await settings.compare(
      restive: { stopwatch in
        let folder = try ScratchFolder()
        let store = try await ObjectStore.prepared(in: folder)
        if again { try await store.importJSON([Ticket].self, from: payload) }
        let log = again ? try writeAheadLog(in: folder) : nil
        _ = try await stopwatch.time { try await store.importJSON([Ticket].self, from: payload) }
        // One page takes the journal's note that the answer came. A row of an object would take another.
        let pages = try log.map { try pagesWritten(from: $0, to: writeAheadLog(in: folder)) }
        try check(pages ?? 1 == 1, "no object's row to be written")
        return try await store.tickets()
      },
      baseline: { stopwatch in
        let folder = try ScratchFolder()
        defer { withExtendedLifetime(folder) {} }
        let store = try HandwrittenStore(at: folder.newFile)
        if again { try await store.save(decoder.decode([KeyedTicket].self, from: payload)) }
        _ = try await stopwatch.time {
          let tickets = try decoder.decode([KeyedTicket].self, from: payload)
          try await store.save(tickets)
          return tickets
        }
        return try await store.tickets()
      }, agree: agree)
  }

  /// A log is a header of 32 bytes and then pages, each with a header of 24.
  private static func pagesWritten(from before: Data, to after: Data) -> Int {
    stride(from: 32, to: after.count, by: 24 + 4096).count {
      before.dropFirst($0).prefix(24) != after.dropFirst($0).prefix(24)
    }
  }

  /// Every write goes to the log first.
  private static func writeAheadLog(in folder: ScratchFolder) throws -> Data {
    let files = try FileManager.default.contentsOfDirectory(at: folder.url, includingPropertiesForKeys: nil)
    guard let log = files.first(where: { $0.path.hasSuffix("-wal") }) else { throw Failure("the store has no log") }
    return try Data(contentsOf: log)
  }
}
