import Foundation
import Restive
import RestiveTesting
import Testing

/// What release 1.0.0 wrote must work in every later one. These tests see only what an app sees, so that they hold
/// whatever the present file format is.
@Suite struct ReleasedStoreTests {
  typealias Author = ReleasedStore.Author
  typealias Book = ReleasedStore.Book
  typealias Loan = ReleasedStore.Loan
  typealias Shelf = ReleasedStore.Shelf

  let folder: TemporaryFolder
  let app: ReleasedStore
  var store: ObjectStore { app.store }
  var outbox: Outbox { app.manager.outbox }

  init() throws {
    folder = try TemporaryFolder()
    app = try ReleasedStore(at: ReleasedStore.copy(into: folder))
  }

  func titles(_ query: StoreQuery<Book> = Book.all) async throws -> [String] {
    try await store.fetch(query).map(\.title).sorted()
  }

  @Test func everyKindOfValueReadsBack() async throws {
    #expect(try await store.fetch(ReleasedStore.Sample.all) == [ReleasedStore.Sample()])
    #expect(try await store.find(ReleasedStore.Gauge.self, id: "damp")?.reading.isNaN == true)
  }

  @Test func linksLeadToTheOneStoredObject() async throws {
    #expect(try await store.find(Book.self, id: 10) == Book.linked)
    let loan = try #require(await store.find(Loan.self, id: 20))
    #expect(try await store.find(loan.book) == Book.linked)

    try await store.save([Author(id: 1, name: "A"), Author(id: 2, name: "B")])

    let book = try #require(await store.find(Book.self, id: 10))
    #expect([book.author, book.blurb?.by, book.translators?["nb"]].map { $0?.name } == ["B", "A", "B"])
    #expect(book.editors.map(\.name) == ["B", "A"])
    #expect(try await titles(Book.filter(\.author?.name == "B")) == [Book.linked.title, "Lichen"])
  }

  @Test func deleteRulesHold() async throws {
    // The blurb cannot do without its author.
    #expect(await #expect(throws: StoreError.self) { try await store.delete(Author.ada) }?.code == .deleteDenied)
    try await store.delete(Book.linked)
    #expect(try await store.fetch(Loan.all).map(\.reader) == ["Di"])
  }

  @Test func indexesAnswerQueries() async throws {
    let queries: [(StoreQuery<Book>, [String])] = [
      (Book.filter(\.state == .lent), [Book.linked.title, "Ferns", "Salt"]),
      (Book.filter(\.author?.name == "Bø 博"), [Book.linked.title, "Lichen"]),
      (Book.filter(.list(\.editors, containsID: 1)), [Book.linked.title, "Lichen"]),
    ]
    for (query, expected) in queries {
      #expect(try await titles(query) == expected)
      #expect(try await store.plan(for: query).filtersInSQLite)
    }
    #expect(try await store.fetch(Loan.filter(\.book == Reference(id: 10))).map(\.id) == [20])
  }

  @Test func searchFindsOldWordsAndFollowsNewOnes() async throws {
    #expect(try await titles(Book.all.matching("creme")) == [Book.linked.title])
    #expect(try await titles(Book.all.matching("lichen")) == ["Lichen"])

    try await store.save(Book(id: 10, title: "Custard"))

    #expect(try await titles(Book.all.matching("creme")) == [])
    #expect(try await titles(Book.all.matching("custard")) == ["Custard"])
  }

  @Test func twoKeysStillIdentifyAnObject() async throws {
    #expect(try await store.fetch(Shelf.all.sorted(by: \.id)) == Shelf.stored)
    try await store.save(Shelf(id: "d", room: "East", number: 2))
    #expect(try await store.fetch(Shelf.all).map(\.id).sorted() == ["a", "c", "d"])
  }

  /// A validator only saves a download, so an upgrade may keep it or drop it.
  @Test func aListThatHadAValidatorLoadsInOrderWithItsUnsentEdits() async throws {
    for _ in 1...2 { #expect(try await app.loadBooks().map(\.title) == ["Tides", "Lichen", "Salt"]) }
  }

  @Test func aSyncGoesOnFromItsMark() async throws {
    try await app.syncAuthors()
    // The release set the mark a little before the date of the server's answer.
    #expect(app.server.requests.map { $0.query["after"] } == ["2024-02-03T04:05:04Z"])
  }

  @Test func queuedWritesKeepTheirOrderAndState() async throws {
    let writes = try await outbox.writes
    try #require(
      writes.map(\.kind) == [
        .request, .create, .request, .create, .create, .update, .request, .update, .update, .delete, .request, .request,
        .request,
      ])
    #expect(writes.map(\.state) == [.failed, .inDoubt, .sending] + repeatElement(.waiting, count: 10))
    #expect(writes.prefix(2).map(\.attempts) == [1, 1])
    #expect(writes.compactMap(\.failure?.status) == [422, 500])
    #expect(writes[0].failure?.body == Data(#"{"error":"too high"}"#.utf8))
    #expect(try await titles() == [Book.linked.title, "Ferns", "Lichen", "Salt", "Tides"])

    try await outbox.delete(Reference<Book>(id: 3))
    #expect(try await outbox.writes.dropLast() == writes[...])
  }

  @Test func queuedWritesGoOutAsTheReleaseSentThem() async throws {
    let recorded = try String(contentsOf: ReleasedStore.files.appending(path: "1.0.0-requests.txt"), encoding: .utf8)
    app.acceptWrites()

    #expect(try await app.sendWrites() == recorded.split(separator: "\n").map(String.init))

    #expect(try await outbox.writes == [])
    #expect(try await store.fetch(Book.all.sorted(by: \.id)).map(\.id) == [1, 2, 3, 10, 60])
    #expect(try await store.find(Book.self, id: 60) == Book(id: 60, title: "Ferns", state: .lent, author: .ada))
    #expect(try await store.find(Loan.self, id: 61) == Loan(id: 61, reader: "Di", book: Reference(id: 60)))
    #expect(try await store.find(Author.self, id: 62)?.name == "Doubtful")
  }

  @Test func discardingTheWritesRestoresWhatTheServerHad() async throws {
    for write in try await outbox.writes.reversed() where write.state != .sending {
      try await outbox.resolve(write, .discard)
    }

    #expect(try await titles() == [Book.linked.title, "Moss", "Salt", "Tides", "Withdrawn"])
    #expect(try await store.find(Book.self, id: 1) == Book(id: 1, title: "Moss", editors: [.ada]))
    #expect(try await store.fetch(Author.all.sorted(by: \.id)) == [.ada, .bo])
    #expect(try await store.fetch(Loan.all).map(\.id) == [20])
  }

  @Test func theFileOpensASecondTime() async throws {
    let writes = try await outbox.writes
    let again = try ReleasedStore(at: folder.storeFile)
    #expect(try await again.manager.outbox.writes == writes)
    #expect(try await again.store.find(Book.self, id: 10) == Book.linked)
  }
}
