import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct UnknownLinkTests {
  typealias Book = Library.Book

  struct Shelf: Storable {
    var id: Int
    var name: String
    var books: [Reference<Book>] = []

    static let table: StoreTable<Shelf> = StoreTable("shelves")
    static let mapping: Mapping<Shelf> = .codable { Field(property: "books").defaulting(to: []) }
  }

  static func page(of id: String) -> JSONValue {
    ["data": [["type": "books", "id": JSONValue(id)]], "links": ["next": "/more"]]
  }

  func shelf(_ books: JSONValue) -> JSONValue {
    ["data": ["type": "shelves", "id": "1", "attributes": ["name": "a"], "relationships": ["books": books]]]
  }

  @Test func pagesOfARelationshipAddUp() async throws {
    let library = try Library(.jsonAPI)
    #expect(try await library.read(Shelf.self, shelf(Self.page(of: "5"))).books.map(\.id) == [5])
    #expect(try await library.read(Shelf.self, shelf(Self.page(of: "6"))).books.map(\.id) == [5, 6])
  }

  @Test(arguments: [page(of: "5"), ["links": ["related": "/books"]]], [HTTPMethod.patch, .put, .post])
  func unknownMembersAreNotSentBack(books: JSONValue, method: HTTPMethod) async throws {
    let library = try Library(.jsonAPI.with { $0.changes = .whole }) {
      APIRoute(Shelf.self, "shelves/\(\.id)")
    }
    try await library.manager.router.add(OutboxPolicy.manual { $0.updateMethod = method })
    library.server.on(nil, "/shelves/1", reply: StubResponse(status: 204))
    var shelf = try await library.read(Shelf.self, shelf(books))
    try await library.manager.put(shelf)
    shelf.name = "b"
    try await library.manager.patch(shelf)
    try await library.manager.outbox.update(shelf) { $0.name = "c" }
    try await library.manager.outbox.flush()
    #expect(try library.bodies.map { $0["data"]?["relationships"] } == [nil, nil, nil])
  }

  @Test func anUnknownLinkLeavesTheIncludedOnes() async throws {
    let library = try Library(.jsonAPI)
    let author: JSONValue = ["type": "authors", "id": "5", "attributes": ["name": "Ann"]]
    let links: JSONValue = [
      "author": ["data": ["type": "authors", "id": "5"]], "tags": ["data": [["type": "tags", "id": "9"]]],
    ]
    let answer: JSONValue = ["data": ["type": "books", "id": "2", "relationships": links], "included": [author]]
    library.answer(.post, "books", with: answer, status: 201)
    await #expect(throws: MappingError.self) { try await library.read(Book.self, answer) }

    let book = try await library.manager.outbox.create(Book(title: "One"))
    #expect(try await library.manager.outbox.flush() == [])
    #expect(try await library.store.find(book) == Book(id: 2, title: "One", author: Library.Author(id: 5, name: "Ann")))
  }

  @Test func anEmptiedRelationshipIsSent() async throws {
    let library = try Library(.jsonAPI)
    try await library.store.save(Shelf(id: 1, name: "a", books: [Reference(id: 5)]))
    library.server.on(.patch, "/shelf", reply: StubResponse(status: 204))
    try await library.manager.patch(Shelf(id: 1, name: "a"), at: "shelf")
    #expect(try library.bodies.map { $0["data"]?["relationships"] } == [["books": ["data": []]]])
  }

  @Test(arguments: [true, false]) func aQueuedWriteKeepsTheRestOfItsAnswer(isJSONAPI: Bool) async throws {
    func answer(_ note: JSONValue) -> JSONValue {
      guard isJSONAPI else { return ["id": 2, "note": note, "author": 77, "tags": ["9"]] }
      let links: JSONValue = [
        "author": ["data": ["type": "authors", "id": "77"]], "tags": ["data": [["type": "tags", "id": "9"]]],
      ]
      return ["data": ["type": "books", "id": "2", "attributes": ["note": note], "relationships": links]]
    }
    let library = try Library(isJSONAPI ? .jsonAPI : APIConventions())
    let outbox = library.manager.outbox
    library.answer(.post, "books", with: answer("created"), status: 201)
    library.answer(.patch, "books/2", with: answer("updated"))

    let book = try await outbox.create(Book(title: "One"))
    #expect(try await outbox.flush() == [])
    #expect(try await library.store.find(book) == Book(id: 2, title: "One", note: "created"))
    try await outbox.update(book) { $0.title = "Two" }
    #expect(try await outbox.flush() == [])
    #expect(try await library.store.find(book) == Book(id: 2, title: "Two", note: "updated"))
  }
}
