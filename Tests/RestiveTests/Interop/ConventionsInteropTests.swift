import Foundation
import Restive
import Testing

/// The presets against Django REST framework and its JSON:API, as `.ci/django-books-server.py` sets them up.
@Suite(
  .serialized, .timeLimit(.minutes(10)),
  .enabled(if: OutboxInteropTests.setting("DJANGO_BOOKS_URL") != nil, "DJANGO_BOOKS_URL is not set"))
struct ConventionsInteropTests {
  struct Author: Storable, Equatable {
    var id: Int
    var name: String

    static let table: StoreTable<Author> = StoreTable("authors")
  }

  struct Tag: Storable, Equatable {
    var id: Int
    var name: String

    static let table: StoreTable<Tag> = StoreTable("tags")
  }

  /// Django REST framework links by id.
  struct PlainBook: Storable, Equatable {
    var id: Int = 0
    var title: String
    var author: Reference<Author>?
    var tags: [Reference<Tag>] = []
    var updatedAt: Date?

    static let table: StoreTable<PlainBook> = StoreTable("books")
  }

  struct Book: Storable, Equatable {
    var id: Int = 0
    var title: String
    var author: Author?
    var tags: [Tag] = []

    static let table: StoreTable<Book> = StoreTable("books")
  }

  let url: URL

  init() async throws {
    url = try OutboxInteropTests.url("DJANGO_BOOKS_URL")
    try await ObjectManager(baseURL: url).send(RESTRequest(.post, "reset/"))
  }

  func django() throws -> ObjectManager {
    try ObjectManager(baseURL: url.appending(path: "api"), store: .inMemory()) {
      APIConventions.djangoREST
      APIRoute(PlainBook.self, "books/\(\.id)/")
      APIRoute(PlainBook.self, "books/", method: .post)
      CollectionScope("books/") { _ in PlainBook.all }
      OutboxPolicy.manual { _ in }
    }
  }

  func jsonAPI() throws -> ObjectManager {
    try ObjectManager(baseURL: url.appending(path: "ja"), store: .inMemory()) {
      APIConventions.jsonAPI
      APIRoute(Book.self, "books/\(\.id)")
      APIRoute(Book.self, "books", method: .post)
      CollectionScope("books", ignoring: ["include"]) { _ in Book.all }
      OutboxPolicy.manual { _ in }
    }
  }

  @Test func djangoRESTFramework() async throws {
    let (manager, other) = (try django(), try django())
    let store = try #require(manager.store)
    try await manager.sync(Author.self, from: "authors/")
    let summary = try await manager.sync(PlainBook.self, from: "books/")
    #expect(summary.inserted == 25 && summary.total == 25)
    let books = try await store.fetch(PlainBook.all)
    #expect(try await store.find(#require(books[0].author))?.name == "Author 2")
    #expect(books.allSatisfy { $0.tags.map(\.id) == [1, 2] && $0.updatedAt != nil })

    try await other.delete(books[11])
    #expect(try await manager.sync(PlainBook.self, from: "books/").deleted == 1)

    let draft = try await manager.outbox.create(PlainBook(title: "New", author: Reference(id: 3), tags: books[0].tags))
    try await manager.outbox.update(books[0]) { ($0.title, $0.author, $0.tags) = ("Changed", nil, []) }
    try await manager.outbox.delete(books[1])
    #expect(try await manager.outbox.flush() == [])
    #expect(try await store.find(draft)?.id == 26)
    try await other.sync(PlainBook.self, from: "books/")
    let theirs = try #require(await other.store?.fetch(PlainBook.all))
    #expect(try await store.fetch(PlainBook.all) == theirs)
    #expect(theirs.count == 24 && theirs[0].title == "Changed" && theirs[0].author == nil && theirs[0].tags == [])
    #expect(theirs.last?.author?.id == 3)

    _ = try await manager.outbox.create(PlainBook(title: "New"))
    let failure = try #require(await manager.outbox.flush().first?.failure)
    #expect(try failure.status == 400 && JSONValue(parsing: #require(failure.body))["title"]?[0]?.string != nil)
  }

  @Test func djangoJSONAPI() async throws {
    let (manager, other) = (try jsonAPI(), try jsonAPI())
    let (store, include): (ObjectStore, Parameters) = (try #require(manager.store), ["include": "author,tags"])
    let summary = try await manager.sync(Book.self, from: "books", parameters: include)
    #expect(summary.inserted == 25 && summary.total == 25)
    let books = try await store.fetch(Book.all)
    #expect(try await store.fetch(Author.all).map(\.name) == ["Author 1", "Author 2", "Author 3"])
    #expect(books[0].author?.name == "Author 2" && books.allSatisfy { $0.tags.map(\.name) == ["Tag 1", "Tag 2"] })
    #expect(try await manager.get(Book.self, id: 1, parameters: ["fields[books]": "title"]) == books[0])

    // Without `include`, the answers have only linkage.
    try await other.delete(books[11])
    #expect(try await manager.sync(Book.self, from: "books").deleted == 1)

    let draft = try await manager.outbox.create(Book(title: "New", author: books[1].author, tags: books[0].tags))
    try await manager.outbox.update(books[0]) { ($0.title, $0.author, $0.tags) = ("Changed", nil, []) }
    try await manager.outbox.delete(books[1])
    #expect(try await manager.outbox.flush() == [])
    #expect(try await store.find(draft)?.id == 26)
    try await other.sync(Book.self, from: "books", parameters: include)
    let theirs = try #require(await other.store?.fetch(Book.all))
    #expect(try await store.fetch(Book.all) == theirs)
    #expect(theirs.count == 24 && theirs[0] == Book(id: 1, title: "Changed"))
    #expect(theirs.last?.author?.name == "Author 3")

    let error = await #expect(throws: ResponseError.self) { try await manager.post(Book(title: "New")) }
    #expect(error?.body(as: JSONAPIErrorDocument.self)?.errors.map(\.field) == ["title"])
    _ = try await manager.outbox.create(Book(title: "New"))
    let refusal = try #require(await manager.outbox.flush().first?.failure?.body)
    #expect(try JSONDecoder().decode(JSONAPIErrorDocument.self, from: refusal).errors.map(\.code) == ["unique"])
  }
}
