import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// An app and its extension have different models of one table.
struct SlimModelTests {
  struct Full: Storable, Equatable {
    static let table: StoreTable<Full> = StoreTable<Full>("posts") {
      Indexed("title", \.title)
      Indexed("length", \.title.count)
      Indexed("authorName", \.author?.name)
    }
    .searching(Indexed("body", \.body), Indexed("title", \.title), Indexed("reversed", \.reversed))
    .onDelete(of: "author", .cascade)

    var id: Int
    var title: String
    var body: String?
    var author: User?
    var labels: [Label] = []
    var reversed: String { String(title.reversed()) }
  }

  struct Slim: Storable, Equatable {
    static let table: StoreTable<Slim> = StoreTable<Slim>("posts").searching(Indexed("title", \.title))
    var id: Int
    var title: String
  }

  let sandbox: Sandbox
  let app: ObjectStore
  let share: ObjectStore
  let post: Full = Full(id: 1, title: "one", body: "text", author: .bob, labels: [.bug])

  init() async throws {
    sandbox = try Sandbox()
    app = try sandbox.open()
    share = try sandbox.open()
    try await app.save(post)
  }

  @Test func launchesInTurnChangeNothingInTheFile() async throws {
    struct Third: Storable {
      static let table: StoreTable<Third> = StoreTable<Third>("posts") { Indexed("first", \.title.first?.isLetter) }
        .searching(Indexed("upper", \.upper))
      var id: Int
      var title: String
      var upper: String { title + "x" }
    }
    #expect(try await sandbox.open().ids(Third.filter(\.title.first?.isLetter == true).matching("onex")) == [1])
    #expect(try await app.ids(Full.all.matching("text eno")) == [1])
    let schema = try sandbox.sql("PRAGMA schema_version")

    for _ in 1...2 {
      #expect(try await sandbox.open().ids(Slim.all) == [1])
      #expect(try await sandbox.open().ids(Third.all) == [1])
      #expect(try await sandbox.open().fetch(Full.all) == [post])
    }
    #expect(try sandbox.sql("PRAGMA schema_version") == schema)
  }

  @Test func eachModelSearchesItsOwnProperties() async throws {
    #expect(try await share.ids(Slim.all.matching("on", prefixes: true)) == [1])
    #expect(try await share.ids(Slim.all.matching("one text")) == [])
    #expect(try await app.ids(Full.all.matching("one text")) == [1])
  }

  @Test(arguments: ["save", "import", "edit"]) func aWriteKeepsWhatItsModelLacks(kind: String) async throws {
    switch kind {
    case "save": try await share.save(Slim(id: 1, title: "three"))
    case "import": try await share.receive(Slim.self, #"{"id":1,"title":"three"}"#)
    default: _ = try await share.write { try $0.staging.stageUpdate(Reference<Slim>(id: 1)) { $0.title = "three" } }
    }
    var expected = post
    expected.title = "three"

    #expect(try await app.fetch(Full.filter(\.title.count == 5).matching("eerht text")) == [expected])
    #expect(try await app.count(Full.all, by: \.labels) == [1: 1])
  }

  @Test func anUnchangedObjectIsNotWritten() async throws {
    let before = try await share.rowsWritten
    try await share.save(Slim(id: 1, title: "one"))
    try await share.receive(Slim.self, #"{"id":1,"title":"one"}"#)
    #expect(try await share.rowsWritten == before)
  }

  @Test func aSaveKeepsTheAppsUnsentEditApartFromTheServersValue() async throws {
    let change = try await app.write { try $0.staging.stageUpdate(Reference<Full>(id: 1)) { $0.body = "edited" } }
    let id = try #require(change).id
    try await share.save(Slim(id: 1, title: "two"))

    let (before, after) = try await app.read { try $0.staging.versions(of: id, as: Full.self) }
    #expect([before.title, before.body, after.body] == ["two", "text", "edited"])
  }

  @Test(arguments: [2, 400]) func computedColumnsFollowNewRowsAndNestedObjects(count: Int) async throws {
    let widget = try sandbox.open { $0.isReadOnly = true }
    let query = Full.filter(\.title.count == 4 || \.author?.name == "Rob")
    for store in [widget, app] { #expect(try await store.count(query) == 0) }

    try await share.save((1...count).map { Slim(id: 1 + $0, title: "four") })
    _ = try await share.write { try $0.staging.stageCreate(Slim(id: 0, title: "five")) }
    try await share.save(User(id: 2, name: "Rob"))

    await expectFailure(.needsMigration) { try await widget.count(Full.all.matching("ruof")) }
    for store in [widget, app] { #expect(try await store.count(query) == count + 2) }
    #expect(try await widget.plan(for: query).filtersInSQLite)
    #expect(try await widget.count(Full.all.matching("ruof")) == count)
  }

  @Test func theAppsDeleteRulesHoldInTheExtension() async throws {
    try await share.migrate(Slim.self)
    try await share.delete(User.bob)
    #expect(try await app.count(Full.all) == 0)
  }

  @Test func aRuleIsGoneOnceAModelWithItsLinkLeavesItOut() async throws {
    struct Unruled: Storable {
      static let table: StoreTable<Unruled> = StoreTable<Unruled>("posts")
      var id: Int
      var author: User?
    }
    try await share.migrate(Unruled.self)
    try await share.delete(User.bob)
    #expect(try await share.fetch(Unruled.all).map(\.author) == [nil])
  }

  @Test func aMigrationDropsWhatIsNoLongerDeclared() async throws {
    struct Later: Storable {
      static let table: StoreTable<Later> = StoreTable<Later>("posts").migration(to: 1) { _ in }
      var id: Int
    }
    try await share.migrate(Later.self)
    try await share.delete(User.bob)

    #expect(try await share.ids(Later.all) == [1])
    #expect(try sandbox.sql("SELECT name FROM sqlite_master WHERE name GLOB 'restive_index_1*'") == [])
    #expect(try sandbox.sql("SELECT name FROM sqlite_master WHERE name GLOB 'restive_search*'") == [])
  }

  @Test func aKeyThatAHandWrittenEncoderLeavesOutIsStillCleared() async throws {
    struct Sparse: Storable {
      static let table: StoreTable<Sparse> = StoreTable("posts")
      enum CodingKeys: CodingKey { case id, body }
      var id: Int
      var body: String?

      func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(id, forKey: .id)
        if let body { try container.encode(body, forKey: .body) }
      }
    }
    try await share.save(Sparse(id: 1))
    #expect(try await app.fetch(Full.all).map { [$0.title, $0.body] } == [["one", nil]])
  }
}
