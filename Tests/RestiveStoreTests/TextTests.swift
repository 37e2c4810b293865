import Foundation
import RestiveStore
import Testing

/// Text is equal as Swift has it, and sorts as people do, whether SQLite or memory answers.
struct TextTests {
  struct Place: Storable {
    static let table: StoreTable<Place> = StoreTable<Place>("places") {
      Indexed("name", \.name)
      Indexed("tags", \.tags)
    }
    .searching(Indexed("searched", \.searched))

    var id: Int
    var name: String
    var searched: String?
    /// Computed, so that queries on it run in memory.
    var plain: String { name }
    var tags: [String]

    init(_ id: Int, _ text: String) { (self.id, name, searched, tags) = (id, text, text, [text]) }
  }

  private func store(_ texts: [String]) async throws -> ObjectStore {
    let store = try ObjectStore.inMemory()
    try await store.save(texts.enumerated().map { Place($0, $1) })
    return store
  }

  @Test func everySpellingIsFound() async throws {
    let pieces = [
      "e", "ê", "ẹ", "ệ", "\u{302}", "\u{323}", "\u{301}", "K", "\u{212A}", "Å", "\u{212B}", "A\u{30A}", "\u{F900}",
      "\u{8C48}", "가", "각", "\u{1100}\u{1161}", "\u{11A8}", "\u{958}", "\u{915}", "\u{93C}", "\u{FEFF}", ";", "\u{37E}",
    ]
    var random = SeededGenerator(state: 1)
    let texts = (0..<400).map { _ in
      (0..<Int.random(in: 1...3, using: &random)).compactMap { _ in pieces.randomElement(using: &random) }.joined()
    }
    let store = try await store(texts)
    for text in texts.prefix(60) + pieces {
      let equal = texts.indices.filter { texts[$0] == text }
      let (indexed, plain): (StoreCondition<Place>, StoreCondition<Place>) = (\.name == text, \.plain == text)
      let searched: StoreCondition<Place> = \.searched == text
      for condition in [indexed, plain, searched, .list(\.tags, contains: text)] {
        #expect(try await store.ids(Place.filter(condition)) == equal, "\(text.unicodeScalars.map(\.value))")
      }
      #expect(try await store.count(Place.filter(\.name != text)) == texts.count - equal.count)

      let starting = try await store.ids(Place.filter(.text(\.plain, hasPrefix: text)))
      #expect(try await store.ids(Place.filter(.text(\.name, hasPrefix: text))) == starting)
      #expect(Set(starting).isSuperset(of: texts.indices.filter { texts[$0].starts(with: text) }))
      let holding = try await store.ids(Place.filter(.text(\.plain, contains: text)))
      #expect(try await store.ids(Place.filter(.text(\.name, contains: text))) == holding)
      #expect(Set(holding).isSuperset(of: starting))
    }
    #expect(try await store.plan(for: Place.filter(\.name == "ệ" && .text(\.name, hasPrefix: "ệ"))).filtersInSQLite)
    #expect(
      try await store.count(Place.filter(.value(\.name, in: texts.map(\.decomposedStringWithCanonicalMapping)))) > 300)
  }

  @Test(arguments: [("οδος", "ΟΔΟΣ"), ("Straße", "STRASSE"), ("CAFE\u{301}", "café"), ("ДОМ", "дом")])
  func ignoringCaseJoinsAllCases(text: String, typed: String) async throws {
    let store = try await store([text, "cafe"])
    for property in [\Place.name, \.plain] as [KeyPath<Place, String> & Sendable] {
      #expect(try await store.ids(Place.filter(.text(property, contains: typed, ignoringCase: true))) == [0])
      #expect(try await store.ids(Place.filter(.text(property, hasPrefix: typed, ignoringCase: true))) == [0])
    }
  }

  @Test func idsThatAreSpelledDifferentlyStayApartInLinks() async throws {
    struct Town: Storable {
      static let table: StoreTable<Town> = StoreTable("towns")
      var id: String
    }
    struct Visit: Storable {
      static let table: StoreTable<Visit> = StoreTable("visits") { Indexed("town", \.town) }
      var id: Int
      var town: Town
      var next: Town?
    }
    let (store, towns) = (try ObjectStore.inMemory(), [Town(id: "Malmö"), Town(id: "Malmo\u{308}")])
    try await store.save(towns.enumerated().map { Visit(id: $0, town: $1, next: $1) })
    #expect(try await store.ids(Visit.filter(\.town == towns[1])) == [1])
    #expect(try await store.ids(Visit.filter(\.next == towns[1])) == [1])
  }

  @Test(arguments: [
    ("en_US", ["", "Ångström", "apple", "Banana", "éclair", "Eel", "Łódź", "lull", "Track 2", "track 10", "zebra"]),
    ("sv_SE", ["apple", "Zebra", "Ångström", "öl"]), ("ru_RU", ["арбуз", "Ёж", "жук", "Иней", "йод", "Яма"]),
  ])
  func textSortsAsPeopleExpect(locale: String, sorted: [String]) async throws {
    var random = SeededGenerator(state: 1)
    let (store, locale) = (try await store(sorted.shuffled(using: &random)), Locale(identifier: locale))
    for property in [\Place.name, \.plain] as [KeyPath<Place, String> & Sendable] {
      #expect(try await store.fetch(Place.all.sorted(naturallyBy: property, locale: locale)).map(\.name) == sorted)
      let last = Place.all.sorted(naturallyBy: property, order: .reverse, locale: locale).limit(2)
      #expect(try await store.fetch(last).map(\.name) == sorted.suffix(2).reversed())
      #expect(try await store.plan(for: last).sortsInSQLite == (property == \Place.name))
    }
  }

  @Test func aNaturalSortPutsNilFirstAndBreaksTiesByID() async throws {
    let store = try await store(["b", "A", "B", "a", "e\u{301}", "é", "e\u{301}"])
    var nameless = Place(7, "")
    nameless.searched = nil
    try await store.save(nameless)
    #expect(try await store.ids(Place.all.sorted(naturallyBy: \.searched)) == [7, 1, 3, 0, 2, 4, 5, 6])
  }
}
