import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct NewestKnowledgeTests {
  struct Address: Codable, Equatable { var city: String?, zip: String? }
  enum Mood: String, Codable { case calm, busy }
  enum Sign: Codable, Equatable {
    case text(String)
    case lamp(watts: Int)
  }

  struct Shop: Storable, Equatable {
    var id: Int
    var name: String?
    var phone: String?
    var address: Address?
    var sign: Sign?
    var hours: [String: Int]?
    static let table = StoreTable<Shop>("shops")
  }

  /// Its fields name no Codable key, and its wire keys are other ones.
  struct Stall: Storable, Equatable {
    var id: Int = 0
    var mood: Mood = .calm
    var isOpen: Bool = false
    var tags: [String] = []
    var owner: Person?
    var address: Address = Address()
    var isStarred: Bool = false
    static let table = StoreTable<Stall>("stalls")
    static let mapping = Mapping(Stall()) {
      Field("n", \.id)
      Field("m", \.mood)
      Field("o", \.isOpen)
      Field("t", \.tags)
      Field("w", \.owner)
      Field("c", \.address.city)
      Field("z", \.address.zip)
    }
  }

  let fixture: Fixture

  init() throws { fixture = try Fixture() }

  @Test(arguments: [
    (#""name":"new""#, Shop(id: 1, name: "new", phone: "old", address: Address(city: "old", zip: "old"))),
    (#""phone":null"#, Shop(id: 1, name: "old", address: Address(city: "old", zip: "old"))),
    (#""address":{"city":"new"}"#, Shop(id: 1, name: "old", phone: "old", address: Address(city: "new", zip: "old"))),
    (#""address":{"zip":null}"#, Shop(id: 1, name: "old", phone: "old", address: Address(city: "old"))),
    (#""address":null"#, Shop(id: 1, name: "old", phone: "old")),
  ])
  func aSparseAnswerHoldsBackJustWhatItMentions(mention: String, expected: Shop) async throws {
    let detail = #"{"id":1,"name":"old","phone":"old","address":{"city":"old","zip":"old"}}"#
    let shop = try await fixture.receiveLate(Shop.self, detail) {
      try await fixture.receive([Shop].self, #"[{"id":1,\#(mention)}]"#)
    }
    #expect(shop == expected)
    #expect(try await fixture.store.fetch(Shop.all) == [expected])
  }

  @Test func valuesThatDoNotMixAreHeldWhole() async throws {
    let shop = try await fixture.receiveLate(
      Shop.self, #"{"id":1,"name":"a","sign":{"text":{"_0":"x"}},"hours":{"mo":1}}"#
    ) {
      try await fixture.receive(Shop.self, #"{"id":1,"sign":{"lamp":{"watts":5}},"hours":{"tu":2}}"#)
    }
    #expect(shop == Shop(id: 1, name: "a", sign: .lamp(watts: 5), hours: ["tu": 2]))
  }

  /// Each mention gives the value that the model starts with, so nothing but the mapping can tell that it was made.
  @Test(
    arguments: [
      (#""m":"calm""#, { @Sendable in $0.mood = .calm }), (#""o":false"#, { @Sendable in $0.isOpen = false }),
      (#""t":[]"#, { @Sendable in $0.tags = [] }), (#""w":null"#, { @Sendable in $0.owner = nil }),
      (#""c":null"#, { @Sendable in $0.address.city = nil }),
    ] as [(String, @Sendable (inout Stall) -> Void)])
  func aFieldMappingTellsWhatItMentions(mention: String, change: @Sendable (inout Stall) -> Void) async throws {
    let detail = #"{"n":1,"m":"busy","o":true,"t":["a"],"w":{"id":1,"name":"p"},"c":"c","z":"z"}"#
    var expected = try Stall.mapping.decode(Data(detail.utf8))
    change(&expected)
    let stall = try await fixture.receiveLate(Stall.self, detail) {
      try await fixture.receive(Stall.self, #"{"n":1,\#(mention)}"#)
    }
    #expect(stall == expected)
  }

  @Test func aSaveHoldsBackWhatItChanged() async throws {
    try await fixture.store.save(Shop(id: 1, name: "a", address: Address(city: "a")))
    let shop = try await fixture.receiveLate(Shop.self, #"{"id":1,"name":"b","address":{"city":"b","zip":"b"}}"#) {
      try await fixture.store.save(Shop(id: 1, name: "a", address: Address(city: "saved")))
    }
    #expect(shop == Shop(id: 1, name: "b", address: Address(city: "saved", zip: "b")))
  }

  @Test func aLocalOnlyWriteHoldsBackNothing() async throws {
    try await fixture.save([1, 2])
    try await fixture.store.save(Stall(id: 1))
    try await fixture.router.add(CollectionScope("stalls") { _ in Stall.all })
    let load = { @Sendable in try await fixture.manager.load([Ticket].self, from: "tickets") }
    try await fixture.answeringLate(.get, "/tickets", .json(#"[{"id":1,"title":"new"}]"#), to: load) {
      try await fixture.store.save([1, 2].map { Ticket(id: $0, title: "t\($0)", isStarred: true) })
    }
    let call = { @Sendable in try await fixture.manager.load([Stall].self, from: "stalls") }
    try await fixture.answeringLate(
      .get, "/stalls", .json("[]"), to: call
    ) {
      try await fixture.store.save(Stall(id: 1, isStarred: true))
    }
    #expect(try await fixture.tickets == [Ticket(id: 1, title: "new", isStarred: true)])
    #expect(try await fixture.store.count(Stall.all) == 0)
  }

  @Test func anAnswerThatChangesNothingStillOutranksAnOlderOne() async throws {
    fixture.server.on(
      .get, "/tagged", reply: .json(#"{"id":1,"name":"a"}"#, headers: ["ETag": "v"]), StubResponse(status: 304))
    try await fixture.manager.load(Shop.self, from: "tagged")
    let after304 = try await fixture.receiveLate(Shop.self, #"{"id":1,"name":"b","phone":"b"}"#) {
      try await fixture.manager.load(Shop.self, from: "tagged")
    }
    let after200 = try await fixture.receiveLate(Shop.self, #"{"id":1,"name":"c","phone":"c"}"#) {
      try await fixture.receive(Shop.self, #"{"id":1,"name":"a"}"#)
    }
    #expect([after304, after200] == [Shop(id: 1, name: "a", phone: "b"), Shop(id: 1, name: "a", phone: "c")])
  }

  @Test func anAnswerIsAsOldAsItsDepartureAndNotAsItsCall() async throws {
    let (gate, hasWaited) = (Gate(), Gate())
    let waiting = Interceptor(matching: "waiting") { request, next in
      await hasWaited.open()
      await gate.wait()
      return try await next(request)
    }
    fixture.manager.client.configuration.interceptors = [waiting]
    async let madeFirst = fixture.receive(Shop.self, #"{"id":1,"name":"new"}"#, from: "waiting")
    await hasWaited.wait()
    try await fixture.receive(Shop.self, #"{"id":1,"name":"old"}"#)
    await gate.open()
    #expect(try await madeFirst.name == "new")
  }

  /// A GET leaves after a PATCH of the name. If it shows the new name it is the later of the two, in all it says.
  @Test(arguments: [("new", "read"), ("old", "patched")], [false, true])
  func aReadBesideAWriteIsTheLaterOnlyIfItSawTheWrite(read: (name: String, winner: String), comesFirst: Bool)
    async throws
  {
    try await fixture.store.save(Shop(id: 1, name: "old"))
    let json = #"{"id":1,"name":"\#(read.name)","phone":"read"}"#
    let (arrived, released) = (Gate(), Gate())
    fixture.server.on(.get, "/shop") { _ in
      await arrived.open()
      await released.wait()
      return .json(json)
    }
    var get: Task<Shop, any Error>?
    let patch = { @Sendable in try await fixture.manager.patch(Shop(id: 1, name: "new"), at: "shop") }
    try await fixture.answeringLate(.patch, "/shop", .json(#"{"id":1,"name":"new","phone":"patched"}"#), to: patch) {
      get = Task { try await fixture.manager.load(Shop.self, from: "shop") }
      await arrived.wait()
      guard comesFirst else { return }
      await released.open()
      _ = try await get?.value
    }
    await released.open()
    _ = try await get?.value
    #expect(try await fixture.store.fetch(Shop.all) == [Shop(id: 1, name: "new", phone: read.winner)])
  }

  @Test func anOlderListingAddsNothingThatALaterOneLacked() async throws {
    let load = { @Sendable in try await fixture.manager.load([Ticket].self, from: "tickets") }
    let older = try await fixture.answeringLate(.get, "/tickets", .json(ticketList([1, 2])), to: load) {
      try await fixture.receive([Ticket].self, ticketList([1, 3]), from: "tickets")
    }
    #expect(older.map(\.id) == [1])
    #expect(try await fixture.ids == [1, 3])
  }

  @Test func aBlankAnswerBringsNoDeletedObjectBack() async throws {
    let ticket = Ticket(id: 1, title: "a", owner: Person(id: 5, name: "p"))
    try await fixture.store.save(ticket)
    let put = { @Sendable in try await fixture.manager.put(Ticket(id: 1, title: "b", owner: ticket.owner)) }
    try await fixture.answeringLate(.put, "/tickets/1", StubResponse(status: 204), to: put) {
      try await fixture.store.delete(Person(id: 5, name: "p"))
    }
    #expect(try await fixture.tickets == [Ticket(id: 1, title: "b")])
    #expect(try await fixture.store.count(Person.all) == 0)
  }

  @Test func whatStoresTellEachOtherStaysBounded() async throws {
    let folder = try TemporaryFolder()
    let stores = try (0..<2).map { _ in try ObjectStore(at: folder.storeFile) { $0.maxBytes = 256 << 10 } }
    let manager = try Fixture.manager(fixture.server.url, stores[0])
    // Together these entries are larger than the store may be.
    func churn() async throws {
      for round in 0..<20 {
        try await stores[1].save((0..<1000).map { Person(id: round * 1000 + $0, name: "") })
        try await stores[1].delete(Person.all)
      }
    }
    let error = await #expect(throws: StoreError.self) {
      try await fixture.answeringLate(
        .get, "/tickets/1", .json(#"{"id":1}"#), to: { try await manager.get(Ticket(id: 1)) }, meanwhile: churn)
    }
    #expect(error?.code == .tooLate)

    // What a store missed while it had no request on its way does not matter.
    try await churn()
    #expect(try await manager.get(Ticket(id: 1)) == Ticket(id: 1))
  }
}

extension Fixture {
  var router: Router { manager.router }
}
