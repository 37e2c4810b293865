import Foundation
import Restive
import RestiveTesting
import Testing

/// What the store keeps of a URL's answer.
@Suite(.timeLimit(.minutes(10))) struct StoredListTests {
  let board: Board
  var manager: ObjectManager { board.manager }

  init() throws { board = try Board() }

  @Test func membersOrderTotalAndTheNextPageSurviveARelaunch() async throws {
    #expect(try await board.stored == nil)
    #expect(try await manager.load(board.list).map(\.id) == [5, 4])
    #expect(try await manager.loadMore(board.list).map(\.id) == [5, 4, 3, 2])

    let relaunched = try board.relaunch()
    #expect(try await relaunched.load(board.list).map(\.id) == [5, 4, 3, 2])
    let info = try #require(await relaunched.info(for: board.list))
    #expect(info.isFresh && info.hasMore && info.total == 5)
    for _ in 1...2 { #expect(try await relaunched.loadMore(board.list).map(\.id) == [5, 4, 3, 2, 1]) }
    #expect(board.targets == ["/board", "/board?page=2", "/board?page=3"])
  }

  @Test func aRowThatComesTwiceIsListedOnceAndAnEditShowsInALongerList() async throws {
    try await manager.load(board.list)
    board.serve([6, 5, 4, 3, 2, 1])
    try await manager.outbox.update(Ticket(id: 5)) { $0.title = "edited" }
    #expect(try await manager.loadMore(board.list).map(\.title) == ["edited", "t4", "t3"])
  }

  @Test func aDeletedRowLeavesEveryListAndLeavingAListDeletesNothing() async throws {
    let other = RESTResource<[Ticket]>("board", parameters: ["sort": "same"])
    for list in [board.list, other] { try await manager.load(list) }
    try await board.store.delete(Ticket(id: 5))
    try await manager.outbox.delete(Ticket(id: 4))
    #expect(try await board.stored == [])
    #expect(try await manager.stored(other) == [])

    try await manager.outbox.resolve(manager.outbox.writes[0], .discard)
    board.serve([9])
    #expect(try await manager.refresh(board.list).map(\.id) == [9])
    #expect(try await manager.stored(other)?.map(\.id) == [4])
  }

  @Test(arguments: [false, true]) func aLatePageNeverLandsBehindANewerFirstPage(fromAnotherStore: Bool) async throws {
    let rival = fromAnotherStore ? try board.relaunch() : manager
    try await manager.load(board.list)
    let longer = try await board.holding {
      try await manager.loadMore(board.list)
    } meanwhile: {
      board.serve([9, 8, 7])
      try await rival.refresh(board.list)
    }
    #expect(longer.map(\.id) == [9, 8])
    #expect(try await manager.loadMore(board.list).map(\.id) == [9, 8, 7])
  }

  @Test(arguments: [false, true]) func anOlderFirstPageNeverReplacesANewerOne(fromAnotherStore: Bool) async throws {
    let rival = fromAnotherStore ? try board.relaunch() : manager
    let late = try await board.holding {
      try await manager.load(board.list)
    } meanwhile: {
      board.serve([5])
      try await rival.invalidate(matching: "elsewhere")
      try await rival.refresh(board.list)
    }
    #expect(late.map(\.id) == [5])
    #expect(try await manager.info(for: board.list)?.hasMore == false)
  }

  @Test func aSyncThatFailsLeavesTheStoredListAndOneThatEndsReplacesIt() async throws {
    #expect(try await manager.sync(board.list).reasonForKeepingOrphans == .noScope)
    board.serve([8, 7, 6, 5])
    var broken = board.list
    broken.options.hooks = [
      .willSave { answer, _ in if answer.response.request.url.query != nil { throw CancellationError() } }
    ]
    await #expect(throws: CancellationError.self) { try await manager.sync(broken) }
    #expect(try await board.stored == [5, 4, 3, 2, 1])

    try await manager.sync(board.list)
    #expect(try await board.stored == [8, 7, 6, 5])
    #expect(try await board.store.count(Ticket.all) == 8)
  }

  @Test func aRowWhoseDeleteIsDiscardedReturnsToAListThatWasFetchedMeanwhile() async throws {
    try await manager.load(board.list)
    try await manager.outbox.delete(Ticket(id: 5))
    #expect(try await manager.refresh(board.list).map(\.id) == [4])
    try await manager.outbox.resolve(manager.outbox.writes[0], .discard)
    #expect(try await board.stored == [5, 4])
  }

  @Test func afterAResetToASeedNoEarlierRowIsInTheList() async throws {
    try await manager.load(board.list)
    let seed = board.folder.url.appending(path: "seed.sqlite")
    try await board.store.export(to: seed)
    let store = try ObjectStore.inMemory { $0.seed = seed }
    let seeded = try Board.manager(manager.client, store)
    try await seeded.loadMore(board.list)
    try await store.reset()
    board.serve([5, 4, 9, 8, 7])
    #expect(try await seeded.loadMore(board.list).map(\.id) == [5, 4, 9, 8])
  }

  @Test func twoListsInOneAnswerAreTwoResources() async throws {
    board.server.on(.get, "/home", reply: .json(#"{"new":\#(ticketList([1])),"hot":\#(ticketList([2]))}"#))
    for (keyPath, id) in [("new", 1), ("hot", 2)] {
      let options = RequestOptions { $0.descriptors = [ResponseDescriptor(Ticket.self, keyPath: keyPath)] }
      let list = RESTResource<[Ticket]>("home", freshFor: .seconds(3600), options: options)
      #expect(try await manager.load(list).map(\.id) == [id])
    }
  }

  @Test func aScreensFirstPageDoesNotCutASyncShort() async throws {
    _ = try await board.holding {
      try await manager.sync(board.list)
    } meanwhile: {
      try await manager.load(board.list)
    }
    #expect(try await board.stored == [5, 4, 3, 2, 1])
  }

  @Test func aScopeDeletesOnlyAfterAWholeListing() async throws {
    try await manager.router.add(CollectionScope("feed") { _ in Ticket.all })
    try await board.store.save(Ticket(id: 9))
    board.server.on(.get, "/feed") {
      $0.query["after"] == nil ? .json(ticketList([1]), headers: ["Onward": "?after=1"]) : .json(ticketList([2]))
    }
    let feed = RESTResource<[Ticket]>("feed", paging: .nextURL(header: "Onward"))
    try await manager.load(feed)
    #expect(try await board.store.count(Ticket.all) == 2)
    #expect(try await manager.sync(feed).deleted == 1)
    #expect(try await manager.stored(feed)?.map(\.id) == [1, 2])
  }

  @Test func anIncrementalSyncAddsToTheListAndStartsAgainIfThatIsPartial() async throws {
    let delta = RequestOptions { $0.sync.sinceParameter = "since" }
    try await manager.sync(board.list, options: delta)
    board.serve([6, 3])
    try await manager.sync(board.list, options: delta)
    #expect(try await board.stored == [5, 4, 3, 2, 1, 6])

    board.serve([6, 5, 4])
    try await manager.refresh(board.list)
    try await manager.sync(board.list, options: delta)
    #expect(try await board.stored == [6, 5, 4])
    #expect(board.targets.count { $0.contains("since") } == 1)
  }

  @Test(arguments: ["cursor", "number", "offset", "header"])
  func everyStyleOfPagingGoesOnAfterARelaunchAndKeepsNoSecretOnDisk(style: String) async throws {
    board.server.on(.get, "/feed") { request in
      guard request.query["api_key"] == "hush-hush", request.headers["X-Api-Key"] == "hush-too" else {
        return StubResponse(status: 401)
      }
      let query = request.query.compactMapValues { Int($0) }
      let start = query["cursor"] ?? query["offset"] ?? query["page"].map { $0 - 1 }
      let id = (start ?? Int(request.headers["X-Continuation-Token"] ?? "") ?? 0) + 1
      return .json(#"{"items":\#(ticketList(id <= 3 ? [id] : [])),"next":\#(id < 3 ? "\(id)" : "null")}"#)
    }
    let byHeader = Pagination.custom { page in
      guard let token = try page.value(at: "next"), !token.isNull else { return nil }
      var request = page.request
      request.headers["X-Continuation-Token"] = token.description
      return request
    }
    let styles: [String: Pagination] = [
      "cursor": .cursor(at: "next", parameter: "cursor"), "number": .pageNumber(), "offset": .offset(),
    ]
    let feed = RESTResource<[Ticket]>(
      "feed", parameters: ["api_key": "hush-hush"], paging: styles[style] ?? byHeader,
      options: RequestOptions {
        ($0.descriptors, $0.headers) = ([ResponseDescriptor(Ticket.self, keyPath: "items")], ["X-Api-Key": "hush-too"])
      })
    var lengths: [Int] = []
    for _ in 1...5 { lengths.append(try await board.relaunch().loadMore(feed).count) }

    #expect(lengths == [1, 2, 3, 3, 3])
    #expect(try await manager.info(for: feed)?.hasMore == false)
    for file in try FileManager.default.contentsOfDirectory(at: board.folder.url, includingPropertiesForKeys: nil) {
      #expect(try Data(contentsOf: file).range(of: Data("hush".utf8)) == nil)
    }
  }

  @Test(arguments: [1, 3]) func linksThatGoRoundInACircleEndInAnError(length: Int) async throws {
    board.server.on(.get, "/ring") {
      let page = Int($0.query["page"] ?? "") ?? 0
      return .json(ticketList([page]), headers: ["Link": #"<?page=\#(page % length + 1)>; rel="next""#])
    }
    let error = await #expect(throws: PagingError.self) {
      for _ in 1...20 { try await manager.loadMore(RESTResource<[Ticket]>("ring")) }
    }
    #expect(error?.code == .repeated)
  }

  @Test func aNumberedListMayShiftByAPageButAServerMayNotIgnoreTheNumber() async throws {
    board.server.on(.get, "/same", reply: .json(ticketList([1, 2])))
    let same = RESTResource<[Ticket]>("same", paging: .pageNumber())
    for _ in 1...2 { try await manager.loadMore(same) }
    await #expect(throws: PagingError.self) { try await manager.loadMore(same) }
  }

  @Test func theOrderOfParametersMakesNoOtherResourceButHeadersAndAccountsDo() async throws {
    try await manager.load(RESTResource<[Ticket]>("board", parameters: ["a": 1, "b": 2]))
    var same = RESTResource<[Ticket]>("board?b=2", parameters: ["a": 1])
    #expect(try await manager.stored(same)?.count == 2)
    manager.client.configuration.account = "other"
    #expect(try await manager.stored(same) == nil)
    manager.client.configuration.account = nil
    same.options.headers["Accept-Language"] = "de"
    #expect(try await manager.stored(same) == nil)
  }

  @Test func routesRelationshipsAndIDsNameResources() async throws {
    board.server.on(.get, "/tickets/7", reply: .json(#"{"id":7,"title":"seven"}"#))
    board.server.on(.get, "/tickets/7/remarks", reply: .json(#"[{"id":2,"text":"b"},{"id":1,"text":"a"}]"#))
    #expect(try await manager.get(Ticket.self, id: 7).title == "seven")
    #expect(try await manager.stored(RESTResource<Ticket>(id: 7))?.title == "seven")

    try await manager.load(RESTResource<[Remark]>(route: "remarks", with: ["ticket": 7]))
    let byObject = RESTResource<[Remark]>(relationship: "remarks", of: Ticket(id: 7))
    let byReference = RESTResource<[Remark]>(relationship: "remarks", of: Reference<Ticket>(id: 7))
    for resource in [byObject, byReference] { #expect(try await manager.stored(resource)?.map(\.text) == ["b", "a"]) }
  }

  @Test func aRouteThatNeedsMoreThanAnIDTakesItFromTheStore() async throws {
    let error = await #expect(throws: RouteError.self) { try await manager.get(Person.self, id: 1) }
    #expect(error?.code == .missingPathValue)
    #expect(try await manager.stored(RESTResource<Person>(id: 1)) == nil)

    try await board.store.save(Person(id: 1, name: "p"))
    board.server.on(.get, "/people/p", reply: .json(#"{"id":1,"name":"p","email":"e"}"#))
    #expect(try await manager.get(Person.self, id: 1).email == "e")
  }

  @Test func aDraftHasNoURL() async throws {
    let draft = try await manager.outbox.create(Ticket(title: "draft"))
    let remarks = RESTResource<[Remark]>(relationship: "remarks", of: draft)
    #expect(try await manager.stored(RESTResource(draft))?.title == "draft")
    #expect(try await manager.stored(remarks) == nil)
    #expect(await #expect(throws: RouteError.self) { try await manager.load(remarks) }?.code == .unsentDraft)
    #expect(board.targets == [])
  }

  @Test func anObservedListFollowsItsMembersAndTheirEdits() async throws {
    var lists = manager.observe(board.list).makeAsyncIterator()
    #expect(try await lists.next() == .some(nil))
    try await manager.load(board.list)
    #expect(try await lists.next()??.map(\.id) == [5, 4])
    try await board.store.save(Ticket(id: 4, title: "edited"))
    #expect(try await lists.next()??.map(\.title) == ["t5", "edited"])
  }

  @Test func aFullStoreRefusesThePageWholeAndStillShowsTheList() async throws {
    let small = try Board(maxBytes: 300_000)
    try await small.manager.load(small.list)
    let note = String(repeating: "x", count: 400_000)
    small.server.on(.get, "/board", reply: .json(#"[{"id":3,"title":"t"},{"id":2,"title":"\#(note)"}]"#))

    #expect(await #expect(throws: StoreError.self) { try await small.manager.loadMore(small.list) }?.code == .diskFull)
    await #expect(throws: StoreError.self) { try await small.manager.refresh(small.list) }
    #expect(try await small.manager.load(small.list).map(\.id) == [5, 4])
    #expect(try await small.manager.info(for: small.list)?.hasMore == true)
    #expect(try await small.store.count(Ticket.all) == 2)
  }

  #if os(Linux) && compiler(>=6.3)
    @Test func aListThatAnotherProcessExtendsIsObservedAndReadByAWidget() async throws {
      try await manager.load(board.list)
      let store = try ObjectStore(at: board.folder.storeFile) { $0.isReadOnly = true }
      let widget = try Board.manager(RESTClient(baseURL: board.server.url), store)
      var lists = widget.observe(board.list).makeAsyncIterator()
      #expect(try await lists.next()??.count == 2)

      let (file, url) = (board.folder.storeFile, board.server.url)
      await #expect(processExitsWith: .success) { [file = file as URL, url = url as URL] in
        try await Board.manager(RESTClient(baseURL: url), ObjectStore(at: file)).loadMore(
          RESTResource<[Ticket]>("board"))
      }
      #expect(try await lists.next()??.map(\.id) == [5, 4, 3, 2])
      #expect(try await widget.load(board.list).count == 4)
      #expect(try await widget.outbox.pendingCount == 0)
    }
  #endif
}
