import Foundation
import Restive
import RestiveTesting
import Testing

/// Validators, marks and revisions last only as long as what they stand for.
@Suite struct ShortcutTests {
  struct Article: Storable, Equatable {
    var id: Int
    var revision: Int
    var title: String?
    var body: String?
    var author: Person?
    static let table = StoreTable<Article>("articles").skippingUnmodified(by: Indexed("revision", \.revision))
  }

  static let ticket = Ticket(id: 1, title: "a", owner: Person(id: 5, name: "p"))

  @Test(
    arguments: [
      (false, { @Sendable in try await $0.save(Ticket(id: 1, title: "b", owner: ticket.owner)) }),
      (false, { @Sendable in try await $0.save(Person(id: 5, name: "renamed")) }),
      (false, { @Sendable in try await $0.delete(Person(id: 5, name: "p")) }),
      (true, { @Sendable in try await $0.save(Ticket(id: 1, title: "a", owner: ticket.owner, isStarred: true)) }),
      (true, { @Sendable in try await $0.save(Person(id: 5, name: "p", email: "not in the list")) }),
    ] as [(Bool, @Sendable (ObjectStore) async throws -> Void)])
  func aValidatorIsVoidOnceWhatItsAnswerStoredHasChanged(
    survives: Bool, change: @Sendable (ObjectStore) async throws -> Void
  ) async throws {
    let (fixture, folder) = (try Fixture(), try TemporaryFolder())
    let manager = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile))
    fixture.server.on(.get, "/list") {
      $0.headers["If-None-Match"] == "v"
        ? StubResponse(status: 304)
        : .json(#"[{"id":1,"title":"a","owner":{"id":5,"name":"p"}}]"#, headers: ["ETag": "v"])
    }
    try await manager.load([Ticket].self, from: "list")
    try await change(ObjectStore(at: folder.storeFile))

    let tickets = try await manager.load([Ticket].self, from: "list")
    #expect(tickets.map { [$0.title, $0.owner?.name] } == [["a", "p"]])
    #expect((fixture.server.requests.last?.headers["If-None-Match"] != nil) == survives)
  }

  @Test func anAnswerThatGaveWayLeavesNoValidator() async throws {
    let fixture = try Fixture()
    let load = { @Sendable in try await fixture.manager.load([Ticket].self, from: "list") }
    try await fixture.answeringLate(.get, "/list", .json(ticketList([1]), headers: ["ETag": "v"]), to: load) {
      try await fixture.store.save(Ticket(id: 1, title: "saved"))
    }
    #expect(try await load().map(\.title) == ["t1"])
    #expect(fixture.server.requests.last?.headers["If-None-Match"] == nil)
  }

  @Test func whatOneCallsHookChangedIsNotConfirmedForAnother() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/list") {
      $0.headers["If-None-Match"] == "v" ? StubResponse(status: 304) : .json(ticketList([1]), headers: ["ETag": "v"])
    }
    let hook = ResponseHook.willSave { _, transaction in try transaction.save(Ticket(id: 1, title: "hooked")) }
    try await fixture.manager.load([Ticket].self, from: "list", options: RequestOptions { $0.hooks = [hook] })
    #expect(try await fixture.manager.load([Ticket].self, from: "list").map(\.title) == ["t1"])
  }

  @Test func aDetailAddsToTheElementsOfAListUnderOneRevision() async throws {
    struct Post: Storable {
      struct Tag: Codable {
        var name: String
        var color: String?
      }
      var id: Int
      var revision: Int
      var tags: [Tag]
      static let table = StoreTable<Post>("posts").skippingUnmodified(by: Indexed("revision", \.revision))
    }
    let fixture = try Fixture()
    var colors: [String?] = []
    for color in ["", #","color":"red""#, ""] {
      let json = #"{"id":1,"revision":3,"tags":[{"name":"a"\#(color)}]}"#
      colors += try await fixture.receive(Post.self, json).tags.map(\.color)
    }
    #expect(colors == [nil, "red", "red"])
  }

  @Test func aMarkSurvivesWritesButNotANewProperty() async throws {
    struct Wider: Storable {
      var id: Int
      var phone: String?
      static let table = StoreTable<Wider>("people")
    }
    let (fixture, folder) = (try Fixture(), try TemporaryFolder())
    fixture.server.on(.get, "/people") {
      .json($0.query["since"] == nil ? #"[{"id":1,"name":"a","phone":"5"}]"# : "[]")
    }
    func sync<Model: Storable>(_ type: Model.Type) async throws -> [Model] {
      let store = try ObjectStore(at: folder.storeFile)
      try await Fixture.manager(fixture.server.url, store)
        .sync(type, from: "people", options: RequestOptions { $0.sync.sinceParameter = "since" })
      return try await store.fetch(Model.all)
    }
    _ = try await sync(Person.self)
    try await ObjectStore(at: folder.storeFile).save(Person(id: 1, name: "b"))
    _ = try await sync(Person.self)

    #expect(try await sync(Wider.self).map(\.phone) == ["5"])
    _ = try await sync(Wider.self)
    #expect(fixture.server.requests.map { $0.query["since"] != nil } == [false, true, false, true])
  }

  /// Each step is a revision and what the payload mentions. The result is the title, body and author's email.
  @Test(
    arguments: [
      ([(3, #""title":"t""#), (3, #""title":"x","body":"b""#)], ["t", "b", nil]),
      ([(3, #""body":"old""#), (4, #""title":"t""#), (4, #""body":"new""#)], ["t", "new", nil]),
      ([(4, #""title":"t""#), (3, #""title":"x","body":"b""#)], ["t", "b", nil]),
      ([(4, #""title":"t""#), (3, #""body":"old""#), (4, #""body":"new""#)], ["t", "new", nil]),
      ([(3, #""body":"b""#), (4, #""title":"t""#), (2, #""body":"older""#)], ["t", "b", nil]),
      ([(4, #""body":null"#), (3, #""body":"cleared since""#)], [nil, nil, nil]),
      ([(3, #""author":{"id":1,"name":"a"}"#), (3, #""author":{"id":1,"name":"a","email":"e"}"#)], [nil, nil, "e"]),
    ] as [([(Int, String)], [String?])])
  func aRevisionSkipsOnlyWhatWasStoredUnderIt(steps: [(Int, String)], expected: [String?]) async throws {
    let fixture = try Fixture()
    var article: Article?
    for (revision, mention) in steps {
      article = try await fixture.receive(Article.self, #"{"id":1,"revision":\#(revision),\#(mention)}"#)
    }
    #expect([article?.title, article?.body, article?.author?.email] == expected)
    #expect(article?.revision == steps.map(\.0).max())
  }

  @Test func aRevisionIsVoidOnceItsPropertiesHaveChanged() async throws {
    let (fixture, json) = (try Fixture(), #"{"id":1,"revision":3,"title":"t"}"#)
    try await fixture.receive(Article.self, json)
    try await fixture.store.save(Article(id: 1, revision: 3, title: "saved"))
    #expect(try await fixture.receive(Article.self, json).title == "t")
  }
}
