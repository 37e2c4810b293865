import Foundation
import Restive

/// A client for the issues of one repository, on Gitea or on the embedded server.
struct Tracker {
  let manager: ObjectManager
  let store: ObjectStore
  let repo: String

  init(baseURL: URL, repo: String, token: String, storeFile: URL) throws {
    self.repo = repo
    store = try ObjectStore(at: storeFile)
    let client = RESTClient(baseURL: baseURL) { $0.authentication = .bearer(token) }
    manager = try ObjectManager(client: client, store: store) {
      // A repository is "owner/name", so its slash must not be escaped.
      APIRoute(Issue.self, "repos/\(\.repo)/issues/\(\.number)").unescaped()
      APIRoute(Issue.self, "repos/\(\.repo)/issues", method: .post).unescaped()
      RequestDescriptor(Issue.self) { ["title": $0.title, "state": $0.state] }
      CollectionScope("repos/:owner/:name/issues?state=all") { arguments in
        let (owner, name): (String, String) = try (arguments.value("owner"), arguments.value("name"))
        return Issue.filter(\.repo == "\(owner)/\(name)")
      }
    }
  }

  /// Stores every page, and deletes the issues that the server no longer has.
  func sync() async throws -> SyncSummary {
    try await manager.sync(Issue.self, from: "repos/\(raw: repo)/issues", parameters: ["state": "all"])
  }

  /// Reads the store alone, so it works offline.
  func newest(_ count: Int) async throws -> [Issue] {
    try await store.fetch(Issue.filter(\.repo == repo).sorted(by: \.number, order: .reverse).limit(count))
  }
}
