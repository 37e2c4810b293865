import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct AcknowledgementTests {
  struct Check: Storable, Equatable {
    var id: UUID = UUID()
    var ok: Bool = false
    var ticket: Reference<Ticket>?

    static let table: StoreTable<Check> = StoreTable("checks")
  }

  static let bodies: [String] = [#"{"ok":true}"#, #"{"message":"Created","meta":{"took":3}}"#, "null", "true"]

  @Test(arguments: bodies) func anEditIsAdopted(body: String) async throws {
    let fixture = try Fixture()
    let original = Ticket(id: 1, title: "old", owner: Person(id: 1, name: "Ann"))
    try await fixture.store.save(original)
    fixture.server.on(nil, "/tickets/1", reply: .json(body))
    var edited = original

    edited.title = "patched"
    #expect(try await fixture.manager.patch(edited, from: original) == edited)
    #expect(try await fixture.tickets == [edited])
    edited.title = "put"
    #expect(try await fixture.manager.put(edited) == edited)
    #expect(try await fixture.tickets == [edited])
    try await fixture.manager.outbox.update(edited) { $0.title = "queued" }
    #expect(try await fixture.manager.outbox.flush() == [])
    #expect(try await fixture.tickets.map(\.title) == ["queued"])
  }

  @Test(arguments: bodies + [#"{"note":"no id"}"#]) func noRowIsStoredUnderAPlaceholder(body: String) async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: .json(body, status: 201))
    for title in ["one", "two"] { #expect(try await fixture.manager.post(Ticket(title: title)).title == title) }
    #expect(try await fixture.tickets == [])
  }

  @Test(arguments: bodies + [#"{"note":"no id"}"#], ["", "/"])
  func theLocationGivesTheID(body: String, slash: String) async throws {
    let fixture = try Fixture()
    let replies = [5, 6].map { StubResponse.json(body, status: 201, headers: ["Location": "/tickets/\($0)\(slash)"]) }
    fixture.server.on(.post, "/tickets", reply: replies[0], replies[1])
    #expect(try await fixture.manager.post(Ticket(title: "direct")).id == 5)
    try await fixture.manager.outbox.create(Ticket(title: "queued"))
    #expect(try await fixture.manager.outbox.flush() == [])
    let note = body.contains("note") ? "no id" : nil
    #expect(
      try await fixture.tickets == [
        Ticket(id: 5, title: "direct", note: note), Ticket(id: 6, title: "queued", note: note),
      ])
  }

  @Test func aModelsOwnPropertyIsNoAcknowledgement() async throws {
    let (fixture, check) = (try Fixture(), Check(ticket: Reference(id: 1)))
    fixture.server.on(.post, "/checks", reply: .json(#"{"message":"Created"}"#, status: 201))
    try await fixture.manager.post(check, at: "checks")
    #expect(try await fixture.store.fetch(Check.all) == [check])
    fixture.server.on(.put, "/checks", reply: .json(#"{"ok":true}"#))
    #expect(try await fixture.manager.put(check, at: "checks").ok)
  }

  @Test func otherObjectsBesideItAreStored() async throws {
    let fixture = try Fixture { ResponseDescriptor(Person.self, keyPath: "by") }
    let body = #"{"ok":true,"by":{"id":1,"name":"Ann"}}"#
    fixture.server.on(.post, "/tickets", reply: .json(body, status: 201, headers: ["Location": "/tickets/5"]))
    #expect(try await fixture.manager.post(Ticket(title: "new")).id == 5)
    #expect(try await fixture.store.count(Person.all) == 1)
  }

  @Test func aWrongKeyPathIsStillAnError() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "ticket") }
    try await fixture.save([1])
    fixture.server.on(.put, "/tickets/1", reply: .json(#"{"ok":true}"#), .json(#"{"issue":{"id":1}}"#))
    #expect(try await fixture.manager.put(Ticket(id: 1, title: "new")).title == "new")
    await #expect(throws: MappingError.self) { try await fixture.manager.put(Ticket(id: 1, title: "newer")) }
    #expect(try await fixture.tickets.map(\.title) == ["new"])
  }
}
