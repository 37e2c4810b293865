import Foundation

/// Waits for another connection's lock as SQLite's own timeout does, but can be told to give up sooner.
final class BusyWait {
  private let timeout: Duration
  private let mustGiveUp: (_ start: ContinuousClock.Instant) -> Bool
  private var start: ContinuousClock.Instant = .now

  init(timeout: Duration, givingUpIf mustGiveUp: @escaping (_ start: ContinuousClock.Instant) -> Bool) {
    self.timeout = timeout
    self.mustGiveUp = mustGiveUp
  }

  /// Pauses, and returns whether to try again. `count` is the number of earlier pauses for the same lock.
  func pause(after count: Int32) -> Bool {
    if count == 0 { start = .now }
    guard start.duration(to: .now) < timeout, !mustGiveUp(start) else { return false }
    usleep(1000 << UInt32(min(count, 5)))
    return true
  }
}
