import Foundation

/// Prints a Markdown table, one row as each workload ends.
struct Report {
  private static let columns: [(title: String, width: Int)] = [
    ("Workload", 38), ("Baseline", 26), ("Restive ms", 10), ("Baseline ms", 11), ("Ratio", 6), ("Spread", 11),
    ("Target", 11),
  ]

  private let settings: Settings
  private var chart: Chart = Chart()
  private var failures: Int = 0
  private var misses: Int = 0

  /// Times from a small or unoptimised run say nothing about the targets.
  private var judgesTargets: Bool {
    #if DEBUG
      false
    #else
      !settings.isQuick
    #endif
  }

  init(_ settings: Settings) {
    self.settings = settings
    row(Self.columns.map(\.title))
    row(Self.columns.map { String(repeating: "-", count: $0.width) })
  }

  mutating func add(_ workload: Workload) async {
    guard let rounds = await attempt(workload.name, workload.run)?.sorted(by: { $0.ratio < $1.ratio }) else { return }
    let result = rounds.median
    let times = [result.restive, result.baseline].map { String(format: "%.2f", ($0.min() ?? 0) * 1000) }
    let ratios = rounds.count > 1 ? rounds.map(\.ratio) : result.pairRatios
    let spread = [ratios.first, ratios.last].map { ($0 ?? 0).asRatio.dropLast() }.joined(separator: "-")
    let target = workload.target.map { String(format: "%.2gx", $0) + verdict(isMet: result.ratio >= $0) } ?? ""
    row([workload.name, workload.baseline] + times + [result.ratio.asRatio, spread, target])
    chart.bars.append(Chart.Bar(name: workload.name, baseline: workload.baseline, ratio: result.ratio))
  }

  /// Begins the second table, of figures that have a limit rather than a baseline.
  func startGauges() {
    print()
    row(["Workload", "Measure", "Figure", "Limit"])
    row(Self.columns.prefix(4).map { String(repeating: "-", count: $0.width) })
  }

  mutating func add(_ gauge: Gauge) async {
    guard let figure = await attempt(gauge.name, gauge.run)?.sorted().median else { return }
    let limit = gauge.limit.map { String(format: "%.0f", $0) + verdict(isMet: figure <= $0) } ?? ""
    row([gauge.name, gauge.measure, String(format: "%.1f", figure), limit])
  }

  /// Gives the result of each round.
  private mutating func attempt<Value>(_ name: String, _ run: (Settings) async throws -> Value) async -> [Value]? {
    do {
      var results: [Value] = []
      for _ in 0..<settings.rounds { results.append(try await run(settings)) }
      return results
    } catch let skip as Skip {
      row([name, "SKIPPED: \(skip.reason)"])
    } catch {
      failures += 1
      row([name, "FAILED: \(error)"])
    }
    return nil
  }

  private mutating func verdict(isMet: Bool) -> String {
    guard judgesTargets else { return "" }
    if !isMet { misses += 1 }
    return isMet ? " met" : " MISSED"
  }

  /// Returns whether every workload gave the right results. A missed target shows in the table and fails nothing.
  func finish() throws -> Bool {
    if let file = settings.chart { try Data(chart.svg.utf8).write(to: file) }
    print("\nBest of \(settings.runs) at scale \(settings.scale).", terminator: " ")
    print(
      settings.rounds > 1
        ? "Each row is the median of \(settings.rounds) rounds, and the spread is that of their ratios."
        : "The spread is that of the ratios of paired runs.")
    print("\(failures) failed; " + (judgesTargets ? "\(misses) missed." : "targets are judged in full release runs."))
    return failures == 0
  }

  private func row(_ cells: [String]) {
    let padded = zip(cells, Self.columns).map { $0 + String(repeating: " ", count: max(0, $1.width - $0.count)) }
    print("| " + padded.joined(separator: " | ") + " |")
    fflush(nil)
  }
}

extension Array {
  /// The middle of a sorted list that is not empty, or the lower of its two middles.
  fileprivate var median: Element { self[(count - 1) / 2] }
}

extension Double {
  var asRatio: String { String(format: self < 2 ? "%.2fx" : "%.1fx", self) }
}
