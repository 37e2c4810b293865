import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// An index gives the answers that the objects would, or is refused.
struct IndexTests {
  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test func anIndexOnOrThroughAConnectedPropertyIsRefused() async throws {
    struct Badge<Kind>: Storable {
      static var table: StoreTable<Self> {
        let index: Indexed<Self> = Kind.self == User.self ? Indexed("owner", \.owner) : Indexed("name", \.owner?.name)
        return StoreTable("badges") { index }.connecting(ConnectionRule(\.owner, by: StoreForeignKey(\.ownerID)))
      }
      var id: Int
      var ownerID: Int
      var owner: User?
    }

    await expectFailure(.invalidModel) { try await store.count(Badge<User>.all) }
    await expectFailure(.invalidModel) { try await store.count(Badge<String>.all) }
  }

  @Test func anIndexNamedAfterAKeyThatHoldsAnotherValueIsRefused() async throws {
    struct Post<Kind>: Storable {
      static var table: StoreTable<Self> {
        let index: Indexed<Self> =
          switch Kind.self {
          case is User.Type: Indexed("author", \.author.id)
          case is Label.Type: Indexed("labels", \.labels.count)
          default: Indexed("title", \.title.count)
          }
        return StoreTable("\(Kind.self)") { index }
      }
      var id: Int = 1
      var title: String = "a"
      var author: User = .bob
      var labels: [Label] = []
    }

    await expectFailure(.invalidModel) { try await store.save(Post<User>()) }
    await expectFailure(.invalidModel) { try await store.save(Post<Label>()) }
    await expectFailure(.invalidModel) { try await store.save(Post<String>()) }
  }

  @Test func aComputedIndexFollowsAStoreThatDoesNotKnowItsType() async throws {
    struct Story: Storable {
      static let table: StoreTable<Story> = StoreTable("stories") { Indexed("lead", \.authors.first?.name) }
      var id: Int
      var authors: [User]
    }
    let other = try sandbox.open()
    try await store.save(Story(id: 1, authors: [.bob]))

    for name in ["Bob", "Rob", "Bert"] {
      try await other.save(User(id: 2, name: name))
      for _ in 1...2 { #expect(try await store.ids(Story.filter(\.authors.first?.name == name)) == [1]) }
    }
  }

  @Test func containmentIsThatOfTheValueAndNotOfItsSpelling() async throws {
    struct Span: Storable {
      static let table: StoreTable<Span> = StoreTable("spans") {
        Indexed("pages", \.pages)
        Indexed("tags", \.tags)
        Indexed("note", \.note)
      }
      var id: Int = 1
      var pages: Range<Int> = 1..<5
      var tags: [String] = ["a\0b", "é/\"\n"]
      var note: String?
    }
    try await store.save(Span())
    let manyEmpty = (1...1500).reduce(\Span.note == nil) { condition, _ in condition || \.note == nil }

    #expect(try await store.count(Span.filter(.list(\.pages, contains: 3) && !.list(\.pages, contains: 5))) == 1)
    #expect(try await store.count(Span.filter(.list(\.tags, contains: "é/\"\n") && !.list(\.tags, contains: "a"))) == 1)
    #expect(try await store.count(Span.filter(manyEmpty)) == 1)
  }
}
