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

func agree(_ ours: [Ticket], _ theirs: [KeyedTicket]) -> Bool { !ours.isEmpty && ours == theirs.map(\.ticket) }

extension Workload {
  static let store: [Workload] = [
    Workload(name: "Store: import tickets", baseline: "JSONDecoder + SQLite", target: 2) {
      try await importing($0, again: false)
    },
    Workload(name: "Store: the same import again", baseline: "JSONDecoder + SQLite", target: nil) {
      try await importing($0, again: true)
    },
    Workload(name: "Store: read all tickets", baseline: "hand-written SQLite", target: 1 / 3) { settings in
      let (folder, payload) = (try ScratchFolder(), Payloads.tickets(0..<settings.scaled(10_000)))
      let (ours, theirs) = (try await ObjectStore.prepared(in: folder), try HandwrittenStore(at: folder.newFile))
      try await ours.importJSON([Ticket].self, from: payload)
      try await theirs.save(JSONDecoder.baseline().decode([KeyedTicket].self, from: payload))
      defer { withExtendedLifetime(folder) {} }
      return try await settings.compare(
        restive: { try await $0.time { try await ours.tickets() } },
        baseline: { try await $0.time { try await theirs.tickets() } },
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
