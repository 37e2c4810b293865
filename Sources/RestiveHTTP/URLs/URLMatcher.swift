/// A pattern resolved against a base URL, ready to be matched against many URLs.
package struct URLMatcher: Sendable {
  package let pattern: PathPattern
  /// `nil` when the pattern is relative and there is no base; it then starts at the root of any origin.
  private let origin: Origin?
  /// The whole path, from the empty segment before its first slash.
  package let segments: [PatternSegment]

  package init(_ pattern: PathPattern, base: AbsoluteURL?) {
    self.pattern = pattern
    let empty = PatternSegment([], plusIsSpace: false)
    let written = pattern.segments
    let path: [PatternSegment]
    if written.count > 2, written[1] == empty, let scheme = written[0].literal, let host = written[2].literal,
      let root = try? AbsoluteURL("\(scheme)//\(host)", relativeTo: base)
    {
      origin = root.origin
      path = written.count == 3 ? [empty] : Array(written[3...])
    } else if written.count > 1, written[0] == empty {
      origin = base?.origin
      path = Array(written[1...])
    } else {
      origin = base?.origin
      path =
        (base?.directory ?? "").split(separator: "/", omittingEmptySubsequences: false).dropFirst().dropLast()
        .map { PatternSegment([.literal(String($0))], plusIsSpace: false) } + written
    }
    segments = [empty] + AbsoluteURL.removingDotSegments(from: path, empty: empty, text: \.literal)
  }

  /// Returns the decoded arguments, or `nil` for another path or origin.
  package func match(_ url: AbsoluteURL, includingQuery: Bool = false) -> [String: String]? {
    guard origin == nil || origin == url.origin,
      var arguments = PatternSegment.match(segments, against: url.path[...].utf8)
    else { return nil }
    if includingQuery, let query = url.query { pattern.addArguments(fromQuery: query, to: &arguments) }
    return arguments
  }
}
