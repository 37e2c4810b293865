import Foundation
import Restive
import RestiveTesting
import Testing

private let environment: [String: String] = ProcessInfo.processInfo.environment

/// Runs against the repository demo/tracker of a Gitea with at least 120 issues, and removes what it adds there.
/// `.ci/gitea-server` starts one.
@Suite(
  .serialized, .enabled(if: environment["GITEA_URL"] != nil, "Set GITEA_URL and GITEA_TOKEN to run against Gitea."))
struct GiteaTests {
  struct User: Storable, Equatable {
    let id: Int
    let login: String
    static let table = StoreTable<User>("users")
  }

  struct Milestone: Storable, Equatable {
    let id: Int
    static let table = StoreTable<Milestone>("milestones")
  }

  struct Issue: Storable, Equatable {
    var id: Int = 0
    var number: Int = 0
    var title: String
    var user: User?
    var assignees: [User] = []
    var milestone: Milestone?
    var createdAt: Date?

    static let table = StoreTable<Issue>("issues")
    static let mapping = Mapping(Issue(title: ""), keys: .snakeCase) {
      Field(\.id).readOnly()
      Field(\.number).readOnly()
      Field(\.title)
      Field(\.user).readOnly()
      Field(\.assignees).sending { $0.assignees.map(\.login) }
      Field(\.milestone).sending { $0.milestone?.id }.sendingNil(as: 0)
      Field(\.createdAt).readOnly()
    }
  }

  struct Comment: Storable {
    var id: Int = 0
    var body: String
    var issue: Reference<Issue>

    static let table = StoreTable<Comment>("comments")
    static let mapping = Mapping<Comment>.codable { Field("@metadata.routing.id", property: "issue").readOnly() }
  }

  let folder: TemporaryFolder

  init() throws { folder = try TemporaryFolder() }

  func launch(at url: URL? = nil) throws -> ObjectManager {
    let client = RESTClient(
      baseURL: url ?? URL(string: environment["GITEA_URL"]!)!.appending(path: "repos/demo/tracker")
    ) {
      $0.authentication = .bearer(environment["GITEA_TOKEN"] ?? "")
    }
    return try ObjectManager(client: client, store: ObjectStore(at: folder.storeFile)) {
      APIRoute(Issue.self, "issues/\(\.number)")
      APIRoute(Issue.self, "issues", method: .post)
      APIRoute(Issue.self, relationship: "comments", "issues/\(\.number)/comments")
      APIRoute(Comment.self, "issues/\(\.issue, \.number)/comments", method: .post)
      CollectionScope("issues?state=all") { _ in Issue.all }
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  @Test func aSecondSyncMatchesWhatChangedOnTheServer() async throws {
    let manager = try launch()
    let store = try #require(manager.store)
    let elsewhere = RequestOptions { $0.storage = .skip }
    let doomed = try await manager.post(Issue(title: "To be deleted"), options: elsewhere)
    let original = try await manager.post(Issue(title: "To be edited", milestone: Milestone(id: 1)), options: elsewhere)

    let first = try await manager.sync(Issue.self, from: "issues?state=all")
    #expect(first.inserted >= 122 && first.inserted == first.total)
    let issues = try await store.fetch(Issue.all)
    #expect(
      try await store.count(User.all)
        == Set(issues.compactMap(\.user?.id) + issues.flatMap(\.assignees).map(\.id)).count)
    #expect(issues.first { $0.id == original.id }?.milestone == Milestone(id: 1))

    var edited = original
    (edited.title, edited.milestone) = ("Edited ✓", nil)
    try await manager.patch(edited, from: original, options: elsewhere)
    try await manager.delete(doomed, options: elsewhere)
    let second = try await manager.sync(Issue.self, from: "issues?state=all")

    #expect([second.inserted, second.updated, second.deleted] as [Int?] == [0, 1, 1])
    #expect(try await store.find(Issue.self, id: original.id) == edited)
    #expect(try await store.count(Issue.all) == second.total)
    try await manager.delete(edited)
  }

  @Test func writesMadeOfflineArriveOnceAfterARestart() async throws {
    let title = "Offline \(UUID())"
    let unreachable = try LoopbackServer()
    unreachable.stop()
    let offline = try launch(at: unreachable.url)
    let draft = try await offline.outbox.create(Issue(title: "Draft"))
    try await offline.outbox.create(Comment(body: "First!", issue: draft))
    try await offline.outbox.update(draft) { $0.title = title }
    await #expect(throws: TransportError.self) { try await offline.outbox.flush() }

    let manager = try launch()
    for _ in 1...2 { try await manager.outbox.flush() }

    #expect(try await manager.outbox.writes == [])
    let newest = try await manager.load([Issue].self, from: "issues?state=all")
    let issue = try #require(await manager.store?.find(draft))
    #expect(newest.filter { $0.title == title || $0.title == "Draft" } == [issue])
    #expect(try await manager.load([Comment].self, relationship: "comments", of: issue).map(\.body) == ["First!"])
    #expect(try await manager.store?.fetch(Comment.all).map(\.issue.id) == [issue.id])
    try await manager.send(RESTRequest(.delete, "issues/\(issue.number)"))
  }
}
