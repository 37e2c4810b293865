import Foundation
import Restive
import Testing

/// Kinto, with nothing but a model, routes and conventions. Each test has a bucket of its own.
@Suite(.timeLimit(.minutes(10)), .enabled(if: OutboxInteropTests.setting("KINTO_URL") != nil, "KINTO_URL is not set"))
struct KintoInteropTests {
  struct Chore: Storable, Equatable {
    var id: String = ""
    var title: String
    var parent: Reference<Chore>?
    var lastModified: Date?
    var deleted: Bool?

    static let table: StoreTable<Chore> = StoreTable("tasks").deleting { $0.deleted == true }
    static let mapping: Mapping<Chore> = .codable {
      Field(property: "id").readOnly()
      Field(property: "lastModified").readOnly()
    }
  }

  struct Refusal: Decodable {
    let errno: Int
  }

  let manager: ObjectManager
  let other: ObjectManager
  let store: ObjectStore
  let all: RESTResource<[Chore]> = RESTResource("tasks/records", parameters: ["_limit": 10])
  var seeded: [Chore] = []

  init() async throws {
    let bucket = try OutboxInteropTests.url("KINTO_URL").appending(path: "buckets/\(UUID())")
    func launch(_ store: ObjectStore?) throws -> ObjectManager {
      let client = RESTClient(baseURL: bucket.appending(path: "collections")) {
        $0.authentication = .basic(user: "ann", password: "pw")
      }
      return try ObjectManager(client: client, store: store) {
        APIConventions {
          $0.keys = .snakeCase
          $0.dates = .epochMilliseconds
          $0.envelope = APIEnvelope("data")
          $0.paging = .nextURL(header: "Next-Page")
          $0.changes = .topLevel
        }
        APIRoute(Chore.self, "tasks/records/\(\.id)")
        APIRoute(Chore.self, "tasks/records", method: .post)
        CollectionScope("tasks/records", ignoring: ["_limit"]) { _ in Chore.all }
        OutboxPolicy { $0.sendsAutomatically = false }
      }
    }
    store = try ObjectStore.inMemory()
    (manager, other) = (try launch(store), try launch(nil))
    try await other.client.put(RequestPath(bucket))
    try await other.client.put("tasks")
    for number in 1...25 {
      seeded.append(try await other.post(Chore(title: "t\(number)", parent: seeded.first.map { Reference($0) })))
    }
  }

  private func expectTheServersRecords(sourceLocation: SourceLocation = #_sourceLocation) async throws {
    let theirs = try await other.load([Chore].self, from: "tasks/records").sorted { $0.id < $1.id }
    #expect(try await store.fetch(Chore.all.sorted(by: \.id)) == theirs, sourceLocation: sourceLocation)
  }

  @Test func aSyncInAnotherStyleKeepsWhatItDidNotFetch() async throws {
    try await manager.sync(all)
    let summary = try await manager.sync(Chore.self, from: "tasks/records?_limit=10", using: .linkHeader)
    #expect(summary.reasonForKeepingOrphans?.description.contains("Next-Page") == true)
    try await manager.load([Chore].self, from: "tasks/records?_limit=10")
    try await expectTheServersRecords()
  }

  @Test(arguments: [
    nil, DeltaStyle.header("ETag", parameter: "_since"), .greatest("last_modified", parameter: "_since"),
  ])
  func aSecondSyncSeesChangesAndDeletions(delta: DeltaStyle?) async throws {
    let options = RequestOptions { $0.sync.delta = delta }
    #expect(try await manager.sync(all, options: options).inserted == 25)
    #expect(try await store.fetch(Chore.all).count { $0.parent?.id == seeded[0].id } == 24)

    try await other.delete(seeded[3])
    try await other.post(Chore(title: "new"))
    var edited = seeded[5]
    edited.title = "edited"
    try await other.patch(edited, from: seeded[5])

    let summary = try await manager.sync(all, options: options)
    #expect(summary.inserted == 1 && summary.updated == 1 && summary.deleted == 1)
    #expect(summary.received == (delta == nil ? 25 : 3))
    #expect(try await manager.stored(all)?.count == 25)
    try await expectTheServersRecords()
  }

  @Test func queuedWritesArrive() async throws {
    try await manager.sync(all)
    let parent = try await manager.outbox.create(Chore(title: "parent"))
    try await manager.outbox.create(Chore(title: "child", parent: parent))
    try await manager.outbox.update(seeded[1]) { $0.title = "edited" }
    try await manager.outbox.delete(seeded[2])
    #expect(try await manager.outbox.flush() == [])
    #expect(try await store.count(Chore.all) == 26)
    try await expectTheServersRecords()
  }

  @Test func aRefusalReadsAsAPlainType() async throws {
    let error = await #expect(throws: ResponseError.self) { try await manager.put(Chore(id: "a b", title: "x")) }
    #expect(error?.status == 400 && error?.body(as: Refusal.self)?.errno == 107)
  }
}
