import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct TrimTests {
  struct Pin: Storable {
    var id: Int
    var ticket: Reference<Ticket>?
    var ownerID: Int?
    var owner: Person?
    static let table = StoreTable<Pin>("pins").onDelete(of: "ticket", .cascade)
      .connecting(ConnectionRule(\.owner, by: StoreForeignKey(\.ownerID)))
  }

  let board: Board
  var manager: ObjectManager { board.manager }
  var store: ObjectStore { board.store }

  init() throws { board = try Board() }

  private var fileSize: Int {
    get throws {
      try FileManager.default.contentsOfDirectory(at: board.folder.url, includingPropertiesForKeys: nil)
        .filter { !$0.path.hasSuffix("-shm") }.reduce(0) { try $0 + Data(contentsOf: $1).count }
    }
  }

  @Test func whatWasUsedLatelyStays() async throws {
    try await manager.load(board.list)
    try await store.save(Ticket(id: 9))
    #expect(try await store.trim([Ticket.self], unusedFor: .seconds(3600)).objects == 0)

    let other = RESTResource<[Ticket]>("board?page=2")
    try await manager.load(other)
    let cutoff = Date()
    _ = try await board.stored
    let summary = try await store.trim([Ticket.self], unusedSince: cutoff)
    #expect(summary.objects == 3 && summary.resources == 1)
    #expect(try await board.stored == [5, 4])
    #expect(try await manager.stored(other) == nil)
  }

  @Test func itSparesWhatALinkAWriteOrALocalValueHolds() async throws {
    try await store.save((1...6).map { Ticket(id: $0, owner: Person(id: $0, name: "p"), isStarred: $0 == 1) })
    try await store.save([Pin(id: 1, ticket: Reference(id: 2)), Pin(id: 2, ownerID: 6)])
    try await manager.outbox.update(Ticket(id: 3)) { $0.title = "unsent" }
    try await manager.outbox.create(Remark(text: "unsent", ticket: Reference(id: 4)))

    try await store.trim([Ticket.self, Person.self, Remark.self], unusedFor: .zero)
    #expect(try await store.fetch(Ticket.all).map(\.owner?.id) == [1, 2, 3, 4])
    #expect(try await store.fetch(Person.all).map(\.id) == [1, 2, 3, 4, 6])
    #expect(try await store.count(Pin.all) == 2)
    #expect(try await manager.outbox.pendingCount == 2)
  }

  @Test func onlyTheNamedTypesGo() async throws {
    try await store.save(Ticket(id: 1, owner: Person(id: 1, name: "p")))
    #expect(try await store.trim([Person.self], unusedFor: .zero).objects == 0)
    #expect(try await store.trim([Ticket.self], unusedFor: .zero).objects == 1)
    #expect(try await store.count(Person.all) == 1)
  }

  @MainActor @Test func itSparesWhatALiveScreenShows() async throws {
    try await store.save([7, 8].map { Ticket(id: $0) })
    let (list, query) = (manager.live(board.list), LiveQuery(Ticket.filter(\.id == 7), in: store))
    let running = Task { await query.run() }
    defer { running.cancel() }
    await list.refresh()
    await until { query.rows.count == 1 }

    try await store.trim([Ticket.self], unusedFor: .zero)
    #expect(try await store.fetch(Ticket.all).map(\.id) == [4, 5, 7])
    await list.loadMore()
    #expect(list.ids == [5, 4, 3, 2])
  }

  @Test func rowsComeBackEvenInAnAnswerThatWasOnItsWay() async throws {
    let delta = RequestOptions { $0.sync.sinceParameter = "since" }
    try await manager.sync(Ticket.self, from: "board", options: delta)
    let tickets = try await board.holding {
      try await manager.load([Ticket].self, from: "board")
    } meanwhile: {
      let summary = try await store.trim([Ticket.self], unusedFor: .zero)
      #expect(summary.objects == 5)
    }
    #expect(tickets.map(\.id) == [5, 4])

    try await manager.sync(Ticket.self, from: "board", options: delta)
    #expect(!board.targets.contains { $0.contains("since") })
  }

  @Test func aPageForAListThatWasTrimmedStartsItAgain() async throws {
    try await manager.load(board.list)
    let list = try await board.holding {
      try await manager.loadMore(board.list)
    } meanwhile: {
      try await store.trim([Ticket.self], unusedFor: .zero)
    }
    #expect(list.map(\.id) == [5, 4])
  }

  @Test func trimmingToASizeTakesTheOldestAndShrinksTheFile() async throws {
    try await store.save((1...2000).map { Ticket(id: $0, title: String(repeating: "x", count: 1000)) })
    #expect(try fileSize > 2_000_000)

    let summary = try await store.trim([Ticket.self], toBytes: 1_000_000)
    let left = try await store.fetch(Ticket.all).map(\.id)
    #expect(try fileSize == summary.bytes && (800_000...1_000_000).contains(summary.bytes))
    #expect(left == Array(summary.objects + 1...2000))
    #expect(try await store.trim([Ticket.self], toBytes: -1).objects == left.count)
  }

  @Test func aSearchIndexShrinksWithItsRows() async throws {
    struct Page: Storable {
      var id: Int
      var text: String
      static let table = StoreTable<Page>("pages").searching(Indexed("text", \.text))
    }
    try await store.save((1...1000).map { id in Page(id: id, text: (1...100).map { "w\($0)x\(id) " }.joined()) })
    let target = try await store.trim([], unusedFor: .zero).bytes * 3 / 4
    let summary = try await store.trim([Page.self], toBytes: target)
    #expect(summary.bytes <= target && summary.objects < 500)
    #expect(try await store.count(Page.all.matching("w1x1000")) == 1)
  }

  @Test func aSlimmerModelCannotTrimWhatMayHaveLocalValues() async throws {
    struct Slim: Storable {
      var id: Int
      static let table = StoreTable<Slim>("tickets")
    }
    try await store.save(Ticket(id: 1, isStarred: true))
    let other = try ObjectStore(at: board.folder.storeFile)
    let error = await #expect(throws: StoreError.self) { try await other.trim([Slim.self], unusedFor: .zero) }
    #expect(error?.code == .invalidModel)
    #expect(try await store.count(Ticket.all) == 1)
  }

  @Test func aKeptListHoldsItsSentDraftsAndADeltaItsList() async throws {
    _ = TicketServer(board.server)
    let delta = RequestOptions { $0.sync.sinceParameter = "since" }
    try await manager.sync(board.list, options: delta)
    try await manager.outbox.create(Ticket(title: "sent"))
    try await manager.outbox.flush()
    board.serve([6])
    try await board.holding {
      try await manager.sync(board.list, options: delta)
    } meanwhile: {
      try await store.trim([Ticket.self], unusedFor: .zero)
    }
    #expect(try await board.stored == [5, 4, 3, 2, 1, 6])
    #expect(try await store.find(Ticket.self, id: 101) != nil)
  }

  @Test func aFullStoreCanBeTrimmed() async throws {
    let small = try Board(maxBytes: 400_000)
    let error = await #expect(throws: StoreError.self) {
      for id in 1...1000 { try await small.store.save(Ticket(id: id, title: String(repeating: "x", count: 3000))) }
    }
    #expect(error?.code == .diskFull)
    #expect(try await small.store.trim([Ticket.self], toBytes: 250_000).bytes <= 250_000)
    #expect(try await small.manager.load(small.list).count == 2)
  }
}
