import Foundation
import Restive

/// A plain Codable struct needs only a table name.
struct User: Storable {
  let id: Int
  let login: String

  static let table: StoreTable<User> = StoreTable("users")
}

struct Label: Storable {
  let id: Int
  let name: String

  static let table: StoreTable<Label> = StoreTable("labels")
}

struct Issue: Storable {
  var id: Int = 0
  var number: Int = 0
  var repo: String
  var title: String
  var state: String = "open"
  var user: User?
  var labels: [Label] = []
  var updatedAt: Date?

  static let table: StoreTable<Issue> = StoreTable("issues") {
    Indexed("repo", \.repo)
    Indexed("number", \.number)
  }

  /// The wire differs from the struct in its key style and in one property.
  static let mapping: Mapping<Issue> = .codable(keys: .snakeCase) {
    Field("repository.full_name", property: "repo").readOnly()
  }
}
