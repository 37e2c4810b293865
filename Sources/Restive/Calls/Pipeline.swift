/// What all the calls of one manager go through.
final class Pipeline: Sendable {
  let client: RESTClient
  let router: Router
  let store: ObjectStore?
  private let isClosed: Locked<Bool> = Locked(false)

  init(client: RESTClient, router: Router, store: ObjectStore?) {
    self.client = client
    self.router = router
    self.store = store
  }

  func requireStore(for purpose: String) throws -> ObjectStore {
    guard let store else {
      throw RouteError(
        code: .needsStore, description: "\(purpose) needs a store. Give the manager one when you make it.")
    }
    return store
  }

  func requireOpen() throws {
    guard isClosed.withLock({ $0 }) else { return }
    throw RouteError(code: .closed, description: "The manager has been closed. Make another.")
  }

  /// Refuses further calls, and cancels those under way.
  func close() async {
    isClosed.withLock { $0 = true }
    await client.queue.cancelAll(in: ObjectIdentifier(self))
  }
}
