import Foundation
import Restive
import RestiveTesting
import Testing

/// A screen holds a copy of a draft, with its placeholder id, while that draft goes and others come.
@Suite(.onEachTransport) struct DraftCopyTests {
  enum Ending: CaseIterable { case deleted, reset, sentAndDeleted }

  struct Pin: Storable {
    var id = 0
    var text: String
    var ticket: Reference<Ticket>

    static let table = StoreTable<Pin>("pins")
  }

  let fixture: Fixture
  let remote: TicketServer

  init() async throws {
    fixture = try Fixture {
      APIRoute(Pin.self, "pins/:id")
      APIRoute(Pin.self, "pins", method: .post)
    }
    remote = try await fixture.serveTickets()
  }

  private var titles: [String] { get async throws { try await fixture.tickets.map(\.title).sorted() } }

  private func end(_ draft: Reference<Ticket>, by ending: Ending) async throws {
    if ending == .sentAndDeleted { try await fixture.outbox.flush() }
    if ending == .reset { try await fixture.store.reset() } else { try await fixture.outbox.delete(draft) }
    try await fixture.outbox.flush()
  }

  @Test(arguments: 0...2)
  func aFormIsSavedTwiceAfterItsDraftWasSent(otherDrafts: Int) async throws {
    let others = (0..<otherDrafts).map { "other \($0)" }
    try await fixture.outbox.create(Ticket(title: "a"))
    try await fixture.outbox.flush()
    for title in others { try await fixture.outbox.create(Ticket(title: title)) }

    try await fixture.outbox.update(Ticket(title: "b"), from: Ticket(title: "a"))
    try await fixture.outbox.update(Ticket(title: "c"), from: Ticket(title: "b"))
    try await fixture.outbox.flush()
    #expect(remote.titles == ["c"] + others)
  }

  @Test(arguments: Ending.allCases)
  func aCopyOfADraftThatIsGoneLeavesOtherDraftsAlone(ending: Ending) async throws {
    let copy = Ticket(title: "gone")
    try await end(fixture.outbox.create(copy), by: ending)
    try await fixture.outbox.create(Ticket(title: "other"))

    await #expect(throws: StoreError.self) { try await fixture.outbox.update(Ticket(title: "edited"), from: copy) }
    await #expect(throws: StoreError.self) { try await fixture.outbox.update(copy) { $0.title = "edited" } }
    await #expect(throws: StoreError.self) { try await fixture.outbox.delete(copy) }
    await #expect(throws: StoreError.self) { try await fixture.store.save(copy) }
    #expect(try await titles == ["other"])

    try await fixture.outbox.create(copy)
    try await fixture.outbox.update(Ticket(title: "again"), from: copy)
    #expect(try await titles == ["again", "other"])
  }

  @Test(arguments: Ending.allCases, [false, true])
  func aCopyOfADraftThatIsGoneLeavesAloneOneThatBeganAlike(ending: Ending, isSent: Bool) async throws {
    let copy = Ticket(title: "Untitled")
    try await end(fixture.outbox.create(copy), by: ending)
    try await fixture.outbox.update(fixture.outbox.create(copy)) { $0.title = "other" }
    if isSent { try await fixture.outbox.flush() }

    await #expect(throws: StoreError.self) { try await fixture.outbox.delete(copy) }
    #expect(try await titles == ["other"])
  }

  @Test(arguments: Ending.allCases) func aLinkToADraftThatIsGoneNeverMeansALaterOne(ending: Ending) async throws {
    let copy = Ticket(title: "gone")
    try await end(fixture.outbox.create(copy), by: ending)
    let remark = try await fixture.outbox.create(Remark(text: "late", ticket: Reference(copy)))
    try await fixture.outbox.create(Ticket(title: "other"))

    #expect(try await fixture.store.find(#require(await fixture.store.find(remark)).ticket) == nil)
    #expect(try await fixture.outbox.flush().map(\.state) == [.failed])
    #expect(remote.state.withLock { $0.remarks.isEmpty })
  }

  @Test func draftsThatDifferOnlyInALinkAreToldApart() async throws {
    let pins = [7, 8].map { Pin(text: "+1", ticket: Reference(id: $0)) }
    let tickets = [7, 8].map { Ticket(title: "same", owner: Person(id: $0, name: "p")) }
    for pin in pins { try await fixture.outbox.create(pin) }
    for ticket in tickets { try await fixture.outbox.create(ticket) }

    try await fixture.outbox.update(pins[0]) { $0.text = "edited" }
    try await fixture.outbox.update(tickets[0]) { $0.title = "edited" }
    // The first copies are old now, and only the other drafts have their text.
    await #expect(throws: StoreError.self) { try await fixture.outbox.delete(pins[0]) }
    await #expect(throws: StoreError.self) { try await fixture.outbox.delete(tickets[0]) }
    #expect(try await fixture.store.fetch(Pin.all.sorted(by: \.text)).map(\.ticket.id) == [8, 7])
    #expect(try await fixture.store.fetch(Ticket.all.sorted(by: \.title)).map(\.owner?.id) == [7, 8])
  }

  @Test func draftsThatLinkToDifferentDraftsAreToldApart() async throws {
    let targets = [try await fixture.outbox.create(Ticket(title: "a")), try await fixture.outbox.create(Ticket())]
    let pins = targets.map { Pin(text: "+1", ticket: $0) }
    try await fixture.outbox.delete(fixture.outbox.create(pins[0]))
    try await fixture.outbox.create(pins[1])

    await #expect(throws: StoreError.self) { try await fixture.outbox.delete(pins[0]) }
    try await fixture.outbox.update(pins[1]) { $0.text = "kept" }
    #expect(try await fixture.store.fetch(Pin.all).map(\.text) == ["kept"])
  }

  @Test func aFormMovesALinkFromOneDraftToAnother() async throws {
    let copies = [Ticket(title: "a"), Ticket(title: "b")]
    for copy in copies { try await fixture.outbox.create(copy) }
    let versions = copies.map { Pin(text: "moved", ticket: Reference($0)) }
    let pin = try await fixture.outbox.create(versions[0])

    try await fixture.outbox.update(versions[1], from: versions[0], at: pin)
    #expect(try await fixture.store.find(#require(await fixture.store.find(pin)).ticket)?.title == "b")
  }

  @Test(arguments: 0...2, [false, true])
  func aReferenceFromACopyMeansItsOwnDraft(otherDrafts: Int, isSent: Bool) async throws {
    let copy = Ticket(title: "a")
    let draft = try await fixture.outbox.create(copy)
    if isSent { try await fixture.outbox.flush() }
    for number in 0..<otherDrafts { try await fixture.outbox.create(Ticket(title: "other \(number)")) }

    try await fixture.outbox.create(Remark(text: "about a", ticket: Reference(copy)))
    #expect(try await fixture.store.find(Reference(copy))?.title == "a")
    #expect(try await fixture.store.count(Remark.filter(\.ticket == Reference(copy))) == 1)
    #expect(Reference(copy) == Reference(id: 0))
    try await fixture.outbox.flush()
    #expect(try await remote.state.withLock { $0.remarks.map(\.ticket) } == [fixture.store.find(draft)?.id])
  }

  @Test func aReferenceTellsApartDraftsThatHaveHadTheSameValues() async throws {
    let blank = Ticket(title: "Untitled")
    let first = try await fixture.outbox.create(blank)
    try await fixture.outbox.flush()
    let second = try await fixture.outbox.create(blank)

    let error = await #expect(throws: StoreError.self) {
      try await fixture.outbox.update(Ticket(title: "b"), from: blank)
    }
    #expect(error?.code == .ambiguousDraft)
    try await fixture.outbox.update(Ticket(title: "b"), from: blank, at: second)
    try await fixture.outbox.update(Ticket(title: "a"), from: blank, at: first)
    try await fixture.outbox.flush()
    #expect(remote.titles == ["a", "b"])
  }
}
