import Foundation
import Restive
import RestiveTesting
import Testing

/// A file that one version of an app wrote, opened by the next with no migration.
@Suite struct AppUpdateTests {
  private let folder: TemporaryFolder
  private let stub: StubTransport = StubTransport()

  init() throws { folder = try TemporaryFolder() }

  private func open() throws -> ObjectStore { try ObjectStore(at: folder.storeFile) }

  private func launch() throws -> ObjectManager {
    try ObjectManager(client: RESTClient(baseURL: URL(string: "https://example.com"), transport: stub), store: open()) {
    }
  }

  /// Answers with an ETag, and with 304 to whoever has it.
  private func serve(_ body: JSONValue, at path: PathPattern = "/shops") {
    stub.on(.get, path) {
      $0.headers["If-None-Match"] == nil
        ? .json(body.description, headers: ["ETag": #""1""#]) : StubResponse(status: 304)
    }
  }

  private struct Shop<Detail: Codable & Sendable & Equatable>: Storable, Equatable {
    static var table: StoreTable<Self> { StoreTable("shops") }
    var id: Int
    var detail: Detail?
  }

  private struct Owner: Storable, Equatable {
    static let table: StoreTable<Owner> = StoreTable("owners")
    var id: Int
    var name: String
  }

  private struct Team: Storable, Equatable {
    static let table: StoreTable<Team> = StoreTable("teams")
    var id: Int
  }

  private struct OldAddress: Codable, Equatable { var city: String }
  private struct Address: Codable, Equatable {
    var city: String
    var zip: String?
  }

  // MARK: New properties

  @Test func aDeclaredDefaultReadsOnOldRowsAndInOldNestedValues() async throws {
    struct Place: Codable, Mappable, Equatable {
      static let mapping: Mapping<Place> = .codable { Field(property: "country").defaulting(to: "NO") }
      var city: String
      var country: String
    }
    struct New: Storable, Equatable {
      static let table: StoreTable<New> = StoreTable("shops") { Indexed("isPinned", \.isPinned) }
      static let mapping: Mapping<New> = .codable {
        Field(localOnly: "isPinned", startingAt: true)
        Field(property: "tags").defaulting(to: ["new"])
        Field(property: "opened", using: .epochMilliseconds).defaulting(to: 1000)
      }
      var id: Int
      var detail: Place
      var isPinned: Bool
      var tags: [String]
      var opened: Date
    }
    struct ByFields: Storable, Equatable {
      static let table: StoreTable<ByFields> = StoreTable("shops")
      static let mapping: Mapping<ByFields> = Mapping(ByFields()) { Field(\.rank).defaulting(to: 4) }
      var id: Int = 0
      var rank: Int = 0
      var note: String = "none"
    }
    try await open().save(Shop(id: 1, detail: OldAddress(city: "Oslo")))
    let opened = Date(timeIntervalSince1970: 1)
    let expected = New(id: 1, detail: Place(city: "Oslo", country: "NO"), isPinned: true, tags: ["new"], opened: opened)
    #expect(try await open().fetch(New.filter(\.isPinned == true)) == [expected])
    #expect(try await open().fetch(ByFields.all) == [ByFields(id: 1, rank: 4)])
  }

  private static let shops: JSONValue = JSONValue(
    (1...40).map { ["id": JSONValue($0), "detail": $0 == 20 ? [["city": "Oslo", "zip": "0150"]] : .null] })

  @Test(arguments: [false, true]) func aNewNestedPropertyVoidsAValidatorOnce(isSavedFirst: Bool) async throws {
    serve(Self.shops)
    try await launch().load([Shop<[OldAddress]>].self, from: "shops")
    let updated = try launch()
    if isSavedFirst { try await updated.store?.save(Shop(id: 99, detail: [Address(city: "Bergen")])) }
    for manager in [updated, updated, try launch()] {
      #expect(try await manager.load([Shop<[Address]>].self, from: "shops")[19].detail?.first?.zip == "0150")
    }
    #expect(stub.requests.map { $0.headers["If-None-Match"] != nil } == [false, false, true, true])
  }

  @Test func aNewPropertyOfAValueThatFewRowsHoldVoidsAValidator() async throws {
    struct Detail<Place: Codable & Sendable & Equatable>: Codable, Equatable {
      var text: String
      var place: Place?
    }
    let long = JSONValue(String(repeating: "long ", count: 50))
    let others: [JSONValue] = (2...5).map { ["id": JSONValue($0), "detail": ["text": long]] }
    serve(JSONValue([["id": 1, "detail": ["text": "", "place": ["city": "Oslo", "zip": "1"]]]] + others))
    _ = try await launch().load([Shop<Detail<OldAddress>>].self, from: "shops")
    #expect(try await launch().load([Shop<Detail<Address>>].self, from: "shops").first?.detail?.place?.zip == "1")
  }

  @Test func aNewNestedPropertyVoidsAMarkAndAFreshResource() async throws {
    stub.on(.get, "/shops") {
      .json(
        $0.query["since"] == nil ? Self.shops.description : "[]", headers: ["Date": "Sat, 01 Jun 2024 12:00:00 GMT"])
    }
    let options = RequestOptions { $0.sync.sinceParameter = "since" }
    try await launch().sync(Shop<[OldAddress]>.self, from: "shops", options: options)
    let updated = try launch()
    for _ in 1...2 { try await updated.sync(Shop<[Address]>.self, from: "shops", options: options) }
    #expect(stub.requests.map { $0.query["since"] != nil } == [false, false, true])
    #expect(try await updated.store?.find(Shop<[Address]>.self, id: 20)?.detail?.first?.zip == "0150")

    try await updated.store?.reset()
    try await launch().load(RESTResource<[Shop<[OldAddress]>]>("shops", freshFor: .seconds(3600)))
    for _ in 1...2 {
      let loaded = try await launch().load(RESTResource<[Shop<[Address]>]>("shops", freshFor: .seconds(3600)))
      #expect(loaded[19].detail?.first?.zip == "0150")
    }
    #expect(stub.requests.count == 5)
  }

  private struct Versioned<Detail: Codable & Sendable & Equatable>: Storable, Equatable {
    static var table: StoreTable<Self> { StoreTable("shops").skippingUnmodified(by: Indexed("revision", \.revision)) }
    var id: Int
    var revision: Int
    var detail: Detail
  }

  @Test func aNewNestedPropertyVoidsASkippedRevision() async throws {
    let body = Data(#"{"id": 1, "revision": 1, "detail": {"main": {"city": "Oslo", "zip": "0150"}}}"#.utf8)
    try await open().importJSON(Versioned<[String: OldAddress]>.self, from: body)
    #expect(try await open().importJSON(Versioned<[String: Address]>.self, from: body).detail["main"]?.zip == "0150")
  }

  // MARK: Rows that no longer decode

  private enum State: String, Codable { case open, done }

  private struct OldJob: Storable, Equatable {
    static let table: StoreTable<OldJob> = StoreTable("jobs")
    var id: Int
    var state: String
    var previous: String?
    var note: String = "mine"
  }

  private struct Job: Storable, Equatable {
    static let table: StoreTable<Job> = StoreTable("jobs")
    static let mapping: Mapping<Job> = .codable { Field(localOnly: "note", startingAt: "") }
    var id: Int
    var state: State
    var previous: State?
    var note: String
  }

  private struct CachedJob: Storable {
    static let table: StoreTable<CachedJob> = StoreTable("jobs").skippingUnreadableRows()
    var id: Int
    var state: State
  }

  @Test func aWholePayloadRepairsARowAndKeepsItsLocalValues() async throws {
    try await open().save(OldJob(id: 1, state: "paused", previous: "paused"))
    let job = try await open().importJSON(Job.self, from: Data(#"{"id": 1, "state": "done"}"#.utf8))
    #expect(job == Job(id: 1, state: .done, previous: nil, note: "mine"))
    #expect(try await open().fetch(Job.all) == [job])
  }

  @Test func neitherA304NorAFreshAgeNorARevisionKeepsARowBroken() async throws {
    enum Renamed: String, Codable {
      case waiting
      static let transform: Transform<Renamed> = Transform(from: String.self) { _ in
        .waiting
      } encode: { _ in
        "paused"
      }
    }
    struct New: Storable {
      static let table: StoreTable<New> = StoreTable("shops").skippingUnmodified(by: Indexed("revision", \.revision))
      static let mapping: Mapping<New> = .codable { Field(property: "detail", using: Renamed.transform) }
      var id: Int
      var revision: Int
      var detail: Renamed
    }
    serve(JSONValue((1...40).map { ["id": JSONValue($0), "revision": 1, "detail": $0 == 20 ? "paused" : "waiting"] }))
    try await launch().load([Versioned<String>].self, from: "shops")
    #expect(try await launch().load([New].self, from: "shops").count == 40)

    try await open().reset()
    try await launch().load(RESTResource<[Versioned<String>]>("shops", freshFor: .seconds(3600)))
    #expect(try await launch().load(RESTResource<[New]>("shops", freshFor: .seconds(3600))).count == 40)
  }

  @Test func aCacheCanPassOverSuchRows() async throws {
    let jobs = (1...6).map { OldJob(id: $0, state: $0 == 2 ? "paused" : "open") }
    try await open().save(Shop(id: 1, detail: jobs))
    let store = try open()
    #expect(try await store.fetch(CachedJob.all.limit(2)).map(\.id) == [1, 3])
    #expect(try await store.fetch(CachedJob.all.offset(2).limit(2)).map(\.id) == [4, 5])
    #expect(try await store.find(CachedJob.self, id: 2) == nil)
    await #expect(throws: StoreError.self) { try await open().fetch(Job.all) }
  }

  // MARK: Links that change kind

  private func expectRefusal<Old, New>(from old: Old, to new: New) async throws
  where Old: Codable & Sendable & Equatable, New: Codable & Sendable & Equatable {
    try await open().reset()
    let first = try open()
    try await first.save([Owner(id: 2, name: "Ann"), Owner(id: 1, name: "Bo")])
    try await first.save([Team(id: 1), Team(id: 2)])
    try await first.save(Shop(id: 1, detail: old))
    let store = try open()
    let error = await #expect(throws: StoreError.self, "\(Old.self) as \(New.self)") {
      try await store.fetch(Shop<New>.all)
    }
    #expect(error?.code == .undecodableRow)
    // Nor does a write make the old rows look like new ones.
    try? await store.save(Shop(id: 2, detail: new))
    await #expect(throws: StoreError.self, "\(Old.self) as \(New.self)") { try await store.find(Shop<New>.self, id: 1) }
  }

  @Test func aLinkThatChangesKindNeverShowsAnotherObject() async throws {
    let (ann, reference) = (Owner(id: 2, name: "Ann"), Reference<Owner>(id: 2))
    try await expectRefusal(from: reference, to: ann)
    try await expectRefusal(from: ann, to: reference)
    try await expectRefusal(from: 2, to: ann)
    try await expectRefusal(from: ann, to: 2)
    try await expectRefusal(from: ann, to: Team(id: 2))
    try await expectRefusal(from: reference, to: Reference<Team>(id: 2))
    try await expectRefusal(from: [2], to: [ann])
    try await expectRefusal(from: [ann], to: [2])
    try await expectRefusal(from: [ann], to: [reference])
    try await expectRefusal(from: [reference], to: [ann])
    try await expectRefusal(from: ["a": reference], to: ["a": ann])
    try await expectRefusal(from: ["a": ann], to: ["a": Team(id: 2)])
  }

  @Test func anIDBecomesAReferenceAndAnEmptyColumnAnything() async throws {
    try await open().save(Shop(id: 1, detail: 2))
    #expect(try await open().fetch(Shop<Reference<Owner>>.all).map(\.detail?.id) == [2])

    let store = try open()
    try await store.save(Shop(id: 1, detail: Reference<Owner>(id: 2)))
    try await store.save(Shop<Reference<Owner>>(id: 1))
    let shop = Shop(id: 2, detail: Owner(id: 7, name: "Ann"))
    try await open().save(shop)
    #expect(try await open().find(Shop<Owner>.self, id: 2) == shop)
  }

  // MARK: The check for apps

  @Test func anAppCanCheckThatItsPreviousFileOpens() async throws {
    let previous = try open()
    try await previous.save([OldJob(id: 1, state: "open"), OldJob(id: 2, state: "paused")])
    try await previous.save(Shop(id: 1, detail: Owner(id: 2, name: "Ann")))

    let check = try await StoreCheck(opening: folder.storeFile, with: Shop<Owner>.self)
    #expect(check.rowCounts == ["jobs": 2, "shops": 1, "owners": 1] && check.unreadTables == ["jobs"])
    try await check.store.delete(Shop<Owner>.all)
    #expect(try await previous.count(Shop<Owner>.all) == 1)

    let error = await #expect(throws: StoreError.self) {
      try await StoreCheck(opening: folder.storeFile, with: CachedJob.self)
    }
    #expect(error?.code == .undecodableRow && error?.description.contains(#""state""#) == true)
  }
}
