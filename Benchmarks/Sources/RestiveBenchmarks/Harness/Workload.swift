/// One row of the table.
struct Workload: Sendable {
  let name: String
  /// What Restive is compared with.
  let baseline: String
  /// How many times as fast as the baseline Restive has to be, if there is a target.
  let target: Double?
  /// Prepares its input, and then calls ``Settings/compare(restive:baseline:agree:)``.
  let run: @Sendable (Settings) async throws -> Comparison
}

/// A figure that has a limit rather than a baseline.
struct Gauge: Sendable {
  let name: String
  /// What the figure counts.
  let measure: String
  let limit: Double?
  let run: @Sendable (Settings) async throws -> Double
}

/// Thrown by a workload that lacks something it needs.
struct Skip: Error {
  let reason: String
}

struct Failure: Error, CustomStringConvertible {
  let description: String

  init(_ description: String) { self.description = description }
}

func check(_ condition: Bool, _ expectation: String) throws {
  if !condition { throw Failure("expected \(expectation)") }
}

/// Times the part of a run that counts. What a side does before and after, such as making a database, does not.
final class Stopwatch {
  private(set) var elapsed: Duration = .zero

  /// The result is released after the clock has stopped.
  func time<Value>(_ body: () async throws -> Value) async rethrows -> Value {
    let start = ContinuousClock.now
    let value = try await body()
    elapsed += start.duration(to: .now)
    return value
  }
}

/// The seconds that each run of the two sides took.
struct Comparison: Sendable {
  var restive: [Double] = []
  var baseline: [Double] = []

  /// The best run of the baseline over the best run of Restive.
  var ratio: Double { (baseline.min() ?? 0) / (restive.min() ?? 0) }
  /// The ratio of each pair of neighbouring runs, in rising order.
  var pairRatios: [Double] { zip(baseline, restive).map(/).sorted() }
}

extension Settings {
  /// Runs the two sides in turn, so that a drifting machine slows both alike. The first pair warms up and is not timed.
  ///
  /// - Throws: ``Failure`` unless the results of every pair agree.
  func compare<Ours, Theirs>(
    restive: (Stopwatch) async throws -> Ours, baseline: (Stopwatch) async throws -> Theirs,
    agree: (Ours, Theirs) throws -> Bool
  ) async throws -> Comparison {
    var comparison = Comparison()
    for run in 0...runs {
      let (ours, theirs) = (Stopwatch(), Stopwatch())
      guard try await agree(restive(ours), baseline(theirs)) else { throw Failure("the two sides disagree") }
      guard run > 0 else { continue }
      comparison.restive.append(ours.elapsed / .seconds(1))
      comparison.baseline.append(theirs.elapsed / .seconds(1))
    }
    return comparison
  }
}
