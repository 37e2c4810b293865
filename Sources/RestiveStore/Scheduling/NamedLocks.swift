import Foundation

/// Locks that one task at a time may hold across its suspensions, also among the processes that share a file.
actor NamedLocks {
  private typealias Waiter = (id: UUID, continuation: CheckedContinuation<Void, any Error>)

  /// How often a lock that another store holds is tried again. `flock` cannot wait and still be cancelled.
  private static let retryInterval: Duration = .milliseconds(20)

  private let path: String?
  /// For each lock that is held, those who wait for it.
  private var waiters: [String: [Waiter]] = [:]

  init(beside path: String?) { self.path = path }

  nonisolated func withLock<Value: Sendable>(_ name: String, _ body: @Sendable () async throws -> Value) async throws
    -> Value
  {
    try await acquire(name)
    let result: Result<Value, any Error>
    do {
      result = .success(try await withFileLock(name, body))
    } catch {
      result = .failure(error)
    }
    await release(name)
    return try result.get()
  }

  private func acquire(_ name: String) async throws {
    try Task.checkCancellation()
    guard waiters[name] != nil else {
      waiters[name] = []
      return
    }
    let id = UUID()
    try await withTaskCancellationHandler {
      try await withCheckedThrowingContinuation { waiters[name]?.append((id, $0)) }
    } onCancel: {
      Task { await self.cancel(id, of: name) }
    }
  }

  private func cancel(_ id: UUID, of name: String) {
    guard let index = waiters[name]?.firstIndex(where: { $0.id == id }) else { return }
    waiters[name]?.remove(at: index).continuation.resume(throwing: CancellationError())
  }

  private func release(_ name: String) {
    if waiters[name]?.isEmpty == false {
      waiters[name]?.removeFirst().continuation.resume()
    } else {
      waiters[name] = nil
    }
  }

  /// The system frees the lock when the descriptor closes, and so also after a crash.
  private nonisolated func withFileLock<Value>(_ name: String, _ body: () async throws -> Value) async throws -> Value {
    guard let path else { return try await body() }
    let file = "\(path)-\(name).lock"
    func failure() -> StoreError {
      StoreError(
        .cannotOpen, "Cannot lock \(file): \(String(cString: strerror(errno))). Check that its folder can be written.")
    }
    let descriptor = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0o644)
    guard descriptor >= 0 else { throw failure() }
    defer { close(descriptor) }
    while flock(descriptor, LOCK_EX | LOCK_NB) != 0 {
      guard errno == EWOULDBLOCK || errno == EINTR else { throw failure() }
      try await Task.sleep(for: Self.retryInterval)
    }
    return try await body()
  }
}
