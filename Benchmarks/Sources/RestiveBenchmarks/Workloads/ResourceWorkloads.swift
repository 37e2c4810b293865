import BenchmarkModels
import Foundation
import Restive

/// A store with 100,000 tickets, whose server lists them in pages of 50.
private struct Catalogue {
  static let pageSize: Int = 50

  let manager: ObjectManager
  let store: ObjectStore
  let pageCount: Int
  private let server: FileServer
  private let folder: ScratchFolder

  init(_ settings: Settings) async throws {
    pageCount = max(settings.scaled(200), 3)
    (server, folder) = (try await FileServer(), try ScratchFolder())
    store = try await ObjectStore.prepared(in: folder)
    manager = try server.manager(store: store)
    for start in stride(from: 0, to: settings.scaled(100_000), by: 10_000) {
      try await store.importJSON([Ticket].self, from: Payloads.tickets(start..<start + settings.scaled(10_000)))
    }
    for page in 1...pageCount + 1 {
      try server.add("page\(page)", Payloads.tickets((page - 1) * Self.pageSize..<page * Self.pageSize))
    }
  }

  /// The list that starts at a page. Each `copy` is another resource.
  func list(from page: Int, copy: Int = 0) -> RESTResource<[Ticket]> {
    let paging = Pagination.custom { page in
      try Int(page.response.request.url.lastPathComponent.dropFirst(4)).map {
        try page.request(following: "page\($0 + 1)")
      }
    }
    return RESTResource("page\(page)", parameters: ["copy": copy], freshFor: .seconds(3600), paging: paging)
  }
}

extension Workload {
  static let resources: [Workload] = [
    Workload(name: "Resource: open 200 lists of 50", baseline: "their rows by id", target: 0.5) { settings in
      let catalogue = try await Catalogue(settings)
      let lists = (1...catalogue.pageCount).map { catalogue.list(from: $0) }
      var ids: [[Int]] = []
      for list in lists { ids.append(try await catalogue.manager.load(list).map(\.id)) }
      func each<Item>(_ items: [Item], _ read: (Item) async throws -> [Ticket]) async throws -> [[Ticket]] {
        var results: [[Ticket]] = []
        for item in items { results.append(try await read(item)) }
        return results
      }
      return try await settings.compare(
        restive: { try await $0.time { try await each(lists) { try await catalogue.manager.load($0) } } },
        baseline: {
          try await $0.time {
            try await each(ids) { try await catalogue.store.fetch(Ticket.filter(.value(\.id, in: $0))) }
          }
        }, agree: { $0 == $1 && $0.allSatisfy { $0.count == Catalogue.pageSize } })
    },
    // Each is one `loadMore`: the request, the import, the commit, and the whole list as its result.
    Workload(name: "Resource: append page 200", baseline: "page 2", target: 0.5) { settings in
      let catalogue = try await Catalogue(settings)
      var copy = 0
      func append(page: Int, _ stopwatch: Stopwatch) async throws -> Bool {
        copy += 1
        let list = catalogue.list(from: 1, copy: copy)
        for _ in 1..<page { try await catalogue.manager.loadMore(list) }
        let tickets = try await stopwatch.time { try await catalogue.manager.loadMore(list) }
        return tickets.map(\.id) == Array(1...page * Catalogue.pageSize)
      }
      return try await settings.compare(
        restive: { try await append(page: catalogue.pageCount, $0) }, baseline: { try await append(page: 2, $0) },
        agree: { $0 && $1 })
    },
  ]
}
