import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct StagingTests {
  let sandbox: Sandbox
  let store: ObjectStore

  init() async throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
    try await store.receive(Ticket.self, ticketJSON(6, "draft", labels: [.bug]))
  }

  private func create<Model: Storable>(_ draft: Model) async throws -> (
    change: StagedChange, reference: Reference<Model>
  ) {
    try await store.write { try $0.staging.stageCreate(draft) }
  }

  @discardableResult
  private func edit(_ ticket: Reference<Ticket> = Reference(id: 6), _ edit: @escaping @Sendable (inout Ticket) -> Void)
    async throws -> StagedChange
  {
    try #require(try await store.write { try $0.staging.stageUpdate(ticket, edit) })
  }

  private func settle<Model: Storable>(_ change: StagedChange, as type: Model.Type, _ json: String) async throws {
    let after = try await store.read { try $0.staging.versions(of: change.id, as: type).after }
    let prepared = try store.prepare(type, json, onto: after)
    try await store.write {
      let (plan, stamp) = (try prepared.plan(in: $0), store.stamp())
      try $0.staging.settle(change.id, describedBy: plan.payload, stamp: stamp)
      _ = try $0.imports.apply(plan, stamp: stamp)
    }
  }

  @Test func aRefreshGoesUnderAnUnsentEdit() async throws {
    let change = try await edit { $0.title = "final" }
    let refreshed = try await store.receive(Ticket.self, ticketJSON(6, "theirs", labels: [.idea])).value
    #expect(refreshed == Ticket(id: 6, title: "final", labels: [.idea]))

    let later = try sandbox.open()
    let (before, after) = try await later.read { try $0.staging.versions(of: change.id, as: Ticket.self) }
    #expect([before.title, after.title] == ["theirs", "final"])
    #expect(try await later.ids(Ticket.all.matching("final")) == [6])

    #expect(try await later.write { try $0.staging.discard(change.id) } == [change])
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 6, title: "theirs", labels: [.idea])])
    #expect(
      try sandbox.sql("SELECT count(*) FROM restive_cells UNION ALL SELECT restive_state FROM tickets") == ["0", "0"])
  }

  @Test func editsStackAndAreSettledAmendedOrDiscardedOneByOne() async throws {
    let first = try await edit { $0.title = "one" }
    let second = try await edit { ($0.title, $0.note) = ("two", "n") }
    #expect(try await store.write { try $0.staging.stageUpdate(Reference<Ticket>(id: 6)) { $0.title = "two" } } == nil)
    await expectFailure(.invalidObject) { try await edit { $0.id = 7 } }
    await expectFailure(.unsentWrites) { try await store.delete(Ticket.all) }

    try await store.write { try $0.staging.settle(first.id, stamp: store.stamp()) }
    try await store.write { try $0.staging.amend(second.id, as: Ticket.self) { $0.labels = [] } }
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 6, title: "two", note: "n")])

    try await store.write { _ = try $0.staging.discard(second.id) }
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 6, title: "one", labels: [.bug])])
  }

  @Test func aDraftTakesTheServersIDAndReferencesFollow() async throws {
    let ticket = try await create(Ticket(id: 0, title: "new", isStarred: true))
    let other = try await create(Ticket(id: 0, title: "other"))
    let remark = try await create(Remark(id: 0, ticket: ticket.reference, body: "first"))
    try await edit(ticket.reference) { $0.note = "later" }
    var rows = store.observeRows(Ticket.filter(\.title == "new")).makeAsyncIterator()
    let draftRow = try #require(try await rows.next()?.first)

    #expect(try await store.read { try $0.staging.drafts(neededBy: remark.change.id) } == [ticket.change])
    #expect(try await store.read { try $0.staging.versions(of: ticket.change.id, as: Ticket.self).after.note } == nil)
    #expect(throws: MappingError.self) { try Remark.mapping.encode(Remark(id: 0, ticket: ticket.reference, body: "")) }

    try await settle(ticket.change, as: Ticket.self, ticketJSON(41, "new"))
    let sentRow = try #require(try await rows.next()?.first)
    #expect(sentRow.id == draftRow.id && sentRow.hasUnsentWrites && sentRow.reference.id == 41)
    #expect(try await store.find(ticket.reference) == Ticket(id: 41, title: "new", note: "later", isStarred: true))
    #expect(try await store.find(remark.reference)?.ticket == Reference(id: 41))
    #expect(try await store.count(Remark.filter(\.ticket == ticket.reference)) == 1)
    #expect(try await store.read { try $0.staging.drafts(neededBy: remark.change.id) } == [])
    #expect(try await store.find(other.reference)?.id == 0)
  }

  @Test func aPlaceholderMeansItsDraftUnlessThatIsAmbiguous() async throws {
    let first = try await create(Label(id: 0, name: "a"))
    let remark = try await create(
      Remark(
        id: 0, ticket: Reference(try #require(await store.find(create(Ticket(id: 0, title: "t")).reference))), body: "")
    )
    #expect(try await store.find(remark.reference)?.ticket.id == nil)
    #expect(try await store.find(Label.self, id: 0)?.name == "a")

    let second = try await create(Label(id: 0, name: "b"))
    #expect(try await store.transaction { try $0.reference(to: Label(id: 0, name: "b")) } == second.reference)
    await expectFailure(.ambiguousDraft) { try await store.find(Label.self, id: 0) }
    await expectFailure(.ambiguousDraft) {
      try await store.transaction { try $0.reference(to: Label(id: 0, name: "c")) }
    }
    await expectFailure(.notFound) { try await store.transaction { try $0.reference(to: Label(id: 9, name: "a")) } }

    let change = try await edit { $0.labels = [Label(id: 0, name: "b"), Label(id: 0, name: "a")] }
    #expect(try await store.read { try $0.staging.drafts(neededBy: change.id) } == [first.change, second.change])
    try await store.write { try $0.staging.settle(first.change.id, as: Label(id: 30, name: "A"), stamp: store.stamp()) }
    #expect(try await store.find(Ticket.self, id: 6)?.labels == [Label(id: 0, name: "b"), Label(id: 30, name: "A")])
  }

  @Test func aDraftAndTheRowThatARefreshInsertedBecomeOne() async throws {
    let draft = try await create(Label(id: 0, name: "new"))
    try await edit { $0.labels.append(Label(id: 0, name: "new")) }
    try await store.receive(Ticket.self, ticketJSON(7, "b", labels: [Label(id: 30, name: "new")]))
    let rename = try await store.write { try $0.staging.stageUpdate(Reference<Label>(id: 30)) { $0.name = "renamed" } }
    try await settle(draft.change, as: Label.self, #"{"id":30,"name":"new"}"#)

    let label = Label(id: 30, name: "renamed")
    #expect(try await store.fetch(Label.all) == [.bug, label])
    #expect(
      try await store.fetch(Ticket.filter(.list(\.labels, contains: label))).map(\.labels) == [[.bug, label], [label]])
    #expect(
      try await store.read { try $0.staging.changes(table: draft.change.table, key: draft.change.key) }.map(\.id) == [
        rename?.id
      ])
  }

  @Test func discardingADraftDropsItsWritesAndItsChildrens() async throws {
    let label = try await create(Label(id: 0, name: "new"))
    let ticket = try await create(Ticket(id: 0, title: "new"))
    let remark = try await create(Remark(id: 0, ticket: ticket.reference, body: ""))
    let update = try await edit(ticket.reference) { $0.note = "n" }
    try await edit { ($0.title, $0.labels) = ("kept", [Label(id: 0, name: "new")]) }

    #expect(
      try await store.write { try $0.staging.discard(ticket.change.id) } == [ticket.change, remark.change, update])
    #expect(try await store.write { try $0.staging.discard(label.change.id) } == [label.change])
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 6, title: "kept")])
    #expect(try await store.count(Remark.all) == 0)
  }

  @Test func aStagedDeleteHidesTheRowUntilItIsSettledOrDiscarded() async throws {
    await expectFailure(.deleteDenied) { try await store.write { try $0.staging.stageDelete(Reference(User.ann)) } }
    let change = try await store.write { try $0.staging.stageDelete(Reference(Label.bug)) }

    #expect(try await store.receive(Ticket.self, ticketJSON(6, "b", labels: [.bug])).value?.labels == [])
    #expect(try await store.receive([Label].self, #"[{"id":1,"name":"defect"}]"#).value == [])
    #expect(try await store.find(Label.self, id: 1) == nil)
    #expect(try await store.count(Ticket.filter(.list(\.labels, contains: .bug))) == 0)

    try await store.write { _ = try $0.staging.discard(change.id) }
    #expect(try await store.find(Ticket.self, id: 6)?.labels == [Label(id: 1, name: "defect")])
    try await store.write {
      try $0.staging.settle($0.staging.stageDelete(Reference(Label.bug)).id, stamp: store.stamp())
    }
    #expect(try sandbox.sql("SELECT count(*) FROM labels UNION ALL SELECT labels FROM tickets") == ["0", "[]"])
  }

  @Test func aDraftThatMayHaveReachedTheServerCanBeDeleted() async throws {
    let draft = try await create(Label(id: 0, name: "new"))
    let deletion = try await store.write { try $0.staging.stageDelete(draft.reference) }
    try await settle(draft.change, as: Label.self, #"{"id":30,"name":"new"}"#)

    #expect(try await store.fetch(Label.all) == [.bug])
    #expect(try await store.read { try $0.staging.versions(of: deletion.id, as: Label.self).after.id } == 30)
    try await store.write { try $0.staging.settle(deletion.id, stamp: store.stamp()) }
    #expect(try await store.read { try $0.finder.key(of: draft.reference) } == nil)
  }

  @Test func linksUnderAnEditAreKeptRightToo() async throws {
    let change = try await edit { ($0.labels, $0.author) = ([], .bob) }
    await expectFailure(.deleteDenied) { try await store.delete(User.ann) }
    try await store.delete(Label.bug)
    try await store.write { _ = try $0.staging.discard(change.id) }

    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 6, title: "draft")])
    #expect(try sandbox.sql("SELECT labels FROM tickets") == ["[]"])
  }

  @Test func theServersDeletionSparesUnsentWrites() async throws {
    let remark = try await create(Remark(id: 0, ticket: Reference(id: 6), body: "unsent"))
    try await store.save(Remark(id: 1, ticket: Reference(id: 6), body: "sent"))

    #expect(try await store.write { try $0.imports.delete(User.ann, stamp: store.stamp()) } == false)
    #expect(try await store.write { try $0.imports.delete(Ticket(id: 6, title: ""), stamp: store.stamp()) })
    #expect(try await store.fetch(Remark.all).map(\.body) == ["unsent"])
    #expect(try await store.read { try $0.finder.reference(Remark.self, key: remark.change.key) } == remark.reference)
  }
}
