/// Finds the elements whose pattern matches a URL, without trying each pattern.
struct PatternIndex<Element: Sendable>: Sendable {
  /// A path's length, with one of its literal segments.
  private struct Landmark: Hashable {
    let count: Int
    let position: Int
    let text: String
  }

  private let entries: [(element: Element, matcher: URLMatcher?)]
  private var byLandmark: [Landmark: [Int]] = [:]
  /// The entries that have no pattern, and so match every URL.
  private var unconditional: [Int] = []

  init(_ elements: [Element], base: AbsoluteURL?, pattern: (Element) -> PathPattern?) {
    entries = elements.map { ($0, pattern($0).map { URLMatcher($0, base: base) }) }
    let landmarks = entries.map { Self.landmarks($0.matcher?.segments.map(\.literal) ?? []) }
    let uses = Dictionary(landmarks.joined().map { ($0, 1) }, uniquingKeysWith: +)
    for (index, own) in landmarks.enumerated() {
      if let rarest = own.min(by: { uses[$0, default: 0] < uses[$1, default: 0] }) {
        byLandmark[rarest, default: []].append(index)
      } else {
        unconditional.append(index)
      }
    }
  }

  /// The matches with their path arguments, in the order of the elements.
  func matches(_ url: AbsoluteURL) -> [(element: Element, arguments: [String: String])] {
    var candidates = unconditional
    if !byLandmark.isEmpty {
      let segments = url.path.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
      candidates += Self.landmarks(segments.map { PercentCoding.decode(Substring($0)) }).flatMap {
        byLandmark[$0] ?? []
      }
    }
    return candidates.sorted().compactMap { index in
      let (element, matcher) = entries[index]
      guard let matcher else { return (element, [:]) }
      return matcher.match(url).map { (element, $0) }
    }
  }

  private static func landmarks(_ segments: [String?]) -> [Landmark] {
    segments.enumerated().compactMap { position, text in
      text.map { Landmark(count: segments.count, position: position, text: $0) }
    }
  }
}
