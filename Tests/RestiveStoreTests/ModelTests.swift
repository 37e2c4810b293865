import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Random saves, partial imports, deletes and queries, against the store and against plain dictionaries.
struct ModelTests {
  @Test(arguments: [1, 2, 3] as [UInt64])
  func theStoreAgreesWithADictionary(seed: UInt64) async throws {
    var indexed = try Simulation<WithIndexes>(seed: seed)
    var plain = try Simulation<WithoutIndexes>(seed: seed)
    try await indexed.run(steps: 150)
    try await plain.run(steps: 150)
  }
}

private protocol Indexing: Sendable { static var isIndexed: Bool { get } }
private enum WithIndexes: Indexing { static let isIndexed: Bool = true }
private enum WithoutIndexes: Indexing { static let isIndexed: Bool = false }

private struct Record<Kind: Indexing>: Storable, Equatable {
  static var table: StoreTable<Self> {
    guard Kind.isIndexed else { return StoreTable("records") }
    return StoreTable("records") {
      Indexed("name", \.name)
      Indexed("rank", \.rank)
      Indexed("tags", \.tags)
      Indexed("labels", \.labels)
      Indexed("main", \.main)
      Indexed("main_name", \.main?.name)
    }
  }

  var id: Int
  var name: String
  var rank: Int?
  var tags: [String]
  var labels: [Label]
  var main: Label?
}

private struct Simulation<Kind: Indexing> {
  typealias Model = Record<Kind>
  typealias Predicate = (condition: StoreCondition<Model>, holds: (Model) -> Bool)

  let store: ObjectStore
  var random: SeededGenerator
  var records: [Int: Model] = [:]
  var labels: [Int: Label] = [:]

  init(seed: UInt64) throws {
    store = try .inMemory()
    random = SeededGenerator(state: seed)
  }

  /// The records, each with its labels as they are now.
  var expected: [Model] {
    records.values.sorted { $0.id < $1.id }.map { record in
      var record = record
      record.labels = record.labels.compactMap { labels[$0.id] }
      record.main = record.main.flatMap { labels[$0.id] }
      return record
    }
  }

  mutating func run(steps: Int) async throws {
    for _ in 0..<steps {
      switch number(8) {
      case 0...2: try await save()
      case 3...5: try await importPartial()
      case 6:
        let label = label()
        try await store.delete(label)
        labels[label.id] = nil
        records = Dictionary(uniqueKeysWithValues: expected.map { ($0.id, $0) })
      default:
        let (condition, holds) = predicate(depth: 0)
        let doomed = expected.filter(holds).prefix(2)
        try #require(try await store.delete(Model.filter(condition).limit(2)) == doomed.count)
        for record in doomed { records[record.id] = nil }
      }
      try await query()
    }
    #expect(try await store.fetch(Model.all) == expected)
  }

  mutating func number(_ count: Int) -> Int { Int.random(in: 0..<count, using: &random) }
  mutating func word() -> String { ["", "a", "ab", "Ab", "b%", "é", "Éa", "表"][number(8)] }
  mutating func rank() -> Int? { number(4) == 0 ? nil : number(5) - 2 }
  mutating func label() -> Label { Label(id: number(5), name: word()) }

  mutating func save() async throws {
    let record = Model(
      id: number(25), name: word(), rank: rank(), tags: (0..<number(3)).map { _ in word() },
      labels: (0..<number(3)).map { _ in label() }, main: number(2) == 0 ? nil : label())
    try await store.save(record)
    for label in record.labels + [record.main].compactMap(\.self) where labels[label.id] == nil {
      labels[label.id] = label
    }
    records[record.id] = record
  }

  mutating func importPartial() async throws {
    guard var record = expected.randomElement(using: &random) else { return }
    var payload: JSONValue = ["id": JSONValue(record.id)]
    if number(2) == 0 {
      record.name = word()
      payload["name"] = JSONValue(record.name)
    }
    if number(2) == 0 {
      record.rank = rank()
      payload["rank"] = record.rank.map { JSONValue($0) } ?? .null
    }
    if number(2) == 0 {
      let label = label()
      (record.labels, labels[label.id]) = ([label], label)
      payload["labels"] = [try JSONValue(encoding: label)]
    }
    records[record.id] = record
    let imported = try await store.importJSON(Model.self, from: payload.serialized())
    try #require(imported == expected.first { $0.id == record.id })
  }

  mutating func query() async throws {
    let (condition, holds) = predicate(depth: 2)
    var (query, matches) = (Model.filter(condition), expected.filter(holds))
    switch number(4) {
    case 0:
      query = query.sorted(by: \.name, order: .reverse)
      matches.sort { $0.name > $1.name }
    case 1:
      query = query.sorted(by: \.rank).sorted(by: \.name)
      matches.sort { ($0.rank ?? .min, $0.name) < ($1.rank ?? .min, $1.name) }
    default: break
    }
    if number(2) == 0 {
      let (count, offset) = (number(4), number(3))
      query = query.limit(count, offset: offset)
      matches = Array(matches.dropFirst(offset).prefix(count))
    }
    try #require(try await store.fetch(query) == matches)
    try #require(try await store.count(query) == matches.count)
  }

  mutating func predicate(depth: Int) -> Predicate {
    let (word, rank, bound, label) = (word(), rank(), number(5) - 2, label())
    switch number(depth == 0 ? 10 : 16) {
    case 0: return (\.name == word, { $0.name == word })
    case 1: return (\.rank != rank, { $0.rank != rank })
    case 2: return (\.rank < bound, { $0.rank.map { $0 < bound } ?? false })
    case 3: return (.value(\.rank, in: [rank, bound]), { [rank, bound].contains($0.rank) })
    case 4: return (.text(\.name, hasPrefix: word), { $0.name.hasPrefix(word) })
    case 5:
      return (
        .text(\.name, contains: word, ignoringCase: true),
        { word.isEmpty || $0.name.lowercased().contains(word.lowercased()) }
      )
    case 6: return (.list(\.tags, contains: word), { $0.tags.contains(word) })
    case 7: return (.list(\.labels, contains: label), { $0.labels.contains { $0.id == label.id } })
    case 8: return (.value(\.main, in: [label, nil]), { $0.main == nil || $0.main?.id == label.id })
    case 9: return (\.main?.name >= word, { $0.main.map { $0.name >= word } ?? false })
    case 10, 11:
      let inner = predicate(depth: depth - 1)
      return (!inner.condition, { !inner.holds($0) })
    case let choice:
      let (left, right) = (predicate(depth: depth - 1), predicate(depth: depth - 1))
      return choice < 14
        ? (left.condition && right.condition, { left.holds($0) && right.holds($0) })
        : (left.condition || right.condition, { left.holds($0) || right.holds($0) })
    }
  }
}
