import Foundation
import RestiveHTTP
import Testing

@Suite struct PathPatternTests {
  static let matches: [(String, String, [String: String]?)] = [
    ("/crates", "/crates", [:]),
    ("/crates/:id", "/crates/42", ["id": "42"]),
    ("yards/:yard/crates/:id", "yards/north/crates/42", ["yard": "north", "id": "42"]),
    ("/crates/:id", "/crates/42?full=1", ["id": "42"]),
    ("/crates/:id/", "/crates/42/", ["id": "42"]),
    ("/crates/:id", "/crates/42/lids", nil),
    ("/crates/:id", "/crates", nil),
    ("/crates/:id", "/crates/", nil),
    ("/crates", "/crates/", nil),
    ("/crates/:id", "/barrels/42", nil),
    ("/tags/:tag", "/tags/dry%20goods", ["tag": "dry goods"]),
    ("/tags/:tag", "/tags/in%2Fout", ["tag": "in/out"]),
    ("/tags/:tag", "/tags/c++", ["tag": "c++"]),
    ("/crates/:id\\.json", "/crates/42.json", ["id": "42"]),
    ("/crates/:id\\.json", "/crates/42.xml", nil),
    ("/yards/:yard.code/crates", "/yards/N4/crates", ["yard.code": "N4"]),
    ("/crates", "/Crates", nil),
    ("größe/:n", "gr%C3%B6%C3%9Fe/1", ["n": "1"]),
    ("files/:name\\.:type", "files/a.tar.gz", ["name": "a", "type": "tar.gz"]),
    ("jobs/:id\\:cancel", "jobs/7:cancel", ["id": "7"]),
    ("http://depot.example:8080/:id", "http://depot.example:8080/7", ["id": "7"]),
  ]

  static let fillings: [(String, [String: String], String?)] = [
    ("/crates", ["id": "1"], "/crates"),
    ("/crates/:id", ["id": "42"], "/crates/42"),
    ("yards/:yard/crates/:id/", ["id": "42", "yard": "north"], "yards/north/crates/42/"),
    ("/yards/:yard.code/crates/:id", ["id": "5", "yard.code": "N4"], "/yards/N4/crates/5"),
    ("/crates/:id\\.json", ["id": "42"], "/crates/42.json"),
    ("/tags/:tag", ["tag": "dry goods"], "/tags/dry%20goods"),
    ("/tags/:tag", ["tag": "in/out?#"], "/tags/in%2Fout%3F%23"),
    ("/tags/:tag", ["tag": "crème"], "/tags/cr%C3%A8me"),
    ("/tags/:tag", ["tag": "a-b_c.d~e"], "/tags/a-b_c.d~e"),
    ("/find?q=:term", ["term": "nuts&bolts"], "/find?q=nuts%26bolts"),
    ("/crates/:id", ["name": "oak"], nil),
    ("/folders/:name/files", ["name": "q3/50% off?"], "/folders/q3%2F50%25%20off%3F/files"),
    ("/find?q=:term", ["term": ""], "/find?q="),
    ("/crates/:id", ["id": ""], nil),
    ("/crates/:id", ["id": "."], nil),
    ("/crates/:id", ["id": ".."], nil),
  ]

  @Test(arguments: matches) func matchingGivesDecodedArguments(
    pattern: String, path: String, expected: [String: String]?
  ) {
    #expect(PathPattern(pattern).match(path) == expected)
  }

  @Test(arguments: fillings) func fillingEscapesOrThrows(pattern: String, values: [String: String], expected: String?) {
    #expect((try? PathPattern(pattern).path { values[$0] }) == expected.map(RequestPath.init(raw:)))
  }

  @Test func theQueryIsAddedOnRequest() {
    let arguments = PathPattern("crates/:id?q=:term").match("crates/7?q=a+b&id=9&full=1", includingQuery: true)
    #expect(arguments == ["id": "7", "q": "a b", "term": "a b", "full": "1"])
  }

  @Test func escapingCanBeTurnedOffButNotToClimb() throws {
    let pattern: PathPattern = "files/:path"
    #expect(try pattern.path(escaping: false) { _ in "docs/a.txt" } == "files/docs/a.txt")
    #expect(throws: RouteError.self) { try pattern.path(escaping: false) { _ in "docs/../../admin" } }
    #expect(throws: RouteError.self) { try pattern.path(escaping: false) { _ in "%2E%2e/admin" } }
  }

  @Test(arguments: [
    ("crates/:id", true), ("/v2/crates/:id", true), ("../v2/crates/:id", true), ("/crates/:id", false),
    ("https://depot.example/v2/crates/:id", true), ("https://other.example/v2/crates/:id", false),
  ])
  func patternsAreRelativeToTheBase(pattern: String, matches: Bool) throws {
    let base = try AbsoluteURL("https://depot.example/v2/", relativeTo: nil)
    let matcher = URLMatcher(PathPattern(pattern), base: base)
    #expect(matcher.match(try AbsoluteURL("crates/7?x=1", relativeTo: base)) == (matches ? ["id": "7"] : nil))
    #expect(matcher.match(try AbsoluteURL("http://depot.example/v2/crates/7", relativeTo: nil)) == nil)
  }

  @Test func anyValueIsMatchedBackAndAnyPatternPrintsBack() throws {
    let alphabet = Array("ab1_/.:%?#\\ é+&=") + ["\u{301}"]
    var random = SeededGenerator(seed: 2)
    let pattern: PathPattern = "a/:value/b"
    let texts = (0..<1000).map { _ in random.text(from: alphabet) }
    let misprinted = texts.filter { PathPattern(PathPattern($0).description) != PathPattern($0) }
    let mismatched = try texts.filter { text in
      pattern.match(try pattern.path { _ in "x" + text }.text) != ["value": "x" + text]
    }
    #expect(misprinted == [] && mismatched == [])
  }
}
