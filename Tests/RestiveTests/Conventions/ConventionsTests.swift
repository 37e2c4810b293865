import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct ConventionsTests {
  typealias Book = Library.Book

  struct Visit: Storable, Equatable {
    struct Stay: Codable, Equatable { var endsAt: Date }

    var id: UUID
    var startsAt: Date
    var bookedAt: Date
    var stay: Stay

    static let table: StoreTable<Visit> = StoreTable("visits")
    static let mapping: Mapping<Visit> = .codable { Field(property: "bookedAt", using: .iso8601) }
  }

  let spelling: APIConventions = APIConventions {
    $0.keys = .snakeCase
    $0.dates = .epochMilliseconds
    $0.uuids = .lowercase
  }
  let date: Date = Date(timeIntervalSince1970: 86_400)
  let lowercase: String = "abcdef00-0000-4000-8000-00000000000a"

  func book(_ id: Int) -> JSONValue { ["id": JSONValue(id), "title": "b\(id)", "tags": []] }

  @Test func datesAndUUIDsReachBodiesPathsAndQueriesButNoOtherManager() async throws {
    let library = try Library(spelling) { APIRoute(Visit.self, "visits/\(\.id)/\(\.startsAt)") }
    let id = try #require(UUID(uuidString: lowercase))
    let visit = Visit(id: id, startsAt: date, bookedAt: date, stay: .init(endsAt: date))
    library.server.on(.put, "visits/:id/:at") { .json($0.text) }
    library.server.on(nil, "ping", reply: StubResponse(status: 204))

    #expect(try await library.manager.put(visit) == visit)
    #expect(try await library.store.fetch(Visit.all) == [visit])
    try await library.manager.send(RESTRequest(.get, "ping", query: ["sinceDay": date, "of": id]))
    try await library.manager.outbox.enqueue(RESTRequest(.post, "ping", parameters: ["sinceDay": date]))
    #expect(try await library.manager.outbox.flush() == [])

    #expect(
      library.server.requests.map(\.target) == [
        "/visits/\(lowercase)/86400000", "/ping?sinceDay=86400000&of=\(lowercase)", "/ping",
      ])
    let sent: JSONValue = [
      "id": JSONValue(lowercase), "starts_at": 86_400_000, "booked_at": "1970-01-02T00:00:00Z",
      "stay": ["ends_at": 86_400_000],
    ]
    #expect(try library.bodies == [sent, ["sinceDay": 86_400_000]])
    let plain = try ObjectManager(baseURL: library.server.url).router.body(for: visit)
    #expect(plain["startsAt"] == "1970-01-02T00:00:00Z" && plain["id"]?.string == id.uuidString)
  }

  @Test func datesReachADecodableOnlyTypeAndMayGoByWayOfADate() async throws {
    struct Clock: Decodable { let timeNow: Date }
    let shifted = Transform<Date>(from: Date.self, decode: { $0 + 1 }, encode: { $0 - 1 })
    let library = try Library(spelling.with { $0.dates = shifted })
    library.answer(.get, "clock", with: ["time_now": 86_399])
    #expect(try await library.manager.load(Clock.self, from: "clock").timeNow == date)
  }

  @Test func oneEnvelopeHoldsListsObjectsAndRequests() async throws {
    let library = try Library(APIConventions { $0.envelope = APIEnvelope("data") })
    library.answer(.post, "books", with: ["data": book(1)], status: 201)
    library.answer(.patch, "books/1", with: ["data": ["id": 1, "title": "new"]])
    let draft = try await library.manager.outbox.create(Book(title: "b1"))
    #expect(try await library.manager.outbox.flush() == [])
    try await library.manager.outbox.update(draft) { $0.title = "new" }
    #expect(try await library.manager.outbox.flush() == [])

    #expect(try library.bodies == [["data": ["id": 0, "title": "b1", "tags": []]], ["data": ["title": "new"]]])
    #expect(try await library.store.fetch(Book.all) == [Book(id: 1, title: "new")])
    library.answer(.get, "books", with: ["data": [book(3), book(2)]])
    #expect(try await library.manager.load(RESTResource<[Book]>("books")).map(\.id) == [3, 2])
  }

  @Test func aDescriptorThatNamesAKeyPathWins() async throws {
    let library = try Library(APIConventions { $0.envelope = APIEnvelope("data") }) {
      ResponseDescriptor(Book.self, path: "bare", keyPath: "")
      ResponseDescriptor(Book.self, path: "search", keyPath: "hits")
      ResponseDescriptor(Book.self)
      RequestDescriptor(Book.self, rootKeyPath: "") { ["name": $0.title] }
    }
    library.answer(.get, "bare", with: ["id": 1, "title": "b1", "tags": [], "data": book(9)])
    library.answer(.get, "search", with: ["hits": [book(2)], "data": [book(9)]])
    #expect(try await library.manager.load(Book.self, from: "bare").id == 1)
    #expect(try await library.manager.load([Book].self, from: "search").map(\.id) == [2])
    #expect(try await library.read([Book].self, ["data": [book(3)]]).map(\.id) == [3])
    #expect(try library.manager.router.body(for: Book(title: "b")) == ["name": "b"])
  }

  @Test(arguments: [("odata", "@odata.nextLink"), ("odata", "@nextLink"), ("django", "next")])
  func aSyncWalksTheEnvelopesPagesAndDeletes(preset: String, link: String) async throws {
    let library = try Library(preset == "odata" ? .odata : .djangoREST)
    let (list, count) = preset == "odata" ? ("value", "@odata.count") : ("results", "count")
    try await library.store.save([Book(id: 9, title: "gone")])
    library.answer(.get, "books", with: [count: 3, list: [book(1), book(2)], link: "more"])
    library.answer(.get, "more", with: [count: 3, list: [book(3)]])

    let summary = try await library.manager.sync(Book.self, from: "books")
    #expect(summary.received == 3 && summary.total == 3 && summary.deleted == 1)
    #expect(try await library.store.fetch(Book.all).map(\.id) == [1, 2, 3])
  }

  @Test(arguments: [false, true]) func anEnvelopeWithoutItsListIsNoListOfOne(isDescribed: Bool) async throws {
    struct Note: Mappable, Codable { var text: String? }
    let library = try Library(.odata) { if isDescribed { ResponseDescriptor(Note.self) } }
    let error = await #expect(throws: MappingError.self) { try await library.read([Note].self, ["items": []]) }
    #expect(error?.code == .noMatch && error?.description.contains(#""value""#) == true)
  }

  @Test func djangoListsMayBeBareAndOnePageDeletesNothing() async throws {
    let library = try Library(.djangoREST)
    try await library.store.save([Book(id: 9, title: "kept")])
    library.server.on(
      .get, "books", reply: .json(#"{"count":2,"next":"more","results":[\#(book(1))]}"#), .json("[\(book(1))]"))
    _ = try await library.manager.load([Book].self, from: "books")
    #expect(try await library.store.fetch(Book.all).map(\.id) == [1, 9])
    #expect(try await library.manager.sync(Book.self, from: "books").deleted == 1)
    #expect(try await library.read(Book.self, ["id": 4, "title": "b4", "tags": [], "results": [book(5)]]).id == 4)
  }
}
