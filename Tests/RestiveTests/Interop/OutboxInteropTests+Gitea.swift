import Foundation
import Restive
import RestiveTesting
import Testing

extension OutboxInteropTests {
  /// Gitea checks no version. Each test has a repository of its own, so that those which count issues are undisturbed.
  @Suite(.serialized, .enabled(if: setting("GITEA_URL") != nil, "GITEA_URL is not set")) struct Gitea {
    struct Issue: Storable, Equatable {
      var id: Int = 0
      var number: Int = 0
      var title: String = "base"
      var body: String = "base"

      static let table: StoreTable<Issue> = StoreTable("issues")
      static let mapping: Mapping<Issue> = .codable {
        Field(property: "id").readOnly()
        Field(property: "number").readOnly()
      }
    }

    func client(at url: URL) -> RESTClient {
      RESTClient(baseURL: url) { $0.authentication = .bearer(setting("GITEA_TOKEN") ?? "") }
    }

    func launch(at url: URL, store file: URL? = nil) throws -> ObjectManager {
      try ObjectManager(client: client(at: url), store: file.map { try ObjectStore(at: $0) } ?? .inMemory()) {
        APIRoute(Issue.self, "issues/\(\.number)")
        APIRoute(Issue.self, "issues", method: .post)
        APIRoute(Issue.self, relationship: "assets", "issues/\(\.number)/assets?name=logs.zip", method: .post)
        OutboxPolicy.manual { ($0.precondition, $0.copiesFiles) = (.refetch, true) }
      }
    }

    func withRepository(_ body: (URL) async throws -> Void) async throws {
      let api = try url("GITEA_URL")
      let created = try await client(at: api).post("user/repos", parameters: ["name": "outbox-\(UUID())"]).value()
      let path = "repos/\(try #require(created["full_name"]?.string))"
      do { try await body(api.appending(path: path)) } catch { Testing.Issue.record(error) }
      try await client(at: api).delete(RequestPath(raw: path))
    }

    @Test func editsOfDifferentFieldsMerge() async throws {
      try await withRepository { repository in
        let (manager, other) = (try launch(at: repository), try launch(at: repository))
        let issue = try await manager.post(Issue())
        try await manager.outbox.update(issue) { $0.title = "mine" }
        try await other.patch(Issue(id: issue.id, number: issue.number, body: "theirs"), from: issue)

        #expect(try await manager.outbox.flush() == [])
        let merged = Issue(id: issue.id, number: issue.number, title: "mine", body: "theirs")
        #expect(try await other.get(issue) == merged)
        #expect(try await manager.store?.fetch(Issue.all) == [merged])
      }
    }

    @Test(arguments: Choice.allCases) func aLookFindsAConflictBeforeAnythingIsSent(choice: Choice) async throws {
      try await withRepository { repository in
        let (manager, other) = (try launch(at: repository), try launch(at: repository))
        let issue = try await manager.post(Issue())
        try await manager.outbox.update(issue) { $0.title = "mine" }
        try await other.patch(Issue(id: issue.id, number: issue.number, title: "theirs"), from: issue)

        let write = try #require(await manager.outbox.flush().first)
        let conflict = try #require(await manager.outbox.conflict(of: write, as: Issue.self))
        #expect([conflict.base, conflict.mine, conflict.theirs].map(\.title) == ["base", "mine", "theirs"])
        #expect(try await other.get(issue).title == "theirs")

        try await choice.apply(to: write, in: manager.outbox, at: \Issue.title)
        #expect(try await manager.outbox.flush() == [])
        #expect(try await other.get(issue).title == choice.rawValue)
        #expect(try await manager.store?.fetch(Issue.all).map(\.title) == [choice.rawValue])
      }
    }

    @Test func aDraftsAttachmentArrivesAfterItsFileHasGone() async throws {
      try await withRepository { repository in
        let (folder, unreachable) = (try TemporaryFolder(), try LoopbackServer())
        unreachable.stop()
        let (file, content) = (folder.url.appending(path: "logs.zip"), Data((0..<70_000).map { UInt8($0 % 251) }))
        try content.write(to: file)
        let offline = try launch(at: unreachable.url, store: folder.storeFile)
        let draft = try await offline.outbox.create(Issue())
        try await offline.outbox.enqueue(
          .post, relationship: "assets", of: draft, body: .multipart([.file(file, name: "attachment")]))
        try FileManager.default.removeItem(at: file)
        await #expect(throws: TransportError.self) { try await offline.outbox.flush() }
        #expect(try copies(of: content, in: folder) == 1)

        let manager = try launch(at: repository, store: folder.storeFile)
        #expect(try await manager.outbox.flush() == [])
        let issue = try #require(await manager.store?.find(draft))
        let assets = try #require(await manager.client.get("issues/\(issue.number)/assets").value().array)
        #expect(assets.map { $0["name"]?.string } == ["logs.zip"])
        let address = try #require(assets.first?["browser_download_url"]?.string)
        #expect(try await manager.client.get(RequestPath(raw: address)).body == content)
        #expect(try copies(of: content, in: folder) == 0)
      }
    }

    /// It goes by size, since closing a database file that SQLite has open would drop its locks.
    func copies(of content: Data, in folder: TemporaryFolder) throws -> Int {
      try FileManager.default.subpathsOfDirectory(atPath: folder.url.path).count {
        try folder.url.appending(path: $0).resourceValues(forKeys: [.fileSizeKey]).fileSize == content.count
      }
    }
  }
}
