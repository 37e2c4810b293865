import Foundation
import RestiveMapping
import RestiveStore
import Testing

@Suite(.timeLimit(.minutes(10))) struct ReadOnlyTests {
  let sandbox: Sandbox

  init() throws { sandbox = try Sandbox() }

  private func openWidget() throws -> ObjectStore { try sandbox.open { $0.isReadOnly = true } }

  @Test func aMissingStoreIsNotCreated() async throws {
    let file = sandbox.folder.appending(path: "new/store.sqlite")
    await expectFailure(.cannotOpen) { try ObjectStore(at: file) { $0.isReadOnly = true } }
    await expectFailure(.cannotOpen) { try ObjectStore.inMemory { $0.isReadOnly = true } }
    #expect(try FileManager.default.contentsOfDirectory(atPath: sandbox.folder.path) == [])

    try Data().write(to: sandbox.file)
    await expectFailure(.cannotOpen) { try openWidget() }
    #expect(try Data(contentsOf: sandbox.file).isEmpty)
  }

  @Test func itReadsAStoreThatNobodyHasOpenAndRefusesEveryWrite() async throws {
    let app = try sandbox.open()
    try await app.save(Ticket(id: 1, title: "crash", labels: [.bug]))
    try await app.close()
    let (before, widget) = (try Data(contentsOf: sandbox.file), try openWidget())

    #expect(try await widget.fetch(Ticket.all.matching("crash")).map(\.labels) == [[.bug]])
    #expect(try await widget.plan(for: Ticket.filter(\.title == "a")).filtersInSQLite)
    await expectFailure(.readOnly) { try await widget.save(Label.idea) }
    await expectFailure(.readOnly) { try await widget.delete(Ticket.all) }
    await expectFailure(.readOnly) { try await widget.migrate(Remark.self) }
    await expectFailure(.readOnly) { try await widget.reset() }
    try await widget.close()
    await expectFailure(.closed) { try await widget.count(Ticket.all) }
    #expect(try Data(contentsOf: sandbox.file) == before)
  }

  @Test func aTableIsEmptyUntilTheAppCreatesItAndAgainAfterAReset() async throws {
    let (app, widget) = (try sandbox.open(), try openWidget())
    var results = widget.observe(reading: { read in
      (
        try read.fetch(Ticket.filter(\.title == "a" && \.assignee == nil).matching("a").sorted(by: \.title)).map(\.id),
        try read.count(Ticket.all, by: \.labels), try read.find(User.self, id: 1)
      )
    }).makeAsyncIterator()
    #expect(try #require(await results.next()) == ([], [:], nil))
    #expect(try sandbox.sql("SELECT name FROM restive_tables") == [])

    try await app.save(Ticket(id: 1, title: "a", labels: [.bug]))
    #expect(try #require(await results.next()) == ([1], [1: 1], .ann))
    try await app.reset()
    #expect(try #require(await results.next()) == ([], [:], nil))
  }

  @Test func indexesThatTheFileLacksAreAnsweredInMemory() async throws {
    struct Other: Storable {
      static let table: StoreTable<Other> = StoreTable<Other>("labels") {
        Indexed("length", \.name.count)
        Indexed("color", \.color)
      }.searching(Indexed("name", \.name))
      var id: Int
      var name: String
      var color: String?
    }
    try await sandbox.open().save([Label.bug, .idea])
    let widget = try openWidget()

    #expect(try await widget.ids(Other.filter(\.color == nil).sorted(by: \.name.count, order: .reverse)) == [2, 1])
    #expect(try await widget.sum(Other.all, of: \.name.count) == 7)
    await expectFailure(.needsMigration) { try await widget.fetch(Other.all.matching("bug")) }
  }

  @Test func aTableThatNeedsAMigrationIsRefused() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels").migration(to: 1) { _ in }
      var id: Int
    }
    try await sandbox.open().save(Label.bug)
    let widget = try openWidget()

    await expectFailure(.needsMigration) { try await widget.fetch(Later.all) }
    try await sandbox.open().migrate(Later.self)
    #expect(try await widget.ids(Later.all) == [1])
  }
}
