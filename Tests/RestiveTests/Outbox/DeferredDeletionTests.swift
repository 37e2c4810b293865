import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct DeferredDeletionTests {
  struct Card: Storable {
    var id: Int
    var title: String
    var isGone: Bool?

    static let table: StoreTable<Card> = StoreTable("cards").deleting { $0.isGone == true }
  }

  let fixture: Fixture
  let ticket: Reference<Ticket> = Reference(id: 1)
  var outbox: Outbox { fixture.manager.outbox }

  init() async throws {
    fixture = try Fixture { APIRoute(Card.self, "cards/\(\.id)") }
    try await fixture.save([1])
  }

  func followDeletion(by manager: ObjectManager? = nil) async throws {
    fixture.server.on(.get, "/events", reply: .events("event: delete\ndata: 1\n\n"), .noMore)
    try await (manager ?? fixture.manager).follow(
      Ticket.self, from: "events", deletingOn: "delete", using: .serverSent.eager)
  }

  func discardAll(in outbox: Outbox) async throws {
    for write in try await outbox.writes { try await outbox.resolve(write, .discard) }
  }

  @Test func theRowGoesWithTheLastWriteAfterARelaunch() async throws {
    let folder = try TemporaryFolder()
    let first = try ObjectStore(at: folder.storeFile)
    let manager = try Fixture.manager(fixture.server.url, first)
    try await first.save(Ticket(id: 1))
    try await manager.outbox.update(ticket) { $0.title = "mine" }
    try await manager.outbox.delete(ticket)
    try await followDeletion(by: manager)
    await manager.close()
    try await first.close()

    let store = try ObjectStore(at: folder.storeFile)
    let relaunched = try Fixture.manager(fixture.server.url, store)
    try await relaunched.outbox.resolve(relaunched.outbox.writes[1], .discard)
    #expect(try await store.find(ticket)?.title == "mine")
    try await discardAll(in: relaunched.outbox)
    #expect(try await store.count(Ticket.all) == 0)
  }

  @Test(arguments: ["", #"{"id":1,"title":"mine"}"#], [true, false])
  func onlyAWriteThatLeftAfterItKeepsTheRow(body: String, leftBefore: Bool) async throws {
    try await outbox.update(ticket) { $0.title = "mine" }
    if !leftBefore { try await followDeletion() }
    fixture.server.on(.patch, "/tickets/1") { _ in
      if leftBefore { try await followDeletion() }
      return .json(body)
    }
    #expect(try await outbox.flush() == [])
    #expect(try await fixture.ids == (leftBefore ? [] : [1]))
  }

  @Test func aNewerAnswerTakesItBack() async throws {
    try await outbox.update(ticket) { $0.title = "mine" }
    try await followDeletion()
    fixture.server.on(.get, "/tickets/1", reply: .json(#"{"id":1,"title":"t1"}"#))
    try await fixture.manager.get(Ticket.self, id: 1)
    try await discardAll(in: outbox)
    #expect(try await fixture.ids == [1])
  }

  @Test(arguments: [#"{"cards":[{"id":1,"isGone":true}]}"#, #"{"cards":[],"deleted":[1]}"#])
  func aDeltaIsNotLost(body: String) async throws {
    try await fixture.store.save(Card(id: 1, title: "a"))
    try await outbox.update(Reference<Card>(id: 1)) { $0.title = "mine" }
    try await fixture.manager.router.add(ResponseDescriptor(Card.self, keyPath: "cards"))
    fixture.server.on(.get, "/cards", reply: .json(body))
    let options = RequestOptions { ($0.sync.sinceParameter, $0.sync.deletedIDsKeyPath) = ("since", "deleted") }
    try await fixture.manager.sync(Card.self, from: "cards", options: options)
    #expect(try await fixture.store.count(Card.all) == 1)
    try await discardAll(in: outbox)
    #expect(try await fixture.store.count(Card.all) == 0)
  }
}
