import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.onEachTransport, .timeLimit(.minutes(10))) struct ClearedValueTests {
  struct Contact: Codable, Sendable, Equatable {
    var city: String = ""
    var agent: Reference<Ticket>?
  }

  struct Customer: Storable, Equatable {
    var id: Int = 1
    var phone: String?
    var metadata: [String: String] = [:]
    var ticket: Reference<Ticket>?
    var contact: Contact?

    static let table: StoreTable<Customer> = StoreTable("customers")
  }

  func fixture(with customer: Customer, updatingBy method: HTTPMethod = .patch) async throws -> Fixture {
    let fixture = try Fixture {
      APIRoute(Customer.self, "customers/\(\.id)")
      OutboxPolicy.manual { $0.updateMethod = method }
    }
    fixture.server.on(nil, "/customers/1", reply: StubResponse(status: 204))
    try await fixture.store.save(customer)
    return fixture
  }

  @Test(arguments: [HTTPMethod.post, .put]) func aPostSaysWhatWasCleared(method: HTTPMethod) async throws {
    let customer = Customer(phone: "555", metadata: ["a": "1", "b": "2"])
    let fixture = try await fixture(with: customer, updatingBy: method)
    try await fixture.manager.outbox.update(customer) { ($0.phone, $0.metadata["a"]) = (nil, nil) }
    try await fixture.manager.outbox.flush()
    let expected: JSONValue =
      method == .post
      ? ["id": 1, "phone": .null, "metadata": ["a": .null, "b": "2"]] : ["id": 1, "metadata": ["b": "2"]]
    #expect(try fixture.server.requests.map { try $0.value() } == [expected])
  }

  @Test func aReleasedUpdateByPostIsSentAsItWas() async throws {
    let folder = try TemporaryFolder()
    let app = try ReleasedStore(at: ReleasedStore.copy(into: folder))
    try await app.manager.router.add(OutboxPolicy.manual { $0.updateMethod = .post })
    app.acceptWrites()
    let updates = try await app.sendWrites().filter { $0.hasPrefix("POST /books/1 ") }
    #expect(!updates.isEmpty && updates.allSatisfy { !$0.contains("null") })
  }

  @Test(arguments: [true, false]) func aLinkToADiscardedDraftGetsItsFormerValue(editsMore: Bool) async throws {
    var customer = Customer(ticket: Reference(id: 5), contact: Contact(agent: Reference(id: 6)))
    let fixture = try await fixture(with: customer)
    let outbox = fixture.manager.outbox
    let draft = try await outbox.create(Ticket(title: "new"))
    try await outbox.update(customer) {
      ($0.ticket, $0.contact!.agent) = (draft, draft)
      if editsMore { $0.contact?.city = "Oslo" }
    }
    try await outbox.delete(draft)

    #expect(try await outbox.flush() == [])
    #expect(fixture.sent == (editsMore ? [#"PATCH /customers/1 {"contact":{"city":"Oslo"}}"#] : []))
    if editsMore { customer.contact?.city = "Oslo" }
    #expect(try await fixture.store.fetch(Customer.all) == [customer])
  }
}
