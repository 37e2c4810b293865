import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct OutboxOptionTests {
  struct Address: Codable, Equatable { var cityName: String?, zip: String? }

  struct Shop: Storable, Equatable {
    var id: Int = 0
    var shopName: String = "a"
    var address: Address? = Address(cityName: "Oslo", zip: "1")
    static let table = StoreTable<Shop>("shops")
  }

  struct Offer: Storable, Equatable {
    var id: Int = 0
    var shop: Reference<Shop>
    static let table = StoreTable<Offer>("offers")
  }

  /// Shops 1 and 2 are stored, and the server takes every write with a blank answer.
  func fixture(_ conventions: APIConventions = APIConventions(), _ configure: (inout OutboxPolicy) -> Void = { _ in })
    async throws -> Fixture
  {
    var policy = OutboxPolicy(configure)
    policy.sendsAutomatically = false
    let fixture = try Fixture {
      APIRoute(Shop.self, "shops/\(\.id)")
      APIRoute(Shop.self, "shops", method: .post)
      APIRoute(Offer.self, "offers/\(\.id)")
      conventions
      policy
    }
    fixture.server.on(nil, "/:table/:id", reply: StubResponse(status: 204))
    try await fixture.store.save([Shop(id: 1), Shop(id: 2)])
    return fixture
  }

  @Test(arguments: [
    (PatchStyle.mergePatch, #"{"address":{"city_name":"Rome"}}"#),
    (.topLevel, #"{"address":{"city_name":"Rome","zip":"2"}}"#),
    (.whole, #"{"address":{"city_name":"Rome","zip":"2"},"id":1,"shop_name":"b"}"#),
  ])
  func aPatchHoldsTheEditAndNoStaleValue(style: PatchStyle, body: String) async throws {
    let fixture = try await fixture(APIConventions { ($0.keys, $0.changes) = (.snakeCase, style) })
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.address?.cityName = "Rome" }
    try await fixture.receive(Shop.self, #"{"id":1,"shop_name":"b","address":{"city_name":"Oslo","zip":"2"}}"#)

    try await fixture.manager.outbox.flush()

    #expect(fixture.sent.last == "PATCH /shops/1 \(body)")
  }

  @Test func anAmendmentBackIsSentOnceAnAttemptMayHaveArrived() async throws {
    let fixture = try await fixture()
    let outbox = fixture.manager.outbox
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 502))
    try await outbox.update(Shop(id: 1)) { $0.shopName = "b" }
    let write = try #require(try await outbox.flush().first)

    try await outbox.amend(write, as: Shop.self) { $0.shopName = "a" }
    try await outbox.flush()

    #expect(fixture.sent == [#"PATCH /shops/1 {"shopName":"b"}"#, #"PATCH /shops/1 {"shopName":"a"}"#])
  }

  @Test func anUpdateByPostHasARouteOfItsOwn() async throws {
    let fixture = try await fixture(APIConventions()) { $0.updateMethod = .post }
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.shopName = "b" }
    try await fixture.manager.outbox.flush()
    try await fixture.manager.router.add(APIRoute(updating: Shop.self, "edit/\(\.id)"))
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.shopName = "c" }
    try await fixture.manager.outbox.flush()

    #expect(fixture.server.requests.map { "\($0.method) \($0.path)" } == ["POST /shops/1", "POST /edit/1"])
  }

  @Test func waitingEditsGoAsOneRequest() async throws {
    let fixture = try await fixture(APIConventions()) { $0.combinesEdits = true }
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.shopName = "b" }
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.address?.zip = "9" }
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.shopName = "c" }

    try await fixture.manager.outbox.flush()

    #expect(fixture.sent == [#"PATCH /shops/1 {"shopName":"c","address":{"zip":"9"}}"#])
  }

  @Test(arguments: [false, true]) func underStrictOrderAFailedWriteHoldsBackAll(isStrict: Bool) async throws {
    let fixture = try await fixture(APIConventions()) { $0.keepsStrictOrder = isStrict }
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 422))
    for id in [1, 2] { try await fixture.manager.outbox.update(Shop(id: id)) { $0.shopName = "b" } }

    #expect(try await fixture.manager.outbox.flush().count == (isStrict ? 2 : 1))
  }

  @Test func aDeleteWaitsForTheWritesThatItCouldDestroy() async throws {
    let fixture = try await fixture()
    let outbox = fixture.manager.outbox
    fixture.server.on(.patch, "/offers/5", reply: StubResponse(status: 502))
    try await fixture.store.save(Offer(id: 5, shop: Reference(id: 1)))
    try await outbox.update(Reference<Offer>(id: 5)) { $0.shop = Reference(id: 2) }
    try await outbox.delete(Shop(id: 1))

    #expect(try await outbox.flush().map(\.kind) == [.update, .delete])
    fixture.server.on(.patch, "/offers/5", reply: StubResponse(status: 204))
    #expect(try await outbox.flush() == [])
    #expect(fixture.server.requests.map(\.method) == [.patch, .patch, .delete])
  }

  @Test func aWriteIsSentOnlyAsItsOwnAccount() async throws {
    let fixture = try await fixture()
    let (client, outbox) = (fixture.manager.client, fixture.manager.outbox)
    client.configuration.account = "first"
    try await outbox.update(Shop(id: 1)) { $0.shopName = "b" }
    client.configuration.account = "second"
    try await outbox.update(Shop(id: 2)) { $0.shopName = "b" }

    #expect(try await outbox.flush().map(\.account) == ["first"])
    client.configuration.account = "first"
    #expect(try await outbox.flush() == [])
    #expect(fixture.server.requests.map(\.path) == ["/shops/2", "/shops/1"])
  }

  @Test(arguments: [403, 407, 421, 425, 511]) func anAnswerThatDoesNotJudgeTheWriteLetsItWait(status: Int) async throws
  {
    let fixture = try await fixture()
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: status, headers: ["Retry-After": "1"]))
    try await fixture.manager.outbox.update(Shop(id: 1)) { $0.shopName = "b" }

    await #expect(throws: ResponseError.self) { try await fixture.manager.outbox.flush() }

    #expect(try await fixture.manager.outbox.writes.map(\.state) == [.waiting])
  }

  @Test func aQueuedRequestStaysAnonymousAndKeepsItsDeadline() async throws {
    let fixture = try await fixture()
    let outbox = fixture.manager.outbox
    fixture.manager.client.configuration.authentication = .bearer("secret")
    try await outbox.enqueue(RESTRequest(.put, "flags/1", options: RequestOptions { $0.authentication = .anonymous }))
    try await outbox.enqueue(RESTRequest(.post, "flags/2", options: RequestOptions { $0.deadline = .seconds(5) }))
    let clock = ManualClock()
    fixture.manager.client.configuration.clock = clock
    fixture.server.on(.post, "/flags/2", reply: .never)

    let flush = Task { try await outbox.flush() }
    await fixture.server.waitForRequests(2)
    clock.advance(by: .seconds(5))

    #expect(await #expect(throws: TransportError.self) { try await flush.value }?.code == .deadlineExceeded)
    #expect(fixture.server.requests.map { $0.headers["Authorization"] } == [nil, "Bearer secret"])
  }

  @Test(arguments: [Duration.zero, .seconds(-1)]) func aDeadlineThatNoAttemptCouldKeepIsRefused(deadline: Duration)
    async throws
  {
    let outbox = try await fixture().manager.outbox
    let request = RESTRequest(.post, "flags/1", options: RequestOptions { $0.deadline = deadline })
    await #expect(throws: RouteError.self) { try await outbox.enqueue(request) }
    #expect(try await outbox.pendingCount == 0)
  }

  @Test(arguments: [false, true]) func aCreateThatIsCancelledDuringARenewalStillWaits(byTask: Bool) async throws {
    let fixture = try await fixture()
    let (client, outbox, renewing, finish) = (fixture.manager.client, fixture.manager.outbox, Gate(), Gate())
    fixture.server.on(.post, "/shops", reply: StubResponse(status: 401))
    client.configuration.authentication = .bearer("old") {
      await renewing.open()
      await finish.wait()
      return "new"
    }
    try await outbox.create(Shop())

    let flush = Task { try await outbox.flush() }
    await renewing.wait()
    if byTask { flush.cancel() } else { await client.cancelAll() }
    _ = await flush.result

    #expect(try await outbox.writes.map(\.state) == [.waiting])
    await finish.open()
  }

  @Test func aCreateThatAnInterceptorHasSentByItselfIsInDoubtAfterTheDeadline() async throws {
    let fixture = try await fixture()
    let (outbox, clock, other) = (fixture.manager.outbox, ManualClock(), RESTClient(baseURL: fixture.server.url))
    fixture.server.on(.post, "/shops", reply: .never)
    fixture.manager.client.configure {
      ($0.clock, $0.deadline) = (clock, .seconds(5))
      $0.interceptors = [Interceptor { _, _ in try await other.post("shops") }]
    }
    try await outbox.create(Shop())

    let flush = Task { try await outbox.flush() }
    await fixture.server.waitForRequests(1)
    clock.advance(by: .seconds(5))
    _ = await flush.result

    #expect(try await outbox.writes.map(\.state) == [.inDoubt])
  }

  @Test func aWriteSaysWhatItIs() async throws {
    let fixture = try await fixture()
    let outbox = fixture.manager.outbox
    try await outbox.update(outbox.create(Shop())) { $0.shopName = "b" }
    try await outbox.delete(Shop(id: 2))
    try await outbox.enqueue(RESTRequest(.put, "flags/1"))

    let writes = try await outbox.writes

    #expect(writes.map(\.method) == [.post, .patch, .delete, .put])
    #expect(writes.map(\.path) == ["shops", nil, "shops/2", "flags/1"])
    #expect(writes.map { $0.type == Shop.self } == [true, true, true, false])
    #expect(writes.map { ($0.object as? Shop)?.shopName } == ["a", "b", "a", nil])
  }

  @Test func anOptionIsKeptOrRefused() async throws {
    let fixture = try await fixture()
    let outbox = fixture.manager.outbox
    try await fixture.manager.router.add(ResponseDescriptor(Shop.self))
    fixture.server.on(.put, "/shops/3", reply: .json(#"{"id":3,"shopName":"c"}"#))
    try await outbox.enqueue(RESTRequest(.put, "shops/3", options: RequestOptions { $0.storage = .skip }))

    #expect(try await outbox.flush() == [])
    #expect(try await fixture.store.count(Shop.all) == 2)
    await #expect(throws: RouteError.self) {
      try await outbox.enqueue(
        RESTRequest(.put, "shops/3", options: RequestOptions { $0.hooks = [.willSave { _, _ in }] }))
    }
  }

  @Test(arguments: [false, true]) func aFileIsFoundAfterTheFolderMoves(copies: Bool) async throws {
    let (server, folder) = (try LoopbackServer(), try TemporaryFolder())
    defer { server.stop() }
    server.on(.put, "/upload", reply: StubResponse(status: 204))
    let (old, new) = (folder.url.appending(path: "old"), folder.url.appending(path: "new"))
    func open(_ home: URL) throws -> ObjectManager {
      try ObjectManager(baseURL: server.url, store: ObjectStore(at: home.appending(path: "data/store.sqlite"))) {
        OutboxPolicy { ($0.sendsAutomatically, $0.copiesFiles) = (false, copies) }
      }
    }
    let (first, file) = (try open(old), old.appending(path: "photo.txt"))
    try Data("pixels".utf8).write(to: file)
    try await first.outbox.enqueue(RESTRequest(.put, "upload", body: .file(file)))
    try await first.store?.close()
    if copies { try FileManager.default.removeItem(at: file) }
    try FileManager.default.moveItem(at: old, to: new)

    #expect(try await open(new).outbox.flush() == [])

    #expect(server.requests.map(\.text) == ["pixels"])
    let left = try? FileManager.default.contentsOfDirectory(atPath: new.appending(path: "data/store.sqlite-files").path)
    #expect(left == (copies ? [] : nil))
  }

  @Test func aCopyOfASentDraftReachesItsOwnObjectOrThrows() async throws {
    let fixture = try await fixture()
    let (outbox, copy) = (fixture.manager.outbox, Shop(shopName: "first"))
    fixture.server.on(.post, "/shops", reply: .json(#"{"id":7,"shopName":"first"}"#))
    try await outbox.create(copy)
    try await outbox.flush()
    let other = try await outbox.create(Shop(shopName: "second"))

    try await outbox.update(copy) { $0.shopName = "edited" }

    #expect(try await fixture.store.find(Shop.self, id: 7)?.shopName == "edited")
    #expect(try await fixture.store.find(other)?.shopName == "second")
    await #expect(throws: RouteError.self) { try await fixture.manager.delete(copy) }
  }

  @Test func anEditInsideAnObjectWithItsOwnRowIsRefused() async throws {
    struct Mall: Storable {
      var id: Int
      var name: String = "a"
      var shops: [Shop]
      static let table = StoreTable<Mall>("malls").owning("shops")
    }
    let (fixture, mall) = (try await fixture(), Mall(id: 1, shops: [Shop(id: 1)]))
    try await fixture.manager.router.add(APIRoute(Mall.self, "malls/\(\.id)"))
    try await fixture.store.save(mall)

    for name in ["a", "b"] {
      await #expect(throws: StoreError.self) {
        try await fixture.manager.outbox.update(mall) { ($0.name, $0.shops[0].shopName) = (name, "edited") }
      }
    }
    #expect(try await fixture.manager.outbox.pendingCount == 0)
  }

  @Test func amendmentsAfterALostAnswerDoNotConflictWithIt() async throws {
    let fixture = try await fixture(APIConventions()) { $0.precondition = .refetch }
    let outbox = fixture.manager.outbox
    fixture.server.on(.get, "/shops/1", reply: .json(#"{"id":1,"shopName":"a"}"#))
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 504))
    try await outbox.update(Shop(id: 1)) { $0.shopName = "m" }
    let write = try #require(try await outbox.flush().first)
    fixture.server.on(.get, "/shops/1", reply: .json(#"{"id":1,"shopName":"m"}"#))
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 204))

    for name in ["n", "o"] { try await outbox.amend(write, as: Shop.self) { $0.shopName = name } }

    #expect(try await outbox.flush() == [])
    #expect(fixture.sent.last == #"PATCH /shops/1 {"shopName":"o"}"#)
  }

  @Test func anyOfSeveralLostAttemptsMayBeTheOneThatArrived() async throws {
    let fixture = try await fixture(APIConventions()) { $0.precondition = .refetch }
    let outbox = fixture.manager.outbox
    fixture.server.on(.get, "/shops/1", reply: .json(#"{"id":1,"shopName":"a"}"#))
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 504))
    try await outbox.update(Shop(id: 1)) { $0.shopName = "m" }
    for name in ["n", "o"] {
      try await outbox.amend(#require(await outbox.flush().first), as: Shop.self) { $0.shopName = name }
    }
    fixture.server.on(.get, "/shops/1", reply: .json(#"{"id":1,"shopName":"m"}"#))
    fixture.server.on(.patch, "/shops/1", reply: StubResponse(status: 204))

    #expect(try await outbox.flush() == [])
    #expect(fixture.sent.last == #"PATCH /shops/1 {"shopName":"o"}"#)
  }

  @Test func aQueueThatFillsTheStoreStillDrains() async throws {
    let (server, folder) = (try LoopbackServer(), try TemporaryFolder())
    defer { server.stop() }
    server.on(.put, "/notes", reply: StubResponse(status: 204))
    let outbox = try Fixture.manager(server.url, ObjectStore(at: folder.storeFile) { $0.maxBytes = 300_000 }).outbox
    let request = RESTRequest(.put, "notes", body: .json([String(repeating: "x", count: 4000)]))

    await #expect(throws: StoreError.self) { for _ in 0..<100 { try await outbox.enqueue(request) } }

    #expect(try await outbox.pendingCount > 0)
    #expect(try await outbox.flush() == [])
  }

  @Test func theAppsOwnIdempotencyKeyIsKept() async throws {
    let fixture = try await fixture()
    var request = RESTRequest(.post, "orders/1")
    request.headers["Idempotency-Key"] = "mine"

    try await fixture.manager.outbox.enqueue(request)
    try await fixture.manager.outbox.flush()

    #expect(fixture.server.requests.map { $0.headers["Idempotency-Key"] } == ["mine"])
  }

  @Test func nothingLeavesWhileItsAnswerCouldNotBeRecorded() async throws {
    let (server, folder) = (try LoopbackServer(), try TemporaryFolder())
    defer { server.stop() }
    let store = try ObjectStore(at: folder.storeFile) { $0.maxBytes = 512 << 10 }
    let manager = try Fixture.manager(server.url, store)
    try await manager.outbox.create(Ticket(id: 0, title: "draft"))
    let filler = String(repeating: "x", count: 2000)
    for id in 1...1000 { guard (try? await store.save(Ticket(id: id, title: filler))) != nil else { break } }

    let error = await #expect(throws: StoreError.self) { try await manager.outbox.flush() }

    #expect(error?.code == .diskFull)
    #expect(server.requests.isEmpty)
  }
}
