import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct FileTests {
  let sandbox: Sandbox

  init() throws { sandbox = try Sandbox() }

  @Test(arguments: [false, true])
  func aFileThatIsNotOursIsRefusedAndLeftAlone(isSQLite: Bool) async throws {
    if isSQLite {
      try sandbox.sql("CREATE TABLE theirs (a)")
    } else {
      try Data(String(repeating: "Dear diary. ", count: 100).utf8).write(to: sandbox.file)
    }
    let before = try Data(contentsOf: sandbox.file)

    await expectFailure(.notAStore) { try sandbox.open() }
    #expect(try Data(contentsOf: sandbox.file) == before)
  }

  @Test func aNewerFormatIsRefused() async throws {
    try await sandbox.open().save(Label.bug)
    try sandbox.sql("PRAGMA user_version = 3")

    await expectFailure(.newerFormat) { try sandbox.open() }
    #expect(try sandbox.sql("SELECT name FROM labels") == ["bug"])
  }

  @Test func aPlaceThatCannotHoldAStoreIsRefused() async throws {
    try Data().write(to: sandbox.file)

    await expectFailure(.cannotOpen) { try ObjectStore(at: sandbox.file.appending(path: "below/store.sqlite")) }
    await expectFailure(.cannotOpen) { try ObjectStore(at: sandbox.folder) }
    await expectFailure(.cannotOpen) { try ObjectStore(at: #require(URL(string: "https://example.com/store"))) }
  }

  @Test(.enabled(if: geteuid() != 0, "Permissions do not bind the superuser."))
  func aReadOnlyFolderIsRefused() async throws {
    try FileManager.default.setAttributes([.posixPermissions: 0o555], ofItemAtPath: sandbox.folder.path)

    await expectFailure(.readOnly) { try sandbox.open() }
    await expectFailure(.readOnly) { try ObjectStore(at: sandbox.folder.appending(path: "below/store.sqlite")) }
  }

  @Test func aFullDiskFailsTheWriteAndNothingElse() async throws {
    let store = try sandbox.open { $0.maxBytes = 200_000 }
    let big = (10...500).map { Label(id: $0, name: String(repeating: "x", count: 1000)) }
    try await store.save(Label.bug)

    await expectFailure(.diskFull) { try await store.save(big) }
    await #expect(throws: StoreError.self) {
      try await store.transaction {
        try $0.save(User.ann)
        try? $0.save(big)
        try $0.save(big)
      }
    }
    try await store.save(Label.idea)
    #expect(try await store.fetch(Label.all) == [.bug, .idea])
    #expect(try await store.count(User.all) == 0)
    #expect(try sandbox.sql("PRAGMA integrity_check") == ["ok"])
  }

  @Test func aRowThatNoLongerDecodesIsNamedAndCanBeDeleted() async throws {
    let store = try sandbox.open()
    try await store.save([Label.bug, .idea])
    try sandbox.sql("UPDATE labels SET name = CAST(31337 AS BLOB) WHERE id = 2")

    let error = await expectFailure(.undecodableRow) { try await store.fetch(Label.all) }
    #expect(error?.description.contains(#""labels" no longer fits Label at the column "name""#) == true)
    #expect(error?.description.contains("31337") == false)
    try await store.delete(Label.filter(\.id == 2))
    #expect(try await store.fetch(Label.all) == [.bug])
  }

  @Test func aStoreStartsFromItsSeedAndResetsToIt() async throws {
    let (builder, seed) = (try ObjectStore.inMemory(), sandbox.folder.appending(path: "seed.sqlite"))
    try await builder.importJSON(
      [Ticket].self, from: Data("\u{FEFF}{\"items\":\r\n[\(ticketJSON(1, "seeded"))]}".utf8), at: "items")
    try await builder.export(to: seed)
    await expectFailure(.cannotOpen) { try await builder.export(to: seed) }

    let store = try sandbox.open { $0.seed = seed }
    try await store.save(Ticket(id: 2, title: "mine"))
    #expect(try await sandbox.open { $0.seed = seed }.ids(Ticket.all) == [1, 2])
    #expect(try await ObjectStore.inMemory { $0.seed = seed }.ids(Ticket.all) == [1])

    #expect(try await store.ids(Ticket.all) == [1, 2])
    try await store.reset()
    #expect(try await store.ids(Ticket.all.matching("seeded")) == [1])
    #expect(try await store.count(Ticket.all) == 1)
    #expect(try sandbox.sql("PRAGMA journal_mode") == ["wal"])
  }

  @Test(arguments: [true, false])
  func aStoresOwnFileServesAsASeed(isClosed: Bool) async throws {
    let seed = sandbox.folder.appending(path: "a seed?#%41.sqlite")
    let builder = try ObjectStore(at: seed)
    try await builder.save(Ticket(id: 1, title: "seeded"))
    if isClosed { try await builder.close() }
    let hadLog = FileManager.default.fileExists(atPath: seed.path + "-wal")

    let store = try sandbox.open { ($0.seed, $0.busyTimeout) = (seed, .zero) }
    #expect(try await store.ids(Ticket.all.matching("seeded")) == [1])
    #expect(try await ObjectStore.inMemory { $0.seed = seed }.ids(Ticket.all) == [1])
    try await store.save(Ticket(id: 2, title: "mine"))
    try await store.reset()
    #expect(try await sandbox.open().ids(Ticket.all) == [1])
    #expect(try sandbox.sql("PRAGMA journal_mode") == ["wal"])
    #expect(FileManager.default.fileExists(atPath: seed.path + "-wal") == hadLog)
    withExtendedLifetime(builder) {}
  }

  @Test func aMissingSeedIsReported() async throws {
    await expectFailure(.cannotOpen) { try sandbox.open { $0.seed = sandbox.folder.appending(path: "none") } }
  }

  @Test func nothingFromBeforeAResetReachesTheNewContents() async throws {
    let store = try sandbox.open()
    let (epoch, old) = (store.beginEpoch(), try await store.write { try $0.staging.stageCreate(Label.bug) })
    try await store.reset()
    let new = try await store.write { try $0.staging.stageCreate(Label.idea) }

    await expectFailure(.wasReset) { try await store.write(in: epoch) { try $0.save(User.ann) } }
    #expect(try await store.find(old.reference) == nil)
    #expect(new.change.id > old.change.id)
  }
}
