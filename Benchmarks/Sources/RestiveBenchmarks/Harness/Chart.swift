import Foundation

/// Draws the ratios as bars on a logarithmic scale, to the right of 1 where Restive is faster.
///
/// The picture has its own background, so it can be read on any page, and follows the reader's light or dark setting.
struct Chart {
  struct Bar {
    let name: String
    let baseline: String
    let ratio: Double
  }

  var bars: [Bar] = []

  private static let width: Int = 920
  private static let rowHeight: Int = 24
  private static let top: Int = 72
  private static let plot: ClosedRange<Double> = 520...880
  private static let style: String = """
    text { font-family: Helvetica, Arial, sans-serif; font-size: 13px; fill: #1f2328 }
    .page { fill: #ffffff } .note { fill: #59636e } .grid { fill: #d1d9e0 } .even { fill: #59636e }
    .faster { fill: #0969da } .slower { fill: #bc4c00 }
    @media (prefers-color-scheme: dark) {
      text { fill: #f0f6fc }
      .page { fill: #0d1117 } .note { fill: #9198a1 } .grid { fill: #3d444d } .even { fill: #9198a1 }
      .faster { fill: #4493f8 } .slower { fill: #f0883e }
    }
    """

  /// The powers of two that the scale spans, with room beside the longest bars for their figures.
  private var powers: ClosedRange<Int> {
    let logarithms = bars.map { log2($0.ratio) } + [0]
    let (least, most) = ((logarithms.min() ?? 0) - 0.6, (logarithms.max() ?? 0) + 0.3)
    return Int(least.rounded(.down))...Int(most.rounded(.up))
  }

  var svg: String {
    let bottom = Self.top + bars.count * Self.rowHeight
    let title = "Restive's speed, as a multiple of the baseline's"
    // Eight lines at most, so that their labels stand apart.
    let grid = powers.filter { $0.isMultiple(of: (powers.count + 7) / 8) }
    let lines =
      [
        #"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 \#(Self.width) \#(bottom + 16)" role="img">"#,
        "<title>\(title)</title>", "<style>\n\(Self.style)\n</style>",
        rectangle("page", x: 0...Self.width, y: 0...bottom + 16), text(title, x: 16, y: 28, #"font-weight="bold""#),
        text("Workload", x: 16, y: Self.top - 12, #"class="note""#),
        text("Baseline", x: 300, y: Self.top - 12, #"class="note""#),
      ] + grid.flatMap { gridLine(at: pow(2, Double($0)), to: bottom) }
      + bars.indices.flatMap { row(bars[$0], at: Self.top + $0 * Self.rowHeight) }
    return lines.joined(separator: "\n") + "\n</svg>\n"
  }

  private func gridLine(at ratio: Double, to bottom: Int) -> [String] {
    let x = position(of: ratio)
    return [
      rectangle(ratio == 1 ? "even" : "grid", x: x...x + 1, y: Self.top - 4...bottom),
      text(String(format: "%.3gx", ratio), x: x, y: Self.top - 12, #"class="note" text-anchor="middle""#),
    ]
  }

  private func row(_ bar: Bar, at y: Int) -> [String] {
    let (even, end, isFaster) = (position(of: 1), position(of: bar.ratio), bar.ratio >= 1)
    // The figure stands on a patch of the page, so that no line of the grid runs through it.
    let label = isFaster ? end + 2 : end - 42
    return [
      text(bar.name, x: 16, y: y + 16), text(bar.baseline, x: 300, y: y + 16, #"class="note""#),
      rectangle(isFaster ? "faster" : "slower", x: min(even, end)...max(even, end) + 1, y: y + 4...y + 19),
      rectangle("page", x: label...label + 40, y: y + 4...y + 19), text(bar.ratio.asRatio, x: label + 4, y: y + 16),
    ]
  }

  private func position(of ratio: Double) -> Int {
    let share = (log2(ratio) - Double(powers.lowerBound)) / Double(powers.count - 1)
    return Int(Self.plot.lowerBound + share * (Self.plot.upperBound - Self.plot.lowerBound))
  }

  private func rectangle(_ kind: String, x: ClosedRange<Int>, y: ClosedRange<Int>) -> String {
    #"<rect class="\#(kind)" x="\#(x.lowerBound)" y="\#(y.lowerBound)" width="\#(x.count - 1)" height="\#(y.count - 1)"/>"#
  }

  private func text(_ words: String, x: Int, y: Int, _ attributes: String = "") -> String {
    let escaped = words.replacing("&", with: "&amp;").replacing("<", with: "&lt;")
    return #"<text x="\#(x)" y="\#(y)" \#(attributes)>\#(escaped)</text>"#
  }
}
