import Foundation
import Restive

// All that the app writes beyond its models and routes. CI keeps the code between the marks within 40 lines.

// MARK: glue account
/// One signed-in account, with a store of its own.
struct Session {
  let store: ObjectStore
  let manager: ObjectManager

  init(client: RESTClient, file: URL, sends: Bool = true) throws {
    store = try ObjectStore(at: file)
    manager = try GiteaAPI.manager(client, store, sends: sends)
  }

  func signOut() async throws {
    await manager.close()
    try await store.reset()
    try await store.close()
  }

  func trim(unusedSince date: Date) async throws -> TrimSummary {
    try await store.trim([Issue.self, Comment.self, User.self, Label.self, Milestone.self], unusedSince: date)
  }

  func compose(_ issue: Issue, comment: String, attaching file: URL) async throws -> Reference<Issue> {
    let draft = try await manager.outbox.create(issue)
    try await manager.outbox.create(Comment(body: comment, issue: draft))
    let upload = RequestBody.multipart([.file(file, name: "attachment")])
    try await manager.outbox.enqueue(.post, relationship: "assets", of: draft, body: upload)
    return draft
  }
}
// MARK: end

// MARK: glue screens
/// Each screen is observable state, which a view runs in its task.
@MainActor extension Session {
  func repositories() -> LiveList<Repository> { manager.live(GiteaAPI.repositories) }
  func search(_ text: String) -> LiveList<Issue> { manager.live(GiteaAPI.search(text)) }
  func detail(_ issue: Reference<Issue>) -> LiveObject<Issue> { manager.live(.init(issue, freshFor: .seconds(30))) }
  func unsentWrites() throws -> LiveValue<[QueuedWrite]> { LiveValue(try manager.outbox.observe()) }

  func issues(in repo: String, state: String) -> LiveList<Issue> {
    manager.live(GiteaAPI.issues(repo, state: state), unsent: Issue.inRepo(repo, state: state))
  }

  func comments(on issue: Reference<Issue>) -> LiveList<Comment> {
    manager.live(GiteaAPI.comments(on: issue), unsent: Comment.on(issue), drafts: .bottom)
  }

  func counts(of query: StoreQuery<Issue>) -> LiveValue<(labels: [Int: Int], milestones: [String?: Int])> {
    LiveValue(store.observe { (try $0.count(query, by: \.labels), try $0.count(query, by: \.milestone?.title)) })
  }
}
// MARK: end
