/// Keeps one observation of the store going for a screen.
///
/// There is never more than one, so a result cannot overtake a newer one. To be up to date at once, it starts afresh.
@MainActor final class ScreenReader<Value: Sendable> {
  private let observe: () throws -> StoreObservation<Value>?
  private let deliver: (Result<Value, any Error>) -> Void
  private var task: Task<Void, Never>?
  private var waiters: [CheckedContinuation<Void, Never>] = []
  /// How many tasks are running the screen. With none, the observation ends after its first result.
  private(set) var runs: Int = 0

  /// `observe` returns `nil` once the screen is gone.
  init(observe: @escaping () throws -> StoreObservation<Value>?, deliver: @escaping (Result<Value, any Error>) -> Void)
  {
    self.observe = observe
    self.deliver = deliver
  }

  /// Delivers results for as long as `body` runs.
  func running(_ body: () async -> Void) async {
    runs += 1
    restart()
    await body()
    runs -= 1
    if runs == 0, waiters.isEmpty { task?.cancel() }
  }

  /// Drops the results of the present observation. The next is made now if anyone wants it.
  func restart() {
    task?.cancel()
    guard runs > 0 || !waiters.isEmpty else { return }
    task = Task {
      do {
        guard let results = try observe() else { return didDeliver() }
        for try await value in results {
          guard !Task.isCancelled else { return }
          deliver(.success(value))
          didDeliver()
          if runs == 0 { return }
        }
      } catch {
        guard !Task.isCancelled else { return }
        deliver(.failure(error))
        didDeliver()
      }
    }
  }

  /// Returns once a result has been delivered that was read after this call.
  func readAgain() async {
    await withCheckedContinuation {
      waiters.append($0)
      restart()
    }
  }

  private func didDeliver() { for waiter in exchange(&waiters, with: []) { waiter.resume() } }
}

/// Returns when the task is cancelled.
func cancellation() async {
  let (stream, continuation) = AsyncStream<Never>.makeStream()
  for await _ in stream {}
  continuation.finish()
}
