import RestiveMapping

/// Runs the items of a batch on a task group, whose tasks each take the next item until none is left.
///
/// A task for each item would not scale: a group searches its children each time one of them ends.
final class BatchWork<Value: Sendable>: Sendable {
  private struct State {
    var unstarted: Range<Int>
    var results: [Result<Value, any Error>]
    var isStopped: Bool = false
  }

  private static var defaultWidth: Int { 1024 }
  private static var maxWidth: Int { 10_000 }

  let counts: Broadcast<BatchProgress>
  let log: Broadcast<Batch<Value>.Completion> = Broadcast(replaying: [])
  private let state: Locked<State>
  private let failsFast: Bool
  private let operation: @Sendable (Int) async throws -> Value

  init(count: Int, failsFast: Bool, operation: @escaping @Sendable (Int) async throws -> Value) {
    counts = Broadcast(BatchProgress(completed: 0, failed: 0, total: count))
    state = Locked(State(unstarted: 0..<count, results: Array(repeating: .failure(CancellationError()), count: count)))
    self.failsFast = failsFast
    self.operation = operation
  }

  func run(width: Int?) async -> [Result<Value, any Error>] {
    await withTaskGroup(of: Void.self) { group in
      for _ in 0..<min(max(width ?? Self.defaultWidth, 1), Self.maxWidth, counts.value.total) {
        group.addTask { await self.work() }
      }
      for await _ in group where !group.isCancelled && state.withLock({ $0.isStopped }) { group.cancelAll() }
    }
    for index in state.withLock({ $0.unstarted }) { record(.failure(CancellationError()), at: index) }
    log.finish()
    counts.finish()
    return state.withLock { $0.results }
  }

  private func work() async {
    while !Task.isCancelled, let index = state.withLock({ $0.isStopped ? nil : $0.unstarted.popFirst() }) {
      record(await Result(awaiting: { try await operation(index) }), at: index)
    }
  }

  private func record(_ result: Result<Value, any Error>, at index: Int) {
    let isFailure = if case .failure = result { true } else { false }
    // Logged before the others are stopped, so that the cause comes before its cancellations.
    log.send(Batch.Completion(index: index, result: result))
    state.withLock {
      $0.results[index] = result
      if isFailure, failsFast { $0.isStopped = true }
    }
    counts.update {
      $0.completed += 1
      if isFailure { $0.failed += 1 }
    }
  }
}
