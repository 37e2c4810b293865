import Foundation
import Restive
import RestiveTesting
import Testing

/// Objects that a transform or a dynamic mapping makes, and graphs with back links.
@Suite struct MadeObjectTests {
  private struct Company: Storable, Equatable {
    static let table: StoreTable<Company> = StoreTable("companies")
    var id: Int
    var name: String
  }

  private struct Customer: Storable, Equatable {
    static let table: StoreTable<Customer> = StoreTable("customers")
    static let mapping: Mapping<Customer> = .codable { Field(localOnly: "isStarred", startingAt: false) }
    var id: String
    var name: String = "Unknown"
    var email: String?
    var company: Company?
    var isStarred: Bool = false
  }

  private struct Charge: Storable, Equatable {
    static let table: StoreTable<Charge> = StoreTable("charges")
    static let idOrObject: Transform<Customer> = Transform(from: JSONValue.self) { value in
      try value.string.map { Customer(id: $0) } ?? value.decode()
    } encode: {
      JSONValue($0.id)
    }
    static let idList: Transform<[Customer]> = Transform(from: [String].self) {
      $0.map { Customer(id: $0) }
    } encode: {
      $0.map(\.id)
    }
    static let mapping: Mapping<Charge> = .codable {
      Field(property: "customer", using: idOrObject)
      Field(property: "witnesses", using: idList).defaulting(to: [])
    }
    var id: Int
    var customer: Customer?
    var witnesses: [Customer]
  }

  @Test func whatATransformMakesIsMergedAndAnIDAloneChangesNothing() async throws {
    let store = try ObjectStore.inMemory()
    func charge(_ customer: JSONValue, witnesses: JSONValue = []) async throws -> Charge {
      try await store.importJSON(
        Charge.self, from: (["id": 1, "customer": customer, "witnesses": witnesses] as JSONValue).serialized())
    }
    try await store.save(
      Customer(id: "c1", name: "An", email: "a@example.com", company: Company(id: 5, name: "Old"), isStarred: true))

    var expected = Customer(
      id: "c1", name: "Ann", email: "a@example.com", company: Company(id: 5, name: "New"), isStarred: true)
    #expect(try await charge(["id": "c1", "name": "Ann", "company": ["id": 5, "name": "New"]]).customer == expected)
    #expect(try await charge("c1", witnesses: ["c1"]) == Charge(id: 1, customer: expected, witnesses: [expected]))
    expected.email = nil
    #expect(try await charge(["id": "c1", "name": "Ann", "email": .null]).customer == expected)
    #expect(try await store.fetch(Customer.all) == [expected])
  }

  private struct Note: Codable, Mappable, Equatable {
    var id: Int
    var text: String
  }

  private struct Entry: Storable, Equatable {
    static let table: StoreTable<Entry> = StoreTable("entries")
    static let mapping: Mapping<Entry> = .dynamic(
      on: "kind", ["note": Note.mapping.embedded(in: { Entry(id: $0.id, note: $0) }) { $0.note }])
    var id: Int
    var note: Note?
    var isRead: Bool = false
  }

  @Test func aWholeThatIsMadeOfItsCasesIsStoredAndKeepsItsOwnProperties() async throws {
    let (stub, store) = (StubTransport(), try ObjectStore.inMemory())
    stub.on(
      .get, "/feed", reply: .json(#"[{"kind": "note", "id": 1, "text": "b"}, {"kind": "note", "id": 2, "text": "c"}]"#))
    let manager = try ObjectManager(
      client: RESTClient(baseURL: URL(string: "https://example.com"), transport: stub), store: store
    ) {
      CollectionScope("feed") { _ in Entry.all }
    }
    try await store.save([Entry(id: 1, note: Note(id: 1, text: "a"), isRead: true), Entry(id: 3)])
    try await manager.sync(Entry.self, from: "feed")
    #expect(
      try await store.fetch(Entry.all) == [
        Entry(id: 1, note: Note(id: 1, text: "b"), isRead: true), Entry(id: 2, note: Note(id: 2, text: "c")),
      ])
  }

  private static let decoded: Locked<Int> = Locked(0)

  /// Counts how often its holder is decoded.
  private struct Meter: Codable, Equatable {
    init() {}
    init(from decoder: any Decoder) { decoded.withLock { $0 += 1 } }
    func encode(to encoder: any Encoder) throws { try 1.encode(to: encoder) }
  }

  private struct Project: Storable, Equatable {
    static let table: StoreTable<Project> = StoreTable("projects")
    var id: Int
    var tasks: [Job] = []
  }

  private struct Job: Storable, Equatable {
    static let table: StoreTable<Job> = StoreTable("jobs")
    var id: Int
    var project: Project?
    var groups: [Project] = []
    var meter: Meter = Meter()
  }

  @Test func backLinksAreReadInLinearTimeAndAlikeInEveryRead() async throws {
    func store(_ count: Int, manyToMany: Bool) async throws -> ObjectStore {
      let store = try ObjectStore.inMemory()
      let bare = Project(id: 1)
      let jobs = (1...count).map { manyToMany ? Job(id: $0, groups: [bare]) : Job(id: $0, project: bare) }
      try await store.save(Project(id: 1, tasks: jobs))
      Self.decoded.withLock { $0 = 0 }
      return store
    }
    let oneToMany = try await store(300, manyToMany: false)
    let jobs = try await oneToMany.fetch(Job.all)
    #expect(Self.decoded.withLock { $0 } == 600)
    #expect(jobs[7].project?.tasks.count == 300 && jobs[7].project?.tasks[7].project == Project(id: 1))
    #expect(try await oneToMany.find(Job.self, id: 8) == jobs[7])

    let grouped = try await store(500, manyToMany: true).fetch(Job.all)
    #expect(Self.decoded.withLock { $0 } < 8000)
    #expect(grouped.allSatisfy { $0.groups.first?.tasks.count == 500 })
  }
}
