import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct ConcurrencyTests {
  let sandbox: Sandbox

  init() throws { sandbox = try Sandbox() }

  @Test func parallelImportsShareOneNestedRow() async throws {
    let store = try sandbox.open()
    try await withThrowingTaskGroup(of: Void.self) { group in
      for id in 1...20 {
        group.addTask { try await store.receive([Ticket].self, "[\(ticketJSON(id, "a")),\(ticketJSON(-id, "b"))]") }
      }
      try await group.waitForAll()
    }
    #expect(
      try sandbox.sql("SELECT count(*), count(DISTINCT author), (SELECT count(*) FROM users) FROM tickets") == [
        "40|1|1"
      ])
  }

  @Test func storesOnOneFileWaitForEachOtherAndLoseNothing() async throws {
    try await withThrowingTaskGroup(of: Void.self) { [sandbox] group in
      for _ in 1...3 {
        group.addTask {
          let store = try sandbox.open()
          for _ in 1...30 {
            try await store.transaction {
              try $0.save(Ticket(id: $0.count(Ticket.all) + 1, title: "t", labels: [.bug]))
            }
          }
        }
      }
      try await group.waitForAll()
    }
    #expect(try await sandbox.open().ids(Ticket.all) == Array(1...90))
  }

  @Test func anOpenWriteBlocksNoReaderButOtherWritersGiveUpInTime() async throws {
    let (store, gate) = (try sandbox.open(), Gate())
    let impatient = try sandbox.open { $0.busyTimeout = .zero }
    try await store.save(Label.bug)
    async let write: Void = store.transaction {
      try $0.save(Label.idea)
      gate.pass()
    }
    await gate.arrival()

    #expect(try await store.fetch(Label.all) == [.bug])
    await expectFailure(.busy) { try await impatient.save(User.ann) }
    gate.open()
    try await write
    #expect(try await store.fetch(Label.all) == [.bug, .idea])
  }

  @Test func aCancelledWriteStoresNothingWhetherWaitingOrRunning() async throws {
    let (store, gate) = (try sandbox.open(), Gate())
    let running = Task {
      try await store.transaction {
        try $0.save(Label.bug)
        gate.pass()
      }
    }
    await gate.arrival()
    let waiting = Task { try await store.transaction { try $0.save(Label.idea) } }
    waiting.cancel()
    await #expect(throws: CancellationError.self) { try await waiting.value }
    running.cancel()
    gate.open()

    await #expect(throws: CancellationError.self) { try await running.value }
    #expect(try await store.count(Label.all) == 0)
  }

  @Test func writesThatShareACommitFailApart() async throws {
    let store = try sandbox.open()
    await withTaskGroup(of: Void.self) { group in
      for id in 1...200 {
        group.addTask {
          let result: Void? = try? await store.transaction {
            try $0.save(Ticket(id: id, title: "t", labels: [Label(id: id, name: "l")]))
            if id % 3 != 0 { throw Refusal() }
          }
          #expect((result != nil) == (id % 3 == 0))
        }
      }
    }
    #expect(
      try await store.fetch(Ticket.all).flatMap(\.labels).map(\.id) == Array(stride(from: 3, through: 200, by: 3)))
    #expect(try await store.count(Label.all) == 66)
  }

  @Test func aNamedLockHasOneHolderAmongStores() async throws {
    let (first, second) = (try sandbox.open(), try sandbox.open())
    try await withThrowingTaskGroup(of: Void.self) { group in
      for store in [first, second, first, second, first] {
        group.addTask {
          try await store.exclusively("test") { try await store.save(Label(id: store.count(Label.all) + 1, name: "")) }
        }
      }
      try await group.waitForAll()
    }
    #expect(try await first.ids(Label.all) == [1, 2, 3, 4, 5])

    try await first.exclusively("test") {
      for store in [first, second] {
        let waiter = Task { try await store.exclusively("test") {} }
        _ = try await store.count(Label.all)
        waiter.cancel()
        await #expect(throws: CancellationError.self) { try await waiter.value }
      }
    }
  }

  @Test(.timeLimit(.minutes(10))) func releasingAStoreClosesItsFiles() async throws {
    do {
      let store = try sandbox.open()
      try await store.save(Ticket(id: 1, title: "a"))
      var results = store.observe(Ticket.all).makeAsyncIterator()
      #expect(try await results.next()?.count == 1)
      #expect(sandbox.isOpen)
    }
    while sandbox.isOpen {
      try Task.checkCancellation()
      await Task.yield()
    }
    #expect(try sandbox.sql("SELECT title FROM tickets") == ["a"])
  }

  @Test(.timeLimit(.minutes(10))) func theLogIsMovedIntoTheFileInTheBackground() async throws {
    let store = try sandbox.open()
    try await store.save(Label(id: 1, name: String(repeating: "x", count: 5_000_000)))

    while try FileManager.default.attributesOfItem(atPath: sandbox.file.path)[.size] as? Int ?? 0 < 5_000_000 {
      try Task.checkCancellation()
      await Task.yield()
    }
    #expect(try await store.find(Label.self, id: 1)?.name.utf8.count == 5_000_000)
  }

  #if os(Linux) && compiler(>=6.3)
    @Test(.timeLimit(.minutes(10))) func processesOnOneFileWaitForEachOtherAndLoseNothing() async throws {
      await withTaskGroup(of: Void.self) { [file = sandbox.file] group in
        for writer in 0...1 {
          group.addTask {
            await #expect(processExitsWith: .success) { [file = file as URL, writer = writer as Int] in
              try await ConcurrencyTests.takeTurns(as: writer, in: ObjectStore(at: file))
            }
          }
        }
      }
      let tickets = try await sandbox.open().fetch(Ticket.all)

      #expect(tickets.map(\.id) == Array(1...100))
      #expect(tickets.count { $0.title == "0" } == 50 && tickets.allSatisfy { $0.labels == [.bug] })
      #expect(try sandbox.sql("PRAGMA integrity_check") == ["ok"])
    }

    /// Every ten writes it waits for the other process to catch up, so neither can finish without the other.
    private static func takeTurns(as writer: Int, in store: ObjectStore) async throws {
      for written in 1...50 {
        try await store.transaction {
          try $0.save(Ticket(id: $0.count(Ticket.all) + 1, title: "\(writer)", labels: [.bug]))
        }
        guard written % 10 == 0 else { continue }
        let deadline = ContinuousClock.now + .seconds(50)
        while try await store.count(Ticket.filter(\.title != "\(writer)")) < written {
          try #require(ContinuousClock.now < deadline, "The other process has stopped.")
        }
      }
    }
  #endif
}
