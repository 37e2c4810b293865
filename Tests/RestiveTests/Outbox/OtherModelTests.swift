import CRestiveSQLite
import Foundation
import Restive
import RestiveTesting
import Testing

/// Queued writes meet another model of their table: an extension's smaller one, or that of a later version of the app.
@Suite(.onEachTransport) struct OtherModelTests {
  struct Full: Storable {
    var id = 0
    var title: String
    var state = "open"

    static let table = StoreTable<Full>("tickets")
  }

  struct Small: Storable {
    var id = 0
    var state: String

    static let table = StoreTable<Small>("tickets")
  }

  struct TitleOnly: Storable {
    var id = 0
    var title: String

    static let table = StoreTable<TitleOnly>("tickets")
  }

  struct Titled: Storable {
    var id = 0
    var title: String
    var state: String

    static let table = StoreTable<Titled>("tickets")
    static let mapping = Mapping<Titled>.codable { Field(property: "title").alwaysSent() }
  }

  struct WithSmallOwner: Storable {
    struct Owner: Storable {
      var id: Int
      var name: String

      static let table = StoreTable<Owner>("people")
    }

    var id = 0
    var title: String
    var project: String
    var owner: Owner?
    var isStarred: Bool

    static let table = StoreTable<WithSmallOwner>("tickets")
  }

  struct Trimmed: Storable {
    var id = 0
    var state: String

    static let table = StoreTable<Trimmed>("tickets").migration(to: 1) { try $0.removeColumn("title") }
  }

  struct Grown: Storable {
    var id = 0
    var title: String
    var state: String
    var tags: [String]

    static let table = StoreTable<Grown>("tickets")
    static let mapping = Mapping<Grown>.codable { Field(property: "tags").defaulting(to: []) }
  }

  let folder: TemporaryFolder
  let server: LoopbackServer
  let remote: TicketServer

  init() throws {
    (folder, server) = (try TemporaryFolder(), try LoopbackServer())
    remote = TicketServer(server)
    remote.state.withLock { state in
      for id in 1...2 { state.tickets[id] = ["id": JSONValue(id), "title": "old", "state": "open"] }
    }
  }

  private func manager<Model: Storable>(
    _: Model.Type, methods: [HTTPMethod] = [.get, .post, .patch, .put, .delete],
    _ configure: (inout OutboxPolicy) -> Void = { _ in }
  ) throws -> ObjectManager {
    let policy = OutboxPolicy.manual(configure)
    let client = RESTClient(baseURL: server.url, transport: EachTransport.transport)
    return try ObjectManager(client: client, store: ObjectStore(at: folder.storeFile)) {
      for method in methods { APIRoute(Model.self, method == .post ? "tickets" : "tickets/:id", method: method) }
      policy
    }
  }

  private func app(_ configure: (inout OutboxPolicy) -> Void = { _ in }) async throws -> ObjectManager {
    let app = try manager(Full.self, configure)
    try await app.load([Full].self, from: "tickets")
    return app
  }

  private var writes: [String] { server.requests.filter { $0.method != .get }.map { "\($0.method) \($0.text)" } }

  @Test func aSmallerModelLeavesTheWritesOfAFullerOne() async throws {
    let app = try await app { ($0.updateMethod, $0.precondition) = (.put, .refetch) }
    try await app.outbox.update(Reference<Full>(id: 1)) { $0.state = "closed" }
    try await app.outbox.delete(Reference<Full>(id: 2))
    try await app.outbox.create(Full(title: "draft"))

    let left = try await manager(Small.self).outbox.flush()
    #expect(left.map(\.state) == [.waiting, .waiting, .waiting])
    #expect(left.allSatisfy { $0.attempts == 0 && $0.failure?.description.contains("lacks title") == true })
    #expect(writes.isEmpty)

    #expect(try await app.outbox.flush().isEmpty)
    #expect(remote.titles == ["old", "draft"])
  }

  @Test func aSmallerModelSendsAPatchThatItHasAllOf() async throws {
    let app = try await app()
    try await app.outbox.update(Reference<Full>(id: 1)) { ($0.title, $0.state) = ("new", "closed") }
    try await app.outbox.update(Reference<Full>(id: 2)) { $0.state = "closed" }
    #expect(try await manager(Small.self).outbox.flush().map(\.state) == [.waiting])
    #expect(writes == [#"PATCH {"state":"closed"}"#])
  }

  @Test func aSmallerModelLeavesAPatchWithAFieldThatIsAlwaysSent() async throws {
    let app = try manager(Titled.self)
    try await app.load([Titled].self, from: "tickets")
    try await app.outbox.update(Reference<Titled>(id: 1)) { $0.state = "closed" }
    #expect(try await manager(Small.self).outbox.flush().map(\.state) == [.waiting])
    #expect(writes.isEmpty)
  }

  @Test(arguments: [HTTPMethod.patch, .put]) func aValueThatTheAuthorLackedHoldsNothingBack(method: HTTPMethod)
    async throws
  {
    try await manager(Ticket.self).store?.save(
      Ticket(id: 1, title: "old", note: "n", owner: Person(id: 5, name: "Ann", email: "ann@example.com")))
    let author = try manager(TitleOnly.self) { $0.updateMethod = method }
    try await author.outbox.update(Reference<TitleOnly>(id: 1)) { $0.title = "new" }
    #expect(try await manager(WithSmallOwner.self) { $0.updateMethod = method }.outbox.flush().isEmpty)
    #expect(remote.titles == ["new", "old"])
  }

  @Test(arguments: [false, true]) func editsThatAreCombinedGoThroughTheFullerModel(isAppFirst: Bool) async throws {
    let app = try await app { $0.combinesEdits = true }
    let widget = try manager(Small.self) { $0.combinesEdits = true }
    if isAppFirst { try await app.outbox.update(Reference<Full>(id: 1)) { $0.title = "new" } }
    try await widget.outbox.update(Reference<Small>(id: 1)) { $0.state = "closed" }
    if !isAppFirst { try await app.outbox.update(Reference<Full>(id: 1)) { $0.title = "new" } }

    #expect(try await widget.outbox.flush().map(\.state) == [.waiting])
    #expect(try await app.outbox.flush().isEmpty)
    #expect(writes == [#"PATCH {"title":"new","state":"closed"}"#])
  }

  @Test func aSmallerModelOfANestedObjectLeavesTheWriteToo() async throws {
    let app = try manager(Ticket.self)
    let owner = Person(id: 5, name: "Ann", email: "ann@example.com")
    try await app.store?.save(owner)
    try await app.outbox.create(Ticket(title: "draft", owner: owner))

    let left = try await manager(WithSmallOwner.self).outbox.flush()
    #expect(left.map { $0.failure?.description.contains("lacks people.email,") } == [true])
    #expect(writes.isEmpty)
  }

  @Test func aSmallerModelsCopyOfASentDraftIsNotTakenForAnother() async throws {
    let (app, widget) = (try await app(), try manager(Small.self))
    try await app.outbox.create(Full(title: "sent", state: "first"))
    try await app.outbox.flush()
    let other = try await app.outbox.create(Full(title: "other", state: "second"))

    let error = await #expect(throws: StoreError.self) { try await widget.outbox.delete(Small(state: "first")) }
    #expect(error?.code == .ambiguousDraft)
    #expect(try await app.store?.find(other)?.title == "other")
    try await widget.outbox.delete(Small(state: "second"))
    #expect(try await app.store?.find(other) == nil)
  }

  @Test(arguments: [[], [HTTPMethod.get]])
  func aManagerWithoutTheRouteLeavesTheWriteToAnother(methods: [HTTPMethod]) async throws {
    let app = try await app()
    try await app.outbox.update(Reference<Full>(id: 1)) { $0.title = "new" }
    try await app.outbox.create(Full(title: "draft"))

    let left = try await manager(Full.self, methods: methods).outbox.flush()
    #expect(left.map(\.state) == [.waiting, .waiting])
    #expect(left.allSatisfy { $0.failure?.description.contains("route") == true })
    #expect(try await app.outbox.flush().isEmpty)
    #expect(remote.titles == ["new", "old", "draft"])
  }

  @Test(.enabled(if: sqlite3_libversion_number() >= 3_035_000))
  func removingTheColumnLetsARenamedTypeSendTheRest() async throws {
    try await app().outbox.create(Full(title: "draft"))
    #expect(try await manager(Trimmed.self).outbox.flush().isEmpty)
    #expect(writes == [#"POST {"id":0,"state":"open"}"#])
  }

  @Test func aLaterVersionOfATypeSendsWithoutThePropertyThatItRemoved() async throws {
    do {
      struct Item: Storable {
        var id = 0
        var title: String
        static let table = StoreTable<Item>("tickets")
      }
      try await manager(Item.self).outbox.create(Item(title: "draft"))
    }
    do {
      struct Item: Storable {
        var id = 0
        static let table = StoreTable<Item>("tickets")
      }
      #expect(try await manager(Item.self).outbox.flush().isEmpty)
    }
    #expect(writes == [#"POST {"id":0}"#])
  }

  @Test func theDefaultOfANewPropertyIsNoConflict() async throws {
    let app = try await app { $0.precondition = .refetch }
    try await app.outbox.delete(Reference<Full>(id: 1))
    await app.close()

    let updated = try manager(Grown.self) { $0.precondition = .refetch }
    try await updated.outbox.update(Reference<Grown>(id: 2)) { $0.tags = ["bug"] }
    #expect(try await updated.outbox.flush().isEmpty)
    #expect(writes == ["DELETE ", #"PATCH {"tags":["bug"]}"#])
  }
}
