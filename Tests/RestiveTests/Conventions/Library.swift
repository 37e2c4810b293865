import Foundation
import Restive
import RestiveTesting

/// A loopback server, a store, and a manager with some conventions and the routes of a library.
final class Library: Sendable {
  struct Author: Storable, Equatable {
    var id: Int
    var name: String?

    static let table: StoreTable<Author> = StoreTable("authors")
  }

  struct Tag: Storable, Equatable {
    var id: String
    var name: String

    static let table: StoreTable<Tag> = StoreTable("tags")
  }

  struct Book: Storable, Equatable {
    var id: Int = 0
    var title: String
    var note: String?
    var author: Author?
    var tags: [Tag] = []

    static let table: StoreTable<Book> = StoreTable("books")
  }

  struct Review: Storable, Equatable {
    var id: Int = 0
    var author: Reference<Author>?
    var replyTo: Reference<Review>?

    static let table: StoreTable<Review> = StoreTable("reviews")
  }

  let server: LoopbackServer
  let store: ObjectStore
  let manager: ObjectManager

  init(_ conventions: APIConventions, @APIBuilder api: () -> [any APIComponent] = { [] }) throws {
    server = try LoopbackServer()
    store = try ObjectStore.inMemory()
    manager = try ObjectManager(baseURL: server.url, store: store) {
      conventions
      APIRoute(Book.self, "books/\(\.id)")
      APIRoute(Book.self, "books", method: .post)
      APIRoute(Author.self, "authors", method: .post)
      APIRoute(Review.self, "reviews", method: .post)
      CollectionScope("books") { _ in Book.all }
      OutboxPolicy.manual { _ in }
      api()
    }
  }

  deinit { server.stop() }

  var bodies: [JSONValue] { get throws { try server.requests.filter { !$0.body.isEmpty }.map { try $0.value() } } }

  func answer(_ method: HTTPMethod, _ path: PathPattern, with body: JSONValue, status: Int = 200) {
    server.on(method, path, reply: .json(body.description, status: status))
  }

  /// Serves `body` once at a path of its own, and reads it.
  func read<Value: Mappable>(_ type: Value.Type, _ body: JSONValue) async throws -> Value {
    let path = UUID().uuidString
    answer(.get, PathPattern(path), with: body)
    return try await manager.load(type, from: "\(path)")
  }
}
