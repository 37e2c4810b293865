import Foundation
import Restive
import Testing

/// FastAPI, as `.ci/fastapi-server.py` sets it up. Each test starts it anew with 25 todos.
@Suite(
  .serialized, .timeLimit(.minutes(10)),
  .enabled(if: OutboxInteropTests.setting("FASTAPI_URL") != nil, "FASTAPI_URL is not set"))
struct FastAPIInteropTests {
  struct Todo: Storable, Equatable {
    var id: Int = 0
    var title: String
    var done: Bool = false
    var version: Int = 0

    static let table: StoreTable<Todo> = StoreTable("todos")
  }

  struct FieldError: Decodable {
    let loc: [JSONValue]
    let msg: String
  }

  struct Change: Decodable {
    let seq: Int
    let op: String
  }

  let folder: TemporaryFolder
  /// Someone else, who changes the server.
  let other: ObjectManager

  init() async throws {
    folder = try TemporaryFolder()
    other = try Self.launch(ObjectStore.inMemory())
    try await other.client.post("reset")
  }

  static func launch(_ store: ObjectStore) throws -> ObjectManager {
    try ObjectManager(baseURL: OutboxInteropTests.url("FASTAPI_URL"), store: store) {
      APIConventions { $0.paging = .offset(parameter: "skip") }
      APIRoute(Todo.self, "todos/\(\.id)")
      APIRoute(Todo.self, "todos/", method: .post)
      CollectionScope("todos/") { _ in Todo.all }
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  @Test func aSecondSyncDeletesWhatIsGone() async throws {
    let store = try ObjectStore.inMemory()
    let manager = try Self.launch(store)
    try await manager.sync(Todo.self, from: "todos/")
    #expect(try await store.fetch(Todo.all).map(\.id) == Array(1...25))

    for id in [3, 25] { try await other.delete(Todo(id: id, title: "")) }
    try await manager.sync(Todo.self, from: "todos/")
    #expect(try await store.fetch(Todo.all).map(\.id) == (1...24).filter { $0 != 3 })
  }

  @Test func numberedPagesInAnEnvelopeAreSynced() async throws {
    let store = try ObjectStore.inMemory()
    let manager = try ObjectManager(baseURL: OutboxInteropTests.url("FASTAPI_URL"), store: store) {
      APIConventions { $0.paging = .pageNumber() }
      ResponseDescriptor(Todo.self, keyPath: "items")
      CollectionScope("paged") { _ in Todo.all }
    }
    try await manager.sync(Todo.self, from: "paged")
    try await other.delete(Todo(id: 12, title: ""))
    try await manager.sync(Todo.self, from: "paged")
    #expect(try await store.fetch(Todo.all).map(\.id) == (1...25).filter { $0 != 12 })
  }

  @Test func queuedWritesReachTheServer() async throws {
    let store = try ObjectStore.inMemory()
    let manager = try Self.launch(store)
    try await manager.sync(Todo.self, from: "todos/")
    let draft = try await manager.outbox.create(Todo(title: "New"))
    try await manager.outbox.update(draft) { $0.done = true }
    try await manager.outbox.update(Reference<Todo>(id: 1)) { $0.title = "Renamed" }
    try await manager.outbox.delete(Reference<Todo>(id: 2))

    #expect(try await manager.outbox.flush() == [])
    try await other.sync(Todo.self, from: "todos/")
    #expect(try await other.store?.fetch(Todo.all) == store.fetch(Todo.all))
    #expect(try await store.find(draft) == Todo(id: 100, title: "New", done: true, version: 2))
    #expect(try await store.fetch(Todo.all).prefix(2).map(\.title) == ["Renamed", "Todo 3"])
  }

  @Test func aValidationErrorAndAProblemAreReadAlsoFromTheOutbox() async throws {
    let invalid = await #expect(throws: ResponseError.self) { try await other.post(Todo(title: "")) }
    #expect(invalid?.body(as: [FieldError].self, at: "detail")?.map(\.loc) == [["body", "title"]])
    let missing = await #expect(throws: ResponseError.self) { try await other.get(Todo.self, id: 99) }
    #expect(missing?.problem?.title == "No such todo")

    let todo = try await other.get(Todo.self, id: 1)
    try await other.client.delete("todos/1")
    try await other.outbox.create(Todo(title: ""))
    try await other.outbox.update(todo) { $0.done = true }
    let failures = try await other.outbox.flush().compactMap(\.failure)
    #expect(failures.first?.body(as: [FieldError].self, at: "detail")?.map(\.loc) == [["body", "title"]])
    #expect(failures.last?.body(as: RESTProblem.self) == missing?.problem)
  }

  /// The server hangs up after every three changes.
  @Test func eventsAndLinesGoOnAcrossConnections() async throws {
    for id in 1...7 { try await other.delete(Todo(id: id, title: "")) }
    let events = try await other.client.events("events").prefix(7).collected
    #expect(events == (1...7).map { StreamedEvent(name: "delete", id: "\($0)", data: #"{"id": \#($0)}"#) })

    let style = StreamStyle.lines(id: "seq", parameter: "after").eager
    let changes = try await other.client.lines(of: Change.self, from: "changes.ndjson", using: style).prefix(7)
      .collected
    #expect(changes.map(\.seq) == Array(1...7))
  }

  @Test(arguments: [
    ("events", StreamStyle.serverSent),
    ("changes.ndjson", StreamStyle.lines(id: "seq", parameter: "after", name: "op", data: "todo").eager),
  ])
  func aRelaunchMissesNoChangeAndRepeatsNone(path: String, style: StreamStyle) async throws {
    let imported = Log<Int>()
    for launch in 0..<2 {
      let store = try ObjectStore(at: folder.storeFile)
      let manager = try Self.launch(store)
      if launch == 0 { try await manager.sync(Todo.self, from: "todos/") }
      for number in 1...3 { try await other.post(Todo(title: "While away \(number)")) }
      try await other.delete(Todo(id: launch + 1, title: ""))

      let counting = RequestOptions {
        $0.hooks = [.willSave { answer, _ in for todo in answer.result.all(Todo.self) { imported.append(todo.id) } }]
      }
      let call = Task {
        try await manager.follow(Todo.self, from: "\(raw: path)", deletingOn: "delete", using: style, options: counting)
      }
      let last = try await other.post(Todo(title: "Live"))
      try await store.wait(for: Todo.self) { $0.contains(last) }
      await manager.close()
      await #expect(throws: CancellationError.self) { try await call.value }
      try await other.sync(Todo.self, from: "todos/")
      #expect(try await store.fetch(Todo.all) == other.store?.fetch(Todo.all))
      try await store.close()
    }
    #expect(imported.values == [100, 101, 102, 104, 105, 106, 107, 109])
  }
}
