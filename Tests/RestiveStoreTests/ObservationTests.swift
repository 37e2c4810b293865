import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct ObservationTests {
  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test func aQueryGivesItsResultAndThenEachChange() async throws {
    var results = store.observe(Ticket.filter(\.title == "a")).makeAsyncIterator()
    #expect(try await results.next() == [])

    try await store.save(Ticket(id: 1, title: "a"))
    #expect(try await results.next()?.map(\.id) == [1])
    try await store.save(User(id: 1, name: "Anne"))
    #expect(try await results.next()?.map(\.author.name) == ["Anne"])
    try await store.reset()
    #expect(try await results.next() == [])
  }

  @Test func aCommitThatLeavesTheResultAloneGivesNothing() async throws {
    try await store.save(Ticket(id: 1, title: "a"))
    let (reads, didRead) = AsyncStream.makeStream(of: Void.self)
    let watched = StoreCondition<Ticket> { ticket in
      if ticket.title == "b" { didRead.finish() }
      return ticket.title == "a"
    }
    var results = store.observe(Ticket.filter(watched)).makeAsyncIterator()
    _ = try await results.next()

    try await store.save(Ticket(id: 2, title: "b"))
    let writer = Task { [store] in
      for await _ in reads {}
      try await store.save(Ticket(id: 3, title: "a"))
    }
    #expect(try await results.next()?.map(\.id) == [1, 3])
    try await writer.value
  }

  @Test func oneObjectIsObservedFromBeforeItArrivesUntilAfterItGoes() async throws {
    var results = store.observe(Ticket.self, id: 1).makeAsyncIterator()
    #expect(try await results.next() == .some(nil))

    try await store.save(Ticket(id: 1, title: "a", labels: [.bug]))
    #expect(try await results.next()??.labels == [.bug])
    try await store.save(Label(id: 1, name: "defect"))
    #expect(try await results.next()??.labels.first?.name == "defect")
    try await store.delete(Ticket.all)
    #expect(try await results.next() == .some(nil))
  }

  @Test func manyObserversEachGetTheChange() async throws {
    try await store.save((1...200).map { Label(id: $0, name: "old") })
    let names = try await withThrowingTaskGroup(of: String?.self) { [store] group in
      for id in 1...200 {
        group.addTask { try await store.observe(Label.self, id: id).first { $0?.name == "new" }??.name }
        group.addTask {
          try await store.save(Label(id: id, name: "new"))
          return "new"
        }
      }
      return try await group.reduce(into: []) { $0.append($1) }
    }
    #expect(names == Array(repeating: "new", count: 400))
  }

  @Test func cancellationEndsTheSequence() async throws {
    let (firsts, gotFirst) = AsyncStream.makeStream(of: Void.self)
    let observer = Task { [store] in
      var count = 0
      for try await _ in store.observe(Label.all) {
        count += 1
        gotFirst.finish()
      }
      return count
    }
    for await _ in firsts {}
    observer.cancel()

    #expect(try await observer.value == 1)
  }

  @Test func bookkeepingCanBeObservedAndOutlivesNoReset() async throws {
    let table = BookkeepingTable(name: "restive_notes", schema: "CREATE TABLE restive_notes (text)")
    var results = store.observeRecords {
      try $0.records.execute("SELECT text FROM restive_notes", on: table)
    }
    .makeAsyncIterator()
    #expect(try await results.next() == [])

    try await store.write(.durable) {
      _ = try $0.records.execute("INSERT INTO restive_notes VALUES (?)", [.text("a")], on: table)
    }
    #expect(try await results.next() == [[.text("a")]])
    try await store.reset()
    #expect(try await results.next() == [])
  }

  @Test(.timeLimit(.minutes(10))) func objectsThatAllHoldEachOtherCanBeObserved() async throws {
    typealias Person = RelationshipTests.Person
    try await store.save((1...40).map { Person(id: $0, friends: (1...40).map { Person(id: $0) }) })
    var results = store.observe(Person.self, id: 1).makeAsyncIterator()
    #expect(try await results.next()??.friends.count == 40)

    try await store.save(Person(id: 40))
    #expect(try await results.next()??.friends.last?.friends.count == 0)
  }
}
