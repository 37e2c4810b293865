/// When the next request to one origin may start: after its `Retry-After`, gently at first, and within a rate limit.
///
/// After a pause one request goes, and one more at a time for every two that are taken and for every second. If the
/// server takes some and then asks for another pause, it is the rate that it minds, so starts are also spaced. The
/// space doubles with each further pause, and shrinks with each request that is taken.
struct OriginPace {
  /// What became of a request.
  enum Reception: Sendable {
    case taken
    case pause(Duration)
    /// It failed, or was refused without a time.
    case none
  }

  struct Opening: Sendable {
    let stopwatch: Stopwatch
    let time: Duration
  }

  private struct Recovery {
    /// When the pause ends.
    var start: Duration
    var taken: Int = 0
    var space: Duration = .zero
    var nextStart: Duration = .zero
  }

  let stopwatch: Stopwatch
  /// The requests on the network that started under this pace.
  private var running: Int = 0
  private var recovery: Recovery?
  /// When the rate limit has made up for every request so far.
  private var nextTurn: Duration = .zero

  init(on clock: any Clock<Duration>) { stopwatch = Stopwatch(on: clock) }

  var isRecovering: Bool { recovery != nil }

  /// When a request under this limit may start, or `nil` if it may now.
  func opening(under limit: RateLimit?) -> Opening? {
    var time = limit.map { nextTurn - $0.lead } ?? .zero
    if let recovery {
      time = max(time, recovery.nextStart, recovery.start + .seconds(max(running - recovery.taken / 2, 0)))
    }
    return time > stopwatch.elapsed ? Opening(stopwatch: stopwatch, time: time) : nil
  }

  mutating func start(under limit: RateLimit?) {
    let now = stopwatch.elapsed
    running += 1
    if let limit { nextTurn = max(nextTurn, now) + limit.interval }
    if let space = recovery?.space { recovery?.nextStart = now + space }
  }

  mutating func finish(after reception: Reception, wasCounted: Bool) {
    if wasCounted { running -= 1 }
    let now = stopwatch.elapsed
    switch reception {
    case .none: break
    case .taken:
      guard var resumed = recovery, resumed.start <= now else { return }
      resumed.taken += 1
      resumed.space = resumed.space > .milliseconds(1) ? resumed.space - resumed.space / 50 : .zero
      recovery = resumed
    case .pause(let length):
      var space = recovery?.space ?? .zero
      if let taken = recovery?.taken, taken > 0 { space = min(max(space * 2, length / max(taken, 16)), length) }
      recovery = Recovery(start: max(now + length, recovery?.start ?? .zero), space: space)
    }
  }

  /// Called when no request waits for it. Returns whether there is nothing left to remember.
  mutating func rest() -> Bool {
    guard running == 0 else { return false }
    let now = stopwatch.elapsed
    if let start = recovery?.start, start <= now { recovery = nil }
    return recovery == nil && nextTurn <= now
  }
}
