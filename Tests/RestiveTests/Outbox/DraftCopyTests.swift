import Foundation
import Restive
import RestiveTesting
import Testing

/// A screen holds a copy of a draft, with its placeholder id, while that draft goes and others come.
@Suite(.onEachTransport) struct DraftCopyTests {
  enum Ending: CaseIterable { case deleted, reset, sentAndDeleted }

  let fixture: Fixture
  let remote: TicketServer

  init() async throws {
    fixture = try Fixture()
    remote = try await fixture.serveTickets()
  }

  private var titles: [String] { get async throws { try await fixture.tickets.map(\.title).sorted() } }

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
    let draft = try await fixture.outbox.create(copy)
    if ending == .sentAndDeleted { try await fixture.outbox.flush() }
    if ending == .reset { try await fixture.store.reset() } else { try await fixture.outbox.delete(draft) }
    try await fixture.outbox.flush()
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
