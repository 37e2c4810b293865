import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct LinkedDocumentTests {
  typealias Author = Library.Author
  typealias Book = Library.Book
  typealias Review = Library.Review
  typealias Tag = Library.Tag

  struct Person: Storable {
    var id: Int
    var name: String
    var friends: [Person]

    static let table: StoreTable<Person> = StoreTable("people")
  }

  let ann: Author = Author(id: 1, name: "Ann")
  let new: Tag = Tag(id: "1", name: "Tag 1")

  func link(_ type: String, _ id: Int) -> JSONValue { ["type": JSONValue(type), "id": "\(id)"] }

  func resource(_ type: String, _ id: Int, _ attributes: JSONValue, _ links: JSONValue = [:]) -> JSONValue {
    var resource = link(type, id)
    resource["attributes"] = attributes
    resource["relationships"] = JSONValue(members: (links.members ?? []).map { ($0.key, ["data": $0.value]) })
    return resource
  }

  var book: JSONValue {
    resource("books", 1, ["title": "One"], ["author": link("authors", 1), "tags": [link("tags", 1)]])
  }
  var included: JSONValue { [resource("tags", 1, ["name": "Tag 1"]), resource("authors", 1, ["name": "Ann"])] }
  var whole: Book { Book(id: 1, title: "One", author: ann, tags: [new]) }

  @Test func includedObjectsAreFoundByTypeAndID() async throws {
    let library = try Library(.jsonAPI) { ResponseDescriptor(Author.self, keyPath: "included") }
    #expect(try await library.read([Book].self, ["data": [book], "included": included]) == [whole])
    #expect(try await library.store.fetch(Author.all) == [ann])
    #expect(library.server.requests.first?.headers["Accept"] == "application/vnd.api+json")
  }

  @Test func linksAreFollowedWithNoStoreAndForPlainTypes() async throws {
    struct Card: Decodable {
      struct Writer: Decodable { let name: String }
      let author: Writer
      let tags: [Int]
    }
    let library = try Library(.jsonAPI)
    library.answer(.get, "book", with: ["data": book, "included": included])
    let manager = try ObjectManager(baseURL: library.server.url) { APIConventions.jsonAPI }
    #expect(try await manager.load(Book.self, from: "book") == whole)
    let card = try await manager.load(Card.self, from: "book")
    #expect(card.author.name == "Ann" && card.tags == [1])
  }

  @Test func bareLinkageKeepsWhatIsStoredAndNeverMakesUpAnObject() async throws {
    let library = try Library(.jsonAPI)
    try await library.store.save([new])
    let error = await #expect(throws: MappingError.self) { try await library.read(Book.self, ["data": book]) }
    #expect(error?.description.contains("Make the property a Reference") == true)
    await #expect(throws: MappingError.self) { try await library.read([Author].self, ["data": [link("authors", 1)]]) }
    #expect(try await library.store.fetch(Author.all) == [])

    try await library.store.save([ann])
    #expect(try await library.read(Book.self, ["data": book]) == whole)
    #expect(try await library.read([Author].self, ["data": [link("authors", 1)]]) == [ann])
    #expect(try await library.store.fetch(Book.all) == [whole])
  }

  @Test func sparseFieldsAndRelationshipsWithoutDataKeepTheRest() async throws {
    let library = try Library(.jsonAPI)
    _ = try await library.read(Book.self, ["data": book, "included": included])
    var sparse = resource("books", 1, ["note": "dry"])
    sparse["relationships"] = ["tags": ["links": ["related": "books/1/tags"]], "author": ["data": .null]]
    #expect(try await library.read(Book.self, ["data": sparse]) == Book(id: 1, title: "One", note: "dry", tags: [new]))
  }

  @Test func anotherTypeIsRefusedUntilItIsNamed() async throws {
    let body: JSONValue = ["data": resource("writers", 1, ["name": "Ann"])]
    let error = await #expect(throws: MappingError.self) { try await Library(.jsonAPI).read(Author.self, body) }
    #expect(error?.code == .typeMismatch)
    let named = try Library(.jsonAPI.with { $0.setTypeName("writers", for: Author.self) })
    #expect(try await named.read(Author.self, body) == ann)
    await #expect(throws: MappingError.self) { try await named.read(Author.self, ["data": ["id": "1"]]) }
  }

  @Test func aLongCycleOfReferencesIsStoredButOnlyThePrimaryDataIsListed() async throws {
    let library = try Library(.jsonAPI)
    let reviews = (0..<3000).map {
      resource("reviews", $0 + 1, [:], ["replyTo": link("reviews", ($0 + 1) % 3000 + 1), "author": link("authors", 1)])
    }
    let others = JSONValue(reviews.dropFirst() + (included.array ?? []))
    library.answer(.get, "reviews", with: ["data": [reviews[0]], "included": others])
    let listed = try await library.manager.load(RESTResource<[Review]>("reviews"))
    #expect(listed == [Review(id: 1, author: Reference(id: 1), replyTo: Reference(id: 2))])
    #expect(try await library.store.count(Review.all) == 3000)
    #expect(try await library.store.fetch(Author.all) == [ann])
  }

  @Test func aCycleOfNestedObjectsIsCutInTheValueAndWholeInTheStore() async throws {
    let library = try Library(.jsonAPI)
    for round in ["a", "b"] {
      let people = [1, 2].map {
        resource("people", $0, ["name": "\(round)\($0)"], ["friends": [link("people", 3 - $0)]])
      }
      let first = try await library.read(Person.self, ["data": people[0], "included": [people[1]]])
      #expect(first.friends.first?.friends.map(\.name) == ["\(round)1"])
      #expect(
        try await library.store.fetch(Person.all).map { $0.friends.map(\.name) } == [["\(round)2"], ["\(round)1"]])
    }
  }

  /// There are 2^40 paths through this document.
  @Test func eachLinkedObjectIsReadOnce() async throws {
    let library = try Library(.jsonAPI)
    let people = (2..<82).map { id in
      let friends = id < 80 ? [link("people", id / 2 * 2 + 2), link("people", id / 2 * 2 + 3)] : []
      return resource("people", id, ["name": "p"], ["friends": JSONValue(friends)])
    }
    _ = try await library.read(Person.self, ["data": people[0], "included": JSONValue(Array(people.dropFirst()))])
    #expect(try await library.store.count(Person.all) == 79)
  }

  @Test func anEndlessChainOfNestedObjectsThrows() async throws {
    let people = (1...2000).map { resource("people", $0, ["name": "p"], ["friends": [link("people", $0 % 2000 + 1)]]) }
    let error = await #expect(throws: MappingError.self) {
      try await Library(.jsonAPI).read(Person.self, ["data": people[0], "included": JSONValue(Array(people[1...]))])
    }
    #expect(error?.code == .tooDeep)
  }

  @Test func queuedWritesAreResourceObjects() async throws {
    let library = try Library(.jsonAPI)
    let outbox = library.manager.outbox
    try await library.store.save([new])
    library.answer(.post, "authors", with: ["data": resource("authors", 1, ["name": "Ann"])], status: 201)
    library.answer(.post, "books", with: ["data": book], status: 201)
    library.answer(.patch, "books/1", with: ["meta": ["took": 3]])
    let author = try await library.store.find(outbox.create(Author(id: 0, name: "Ann")))
    let draft = try await outbox.create(Book(title: "One", author: author, tags: [new]))
    #expect(try await outbox.flush() == [])
    try await outbox.update(draft) { ($0.note, $0.author, $0.tags) = ("dry", nil, []) }
    #expect(try await outbox.flush() == [])

    var created = book
    created["id"] = nil
    #expect(
      try library.bodies == [
        ["data": ["type": "authors", "attributes": ["name": "Ann"]]], ["data": created],
        ["data": resource("books", 1, ["note": "dry"], ["author": .null, "tags": []])],
      ])
    #expect(library.server.requests.allSatisfy { $0.headers["Content-Type"] == "application/vnd.api+json" })
    #expect(try await library.store.fetch(Book.all) == [Book(id: 1, title: "One", note: "dry")])
  }

  @Test func aReferenceIsARelationshipAndAPlaceholderIsNeverSent() throws {
    let router = try Library(.jsonAPI).manager.router
    #expect(
      try router.body(for: Review(author: Reference(id: 1))) == [
        "data": ["type": "reviews", "relationships": ["author": ["data": link("authors", 1)]]]
      ])
    #expect(throws: MappingError.self) { try router.body(for: Book(title: "One", author: Author(id: 0))) }
  }

  @Test func aQueuedLinkToADraftIsSentWithTheServersID() async throws {
    let library = try Library(.jsonAPI)
    let outbox = library.manager.outbox
    try await library.store.save([Book(id: 1, title: "One")])
    library.answer(.post, "authors", with: ["data": resource("authors", 7, ["name": "Ann"])], status: 201)
    library.answer(.post, "reviews", with: ["data": resource("reviews", 3, [:], ["author": link("authors", 7)])])
    library.server.on(.patch, "books/1", reply: StubResponse(status: 204))
    let draft = try await outbox.create(Author(id: 0, name: "Ann"))
    let author = try await library.store.find(draft)
    _ = try await outbox.create(Review(author: draft))
    try await outbox.update(Book(id: 1, title: "One")) { $0.author = author }
    #expect(try await outbox.flush() == [])

    let relationships: JSONValue = ["author": ["data": link("authors", 7)]]
    #expect(try library.bodies.dropFirst().map { $0["data"]?["relationships"] } == [relationships, relationships])
    #expect(try await library.store.fetch(Book.all).first?.author?.id == 7)
  }

  @Test func aNilLinkIsSentOnlyWhereItWasClearedOrTheMappingSendsNil() async throws {
    let cleared: JSONValue = ["author": ["data": .null]]
    let mappings: [Mapping<Review>] = [
      .codable { Field(property: "author").sendingNil(as: .null) },
      Mapping.codable { Field(localOnly: "replyTo") }.sendingNull(),
    ]
    for mapping in mappings {
      let router = try Library(.jsonAPI) { RequestDescriptor(Review.self, mapping: mapping) }.manager.router
      #expect(try router.body(for: Review(id: 1), method: .put)["data"]?["relationships"] == cleared)
    }

    let library = try Library(.jsonAPI.with { $0.changes = .whole })
    library.server.on(.patch, "books/1", reply: StubResponse(status: 204))
    _ = try await library.manager.patch(Book(id: 1, title: "Two"), from: Book(id: 1, title: "One"))
    _ = try await library.manager.patch(Book(id: 1, title: "One"), from: Book(id: 1, title: "One", author: ann))
    #expect(try library.bodies.map { $0["data"]?["relationships"]?["author"] } == [nil, ["data": .null]])
  }

  @Test func fieldsSeeAResourceFlatAndNumbersKeepTheirDigits() async throws {
    struct Line: Mappable, Equatable {
      var writer: String = ""
      var rank: Int = 0
      var price: Decimal = 0

      static let mapping: Mapping<Line> = Mapping(Line()) {
        Field("author.name", \.writer)
        Field("@meta.rank", \.rank)
        Field(\.price)
      }
    }
    let price = "12345678901234567890.123456789"
    var line = book
    (line["meta"], line["attributes"]) = (["rank": 3], try JSONValue(parsing: Data(#"{"price":\#(price)}"#.utf8)))
    let read = try await Library(.jsonAPI).read(Line.self, ["data": line, "included": included])
    #expect(read == Line(writer: "Ann", rank: 3, price: try #require(Decimal(string: price))))
  }

  @Test func emptyDataAndBareIdentifiersAreRead() async throws {
    struct Identifier: Decodable, Equatable {
      let type: String
      let id: Int
    }
    let library = try Library(.jsonAPI)
    library.answer(.get, "none", with: ["data": .null])
    library.answer(.get, "linkage", with: ["data": [link("tags", 4)]])
    #expect(try await library.manager.load(Book?.self, from: "none") == nil)
    await #expect(throws: MappingError.self) { try await library.manager.load(Book.self, from: "none") }
    #expect(try await library.manager.load([Identifier].self, from: "linkage") == [Identifier(type: "tags", id: 4)])
    #expect(try await library.manager.load([Reference<Tag>].self, from: "linkage") == [Reference(id: "4")])

    try await library.store.save([Book(id: 1, title: "One")])
    library.answer(.get, "books", with: ["data": [], "links": ["next": .null]])
    #expect(try await library.manager.sync(Book.self, from: "books").deleted == 1)
  }

  @Test func aDocumentOfErrorsIsNoSuccessWhateverItsStatus() async throws {
    let library = try Library(.jsonAPI)
    library.answer(.patch, "books/1", with: ["errors": [["title": "Locked"]], "meta": ["took": 3]])
    let error = await #expect(throws: ResponseError.self) { try await library.manager.patch(Book(id: 1, title: "Two")) }
    #expect(error?.body(as: JSONAPIErrorDocument.self)?.errors.first?.title == "Locked")
  }

  @Test func aSparseReferentUpdatesItsRowAndMakesUpNone() async throws {
    let library = try Library(.jsonAPI)
    try await library.store.save([Book(id: 1, title: "One")])
    let loans = [1, 2].map { resource("loans", $0, [:], ["book": link("books", $0)]) }
    let books = [1, 2].map { resource("books", $0, ["note": "lent"]) }
    let read = try await library.read([Loan].self, ["data": JSONValue(loans), "included": JSONValue(books)])
    #expect(read.map(\.book.id) == [1, 2])
    #expect(try await library.store.fetch(Book.all) == [Book(id: 1, title: "One", note: "lent")])
  }

  struct Loan: Storable {
    var id: Int
    var book: Reference<Book>

    static let table: StoreTable<Loan> = StoreTable("loans")
  }

  /// A loan whose book is included with too little to be stored.
  var sparseLoan: JSONValue {
    [
      "data": [resource("loans", 1, [:], ["book": link("books", 1)])],
      "included": [resource("books", 1, ["note": "lent"])], "meta": ["mark": "a"],
    ]
  }

  @Test func aSparseReferentHoldsBackNoMarkValidatorOrEvent() async throws {
    let library = try Library(.jsonAPI)
    let (server, manager) = (library.server, library.manager)
    server.on(.get, "/loans", reply: .json(sparseLoan.description, headers: ["ETag": "\"1\""]))
    let options = RequestOptions { $0.sync.delta = .token(at: "meta.mark", parameter: "since") }
    for _ in 1...2 { #expect(try await manager.sync(Loan.self, from: "loans", options: options).skipped == 0) }
    #expect(server.requests.last?.query["since"] == "a")

    for _ in 1...2 {
      #expect(try await manager.send(RESTRequest(.get, "loans"), returning: [Loan].self).skipped.count == 1)
    }
    #expect(server.requests.last?.headers["If-None-Match"] == "\"1\"")

    server.on(.get, "/events", reply: .events("data: \(sparseLoan)\n\n"), .noMore)
    try await manager.follow(
      Loan.self, from: "events", using: .serverSent.eager, following: FollowOptions { $0.onUnreadable = { throw $1 } })
  }

  @Test func aSparseReferentDoesNotStandInForAMissingRecord() async throws {
    let library = try Library(.jsonAPI) { CollectionScope("loans") { _ in Loan.all } }
    try await library.store.save(Loan(id: 9, book: Reference(id: 1)))
    let last = sparseLoan.merging(["meta": ["pagination": ["count": 2]]])
    let first = last.merging(["links": ["next": "?page=2"]])
    library.server.on(.get, "/loans") { .json(($0.query.isEmpty ? first : last).description) }
    #expect(try await library.manager.sync(Loan.self, from: "loans").reasonForKeepingOrphans == .incomplete)
    #expect(try await library.store.count(Loan.all) == 2)
  }

  @Test func aResourceMayComeWithoutItsDocument() async throws {
    let library = try Library(.jsonAPI)
    try await library.store.save([1, 2, 3, 4].map { Book(id: $0, title: "Old") })
    #expect(try await library.read(Book.self, resource("books", 1, ["title": "Read"])).title == "Read")

    let events = [
      "data: \(resource("books", 2, ["title": "One"]))", "data: [\(resource("books", 3, ["title": "List"]))]",
      "event: delete\ndata: \(link("books", 4))", "event: delete\ndata: \(link("authors", 1))",
    ]
    library.server.on(.get, "/events", reply: .events(events.map { $0 + "\n\n" }.joined()), .noMore)
    let error = await #expect(throws: MappingError.self) {
      try await library.manager.follow(Book.self, from: "events", deletingOn: "delete", using: .serverSent.eager)
    }
    #expect(error?.code == .typeMismatch)
    #expect(try await library.store.fetch(Book.all).map(\.title) == ["Read", "One", "List"])
  }

  @Test(arguments: [(JSONValue("/more"), ["1", "2"]), (.null, ["1"])])
  func onePageOfARelationshipTakesNoMemberAway(next: JSONValue, tags: [String]) async throws {
    let library = try Library(.jsonAPI)
    try await library.store.save(Book(id: 1, title: "One", tags: [new, Tag(id: "2", name: "Tag 2")]))
    let book = resource("books", 1, ["title": "One"], ["tags": [link("tags", 1)]])
      .merging(["relationships": ["tags": ["links": ["next": next]]]])
    #expect(try await library.read(Book.self, ["data": book]).tags.map(\.id) == tags)
  }

  @Test func severalDescriptorsShareAMixedList() async throws {
    let library = try Library(.jsonAPI) {
      ResponseDescriptor(Author.self, keyPath: "included")
      ResponseDescriptor(Tag.self, keyPath: "included")
    }
    let included: JSONValue = [resource("tags", 1, ["name": "Tag 1"]), resource("authors", 1, ["name": "Ann"])]
    _ = try await library.read([Book].self, ["data": [], "included": included])
    #expect(try await library.store.fetch(Author.all) == [ann])
    #expect(try await library.store.fetch(Tag.all) == [new])
  }

  @Test func aBareObjectMayHaveIDsUnderTheNameOfASideLoadedList() async throws {
    let library = try Library(
      APIConventions { $0.envelope = APIEnvelope(lists: "items").sideLoading(Tag.self, at: "tags") })
    try await library.store.save(new)
    #expect(try await library.read(Book.self, ["id": 1, "title": "One", "tags": ["1"]]).tags == [new])
  }

  @Test func sideLoadedObjectsAreFoundInAMixedListOrTheirOwn() async throws {
    let flat: JSONValue = ["id": 1, "title": "One", "author": 1, "tags": [["id": "1", "kind": "tags"]]]
    let (tag, author): (JSONValue, JSONValue) = (
      ["kind": "tags", "id": "1", "name": "Tag 1"], ["kind": "authors", "id": 1, "name": "Ann"]
    )
    let envelope = APIEnvelope(lists: "items").sideLoading(at: "linked", typeKey: "kind")
      .sideLoading(Author.self, at: "writers")
    let bodies: [JSONValue] = [
      ["items": [flat], "linked": [tag, author]], ["items": [flat], "linked": [tag], "writers": [author]],
    ]
    for body in bodies {
      #expect(try await Library(APIConventions { $0.envelope = envelope }).read([Book].self, body) == [whole])
    }
  }

  @Test func aLinkMayBeAnIDInOneAnswerAndAnObjectInTheNext() async throws {
    let library = try Library(APIConventions())
    func book(_ id: Int, by author: JSONValue) -> JSONValue {
      ["id": JSONValue(id), "title": "b", "tags": [], "author": author]
    }
    await #expect(throws: MappingError.self) { try await library.read(Book.self, book(1, by: 1)) }
    #expect(try await library.read(Review.self, ["id": 1, "author": ["id": 1, "name": "Ann"]]).author?.id == 1)
    #expect(try await library.read(Review.self, ["id": 2, "author": ["id": 5]]).author?.id == 5)
    #expect(try await library.read(Book.self, book(1, by: 1)).author == ann)
    let books = try await library.read([Book].self, [book(1, by: 2), book(2, by: ["id": 2, "name": "Bo"])])
    #expect(books.map(\.author?.name) == ["Bo", "Bo"])
    #expect(try await library.store.fetch(Author.all) == [ann, Author(id: 2, name: "Bo")])
  }
}
