import RestiveMapping

/// Lets callers that want the same thing at the same time share one task, which is cancelled when its last caller is.
package final class Flights<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  private struct Flight {
    let outcome: Broadcast<Result<Value, any Error>>
    let task: Task<Value, any Error>
    var callers: Int = 0
  }

  private let flights: Locked<[Key: Flight]> = Locked([:])

  package init() {}

  /// Joins the task that is under way for `key`, or else starts `load`.
  ///
  /// A caller that is cancelled leaves at once. Only the last waits for the task, which may be past cancelling.
  package func value(for key: Key, load: @escaping @Sendable () async throws -> Value) async throws -> Value {
    try Task.checkCancellation()
    let outcome = flights.withLock {
      var flight = $0[key] ?? start(key, load: load)
      flight.callers += 1
      $0[key] = flight
      return flight.outcome
    }
    for await result in outcome.stream() { return try result.get() }
    let abandoned = flights.withLock { flights -> Flight? in
      guard flights[key]?.outcome === outcome else { return nil }
      flights[key]?.callers -= 1
      return flights[key]?.callers == 0 ? flights.removeValue(forKey: key) : nil
    }
    guard let task = abandoned?.task else { throw CancellationError() }
    task.cancel()
    return try await task.value
  }

  private func start(_ key: Key, load: @escaping @Sendable () async throws -> Value) -> Flight {
    let outcome = Broadcast<Result<Value, any Error>>(replaying: [])
    let task = Task {
      let result = await Result(awaiting: load)
      flights.withLock { if $0[key]?.outcome === outcome { $0[key] = nil } }
      outcome.send(result)
      return try result.get()
    }
    return Flight(outcome: outcome, task: task)
  }
}
