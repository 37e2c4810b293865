import Foundation
import RestiveMapping
import RestiveStore
import Testing

@Suite(.timeLimit(.minutes(10))) struct SnapshotTests {
  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test func aReadDoesNotSeeWhatIsCommittedMeanwhile() async throws {
    try await store.migrate(User.self, Label.self)
    let gate = Gate()
    async let counts = store.read { read in
      let users = try read.count(User.all)
      gate.pass()
      return [users, try read.count(Label.all)]
    }
    await gate.arrival()
    try await store.save(Label.bug)
    gate.open()

    #expect(try await counts == [0, 0])
  }

  @Test func aTupleOverSeveralTablesIsObserved() async throws {
    var results = store.observe(reading: { read in
      (try read.count(Ticket.all, by: \.labels), try read.count(User.all))
    }).makeAsyncIterator()
    #expect(try #require(await results.next()) == ([:], 0))

    try await store.save(Ticket(id: 1, title: "a", labels: [.bug, .idea]))
    #expect(try #require(await results.next()) == ([1: 1, 2: 1], 1))
    _ = try await store.write { try $0.staging.stageDelete(Reference(Label.bug)) }
    #expect(try #require(await results.next()) == ([2: 1], 1))
  }

  @Test func anEqualResultIsNotDeliveredTwice() async throws {
    try await store.save(Label.bug)
    let (reads, didRead) = AsyncStream.makeStream(of: Void.self)
    var results = store.observe(reading: { read in
      if try read.find(Label.self, id: 1)?.name == "defect" { didRead.finish() }
      return (try read.count(Label.all), try read.find(Label.self, id: 2))
    }).makeAsyncIterator()
    _ = try await results.next()

    try await store.save(Label(id: 1, name: "defect"))
    let writer = Task { [store] in
      for await _ in reads {}
      try await store.save(Label.idea)
    }
    #expect(try #require(await results.next()) == (2, .idea))
    try await writer.value
  }

  @Test func aResultThatCannotBeComparedComesAfterEachChange() async throws {
    var results = store.observe(reading: { try $0.find(AggregateTests.Job<Int>.self, id: 1) }).makeAsyncIterator()
    #expect(try await results.next()??.title == nil)

    for title in ["a", "b"] {
      try await store.save(AggregateTests.Job<Int>(id: 1, title: title))
      #expect(try await results.next()??.title == title)
    }
  }

  @Test func unsentWritesAndDraftsAreQueriedAndObserved() async throws {
    try await store.save([Label.bug, .idea, Label(id: 3, name: "old")])
    var names = store.observe(reading: { read in
      try [Label.all.unsent(), Label.all.drafts()].map { try read.rows($0).map(\.value.name) }
    }).makeAsyncIterator()
    #expect(try await names.next() == [[], []])

    let changes = try await store.write { transaction in
      _ = try transaction.staging.stageDelete(Reference<Label>(id: 3))
      let edit = try transaction.staging.stageUpdate(Reference(Label.idea)) { $0.name = "wish" }
      return try [transaction.staging.stageCreate(Label(id: 0, name: "new")).change.id, edit?.id ?? 0]
    }
    #expect(try await names.next() == [["new", "wish"], ["new"]])
    #expect(try await store.plan(for: Label.all.unsent()).filtersInSQLite)

    let stamp = store.stamp()
    try await store.write { try $0.staging.settle(changes[0], as: Label(id: 9, name: "new"), stamp: stamp) }
    #expect(try await names.next() == [["wish"], []])
    try await store.write { try $0.staging.settle(changes[1], stamp: stamp) }
    #expect(try await names.next() == [[], []])
  }
}
