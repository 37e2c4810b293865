import Foundation

/// When each write that has failed is due to be tried again. It is kept in memory, so at launch all are due.
struct RetrySchedule: Sendable {
  private struct Retry: Sendable {
    /// The write's date when it failed. One that the app resends has a new date, and starts anew.
    let date: Date
    let failures: Int
    let due: Deadline
  }

  private var retries: [Int64: Retry] = [:]

  /// The end of a write's backoff; `nil` if the write may go now.
  func backoff(of write: QueuedWrite) -> Deadline? {
    guard let due = retry(of: write)?.due, due.timeLeft > .zero else { return nil }
    return due
  }

  /// Starts a write's next backoff, and returns its end.
  mutating func noteFailure(of write: QueuedWrite, _ policy: OutboxPolicy, on clock: any Clock<Duration>) -> Deadline {
    let failures = retry(of: write)?.failures ?? 0
    let due = Deadline(policy.delay(afterEarlierFailures: failures), on: clock)
    retries[write.id] = Retry(date: write.date, failures: failures + 1, due: due)
    return due
  }

  mutating func forget(_ write: QueuedWrite) { retries[write.id] = nil }

  mutating func forget(allBut writes: [QueuedWrite]) {
    let ids = Set(writes.map(\.id))
    retries = retries.filter { ids.contains($0.key) }
  }

  private func retry(of write: QueuedWrite) -> Retry? { retries[write.id].flatMap { $0.date == write.date ? $0 : nil } }
}

extension OutboxPolicy {
  func delay(afterEarlierFailures failures: Int) -> Duration {
    min(initialDelay * (1 << min(failures, 20)), .seconds(300))
  }
}

extension Deadline {
  func orEarlier(_ other: Deadline?) -> Deadline { other.flatMap { $0.timeLeft < timeLeft ? $0 : nil } ?? self }
}
