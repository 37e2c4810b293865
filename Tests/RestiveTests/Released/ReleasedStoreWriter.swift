import CRestiveSQLite
import Foundation
import Restive
import RestiveTesting
import Testing

private let destination: String? = ProcessInfo.processInfo.environment["RESTIVE_WRITE_STORE"]

/// Made the two files in `Files`: the store, and the requests that the release itself then sent from it.
///
/// They are evidence of what the release did, so never make them with later code. They came from the sources of commit
/// 03c681f, which is release 1.0.0, with this folder added to its tests:
///
///     RESTIVE_WRITE_STORE="$PWD/Tests/RestiveTests/Released/Files/1.0.0" swift test --filter ReleasedStoreWriter
@Suite(.enabled(if: destination != nil, "Set RESTIVE_WRITE_STORE to write the store of a release."))
struct ReleasedStoreWriter {
  typealias Book = ReleasedStore.Book

  @Test func writesTheStoreAndItsRequests() async throws {
    let (folder, name) = (try TemporaryFolder(), try #require(destination))
    let app = try ReleasedStore(at: folder.storeFile)
    try await saveObjects(app)
    try await queueWrites(app)

    // The file is taken while a write is on its way, as if the app had been killed then.
    app.acceptWrites()
    app.server.on(.put, "/desk/hours") { _ in
      #expect(throws: Never.self) { try copy(folder.storeFile, to: URL(filePath: name + ".sqlite")) }
      return StubResponse(status: 204)
    }
    let requests = try await app.sendWrites()
    try Data((requests.joined(separator: "\n") + "\n").utf8).write(to: URL(filePath: name + "-requests.txt"))
  }

  private func saveObjects(_ app: ReleasedStore) async throws {
    _ = try await app.loadBooks()
    try await app.syncAuthors()
    try await app.store.save([Book.linked, Book(id: 11, title: "Withdrawn")])
    try await app.store.save(ReleasedStore.Loan(id: 20, reader: "Cy", book: Reference(id: 10)))
    try await app.store.save(ReleasedStore.Shelf.stored)
    try await app.store.save(ReleasedStore.Sample())
    try await app.store.save(ReleasedStore.Gauge(id: "damp", reading: .nan))
  }

  private func queueWrites(_ app: ReleasedStore) async throws {
    let outbox = app.manager.outbox
    // The first fails, and the second is left in doubt.
    app.server.on(.post, "/desk/fines", reply: .json(#"{"error":"too high"}"#, status: 422))
    app.server.on(.post, "/authors", reply: StubResponse(status: 500))
    try await outbox.enqueue(RESTRequest(.post, "desk/fines", parameters: ["amount": 900]))
    try await outbox.create(ReleasedStore.Author(name: "Doubtful"))
    try await outbox.flush()

    let branch = RequestOptions(headers: ["X-Branch": "north"])
    try await outbox.enqueue(RESTRequest(.put, "desk/hours", query: ["day": 6], body: .json([9, 17]), options: branch))

    let draft = try await outbox.create(Book(title: "Untitled", author: .ada))
    try await outbox.create(ReleasedStore.Loan(reader: "Di", book: draft))
    try await outbox.update(draft) { $0.title = "Ferns" }
    try await outbox.enqueue(.put, relationship: "state", of: draft, body: .json(["to": "lent"])) { $0.state = .lent }
    try await outbox.update(Reference<Book>(id: 1)) { $0.title = "Lichen" }
    try await outbox.update(Reference<Book>(id: 1)) { $0.author = .bo }
    try await outbox.delete(Reference<Book>(id: 11))

    try await outbox.enqueue(RESTRequest(.post, "desk/notes", body: .form(["text": "a & b"])))
    try await outbox.enqueue(RESTRequest(.put, "desk/sign", body: .data(Data("Shh".utf8), mimeType: "text/plain")))
    let parts: [MultipartPart] = [.fields(["page": 1]), .data(Data("scan".utf8), name: "file", fileName: "p.txt")]
    try await outbox.enqueue(RESTRequest(.post, "desk/scans", body: .multipart(parts)))
  }

  /// Copies the file as it is, once its write-ahead log is folded in. An export would rebuild it.
  private func copy(_ file: URL, to copy: URL) throws {
    var database: OpaquePointer?
    defer { sqlite3_close(database) }
    try #require(sqlite3_open(file.path, &database) == SQLITE_OK)
    try #require(sqlite3_exec(database, "PRAGMA user_version", nil, nil, nil) == SQLITE_OK)
    try #require(sqlite3_wal_checkpoint_v2(database, nil, SQLITE_CHECKPOINT_TRUNCATE, nil, nil) == SQLITE_OK)
    try FileManager.default.copyItem(at: file, to: copy)
  }
}
