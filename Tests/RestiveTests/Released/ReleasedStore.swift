import Foundation
import Restive
import RestiveTesting

/// A lending library's app, opened on the store that it wrote with release 1.0.0.
///
/// The models and routes in this folder stand for an app that has shipped, so they do not change.
/// `ReleasedStoreWriter` tells what is in the file and how it was made.
struct ReleasedStore: Sendable {
  static let files: URL = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "Files")

  let server: StubTransport = StubTransport()
  let store: ObjectStore
  let manager: ObjectManager

  /// Puts an unopened copy of the release's file in a folder, and returns its URL.
  static func copy(into folder: TemporaryFolder) throws -> URL {
    // By content, so that the copy can be written to even if the checkout cannot.
    try Data(contentsOf: files.appending(path: "1.0.0.sqlite")).write(to: folder.storeFile)
    return folder.storeFile
  }

  init(at file: URL) throws {
    store = try ObjectStore(at: file)
    // Validators and sync marks are kept by URL, so the address must be the same at each run, as no port would be.
    let client = RESTClient(baseURL: URL(string: "https://library.example"), transport: server)
    manager = try ObjectManager(client: client, store: store) {
      APIRoute(Book.self, "books/\(\.id)")
      APIRoute(Book.self, "books", method: .post)
      APIRoute(Book.self, relationship: "state", "books/\(\.id)/state", method: .put)
      APIRoute(Loan.self, "books/\(\.book, \.id)/loans", method: .post)
      APIRoute(Author.self, "authors", method: .post)
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  /// Loads a list that has an ETag. Its order is not that of the ids.
  func loadBooks() async throws -> [Book] {
    let list = """
      [{"id": 3, "title": "Tides", "state": "shelved", "editors": []},
       {"id": 1, "title": "Moss", "state": "shelved", "editors": [{"id": 1, "name": "Ada"}]},
       {"id": 2, "title": "Salt", "state": "lent", "editors": []}]
      """
    server.on(.get, "/books") {
      $0.headers["If-None-Match"] == #""b1""# ? StubResponse(status: 304) : .json(list, headers: ["ETag": #""b1""#])
    }
    return try await manager.load([Book].self, from: "books")
  }

  /// Asks for the authors that have changed since the last time.
  func syncAuthors() async throws {
    server.on(
      .get, "/authors", reply: .json(#"[{"id": 1, "name": "Ada"}]"#, headers: ["Date": "Sat, 03 Feb 2024 04:05:06 GMT"])
    )
    try await manager.sync(Author.self, from: "authors", options: RequestOptions { $0.sync.sinceParameter = "after" })
  }

  /// Makes the server take every write.
  func acceptWrites() {
    for path: PathPattern in ["/books/:id", "/books/:id/state", "/desk/:name"] {
      server.on(nil, path, reply: StubResponse(status: 204))
    }
    server.on(.post, "/books", reply: .json(#"{"id": 60}"#, status: 201))
    server.on(.post, "/books/60/loans", reply: .json(#"{"id": 61}"#, status: 201))
    server.on(.post, "/authors", reply: .json(#"{"id": 62}"#, status: 201))
  }

  /// Sends the waiting writes, then those that failed or are in doubt, and returns a line for each request.
  func sendWrites() async throws -> [String] {
    let earlier = server.requests.count
    for write in try await manager.outbox.flush() { try await manager.outbox.resolve(write, .resend) }
    try await manager.outbox.flush()
    return server.requests.dropFirst(earlier).map { request in
      let headers = ["Idempotency-Key", "Content-Type", "X-Branch"].compactMap { request.headers[$0] }
      let line = (["\(request.method) \(request.target)"] + headers + [request.text.debugDescription])
        .joined(separator: " | ")
      // A multipart body has a new boundary each time.
      let boundary = request.headers["Content-Type"]?.components(separatedBy: "boundary=").dropFirst().first
      return boundary.map { line.replacingOccurrences(of: $0, with: "BOUNDARY") } ?? line
    }
  }
}
