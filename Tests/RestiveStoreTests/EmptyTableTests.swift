import Foundation
import RestiveStore
import Testing

/// A screen may read a table before any object has shown which columns it needs.
@Suite(.timeLimit(.minutes(10))) struct EmptyTableTests {
  struct Book: Storable, Equatable {
    static let table: StoreTable<Book> = StoreTable("books") { Indexed("year", \.year) }
      .searching(Indexed("title", \.title))
    var id: Int
    var title: String
    var year: Int
    var pages: Int = 300
    var shelf: String = "top"
  }

  let sandbox: Sandbox
  let books: [Book] = [Book(id: 1, title: "Salt roads", year: 1990), Book(id: 2, title: "Night trains", year: 2004)]

  init() throws { sandbox = try Sandbox() }

  @Test func theFirstObjectsKeepItsIndexesItsSearchAndItsObservers() async throws {
    let store = try sandbox.open()
    var results = store.observe(Book.all.matching("salt")).makeAsyncIterator()
    #expect(try await results.next() == [])
    let schema = "SELECT name FROM sqlite_master ORDER BY name"
    let before = try sandbox.sql(schema)

    try await store.save(books)
    #expect(try await results.next() == [books[0]])
    #expect(try await store.fetch(Book.all) == books)
    #expect(try await store.plan(for: Book.filter(\.year == 2004)).filtersByIndex)
    #expect(try sandbox.sql(schema) == before)
    #expect(try sandbox.sql("PRAGMA integrity_check") == ["ok"])
  }

  @Test func whatSQLHasAddedToItStays() async throws {
    #expect(try await sandbox.open().count(Book.all) == 0)
    try sandbox.sql("ALTER TABLE books ADD COLUMN note TEXT COLLATE NOCASE")
    let store = try sandbox.open()
    try await store.save(books)
    #expect(try await store.fetch(Book.all) == books)
    #expect(try sandbox.sql("SELECT type FROM pragma_table_info('books') WHERE name = 'note'") == ["TEXT"])
  }

  @Test func aTriggerStaysHoweverItSpellsTheTable() async throws {
    #expect(try await sandbox.open().count(Book.all) == 0)
    try sandbox.sql("CREATE TRIGGER own AFTER DELETE ON Books BEGIN SELECT 1; END")
    try await sandbox.open().save(books)
    #expect(try sandbox.sql("SELECT type FROM sqlite_master WHERE name = 'own'") == ["trigger"])
  }

  @Test func aFirstSaveThatFailsLeavesItAsItWas() async throws {
    let store = try sandbox.open()
    #expect(try await store.count(Book.all) == 0)
    let schema = "SELECT sql FROM sqlite_master ORDER BY name"
    let before = try sandbox.sql(schema)
    await #expect(throws: Refusal.self) {
      try await store.transaction { [books] transaction in
        try transaction.save(books)
        throw Refusal()
      }
    }
    #expect(try sandbox.sql(schema) == before)
    try await store.save(books)
    #expect(try await store.fetch(Book.all.matching("trains")) == [books[1]])
  }
}
