import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Runs seeded queries on properties that no index declares: in SQLite, in memory, and as observations.
@Suite(.timeLimit(.minutes(10))) struct QueryAgreementTests {
  enum Kind: String, Codable, CaseIterable { case bug, idea, chore }

  struct Place: Codable, Hashable {
    var city: String
  }

  struct Sample: Storable {
    static let table: StoreTable<Sample> = StoreTable("samples")

    // Two pairs have each other's names, which would mislead anything that went by those.
    enum CodingKeys: String, CodingKey {
      case id, ratio, weight, price, date, isOpen, kind, serial, numbers, tags, place, author, assignee, labels, parent
      case count = "rank"
      case rank = "count"
      case title = "note"
      case note = "title"
    }

    var id: Int
    var count: Int
    var rank: Int?
    var ratio: Double
    var weight: Double?
    var title: String
    var note: String?
    var price: Decimal
    var date: Date?
    var isOpen: Bool
    var kind: Kind
    var serial: UInt64
    var numbers: [Int]
    var tags: Set<String>
    var place: Place?
    var author: User
    var assignee: User?
    var labels: [Label]
    var parent: Reference<User>?

    /// The same value by way of a computed property, which has no column.
    subscript<Value>(computed path: KeyPath<Sample, Value>) -> Value { self[keyPath: path] }
  }

  struct Maker {
    static let texts: [String] = [
      "", "a", "A", "ab", "é", "e\u{301}", "Zoë", "ß", "SS", "北京", "10", "9", "a\0b", "%_", " a",
    ]
    static let doubles: [Double] = [0, -1.5, 1, 2, 1e300, .nan, .infinity, -.infinity]
    static let users: [User] = (1...4).map { User(id: 10 - $0, name: "User \($0)") }
    static let labels: [Label] = (1...4).map { Label(id: 10 - $0, name: "Label \($0)") }

    var random: SeededGenerator
    var isInMemory: Bool = false

    mutating func pick<Value>(_ values: [Value]) -> Value { values[Int.random(in: values.indices, using: &random)] }
    mutating func maybe<Value>(_ values: [Value]) -> Value? { pick(values + [nil]) }
    mutating func some<Value>(_ values: [Value]) -> [Value] { (0..<pick([0, 1, 2, 3])).map { _ in pick(values) } }
    mutating func integer() -> Int { pick([.min, -1, 0, 1, 2, .max]) }
    mutating func price() -> Decimal { pick([-11, 0, 9.5, 10, 100]) }
    mutating func date() -> Date { Date(timeIntervalSince1970: pick([0, 1.5, 1e9])) }

    mutating func sample(_ id: Int) -> Sample {
      Sample(
        id: id, count: integer(), rank: maybe([-1, 0, 1]), ratio: pick(Self.doubles), weight: maybe(Self.doubles),
        title: pick(Self.texts), note: maybe(Self.texts), price: price(), date: maybe([date()]),
        isOpen: pick([true, false]), kind: pick(Kind.allCases), serial: pick([0, 1, 1 << 63, .max]),
        numbers: some([1, 2, 3]), tags: Set(some(Self.texts)),
        place: maybe([Place(city: "Oslo"), Place(city: "Łódź")]),
        author: pick(Self.users), assignee: maybe(Self.users), labels: some(Self.labels),
        parent: maybe(Self.users.map(Reference.init)))
    }

    func path<Value>(_ path: KeyPath<Sample, Value> & Sendable) -> KeyPath<Sample, Value> & Sendable {
      isInMemory ? \Sample.[computed: path] : path
    }

    mutating func condition(depth: Int = 0) -> StoreCondition<Sample> {
      switch Int.random(in: 0..<(depth < 2 ? 30 : 24), using: &random) {
      case 0: path(\.count) == integer()
      case 1: path(\.count) < integer()
      case 2: path(\.rank) != maybe([0, 1])
      case 3: path(\.rank) >= integer()
      case 4: path(\.ratio) == pick(Self.doubles)
      case 5: path(\.ratio) > pick(Self.doubles)
      case 6: path(\.weight) <= pick(Self.doubles)
      case 7: path(\.title) == pick(Self.texts)
      case 8: path(\.title) < pick(Self.texts)
      case 9: .value(path(\.note), in: some(Self.texts + [nil]))
      case 10: .text(path(\.title), contains: pick(Self.texts), ignoringCase: pick([true, false]))
      case 11: .text(path(\.note), hasPrefix: pick(Self.texts), ignoringCase: pick([true, false]))
      case 12: path(\.price) > price()
      case 13: path(\.date) < date()
      case 14: path(\.isOpen) == pick([true, false])
      case 15: .value(path(\.kind), in: some(Kind.allCases))
      case 16: path(\.serial) >= pick([1, 1 << 63, .max])
      case 17: .list(path(\.numbers), contains: pick([1, 2, 4]))
      case 18: .list(path(\.tags), contains: pick(["a", "é", "北京", ""]))
      case 19: path(\.place) == maybe([Place(city: "Oslo")])
      case 20: path(\.author) == pick(Self.users)
      case 21: path(\.assignee) == maybe(Self.users)
      case 22: .list(path(\.labels), contains: pick(Self.labels))
      case 23: path(\.parent) == maybe(Self.users.map(Reference.init))
      case 24, 25: !condition(depth: depth + 1)
      case 26, 27: condition(depth: depth + 1) && condition(depth: depth + 1)
      default: condition(depth: depth + 1) || condition(depth: depth + 1)
      }
    }

    mutating func query() -> StoreQuery<Sample> {
      var query = Sample.filter(condition())
      for _ in 0..<pick([0, 1, 2]) {
        let order = pick([SortOrder.forward, .reverse])
        query =
          switch Int.random(in: 0..<10, using: &random) {
          case 0: query.sorted(by: path(\.count), order: order)
          case 1: query.sorted(by: path(\.rank), order: order)
          case 2: query.sorted(by: path(\.ratio), order: order)
          case 3: query.sorted(by: path(\.weight), order: order)
          case 4: query.sorted(by: path(\.title), order: order)
          case 5: query.sorted(by: path(\.note), order: order)
          case 6: query.sorted(by: path(\.price), order: order)
          case 7: query.sorted(by: path(\.date), order: order)
          case 8: query.sorted(by: path(\.serial), order: order)
          default: query.sorted(naturallyBy: path(\.title), order: order, locale: Locale(identifier: "en"))
          }
      }
      return pick([true, false]) ? query : query.limit(pick([1, 5, 20]), offset: pick([0, 3]))
    }

    mutating func queries() -> (inSQLite: StoreQuery<Sample>, inMemory: StoreQuery<Sample>) {
      var twin = Maker(random: random, isInMemory: true)
      return (query(), twin.query())
    }

    /// Inserts, edits or deletes an object, or edits one that others link to.
    mutating func write(to store: ObjectStore, among count: Int) async throws {
      let id = Int.random(in: 1...count, using: &random)
      let (other, stored) = (sample(id), try await store.find(Sample.self, id: id))
      var edited = stored ?? other
      switch pick(Array(0..<9)) {
      case 0: try await store.delete(Sample.filter(\.id == id))
      case 1: try await store.save(User(id: pick(Self.users).id, name: pick(Self.texts)))
      case 2: try await store.save(Label(id: pick(Self.labels).id, name: pick(Self.texts)))
      case 3: try await store.delete(pick(Self.labels))
      case 4: try await store.save(other)
      case let choice:
        if choice == 5 { edited.title = other.title }
        if choice == 6 { (edited.count, edited.ratio) = (other.count, other.ratio) }
        if choice == 7 { (edited.assignee, edited.labels) = (other.assignee, other.labels) }
        if choice == 8 { (edited.note, edited.date) = (other.note, other.date) }
        try await store.save(edited)
      }
    }
  }

  /// The larger table is past the size up to which every row is decoded to find a column.
  @Test(arguments: [(1, 40, 250), (2, 2100, 4)] as [(UInt64, Int, Int)])
  func sqlAndMemoryAgree(seed: UInt64, count: Int, rounds: Int) async throws {
    let sandbox = try Sandbox()
    let store = try sandbox.open()
    var maker = Maker(random: SeededGenerator(state: seed))
    try await store.save((1...count).map { maker.sample($0) })
    for round in 0..<rounds {
      let (fast, slow) = maker.queries()
      let (plan, slowPlan) = try await (store.plan(for: fast), store.plan(for: slow))
      #expect(plan.filtersInSQLite && plan.sortsInSQLite && !slowPlan.filtersInSQLite, "round \(round)")
      let expected = try await store.fetch(slow)
      #expect(try await store.ids(fast) == expected.map(\.id), "round \(round)")
      #expect(try await store.count(fast) == expected.count, "round \(round)")
      #expect(try await store.count(fast, by: \.kind) == Dictionary(expected.map { ($0.kind, 1) }, uniquingKeysWith: +))
      #expect(try await store.sum(fast, of: \.price) == expected.map(\.price).reduce(0, +))
      #expect(try await store.max(fast, of: \.rank) == expected.compactMap(\.rank).max())
      if round % 5 == 0 { try await maker.write(to: store, among: count) }
    }
  }

  /// An observer that slept through a change would leave this waiting, until the time limit.
  @Test(arguments: [true, false]) func observersKeepUpWithFetching(isInMemory: Bool) async throws {
    let sandbox = try Sandbox()
    let store = try isInMemory ? ObjectStore.inMemory() : sandbox.open()
    var maker = Maker(random: SeededGenerator(state: isInMemory ? 3 : 4))
    let queries = (0..<24).map { number in number % 6 == 0 ? maker.queries().inMemory : maker.query() }
    var observers = queries.map { store.observe($0).makeAsyncIterator() }
    var shown: [[String]?] = queries.map { _ in nil }
    for round in 0..<100 {
      for (index, query) in queries.enumerated() {
        let expected = try await store.fetch(query).map(\.spelling)
        guard expected != shown[index] else { continue }
        shown[index] = try await observers[index].next()?.map(\.spelling)
        #expect(shown[index] == expected, "round \(round), query \(index)")
      }
      try await maker.write(to: store, among: 10)
    }
  }
}

extension QueryAgreementTests.Sample {
  /// Equal for equal objects, also if they hold NaN.
  fileprivate var spelling: String {
    let numbers = [String(count), "\(rank ?? 7)", "\(ratio)", "\(weight ?? 7)", "\(price)", "\(serial)", "\(numbers)"]
    let texts = [title, note ?? "nil", author.name, assignee?.name ?? "nil"] + labels.map(\.name)
    return "\(id) \(numbers) \(texts) \(date?.timeIntervalSince1970 ?? 7) \(labels.map(\.id)) \(assignee?.id ?? 0)"
  }
}
