import Foundation
import Restive

/// A plain Codable struct needs only a table name.
struct User: Storable {
  let id: Int
  let login: String

  static let table: StoreTable<User> = StoreTable("users")
}

struct Repository: Storable {
  let id: Int
  let fullName: String

  static let table: StoreTable<Repository> = StoreTable("repositories")
}

struct Label: Storable {
  let id: Int
  let name: String

  static let table: StoreTable<Label> = StoreTable("labels")
}

struct Milestone: Storable {
  let id: Int
  let title: String

  static let table: StoreTable<Milestone> = StoreTable("milestones")
}

struct Issue: Storable {
  var id: Int = 0
  var number: Int = 0
  /// The repository's owner and name, with a slash between them.
  var repo: String
  var title: String
  var body: String = ""
  var state: String = "open"
  var user: User?
  var labels: [Label] = []
  var milestone: Milestone?
  var updatedAt: Date?

  static let table: StoreTable<Issue> = StoreTable("issues") {
    Indexed("repo", \.repo)
    Indexed("state", \.state)
    Indexed("labels", \.labels)
    Indexed("milestoneTitle", \.milestone?.title)
  }

  static let mapping: Mapping<Issue> = .codable { Field("repository.full_name", property: "repo").readOnly() }

  static func inRepo(_ repo: String, state: String) -> StoreQuery<Issue> {
    filter(\.repo == repo && \.state == state)
  }
}

/// Gitea's comments and attachments do not say which issue they belong to, so the route that fetched them does.
struct Comment: Storable {
  var id: Int = 0
  var body: String
  var issue: Reference<Issue>

  static let table: StoreTable<Comment> = StoreTable("comments") { Indexed("issue", \.issue) }
    .onDelete(of: "issue", .cascade)
  static let mapping: Mapping<Comment> = .codable { Field("@metadata.routing.id", property: "issue") }

  static func on(_ issue: Reference<Issue>) -> StoreQuery<Comment> { filter(\.issue == issue) }
}

struct Attachment: Storable {
  let id: Int
  let name: String
  let issue: Reference<Issue>

  static let table: StoreTable<Attachment> = StoreTable<Attachment>("attachments").onDelete(of: "issue", .cascade)
  static let mapping: Mapping<Attachment> = .codable { Field("@metadata.routing.id", property: "issue") }
}
