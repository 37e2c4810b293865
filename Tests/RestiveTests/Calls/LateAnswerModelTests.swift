import Foundation
import Restive
import RestiveTesting
import Testing

/// Late answers for models whose properties do not simply follow their keys.
@Suite(.timeLimit(.minutes(10))) struct LateAnswerModelTests {
  struct Member: Storable, Equatable {
    var id: Int
    var name: String?
    static let table = StoreTable<Member>("members")
  }

  struct Post: Storable, Equatable {
    var id: Int
    var title: String
    var body: String?
    static let table = StoreTable<Post>("posts")
  }

  /// It trusts its text, and so must never be given a made-up one.
  struct Version: Codable, Equatable {
    var parts: [Int] = [0, 0]

    init() {}

    init(from decoder: any Decoder) throws {
      let texts = try decoder.singleValueContainer().decode(String.self).split(separator: ".")
      parts = [texts[0], texts[1]].compactMap { Int($0) }
    }

    func encode(to encoder: any Encoder) throws { try "\(parts[0]).\(parts[1])".encode(to: encoder) }
  }

  enum Owner: Codable, Equatable {
    case nobody
    case user(name: String)
  }

  let fixture: Fixture

  init() throws { fixture = try Fixture() }

  @Test func fieldsOfHandWrittenTypesGiveWayToo() async throws {
    struct Build: Storable {
      var id: Int = 0
      var version: Version = Version()
      var owner: Owner = .nobody
      static let table = StoreTable<Build>("builds")
      static let mapping = Mapping(Build()) {
        Field("id", \.id)
        Field("v", \.version)
        Field("o", \.owner)
      }
    }
    let build = try await fixture.receiveLate(Build.self, #"{"id":1,"v":"1.2","o":{"user":{"name":"old"}}}"#) {
      try await fixture.receive(Build.self, #"{"id":1,"v":"1.3","o":{"user":{"name":"new"}}}"#)
    }

    #expect(build.version.parts == [1, 3])
    #expect(build.owner == .user(name: "new"))
  }

  @Test func aPropertyThatIsReadFromInsideAListGivesWay() async throws {
    struct Album: Storable {
      var id: Int
      var cover: String?
      static let table = StoreTable<Album>("albums")
      static let mapping = Mapping<Album>.codable { Field("images.0.url", property: "cover") }
    }
    func list(_ url: String) -> String { #"[{"id":9,"images":[]},{"id":1,"images":[{"url":"\#(url)"}]}]"# }

    let albums = try await fixture.receiveLate([Album].self, list("old")) {
      try await fixture.receive([Album].self, list("new"))
    }

    #expect(albums.map(\.cover) == [nil, "new"])
  }

  @Test func aDerivedPropertyGivesWayWithItsSource() async throws {
    struct Page: Storable {
      var id: Int
      var title: String
      var slug: String?
      static let table = StoreTable<Page>("pages")
      static let mapping = Mapping<Page>.codable().validating { $0.slug = $0.title.lowercased() }
    }
    let page = try await fixture.receiveLate(Page.self, #"{"id":1,"title":"Old"}"#) {
      try await fixture.receive(Page.self, #"{"id":1,"title":"New"}"#)
    }

    #expect([page.title, page.slug] == ["New", "new"])
  }

  @Test func aListThatGaveWayReplacesNoMember() async throws {
    struct Team: Storable {
      var id: Int
      var members: [Member]
      static let table = StoreTable<Team>("teams")
      static let mapping = Mapping<Team>.codable { Field(property: "members").assigning(.replace) }
    }
    let json = #"{"id":1,"members":[{"id":1}]}"#
    try await fixture.store.save(Member(id: 2))
    try await fixture.receive(Team.self, json)

    let team = try await fixture.receiveLate(Team.self, json) {
      try await fixture.store.save(Team(id: 1, members: [Member(id: 1), Member(id: 2)]))
    }

    #expect(team.members.map(\.id) == [1, 2])
  }

  @Test func anOlderRevisionFillsOnlyWhatALaterSparseAnswerLeftOut() async throws {
    struct Job: Storable {
      var id: Int
      var rev: Int
      var owner: String?
      static let table = StoreTable<Job>("jobs").skippingUnmodified(by: Indexed("rev", \.rev))
    }
    try await fixture.store.save(Job(id: 1, rev: 5, owner: nil))

    let stale = try await fixture.receive(Job.self, #"{"id":1,"rev":4,"owner":"ann"}"#)
    let late = try await fixture.receiveLate(Job.self, #"{"id":2,"rev":4,"owner":"ann"}"#) {
      try await fixture.receive(Job.self, #"{"id":2,"rev":5}"#)
    }

    #expect([stale.owner, late.owner] == [nil, "ann"])
  }

  @Test func aMixtureThatIsInvalidLeavesTheNewerVersion() async throws {
    struct Span: Storable, Equatable {
      var id: Int
      var low: Int
      var high: Int
      static let table = StoreTable<Span>("spans").validating { if $0.low > $0.high { throw CocoaError(.formatting) } }
    }
    try await fixture.store.save(Span(id: 1, low: 1, high: 9))

    let spans = try await fixture.receiveLate([Span].self, #"[{"id":1,"low":8,"high":9},{"id":2,"low":1,"high":2}]"#) {
      try await fixture.store.save(Span(id: 1, low: 1, high: 3))
    }

    #expect(spans == [Span(id: 1, low: 1, high: 3), Span(id: 2, low: 1, high: 2)])
  }

  @Test func whatAHookWritesIsAsOldAsItsAnswer() async throws {
    try await fixture.manager.router.add(
      ResponseHook.willSave { answer, transaction in
        for post in answer.result.all(Post.self) {
          try transaction.save(Post(id: post.id, title: post.title.uppercased()))
        }
      })
    let (secondHasLeft, firstIsStored) = (Gate(), Gate())
    fixture.server.on(.get, "/second") { _ in
      await secondHasLeft.open()
      await firstIsStored.wait()
      return .json(#"{"id":1,"title":"new"}"#)
    }
    var second: Task<Post, any Error>?

    try await fixture.receiveLate(Post.self, #"{"id":1,"title":"old"}"#) {
      second = Task { try await fixture.manager.load(Post.self, from: "second") }
      await secondHasLeft.wait()
    }
    await firstIsStored.open()
    _ = try await second?.value

    #expect(try await fixture.store.find(Post.self, id: 1)?.title == "NEW")
  }

  @Test func aSparseListLeavesOutWhatWasDeletedMeanwhile() async throws {
    try await fixture.store.save([Post(id: 1, title: "a"), Post(id: 2, title: "b")])

    let posts = try await fixture.receiveLate([Post].self, #"[{"id":1,"body":"x"},{"id":2,"body":"y"}]"#) {
      try await fixture.store.delete(Post(id: 1, title: "a"))
    }

    #expect(posts == [Post(id: 2, title: "b", body: "y")])
  }

  @Test func noChildOfADeletedParentIsAdded() async throws {
    struct Reply: Storable {
      var id: Int
      var post: Reference<Post>
      static let table = StoreTable<Reply>("replies") { Indexed("post", \.post) }.onDelete(of: "post", .cascade)
    }
    struct Club: Storable {
      var id: Int
      var members: [Member]
      static let table = StoreTable<Club>("clubs").owning("members")
    }
    let post = try await fixture.receive(Post.self, #"{"id":1,"title":"a"}"#)
    let club = try await fixture.receive(Club.self, #"{"id":1,"members":[{"id":1}]}"#)
    try await fixture.receive([Reply].self, #"[{"id":1,"post":1}]"#)

    try await fixture.receiveLate([Reply].self, #"[{"id":1,"post":1},{"id":2,"post":1}]"#) {
      try await fixture.store.delete(post)
    }
    try await fixture.receiveLate([Club].self, #"[{"id":1,"members":[{"id":1},{"id":2}]}]"#) {
      try await fixture.store.delete(club)
    }

    #expect(try await fixture.store.count(Reply.all) == 0)
    #expect(try await fixture.store.count(Member.all) == 0)
  }

  struct Review: Storable, Equatable {
    var id: Int
    var text: String?
    var author: Member
    static let table = StoreTable<Review>("reviews")
  }

  @Test func aRequiredLinkThatWasReplacedHoldsBackOnlyItself() async throws {
    try await fixture.store.save(Review(id: 1, author: Member(id: 1)))

    let review = try await fixture.receiveLate(Review.self, #"{"id":1,"text":"Good","author":{"id":1}}"#) {
      try await fixture.receive(Review.self, #"{"id":1,"author":{"id":2}}"#)
      try await fixture.store.delete(Member(id: 1))
    }

    #expect(review == Review(id: 1, text: "Good", author: Member(id: 2)))
    #expect(try await fixture.store.fetch(Member.all) == [Member(id: 2)])
  }

  @Test func aNestedContainerGivesWayKeyByKey() async throws {
    struct Story: Storable {
      enum Key: CodingKey { case id, attributes, title, body }
      var id: Int
      var title: String?
      var body: String?
      static let table = StoreTable<Story>("stories")

      init(from decoder: any Decoder) throws {
        let outer = try decoder.container(keyedBy: Key.self)
        let inner = try outer.nestedContainer(keyedBy: Key.self, forKey: .attributes)
        id = try outer.decode(Int.self, forKey: .id)
        title = try inner.decodeIfPresent(String.self, forKey: .title)
        body = try inner.decodeIfPresent(String.self, forKey: .body)
      }

      func encode(to encoder: any Encoder) throws {
        var outer = encoder.container(keyedBy: Key.self)
        try outer.encode(id, forKey: .id)
        var inner = outer.nestedContainer(keyedBy: Key.self, forKey: .attributes)
        try inner.encodeIfPresent(title, forKey: .title)
        try inner.encodeIfPresent(body, forKey: .body)
      }
    }
    let story = try await fixture.receiveLate(Story.self, #"{"id":1,"attributes":{"title":"old","body":"b"}}"#) {
      try await fixture.receive(Story.self, #"{"id":1,"attributes":{"title":"new"}}"#)
    }

    #expect([story.title, story.body] == ["new", "b"])
  }

  @Test func aNestedObjectThatASaveInsertsIsNewerToo() async throws {
    let member = try await fixture.receiveLate(Member.self, #"{"id":4,"name":"old"}"#) {
      try await fixture.store.save(Review(id: 1, author: Member(id: 4, name: "new")))
    }

    #expect(member.name == "new")
  }

  @Test func aLookupDoesNotBringBackAnOldIdentity() async throws {
    struct Login: Storable {
      var id: Int
      var email: String
      static let table = StoreTable<Login>("logins") { Indexed("email", \.email) }
        .lookingUp { Login.filter(\.email == $0.email) }
    }
    try await fixture.store.save(Login(id: 1, email: "e"))

    try await fixture.receiveLate([Login].self, #"[{"id":1,"email":"e"}]"#) {
      try await fixture.receive(Login.self, #"{"id":2,"email":"e"}"#)
    }

    #expect(try await fixture.store.fetch(Login.all).map(\.id) == [2])
  }

  @Test func aWaitingItemOfABatchNeverGetsTheNextAccountsCookie() async throws {
    let (server, client) = (fixture.server, fixture.manager.client)
    client.configure { $0.interceptors = [Interceptor { request, next in try await next(request) }] }
    server.on(.get, "/login") { _ in .json("{}", headers: ["Set-Cookie": "s=next; Path=/"]) }
    server.on(.post, "/2", reply: .json("{}"))
    server.on(.post, "/1") { _ in
      client.configuration.cookies?.removeAll()
      _ = try? await Task.detached { try await client.get("login") }.value
      return .json("{}")
    }

    _ = await client.batch([RESTRequest(.post, "1"), RESTRequest(.post, "2")], maxConcurrent: 1).results

    #expect(server.requests.map(\.path) == ["/1", "/login", "/2"])
    #expect(server.requests.last?.headers["Cookie"] == nil)
  }
}
