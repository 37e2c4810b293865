import RestiveHTTP
import RestiveMapping

/// A clock that moves only when told to, for testing retries without waiting.
///
///     let clock = ManualClock()
///     client.configure { $0.clock = clock }
///     async let response = client.get("flaky")
///     let pause = await clock.advanceToNextSleeper()
public final class ManualClock: Clock {
  /// A moment on a ``ManualClock``.
  public struct Instant: InstantProtocol {
    /// The time since the clock was made.
    public let offset: Duration

    /// Returns a later moment.
    public func advanced(by duration: Duration) -> Instant { Instant(offset: offset + duration) }
    /// Returns the time until another moment.
    public func duration(to other: Instant) -> Duration { other.offset - offset }
    /// Compares by time.
    public static func < (left: Instant, right: Instant) -> Bool { left.offset < right.offset }
  }

  private let time: Broadcast<Instant> = Broadcast(Instant(offset: .zero))
  private let deadlines: Broadcast<[Instant]> = Broadcast([])

  /// Creates a clock at time zero.
  public init() {}

  /// The present moment.
  public var now: Instant { time.value }
  /// Zero: any step can be taken.
  public var minimumResolution: Duration { .zero }

  /// Suspends until the clock has been advanced to the deadline, or the task is cancelled.
  public func sleep(until deadline: Instant, tolerance: Duration? = nil) async throws {
    deadlines.update { $0.append(deadline) }
    defer { deadlines.update { all in _ = all.firstIndex(of: deadline).map { all.remove(at: $0) } } }
    for await now in time.stream() where now >= deadline { return }
    throw CancellationError()
  }

  /// Moves the clock forward, waking the sleepers whose time has come.
  public func advance(by duration: Duration) { time.update { $0 = $0.advanced(by: max(duration, .zero)) } }

  /// Waits until some task is asleep on this clock, and returns how long the first has left; zero if cancelled.
  @discardableResult
  public func waitForSleeper() async -> Duration {
    for await _ in deadlines.stream() {
      let now = now
      if let first = deadlines.value.filter({ $0 > now }).min() { return now.duration(to: first) }
    }
    return .zero
  }

  /// Waits until some task is asleep on this clock, moves to when the first wakes, and returns the time passed.
  @discardableResult
  public func advanceToNextSleeper() async -> Duration {
    let step = await waitForSleeper()
    advance(by: step)
    return step
  }
}
