import Foundation
import Restive
import RestiveTesting
import Testing

/// When a load costs a request.
@Suite(.timeLimit(.minutes(10))) struct FreshnessTests {
  let board: Board
  var manager: ObjectManager { board.manager }

  init() throws { board = try Board(tags: true) }

  @Test func aFreshResourceCostsNoRequestAndA304RenewsItsAge() async throws {
    try await manager.load(board.list)
    try await manager.loadMore(board.list)
    board.clock.advance(by: .seconds(2700))
    #expect(try await manager.load(board.list).count == 4)

    board.clock.advance(by: .seconds(2700))
    #expect(try await manager.load(board.list).map(\.id) == [5, 4])
    #expect(board.server.requests.last?.headers["If-None-Match"] != nil)
    board.clock.advance(by: .seconds(2700))
    try await manager.load(board.list)
    #expect(try await manager.loadMore(board.list).count == 4)
    #expect(board.targets == ["/board", "/board?page=2", "/board", "/board?page=2"])
  }

  @Test func a304WhoseHeadersTellOfMorePagesIsNotEnough() async throws {
    board.serve([1, 2])
    try await manager.load(board.list)
    board.serve([1, 2, 3])
    try await manager.refresh(board.list)
    #expect(try await manager.loadMore(board.list).map(\.id) == [1, 2, 3])
  }

  @Test func oneObjectIsFreshUntilItsRowIsGone() async throws {
    board.server.on(.get, "/me", reply: .json(#"{"id":1,"name":"a"}"#))
    let me = RESTResource<Person>("me", freshFor: .seconds(3600))
    for _ in 1...2 { #expect(try await manager.load(me).name == "a") }
    #expect(board.targets.count == 1)
    try await board.store.delete(Person(id: 1, name: "a"))
    #expect(try await manager.stored(me) == nil)
    #expect(try await manager.load(me).name == "a")
  }

  @Test func aClockThatIsSetBackMakesNothingFreshForEver() async throws {
    board.clock.advance(by: .seconds(86_400))
    try await manager.load(board.list)
    let relaunched = try board.relaunch()
    for _ in 1...2 { try await relaunched.load(board.list) }
    #expect(board.targets.count == 2)
  }

  @Test(arguments: [("board", false), (":any", false), ("/board?x=1", false), ("tickets", true), ("board/1", true)])
  func invalidatingByPatternSurvivesARelaunchAndKeepsTheList(pattern: String, staysFresh: Bool) async throws {
    try await manager.load(board.list)
    try await manager.invalidate(matching: PathPattern(pattern))
    #expect(try await board.relaunch().info(for: board.list)?.isFresh == staysFresh)
    #expect(try await board.stored == [5, 4])
    try await manager.load(board.list)
    #expect(try await manager.info(for: board.list)?.isFresh == true)
  }

  @Test func anInvalidationIsNotForgottenAmongMany() async throws {
    try await manager.load(board.list)
    try await manager.invalidate(board.list)
    for number in 1...300 { try await manager.invalidate(matching: PathPattern("tickets/\(number)")) }
    #expect(try await manager.info(for: board.list)?.isFresh == false)
  }

  @Test(arguments: [("board", false), ("tickets", true)])
  func anAnswerThatLeftBeforeAnInvalidationIsStale(pattern: String, isFresh: Bool) async throws {
    try await board.holding {
      try await manager.load(board.list)
    } meanwhile: {
      try await board.relaunch().invalidate(matching: PathPattern(pattern))
    }
    #expect(try await manager.info(for: board.list)?.isFresh == isFresh)
  }

  @Test func equalLoadsShareOneRequestAndOneCommit() async throws {
    let commits = Log<Void>()
    try await manager.router.add(ResponseHook.willSave { _, _ in commits.append(()) })
    let lists = try await manager.batch(Array(1...50)) { _ in
      try await manager.load(RESTResource<[Ticket]>("board", freshFor: .seconds(3600))).map(\.id)
    }.values
    #expect(Set(lists) == [[5, 4]])
    #expect(board.targets.count == 1 && commits.values.count == 1)
  }

  @Test func oneCallersCancellationSparesTheOthers() async throws {
    let (arrived, released) = (Gate(), Gate())
    board.server.on(.get, "/board") { _ in
      await arrived.open()
      await released.wait()
      return .json(ticketList([1]))
    }
    let first = Task { try await manager.load(board.list) }
    await arrived.wait()
    let second = Task { try await manager.load(board.list) }
    // Reads of the store take their turns, so after a few of them the second load has joined or soon will start anew.
    for _ in 1...20 { _ = try await board.stored }
    first.cancel()
    await #expect(throws: CancellationError.self) { try await first.value }
    await released.open()
    #expect(try await second.value.map(\.id) == [1])
  }

  @Test func theLastCallersCancellationStoresNothing() async throws {
    board.server.on(.get, "/board", reply: .never)
    let load = Task { try await manager.load(board.list) }
    await board.server.waitForRequests(1)
    load.cancel()
    await #expect(throws: CancellationError.self) { try await load.value }
    #expect(try await board.stored == nil)
  }

  @Test(arguments: ["client", "manager", "outbox", "invalidate", "credentials"])
  func aLoadJoinsNoneThatLeftBefore(change: String) async throws {
    board.server.on(.post, "/tickets", reply: .json(#"{"id":6,"title":"t6"}"#))
    let older = try await board.holding {
      try await manager.load(board.list)
    } meanwhile: {
      board.serve([6, 5])
      switch change {
      case "client": try await manager.client.post("tickets")
      case "manager": try await manager.post(Ticket())
      case "invalidate": try await manager.invalidate(matching: "board")
      case "credentials": manager.client.configuration.authentication = .bearer("new")
      default:
        let other = try board.relaunch()
        try await other.outbox.create(Ticket())
        try await other.outbox.flush()
      }
      let newer = try await manager.load(board.list)
      #expect(newer.map(\.id) == [6, 5])
    }
    #expect(older.map(\.id) == [6, 5])
  }

  @Test func whatASlimmerOrEarlierModelFetchedIsNotFreshForAWiderOne() async throws {
    struct Slim: Storable {
      var id: Int
      static let table = StoreTable<Slim>("cards")
    }
    struct Wide: Storable {
      var id: Int
      var title: String?
      static let table = StoreTable<Wide>("cards")
    }
    func load<Model: Storable>(_ type: Model.Type, _ path: RequestPath) async throws -> [Model] {
      try await board.relaunch().load(RESTResource<[Model]>(path, freshFor: .seconds(3600)))
    }
    // First the table lacks the column, and then only the model that fetches does.
    for (path, ids) in [("board?a", [1]), ("board?b", [2])] as [(RequestPath, [Int])] {
      board.serve(ids)
      _ = try await load(Slim.self, path)
      for _ in 1...2 { #expect(try await load(Wide.self, path).map(\.title) == ["t\(ids[0])"]) }
    }
    #expect(board.targets.count == 4)
  }
}
