import Foundation
import RestiveHTTP

/// A pattern and, on the next line, a text that serves as a path and as a value.
let seeds: [String] = [
  "repos/:owner/:repo/issues\nrepos/a%2Fb/c/issues?x=1", "/files/:id\\.json\n/files/42.json", ":a-:b\\:c/\nx-y:c/",
  "find/:shelf.code?q=:term&all=1\nfind/ö?q=a+b&all=1#top",
]

func check(_ input: Data) throws {
  let lines = input.split(separator: 0x0A, maxSplits: 1).map { String(decoding: $0, as: UTF8.self) }
  guard let source = lines.first, let text = lines.last else { return }
  let pattern = PathPattern(source)
  require(PathPattern(pattern.description) == pattern, "a pattern survives its description")
  _ = pattern.match(text, includingQuery: true)
  if let arguments = pattern.match(text) {
    require(Set(arguments.keys).isSubset(of: pattern.keys), "a match gives only the pattern's keys")
  }
  do {
    _ = try pattern.path(escaping: false) { _ in text }
  } catch is RouteError {}

  let plain = PathPattern("a/:key/b")
  guard let filled = try? plain.path(filledBy: { _ in text }) else { return }
  require(plain.match(filled.text) == ["key": text], "a value stays one segment")
}
