import Foundation
import Observation
import Restive
import RestiveTesting

/// Plays the user of the app: opens each screen, and says what it shows. It stops if that is not what it should be.
@MainActor final class Tour {
  struct Surprise: Error, CustomStringConvertible {
    let description: String
  }

  let server: URL
  let token: String
  let repo: String
  let file: URL
  private(set) var session: Session
  private var screens: [Task<Void, Never>] = []

  init(server: URL, token: String, repo: String, file: URL) throws {
    (self.server, self.token, self.repo, self.file) = (server, token, repo, file)
    session = try Session(client: RESTClient(baseURL: server) { $0.authentication = .bearer(token) }, file: file)
  }

  var manager: ObjectManager { session.manager }

  /// Quits the app and starts it again. Offline, no request gets an answer.
  func relaunch(offline: Bool = false) async throws {
    try await quit()
    let nowhere = StubTransport()
    for depth in 1...9 {
      nowhere.on(nil, PathPattern((1...depth).map { "/:part\($0)" }.joined()), reply: .dropConnection)
    }
    let client = RESTClient(baseURL: server, transport: offline ? nowhere : nil) { [token] in
      $0.authentication = .bearer(token)
    }
    session = try Session(client: client, file: file, sends: !offline)
  }

  func quit() async throws {
    await closeScreens()
    await manager.close()
    try await session.store.close()
  }

  /// Does what a view's task does.
  func show(_ run: @escaping @MainActor () async -> Void) { screens.append(Task { await run() }) }

  /// Shows a list, and waits for its first load to end.
  func open<Model>(_ list: LiveList<Model>) async throws -> LiveList<Model> {
    show(list.run)
    try await wait("the list has loaded") { !list.isLoading && !list.isRefreshing }
    return list
  }

  func closeScreens() async {
    for screen in screens {
      screen.cancel()
      await screen.value
    }
    screens = []
  }

  /// Waits, as the user does, until the screen shows something.
  func wait(_ expectation: String, _ holds: @escaping @MainActor () -> Bool) async throws {
    let deadline = ContinuousClock.now + .seconds(60)
    while !holds() {
      try expect(expectation, .now < deadline)
      let (changes, change) = AsyncStream<Never>.makeStream()
      _ = withObservationTracking(holds) { change.finish() }
      let alarm = Task { if (try? await Task.sleep(until: deadline)) != nil { change.finish() } }
      for await _ in changes {}
      alarm.cancel()
    }
  }

  func expect(_ expectation: String, _ holds: Bool) throws {
    guard holds else { throw Surprise(description: "Expected that \(expectation).") }
  }

  func printTop(of list: LiveList<Issue>) {
    for row in list.rows.prefix(3) {
      let number = row.reference.id == nil ? "draft" : "#\(row.value.number)"
      print("  \(number) \(row.value.title)\(row.hasUnsentWrites ? " (unsent)" : "")")
    }
  }
}
