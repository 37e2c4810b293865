import Observation

/// Returns once observable state meets a condition.
@MainActor func until(_ condition: @escaping @MainActor () -> Bool) async {
  while !condition(), !Task.isCancelled {
    let (changes, change) = AsyncStream<Never>.makeStream()
    _ = withObservationTracking(condition) { change.finish() }
    for await _ in changes {}
  }
}
