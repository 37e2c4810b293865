import Foundation
import Restive

// The parts of the tour that create issues on the server. They change no others.
extension Tour {
  /// Writes offline, while someone else changes the same issues, and then comes back online.
  func workOffline() async throws {
    try await relaunch()
    var issues: [Issue] = []
    for title in ["To be closed", "To be disputed", "To be merged"] {
      issues.append(try await manager.post(Issue(repo: repo, title: title)))
    }
    try await manager.refresh(GiteaAPI.issues(repo, state: "open"))
    try await relaunch(offline: true)
    let draft = try await writeInATunnel(editing: issues)

    let someone = RESTClient(baseURL: server) { [token] in $0.authentication = .bearer(token) }
    try await someone.patch("repos/\(raw: repo)/issues/\(issues[1].number)", parameters: ["title": "Their title"])
    try await someone.patch("repos/\(raw: repo)/issues/\(issues[2].number)", parameters: ["body": "Their body"])
    try await relaunch()
    try await reconnect(following: draft)

    let merged = try await manager.get(issues[2])
    try expect("edits of different fields merge", merged.title == "My title too" && merged.body == "Their body")
    try expect("my title has won", try await manager.get(issues[1]).title == "My title")
  }

  /// A second process queues an issue, which this one shows and sends by itself.
  func share() async throws {
    let list = try await open(session.issues(in: repo, state: "open"))
    let sharing = Process()
    sharing.executableURL = Bundle.main.executableURL
    sharing.arguments = ["--store", file.path, "--share", repo]
    try sharing.run()
    try await wait("the shared issue has been sent") {
      list.rows.first.map { $0.value.title == Self.sharedTitle && !$0.hasUnsentWrites } == true
    }
    print("A share extension queued an issue; the app showed it and sent it.")
    printTop(of: list)
  }

  /// What the second process does.
  static func queueSharedIssue(in repo: String, file: URL) async throws {
    let session = try Session(client: RESTClient(baseURL: nil), file: file, sends: false)
    try await session.manager.outbox.create(Issue(repo: repo, title: sharedTitle))
  }

  private static let sharedTitle: String = "Shared from a browser"

  private func writeInATunnel(editing issues: [Issue]) async throws -> Reference<Issue> {
    let list = try await open(session.issues(in: repo, state: "open"))
    let length = list.rows.count
    let trace = FileManager.default.temporaryDirectory.appending(path: "trace-\(UUID().uuidString).txt")
    try Data("A trace".utf8).write(to: trace)
    defer { try? FileManager.default.removeItem(at: trace) }
    let draft = try await session.compose(
      Issue(repo: repo, title: "Written in a tunnel"), comment: "More detail", attaching: trace)
    try await manager.outbox.update(issues[0]) { $0.state = "closed" }
    try await manager.outbox.update(issues[1]) { $0.title = "My title" }
    try await manager.outbox.update(issues[2]) { $0.title = "My title too" }

    let (comments, writes) = (try await open(session.comments(on: draft)), try session.unsentWrites())
    show(writes.run)
    try await wait("the draft is on top, and the closed issue gone") {
      list.rows.prefix(3).allSatisfy(\.hasUnsentWrites) && list.rows.count == length && writes.value?.count == 6
    }
    try expect("the draft has its comment", comments.rows.map(\.value.body) == ["More detail"])
    print("Offline: a new issue with a comment and a file, and three edits. \(writes.value?.count ?? 0) writes wait.")
    printTop(of: list)
    return draft
  }

  private func reconnect(following draft: Reference<Issue>) async throws {
    let (list, comments) = (try await open(session.issues(in: repo, state: "open")), session.comments(on: draft))
    let (detail, top) = (session.detail(draft), list.rows.first?.id)
    show(detail.run)
    show(comments.run)
    let left = try await manager.outbox.flush()
    try expect("one write is left", left.count == 1)
    guard let conflict = try await manager.outbox.conflict(of: left[0], as: Issue.self) else {
      throw Surprise(description: "Expected a conflict: \(left[0]).")
    }
    print("Back online. One conflict: \"\(conflict.mine.title)\" against \"\(conflict.theirs.title)\". Keeping mine.")
    try await manager.outbox.resolve(left[0], .resend)
    try expect("all is sent", try await manager.outbox.flush().isEmpty)

    try await wait("the screens have followed the draft") {
      detail.value?.number ?? 0 > 0 && comments.rows.map(\.hasUnsentWrites) == [false]
        && !list.rows.contains(where: \.hasUnsentWrites)
    }
    try expect("the sent draft has kept its place", list.rows.first?.id == top)
    try expect("the file has arrived", try await session.store.count(Attachment.filter(\.issue == draft)) == 1)
    printTop(of: list)
    await closeScreens()
  }
}
