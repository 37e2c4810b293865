/// The end of a span of time, such as a pause or all that one request has. It stays put however often it is waited for.
package struct Deadline: Sendable {
  let limit: Duration
  private let stopwatch: Stopwatch

  package init(_ limit: Duration, on clock: any Clock<Duration>) {
    self.limit = limit.clamped
    stopwatch = Stopwatch(on: clock)
  }

  package var timeLeft: Duration { limit - stopwatch.elapsed }

  package func wait() async throws { try await stopwatch.sleep(until: limit) }

  /// Runs `work`, and returns `nil` if the deadline stopped it. An answer that comes while it is being stopped counts.
  func race<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) async throws -> Value? {
    guard timeLeft > .zero else { return nil }
    return try await withThrowingTaskGroup(of: Value?.self) { group in
      group.addTask(operation: work)
      group.addTask {
        try await wait()
        return nil
      }
      defer { group.cancelAll() }
      if let value = try await group.next() ?? nil { return value }
      group.cancelAll()
      return try? await group.next() ?? nil
    }
  }
}
