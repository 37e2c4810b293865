import CRestiveSQLite
import Foundation
import RestiveMapping
import RestiveStore
import Testing

private let canDropColumns: Bool = sqlite3_libversion_number() >= 3_035_000

/// Each test opens a file in which an earlier launch stored a `Label`, with a later version of that type.
struct MigrationTests {
  let sandbox: Sandbox

  init() async throws {
    sandbox = try Sandbox()
    try await sandbox.open().save([Label.bug, .idea])
  }

  @Test func aNewOptionalPropertyIndexOrEntityNeedsNoStep() async throws {
    struct Later: Storable, Equatable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels") { Indexed("length", \.name.count) }
        .searching(Indexed("name", \.name))
      var id: Int
      var name: String
      var color: String?
      var owner: User?
      var watchers: [User] = []
    }
    let store = try sandbox.open()

    #expect(try await store.fetch(Later.filter(\.name.count == 4).matching("IDEA")) == [Later(id: 2, name: "idea")])
    try await store.save(Later(id: 1, name: "bug", color: "red", owner: .ann))
    #expect(try await store.find(Later.self, id: 1)?.owner == .ann)
  }

  struct RequiredLink: Storable, Equatable {
    static let table: StoreTable<RequiredLink> = StoreTable("holders")
    var id: Int
    var label: Label
  }

  struct OptionalLink: Storable, Equatable {
    static let table: StoreTable<OptionalLink> = StoreTable("holders")
    var id: Int
    var label: Label?
  }

  @Test func aLinkThatBecameOptionalIsDroppedWithItsObject() async throws {
    try await sandbox.open().save(RequiredLink(id: 1, label: .bug))
    let store = try sandbox.open()
    try await store.migrate(OptionalLink.self)

    try await store.delete(Label.bug)
    #expect(try await store.fetch(OptionalLink.all) == [OptionalLink(id: 1)])
  }

  @Test func aLinkThatBecameRequiredKeepsItsObject() async throws {
    try await sandbox.open().save(OptionalLink(id: 1, label: .bug))
    let store = try sandbox.open()
    try await store.migrate(RequiredLink.self)

    await expectFailure(.deleteDenied) { try await store.delete(Label.bug) }
    #expect(try await store.fetch(RequiredLink.all) == [RequiredLink(id: 1, label: .bug)])
  }

  @Test func aNewPropertyMakesValidatorsUnusable() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable("labels")
      var id: Int
      var name: String
      var color: String?
    }
    let earlier = try sandbox.open()
    try await earlier.keepValidator(
      for: "/a", of: Label.self, earlier.receive(Label.self, #"{"id":1,"name":"bug"}"#).summary)
    #expect(try await earlier.validator(for: "/a", of: Label.self) != nil)
    let store = try sandbox.open()

    #expect(try await store.validator(for: "/a", of: Later.self) == nil)
    try await store.receive(Later.self, #"{"id":2,"name":"idea","color":"red"}"#)
    #expect(try await store.validator(for: "/a", of: Later.self) == nil)
  }

  @Test func stepsRunOnceInOrderAndReachUnsentEdits() async throws {
    struct Later: Storable, Equatable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels") { Indexed("title", \.title) }
        .migration(to: 2) { migration in
          try migration.updateRows { row in
            try row.set("title", to: row.value("title", as: String.self) + "!")
            try row.set("weight", to: 5)
          }
        }
        .migration(to: 1) { try $0.renameColumn("name", to: "title") }
      var id: Int
      var title: String
      var weight: Int
    }
    let change = try #require(
      try await sandbox.open().write { try $0.staging.stageUpdate(Reference(Label.idea)) { $0.name = "wish" } })

    for _ in 1...2 {
      #expect(
        try await sandbox.open().fetch(Later.all) == [
          Later(id: 1, title: "bug!", weight: 5), Later(id: 2, title: "wish!", weight: 5),
        ])
    }
    #expect(
      try await sandbox.open().read { try $0.staging.versions(of: change.id, as: Later.self).before.title } == "idea!")
    await expectFailure(.newerFormat) { try await sandbox.open().fetch(Label.all) }

    let fresh = try ObjectStore.inMemory()
    try await fresh.save(Later(id: 1, title: "new", weight: 1))
    #expect(try await fresh.fetch(Later.all).map(\.title) == ["new"])
  }

  @Test(.disabled(if: canDropColumns)) func removingAColumnNamesTheVersionThatItNeeds() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels").migration(to: 1) { try $0.removeColumn("name") }
      var id: Int
    }
    let error = await expectFailure(.migrationFailed) { try await sandbox.open().migrate(Later.self) }
    let cause = error?.underlying.map { "\($0)" } ?? ""
    #expect(cause.contains("SQLite 3.34") && cause.contains("needs 3.35"))
    #expect(try await sandbox.open().fetch(Label.all) == [.bug, .idea])
  }

  @Test(.enabled(if: canDropColumns)) func aFailedStepLeavesTheTableAsItWas() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels")
        .migration(to: 1) { try $0.removeColumn("name") }
        .migration(to: 2) { _ in throw Refusal() }
      var id: Int
    }
    let store = try sandbox.open()

    #expect(await expectFailure(.migrationFailed) { try await store.migrate(Later.self) }?.underlying is Refusal)
    await expectFailure(.migrationFailed) { try await store.transaction { try? $0.count(Later.all) } }
    #expect(try await sandbox.open().fetch(Label.all) == [.bug, .idea])
  }

  @Test func aRequiredPropertyWithNoStepIsReported() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable("labels")
      var id: Int
      var weight: Int
    }
    let error = await expectFailure(.undecodableRow) { try await sandbox.open().fetch(Later.all) }
    #expect(error?.description.contains("\"weight\"") == true)
  }

  @Test func theIdentityCanChangeOnceRowsNoLongerShareIt() async throws {
    struct Clashing: Storable {
      static let table: StoreTable<Clashing> = StoreTable<Clashing>("labels").identified(by: Indexed("name", \.name))
      var name: String
      var id: String { name }
    }
    struct Cleaned: Storable {
      static let table: StoreTable<Cleaned> = StoreTable<Cleaned>("labels").identified(by: Indexed("name", \.name))
        .migration(to: 1) { try $0.execute("DELETE FROM labels WHERE id = 3") }
      var name: String
      var id: String { name }
    }
    try await sandbox.open().save(Label(id: 3, name: "bug"))

    await expectFailure(.migrationFailed) { try await sandbox.open().fetch(Clashing.all) }
    #expect(try await sandbox.open().find(Cleaned.self, id: "bug")?.name == "bug")
  }

  @Test(.enabled(if: canDropColumns)) func renamingAndRemovingKeepLinksRight() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("tickets")
        .migration(to: 1) {
          try $0.renameColumn("labels", to: "tags")
          try $0.removeColumn("author")
          try $0.removeColumn("neverWritten")
        }
      var id: Int
      var tags: [Label]
    }
    try await sandbox.open().save(Ticket(id: 1, title: "a", labels: [.bug, .idea]))
    let store = try sandbox.open()
    try await store.migrate(Later.self)
    try await store.delete(User.ann)
    try await store.delete(Label.bug)

    #expect(try await store.fetch(Later.all).map(\.tags) == [[.idea]])
    #expect(try sandbox.sql("SELECT tags FROM tickets") == ["[2]"])
  }

  @Test func aLinkToARowThatSQLDeletedNeverMeansANewRow() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("labels")
        .migration(to: 1) { try $0.execute("DELETE FROM labels WHERE id = 2") }
      var id: Int
    }
    try await sandbox.open().save(Later(id: 3))

    #expect(try sandbox.sql("SELECT restive_key FROM labels") == ["1", "3"])
  }
}
