import Foundation

extension ObjectStore {
  /// Frees the store's locks, and takes none until ``resume()``. iOS ends an app that is suspended while it holds a
  /// lock in an app group's container.
  ///
  /// An outbox stops what it is sending, and writes that are under way end first. From then on each write throws
  /// ``StoreError`` with the code `suspended`. Reads go on, except for a table's first use, which may have to write.
  /// A store in memory has no locks, and is never suspended. Do not call this from a handler of the outbox.
  public func suspend() async {
    guard let readers else { return }
    await suspension.drain()
    // This is the writer's thread, so no write is under way, and none can start a checkpoint.
    suspension.complete()
    while readers.isCheckpointing.withLock({ $0 }) { usleep(1000) }
  }

  /// Lets the store write again. It also calls off a ``suspend()`` that is still waiting.
  public nonisolated func resume() { suspension.resume() }

  /// Whether the store refuses writes until ``resume()``.
  public nonisolated var isSuspended: Bool { suspension.isSuspended }
}
