import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Payloads large enough that their rows share statements, against plain dictionaries.
struct BulkImportTests {
  @Test(arguments: [1, 2] as [UInt64])
  func largeImportsAgreeWithADictionary(seed: UInt64) async throws {
    let sandbox = try Sandbox()
    var simulation = Simulation(
      store: try sandbox.open { $0.maxBytes = 1_000_000 }, random: SeededGenerator(state: seed))
    try await simulation.receive(count: 70, failure: .invalidObject)
    for (count, failure) in [(40, nil), (600, .diskFull), (600, nil), (20, nil), (300, .invalidObject), (270, nil)]
      as [(Int, StoreError.Code?)]
    {
      try await simulation.receive(count: count, failure: failure)
    }
    #expect(try sandbox.sql("PRAGMA integrity_check") == ["ok"])
  }

  /// A decoder that swallows errors, and whose read of a link is what sends the rows before it to a full disk.
  struct Lenient: Storable, Equatable {
    static let table: StoreTable<Lenient> = StoreTable<Lenient>("lenient").searching(Indexed("text", \.text))
    var id: Int
    var text: String
    var owner: User?

    init(from decoder: any Decoder) throws {
      let container = try decoder.container(keyedBy: CodingKeys.self)
      id = try container.decode(Int.self, forKey: .id)
      text = try container.decode(String.self, forKey: .text)
      owner = try? container.decodeIfPresent(User.self, forKey: .owner)
    }
  }

  @Test func aFullDiskFailsAnImportEvenIfADecoderSwallowsTheError() async throws {
    let sandbox = try Sandbox()
    let store = try sandbox.open { $0.maxBytes = 300_000 }
    try await store.receive(Lenient.self, #"{"id":1,"text":"old","owner":{"id":1,"name":"Ann"}}"#)
    let before = try await store.fetch(Lenient.all)

    let large = #"{"id":2,"text":"\#(String(repeating: "a ", count: 200_000))"}"#
    await expectFailure(.diskFull) {
      try await store.receive([Lenient].self, #"[\#(large),{"id":1,"text":"new"},{"id":3,"text":"small"}]"#)
    }
    #expect(try await store.fetch(Lenient.all) == before)
  }
}

private struct Article: Storable, Equatable {
  static let table: StoreTable<Article> = StoreTable<Article>("articles") { Indexed("labels", \.labels) }
    .searching(Indexed("title", \.title))
    .validating { if $0.title == "refused" { throw Refusal() } }

  var id: Int
  var title: String
  var note: String?
  var labels: [Label]
}

private struct Simulation {
  static let words: [String] = ["oak", "elm", "ash", "fir"]

  let store: ObjectStore
  var random: SeededGenerator
  var articles: [Int: Article] = [:]
  var labels: [Int: Label] = [:]

  /// Imports `count` articles. For a failure, one in the middle causes it, and the store must stay as it was.
  mutating func receive(count: Int, failure: StoreError.Code?) async throws {
    let before = (articles, labels)
    var elements = try (0..<count).map { _ in try element() }
    if let failure {
      (articles, labels) = before
      let title = failure == .invalidObject ? "refused" : String(repeating: " ", count: 1_100_000)
      elements.insert(try json(Article(id: -1, title: title, labels: [])), at: count / 2)
      await expectFailure(failure) { [store, elements] in
        try await store.importJSON([Article].self, from: JSONValue(elements).serialized())
      }
    } else {
      let imported = try await store.importJSON([Article].self, from: JSONValue(elements).serialized())
      try #require(imported == elements.map { $0["id"]?.int.flatMap(article) })
    }
    try await compare()
  }

  mutating func number(_ count: Int) -> Int { Int.random(in: 0..<count, using: &random) }
  mutating func word() -> String { Self.words[number(Self.words.count)] }

  /// An article with its labels as they are now.
  func article(_ id: Int) -> Article? {
    articles[id].map { Article(id: id, title: $0.title, note: $0.note, labels: $0.labels.compactMap { labels[$0.id] }) }
  }

  /// A new, equal, changed or partial article, which the payload may have shown already.
  mutating func element() throws -> JSONValue {
    let id = number(700)
    if var known = article(id), number(3) > 0 {
      if number(2) == 0 { return try json(known) }
      known.note = number(2) == 0 ? nil : word()
      articles[id] = known
      return ["id": JSONValue(id), "note": known.note.map { JSONValue($0) } ?? .null]
    }
    let linked = (0..<number(4)).map { _ in
      let id = number(60)
      let label = (number(8) == 0 ? nil : labels[id]) ?? Label(id: id, name: word())
      labels[id] = label
      return label
    }
    let whole = Article(id: id, title: "\(word()) \(word())", note: word(), labels: linked)
    articles[id] = whole
    return try json(whole)
  }

  func json(_ article: Article) throws -> JSONValue { try JSONValue(encoding: article) }

  mutating func compare() async throws {
    let expected = articles.keys.sorted().compactMap(article)
    try #require(try await store.fetch(Article.all) == expected)
    try #require(try await store.fetch(Label.all) == labels.values.sorted { $0.id < $1.id })
    for word in Self.words {
      let found = try await store.ids(Article.all.matching(word))
      try #require(Set(found) == Set(expected.filter { $0.title.contains(word) }.map(\.id)))
    }
    for label in labels.values where label.id % 4 == 0 {
      let found = try await store.ids(Article.filter(.list(\.labels, contains: label)))
      try #require(found == expected.filter { $0.labels.contains(label) }.map(\.id))
    }
  }
}
