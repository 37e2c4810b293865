import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct ImportRuleTests {
  let store: ObjectStore

  init() throws { store = try .inMemory() }

  @Test func aModificationKeySkipsWhatIsNotNewer() async throws {
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable<Post>("posts").skippingUnmodified(
        by: Indexed("revision", \.revision))
      var id: Int
      var revision: Int
      var text: String
      var author: User
    }
    func receive(_ revision: String, _ text: String) async throws -> String? {
      let json = #"{"id":1,\#(revision)"text":"\#(text)","author":{"id":1,"name":"\#(text)"}}"#
      return try await store.receive(Post.self, json).value.map { $0.text + $0.author.name }
    }

    #expect(try await receive(#""revision":2,"#, "a") == "aa")
    #expect(try await receive(#""revision":2,"#, "b") == "aa")
    #expect(try await receive(#""revision":1,"#, "c") == "aa")
    #expect(try await receive(#""revision":3,"#, "d") == "dd")
    #expect(try await receive("", "e") == "ee")
  }

  @Test func anUnmodifiedObjectCanStillImportItsLinks() async throws {
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable<Post>("posts")
        .skippingUnmodified(by: Indexed("hash", \.hash), importingLinks: true)
      var id: Int
      var hash: String
      var text: String
      var labels: [Label]
    }
    try await store.save(Post(id: 1, hash: "m", text: "old", labels: []))
    let same = try await store.receive(Post.self, #"{"id":1,"hash":"m","text":"new","labels":[{"id":1,"name":"bug"}]}"#)
    let other = try await store.receive(Post.self, #"{"id":1,"hash":"a","text":"new"}"#)

    #expect(same.value?.text == "old" && same.value?.labels == [.bug])
    #expect(other.value?.text == "new")
  }

  @Test func tombstonesAreDeleted() async throws {
    struct Task: Storable {
      static let table: StoreTable<Task> = StoreTable<Task>("tasks").deleting { $0.deleted == true }
      var id: Int
      var name: String
      var deleted: Bool?
    }
    try await store.save([Task(id: 1, name: "a"), Task(id: 2, name: "b")])
    let json = #"[{"id":1,"deleted":true},{"id":3,"name":"c","deleted":true},{"id":4,"name":"d"}]"#

    #expect(try await store.receive([Task].self, json).value?.map(\.id) == [4])
    #expect(try await store.ids(Task.all) == [2, 4])
  }

  @Test func anInvalidObjectFailsTheWrite() async throws {
    struct Part: Storable {
      static let table: StoreTable<Part> = StoreTable<Part>("parts").validating { if $0.count < 0 { throw Refusal() } }
      var id: Int
      var count: Int
    }
    let error = await expectFailure(.invalidObject) {
      try await store.receive([Part].self, #"[{"id":1,"count":1},{"id":2,"count":-1}]"#)
    }
    await expectFailure(.invalidObject) { try await store.save(Part(id: 3, count: -1)) }

    #expect(error?.underlying is Refusal)
    #expect(try await store.count(Part.all) == 0)
  }

  @Test func invalidObjectsCanBeDiscardedOnceConnected() async throws {
    struct Badge: Storable {
      static let table: StoreTable<Badge> = StoreTable<Badge>("badges")
        .connecting(ConnectionRule(\.owner, by: StoreForeignKey(\.ownerID)))
        .validating(discardingInvalid: true) { if $0.owner == nil { throw Refusal() } }
      var id: Int
      var ownerID: Int
      var owner: User?
    }
    try await store.save(User.ann)
    try await store.save(Badge(id: 3, ownerID: 1))
    let result = try await store.receive(
      [Badge].self, #"[{"id":1,"ownerID":1},{"id":2,"ownerID":9},{"id":3,"ownerID":9}]"#)

    #expect(result.value?.map(\.id) == [1])
    #expect(try await store.fetch(Badge.all).map { [$0.id, $0.ownerID] } == [[1, 1], [3, 1]])
  }

  @Test func aLookupFindsTheRowThatAnObjectStandsFor() async throws {
    struct Contact: Storable, Equatable {
      static let table: StoreTable<Contact> = StoreTable<Contact>("contacts")
        .lookingUp { Contact.filter(\.email == $0.email && \.isArchived != true) }
      var id: Int
      var email: String
      var note: String?
      var isArchived: Bool?
      var friend: Reference<Contact>?
    }
    try await store.save([
      Contact(id: -1, email: "a", note: "mine"),
      Contact(id: -2, email: "b", isArchived: true, friend: Reference(id: -1)),
    ])
    try await store.receive([Contact].self, #"[{"id":1,"email":"a"},{"id":2,"email":"b"}]"#)

    #expect(
      try await store.fetch(Contact.all) == [
        Contact(id: -2, email: "b", isArchived: true, friend: Reference(id: 1)),
        Contact(id: 1, email: "a", note: "mine"),
        Contact(id: 2, email: "b"),
      ])
  }

  @Test func anIdentityCanComeFromMetadata() async throws {
    let mapping = Mapping(Label(id: 0, name: "")) {
      Field("@metadata.label", \.id)
      Field("name", \.name)
    }
    try await store.save(Label(id: 7, name: "old"))
    let job = try MappingJob(
      mapping, data: Data(#"{"name":"new"}"#.utf8), options: MappingOptions(metadata: ["label": "7"]))
    let prepared = try store.prepare(job)
    try await store.write { _ = try $0.imports.apply(prepared.plan(in: $0), stamp: store.stamp()) }

    #expect(try await store.fetch(Label.all) == [Label(id: 7, name: "new")])
  }

  @Test func anIdentityCanComeFromADictionaryKey() async throws {
    let mapping = Mapping<User>.codable { Field("@key", property: "id") }.keyedList
    try await store.save(User.ann)
    let json = #"{"1":{"email":"new"},"2":{"name":"Bob"},"3":{"name":"Bob"}}"#
    try await store.importJSON([User].self, from: Data(json.utf8), mapping: mapping)

    #expect(
      try await store.fetch(User.all) == [User(id: 1, name: "Ann", email: "new"), .bob, User(id: 3, name: "Bob")])
  }

  @Test func anIdentityCanHoldOnlyWithinWhatTheMetadataNames() async throws {
    struct Mail: Storable {
      static let table: StoreTable<Mail> = StoreTable<Mail>("mails")
        .identified(by: Indexed("account", \.account), Indexed("number", \.number))
      static let mapping: Mapping<Mail> = .codable { Field("@metadata.account", property: "account") }
      var account: String
      var number: Int
      var subject: String
      var isRead: Bool?
      var id: String { "\(account)/\(number)" }
    }
    for (account, keys) in [("a", #""subject":"x""#), ("b", #""subject":"y""#), ("a", #""isRead":true"#)] {
      let options = MappingOptions(metadata: ["account": JSONValue(account)])
      let prepared = try store.prepare(
        MappingJob(Mail.mapping, data: Data(#"{"number":1,\#(keys)}"#.utf8), options: options))
      try await store.write { _ = try $0.imports.apply(prepared.plan(in: $0), stamp: store.stamp()) }
    }

    #expect(
      try await store.fetch(Mail.all).map { "\($0.id) \($0.subject) \($0.isRead == true)" } == [
        "a/1 x true", "b/1 y false",
      ])
  }

  @Test func aLookupNeverTakesARowThatThePayloadNames() async throws {
    struct Contact: Storable {
      static let table: StoreTable<Contact> = StoreTable<Contact>("contacts")
        .lookingUp { Contact.filter(\.email == $0.email) }
      var id: Int
      var email: String
      var note: String?
    }
    try await store.save([Contact(id: 1, email: "a", note: "one"), Contact(id: -1, email: "b", note: "mine")])
    try await store.receive(
      [Contact].self, #"[{"id":2,"email":"a"},{"id":1,"email":"a"},{"id":3,"email":"b"},{"id":4,"email":"b"}]"#)

    #expect(try await store.fetch(Contact.all).map(\.note) == ["one", nil, "mine", nil])
  }
}
