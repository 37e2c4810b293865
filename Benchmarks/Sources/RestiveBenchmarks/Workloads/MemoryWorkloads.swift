import BenchmarkModels
import Foundation
import Restive

/// Work that runs in a process of its own, so that the peak of resident memory is its alone.
enum MemoryTask: String {
  case download, upload, sync, `import`

  /// Returns the child's peak in MB, and the seconds that the work took.
  func measure(_ server: FileServer, size: Int) throws -> (megabytes: Double, seconds: Double) {
    let output = try ChildProcess.output(
      of: Bundle.main.executableURL, [ChildProcess.flag, rawValue, server.url.absoluteString, "\(size)"])
    let figures = output.split(whereSeparator: \.isWhitespace).compactMap { Double($0) }
    try check(figures.count == 2, "two figures from the child")
    return (figures[0], figures[1])
  }

  /// The child's side.
  static func run(_ arguments: [String]) async throws {
    guard arguments.count == 3, let task = MemoryTask(rawValue: arguments[0]), let size = Int(arguments[2]) else {
      throw Failure("unknown task")
    }
    let (folder, stopwatch) = (try ScratchFolder(), Stopwatch())
    let (client, file) = (RESTClient(baseURL: URL(string: arguments[1])), folder.newFile)
    var megabytesBefore = 0.0
    try await stopwatch.time {
      switch task {
      case .download:
        try await client.download("large", to: file)
        try check(file.fileSize == size, "the whole file")
      case .upload:
        try file.makeFile(size: size)
        try await client.send(RESTRequest(.put, "uploaded", body: .file(file)))
      case .sync: try await sync(pages: size, client, ObjectStore(at: file))
      case .import:
        let (store, payload) = try await (
          ObjectStore.prepared(in: folder), client.send(RESTRequest(.get, "tickets")).body
        )
        megabytesBefore = try megabytes(.present)
        try check(await store.importJSON([Ticket].self, from: payload).count == size, "every ticket to be imported")
      }
    }
    print(try megabytes(.peak) - megabytesBefore, stopwatch.elapsed / .seconds(1))
    withExtendedLifetime(folder) {}
  }

  private static func sync(pages: Int, _ client: RESTClient, _ store: ObjectStore) async throws {
    let manager = try ObjectManager(client: client, store: store) { CollectionScope("1") { _ in Ticket.all } }
    let numbered = Pagination.custom { page in
      let number = Int(page.response.url.lastPathComponent) ?? pages
      return number < pages ? try page.request(following: "\(number + 1)") : nil
    }
    let summary = try await manager.sync(Ticket.self, from: "1", using: numbered)
    try check(summary.inserted == pages * 1000 && summary.reasonForKeepingOrphans == nil, "every ticket to be new")
    try check(await store.count(Ticket.all) == pages * 1000, "every ticket to be stored")
  }

  private enum Residence: String {
    case peak = "VmHWM"
    case present = "VmRSS"
  }

  /// Only Linux tells the present size. Elsewhere the peak so far stands for it.
  private static func megabytes(_ residence: Residence) throws -> Double {
    #if os(Linux)
      // Not getrusage, whose peak a child inherits from its parent here.
      let status = try String(contentsOfFile: "/proc/self/status", encoding: .utf8).split(separator: "\n")
      let kilobytes = status.first { $0.hasPrefix(residence.rawValue) }.flatMap { Double($0.filter(\.isNumber)) }
      return kilobytes.map { $0 * 1024 / 1e6 } ?? .nan
    #else
      var usage = rusage()
      getrusage(RUSAGE_SELF, &usage)
      return Double(usage.ru_maxrss) / 1e6
    #endif
  }
}

extension FileServer {
  /// Serves pages of 1,000 tickets under their numbers.
  static func withPages(_ count: Int) async throws -> FileServer {
    let server = try await FileServer()
    _ = try await concurrently(count, width: 4) {
      try server.add("\($0 + 1)", Payloads.tickets($0 * 1000..<$0 * 1000 + 1000))
    }
    return server
  }
}

extension URL {
  fileprivate var fileSize: Int? { try? resourceValues(forKeys: [.fileSizeKey]).fileSize }

  fileprivate func makeFile(size: Int) throws {
    try Data().write(to: self)
    let handle = try FileHandle(forWritingTo: self)
    try handle.truncate(atOffset: UInt64(size))
    try handle.close()
  }
}

extension Gauge {
  static let memory: [Gauge] = [
    Gauge(name: "Memory: 1 GB down", measure: "MB resident", limit: 64) { settings in
      let (server, size) = (try await FileServer(), settings.scaled(1_000_000_000))
      defer { withExtendedLifetime(server) {} }
      try server.file("large").makeFile(size: size)
      return try MemoryTask.download.measure(server, size: size).megabytes
    },
    Gauge(name: "Memory: 1 GB up", measure: "MB resident", limit: 64) { settings in
      let (server, size) = (try await FileServer(), settings.scaled(1_000_000_000))
      let peak = try MemoryTask.upload.measure(server, size: size).megabytes
      try check(server.file("uploaded").fileSize == size, "the whole file to arrive")
      return peak
    },
    Gauge(name: "Memory: import tickets", measure: "MB added", limit: 30) { settings in
      let (server, count) = (try await FileServer(), settings.scaled(10_000))
      defer { withExtendedLifetime(server) {} }
      try server.add("tickets", Payloads.tickets(0..<count))
      return try MemoryTask.import.measure(server, size: count).megabytes
    },
    Gauge(name: "Memory: sync 1,000,000 tickets", measure: "MB resident", limit: 150) { settings in
      let pages = settings.isQuick ? 2 : settings.scaled(1000)
      let server = try await FileServer.withPages(pages)
      defer { withExtendedLifetime(server) {} }
      return try MemoryTask.sync.measure(server, size: pages).megabytes
    },
  ]
}
