/// The server's side of each conflict, as the app last saw it. A refresh may move it on while the user is deciding.
final class ShownConflicts: Sendable {
  /// By idempotency key, which each decision renews.
  private let versions: Locked<[String: ServerVersion]> = Locked([:])

  subscript(write: QueuedWrite) -> ServerVersion? {
    get { versions.withLock { $0[write.idempotencyKey] } }
    set { versions.withLock { $0[write.idempotencyKey] = newValue } }
  }

  func forget(allBut writes: [QueuedWrite]) {
    let keys = Set(writes.lazy.filter(\.hasConflict).map(\.idempotencyKey))
    versions.withLock { $0 = $0.filter { keys.contains($0.key) } }
  }
}
