/// How fast requests to one origin may start. Those that come faster wait in the queue.
///
///     $0.rateLimit = RateLimit(40, per: .seconds(1))
///
/// Requests are spaced evenly, here by 25 ms. Clients that share a queue and have the same rate share the count.
public struct RateLimit: Sendable, Hashable, Codable {
  /// How many requests may start in each period.
  public var requests: Int
  /// The length of the period.
  public var period: Duration
  /// How many may start together after a lull. Those beyond the first can come on top of a period's number.
  public var burst: Int

  /// Creates a limit. Unless all three values are positive, requests throw ``RouteError``.
  public init(_ requests: Int, per period: Duration, burst: Int = 1) {
    self.requests = requests
    self.period = period
    self.burst = burst
  }

  var isValid: Bool { requests > 0 && period > .zero && burst > 0 }
  /// The time between two requests.
  var interval: Duration { period.clamped / requests }
  /// How far ahead of its turn a request may start.
  var lead: Duration { interval * min(burst - 1, 1_000_000) }

  func validate(for request: PreparedRequest) throws(RouteError) {
    guard !isValid else { return }
    throw RouteError(
      code: .invalidRequest,
      description:
        "\(request): The rate limit, \(requests) in \(period) with bursts of \(burst), lets nothing through. "
        + "Give positive values, or set no rateLimit.")
  }
}
