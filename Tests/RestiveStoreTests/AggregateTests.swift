import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct AggregateTests {
  enum Priority: String, Codable, Comparable, CaseIterable {
    case low, medium, high

    static func < (left: Self, right: Self) -> Bool { allCases.firstIndex(of: left)! < allCases.firstIndex(of: right)! }
  }

  enum WithIndexes {}
  enum WithoutIndexes {}

  struct Job<Kind>: Storable {
    static var table: StoreTable<Self> {
      let indexed = StoreTable<Self>("indexed") {
        Indexed("title", \.title)
        Indexed("priority", \.priority)
        Indexed("points", \.points)
        Indexed("hours", \.hours)
        Indexed("price", \.price)
        Indexed("author", \.author)
        Indexed("assignee", \.assignee)
        Indexed("assigneeName", \.assignee?.name)
        Indexed("labels", \.labels)
        Indexed("tags", \.tags)
        Indexed("reviewer", \.reviewer)
      }
      return (Kind.self == WithIndexes.self ? indexed : StoreTable("plain")).searching(Indexed("words", \.words))
    }

    var id: Int
    var title: String = ""
    var words: String = ""
    var priority: Priority = .low
    var points: Int?
    var hours: Double = 0
    var price: Decimal = 0
    var author: User = .ann
    var assignee: User?
    var labels: [Label] = []
    var tags: [String] = []
    var reviewer: Reference<User>?
  }

  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test(arguments: 1...4 as ClosedRange<UInt64>) func columnsAndObjectsGiveTheSameAnswers(seed: UInt64) async throws {
    let indexed = try await checkAgainstFetchedObjects(WithIndexes.self, in: store, seed: seed)
    #expect(try await checkAgainstFetchedObjects(WithoutIndexes.self, in: .inMemory(), seed: seed) == indexed)
  }

  /// Returns the sums of floating-point numbers, which plain addition would round in another way.
  private func checkAgainstFetchedObjects<Kind>(_: Kind.Type, in store: ObjectStore, seed: UInt64) async throws
    -> [Double]
  {
    var random = SeededGenerator(state: seed)
    func pick<Value>(_ values: Value...) -> Value { values.randomElement(using: &random)! }
    let (cy, old) = (User(id: 30, name: "Cy"), Label(id: 30, name: "old"))
    try await store.save(cy)
    try await store.save(old)
    try await store.save(
      (1...60).map { id in
        Job<Kind>(
          id: id, title: pick("a", "B", "é", ""), words: pick("red fox", "red", "fox"),
          priority: pick(.low, .medium, .high),
          points: pick(nil, -3, 0, 1 << 55), hours: pick(0.1, -0.3, 1e15, 7), price: pick(9, 10, -1) / pick(1, 100),
          assignee: pick(nil, .ann, .bob, cy), labels: (0..<pick(0, 1, 3)).map { _ in pick(.bug, .idea, old) },
          tags: (0..<pick(0, 1, 3)).map { _ in pick("x", "y") }, reviewer: pick(nil, Reference(id: 2), Reference(id: 9))
        )
      })
    try await store.write { transaction in
      _ = try transaction.staging.stageDelete(Reference(cy))
      _ = try transaction.staging.stageDelete(Reference(old))
      _ = try transaction.staging.stageDelete(Reference<Job<Kind>>(id: 3))
      _ = try transaction.staging.stageUpdate(Reference<Job<Kind>>(id: 4)) { ($0.points, $0.labels) = (77, [.idea]) }
      _ = try transaction.staging.stageCreate(Job<Kind>(id: 0, title: "draft", labels: [.bug]))
    }

    var hours: [Double] = []
    for _ in 1...25 {
      var query: StoreQuery<Job<Kind>> = Job.all
      query = pick(query, query, query.filter(\.title != "a"), query.filter(StoreCondition { $0.id % 3 > 0 }))
      query = pick(query, query, query, query.matching("fox"), query.unsent(), query.filter(\.id < 0))
      query = pick(query, query.sorted(by: \.price), query.sorted(by: \.priority, order: .reverse))
      query = pick(query, query, query.limit(9), query.offset(20), query.offset(2).limit(7))
      hours.append(try await store.read { [query] in try Self.check(query, $0) })
    }
    return hours
  }

  private static func check<Kind>(_ query: StoreQuery<Job<Kind>>, _ read: StoreReader) throws -> Double {
    let jobs = try read.fetch(query)
    func tally<Key>(_ keys: (Job<Kind>) -> Set<Key>) -> [Key: Int] {
      jobs.flatMap(keys).reduce(into: [:]) { $0[$1, default: 0] += 1 }
    }
    #expect(try read.count(query) == jobs.count)
    #expect(try read.count(query, by: \.title) == tally { [$0.title] })
    #expect(try read.count(query, by: \.priority) == tally { [$0.priority] })
    #expect(try read.count(query, by: \.points) == tally { [$0.points] })
    #expect(try read.count(query, by: \.author) == tally { [$0.author.id] })
    #expect(try read.count(query, by: \.assignee) == tally { [$0.assignee?.id] })
    #expect(try read.count(query, by: \.assignee?.name) == tally { [$0.assignee?.name] })
    #expect(try read.count(query, by: \.reviewer) == tally { [$0.reviewer] })
    #expect(try read.count(query, by: \.labels) == tally { Set($0.labels.map(\.id)) })
    #expect(try read.count(query, by: \.tags) == tally { Set($0.tags) })
    #expect(try read.sum(query, of: \.id) == jobs.map(\.id).reduce(0, +))
    #expect(try read.sum(query, of: \.points) == jobs.compactMap(\.points).reduce(0, +))
    #expect(try read.sum(query, of: \.price) == jobs.map(\.price).reduce(0, +))
    #expect(try read.min(query, of: \.points) == jobs.compactMap(\.points).min())
    #expect(try read.min(query, of: \.priority) == jobs.map(\.priority).min())
    #expect(try read.max(query, of: \.price) == jobs.map(\.price).max())
    #expect(try read.max(query, of: \.title) == jobs.map(\.title).max())
    return try read.sum(query, of: \.hours)
  }

  @Test func aSumIsExactOrThrows() async throws {
    try await checkSums(WithIndexes.self)
    try await checkSums(WithoutIndexes.self)
  }

  private func checkSums<Kind>(_: Kind.Type) async throws {
    let (all, firstTwo) = (Job<Kind>.all, Job<Kind>.all.limit(2))
    try await store.save([
      Job<Kind>(id: 1, points: .max, hours: 1e100, price: Decimal(string: "0.1")!),
      Job<Kind>(id: 2, points: 1, hours: 1, price: Decimal(string: "0.2")!),
      Job<Kind>(id: 3, points: -1, hours: -1e100, price: Decimal(string: "1e60")!),
    ])

    #expect(try await store.sum(all, of: \.points) == .max)
    #expect(try await store.sum(all, of: \.hours) == 1)
    #expect(try await store.sum(firstTwo, of: \.price) == Decimal(string: "0.3"))
    await expectFailure(.overflow) { try await store.sum(firstTwo, of: \.points) }
    await expectFailure(.overflow) { try await store.sum(all, of: \.price) }

    try await store.save(Job<Kind>(id: 4, hours: .nan))
    #expect(try await store.sum(all, of: \.hours).isNaN)
    #expect(try await store.max(all, of: \.hours)?.isNaN == true)
    await expectFailure(.invalidQuery) { try await store.count(all, by: \.hours) }
  }

  @Test func anIndexedPropertyIsSummedUpWithoutReadingTheObjects() async throws {
    typealias Job = AggregateTests.Job<WithIndexes>
    try await store.save([Job(id: 1, points: 2, labels: [.bug]), Job(id: 2, points: 5, labels: [.bug, .idea])])
    try sandbox.sql("UPDATE \"indexed\" SET title = NULL")

    await expectFailure(.undecodableRow) { try await store.fetch(Job.all) }
    await expectFailure(.undecodableRow) { try await store.count(Job.all, by: \.title) }
    #expect(try await store.count(Job.all, by: \.labels) == [1: 2, 2: 1])
    #expect(try await store.count(Job.all, by: \.priority) == [.low: 2])
    #expect(try await store.sum(Job.all.offset(1), of: \.points) == 5)
    #expect(try await store.min(Job.all, of: \.id) == 1)
  }

  @Test func aTransactionCountsItsOwnWrites() async throws {
    let counts = try await store.transaction { transaction in
      try transaction.save(Ticket(id: 1, title: "a", labels: [.idea]))
      return try transaction.count(Ticket.all, by: \.labels)
    }
    #expect(counts == [2: 1])
  }

  @Test func anOffsetNeedsNoLimitAndGoesWithOneInEitherOrder() async throws {
    try await store.save((1...5).map { Label(id: $0, name: "") })

    #expect(try await store.ids(Label.all.offset(3)) == [4, 5])
    #expect(try await store.ids(Label.all.offset(1).limit(2)) == [2, 3])
    #expect(try await store.ids(Label.all.limit(2).offset(1)) == [2, 3])
    #expect(try await store.count(Label.all.offset(.max)) == 0)
    await expectFailure(.invalidQuery) { try await store.fetch(Label.all.offset(-1)) }
  }
}
