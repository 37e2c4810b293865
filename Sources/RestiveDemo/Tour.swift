import Foundation
import Restive

/// The steps of the demo, each a few lines that an app could copy.
extension Tracker {
  func showSync() async throws {
    let summary = try await sync()
    print(
      "Synced \(summary.received) issues: \(summary.inserted) new, \(summary.updated) changed, \(summary.deleted) deleted."
    )
    print("Their authors are stored once each: \(try await store.count(User.all)) in all.")
    try await showNewest()
  }

  func showNewest() async throws {
    for issue in try await newest(3) {
      print("  #\(issue.number) [\(issue.state)] \(issue.title) \(issue.labels.map(\.name))")
    }
  }

  func showCreateAndEdit() async throws {
    let created = try await manager.post(Issue(repo: repo, title: "Try Restive"))
    print("Created #\(created.number).")

    var edited = created
    edited.state = "closed"
    let closed = try await manager.patch(edited, from: created)
    print("Sent only what changed; #\(closed.number) is now \(closed.state).")
  }

  func showBatch() async throws {
    let batch = manager.batch(.get, try await newest(40), maxConcurrent: 4)
    for await progress in batch.progress where isatty(STDOUT_FILENO) == 1 || progress.fraction == 1 {
      let filled = Int(progress.fraction * 20)
      let bar = String(repeating: "#", count: filled) + String(repeating: "-", count: 20 - filled)
      print("\rRefreshing [\(bar)] \(progress.completed)/\(progress.total)", terminator: "")
      fflush(nil)
    }
    print(" done: \(try await batch.values.count) issues.")
  }

  /// `requestHasArrived` waits until the server is sitting on the request.
  func showCancelling(requestHasArrived: () async -> Void) async {
    let export = Task { try await manager.client.get("repos/\(raw: repo)/export") }
    await requestHasArrived()
    let count = await manager.cancelAll(method: .get, matching: "repos/:owner/:name/export")
    if case .failure(let error) = await export.result {
      print("Cancelled \(count) request by pattern; it threw \(error).")
    }
  }

  func showOfflineEdit() async throws {
    do {
      _ = try await sync()
    } catch let error as TransportError {
      print("Offline (\(error.code)), but the store still answers and takes edits:")
    }
    for issue in try await newest(1) {
      try await manager.outbox.update(issue) { $0.title += ", edited offline" }
    }
    try await showNewest()
    print("Writes waiting in the outbox: \(try await manager.outbox.pendingCount).")
  }

  func showReconnecting() async throws {
    try await manager.outbox.flush()
    for issue in try await newest(1) {
      print("Back online. The server now has: \"\(try await manager.get(issue).title)\".")
    }
  }
}
