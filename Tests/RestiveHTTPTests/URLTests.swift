import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite struct URLTests {
  static let resolutions: [(String, String, String)] = [
    ("https://depot.example/api/v3/", "crates", "https://depot.example/api/v3/crates"),
    ("https://depot.example/api/v3/", "crates/", "https://depot.example/api/v3/crates/"),
    ("https://depot.example/api/v3/", "/crates", "https://depot.example/crates"),
    ("https://depot.example/api/v3/", "/crates/", "https://depot.example/crates/"),
    ("https://depot.example/api/v3/", "crates?size=large", "https://depot.example/api/v3/crates?size=large"),
    ("https://depot.example/api/v3/", "https://other.example/ping", "https://other.example/ping"),
    ("https://depot.example/api/v3", "crates", "https://depot.example/api/v3/crates"),
    ("https://depot.example/api/v3", "/crates", "https://depot.example/crates"),
    ("https://depot.example", "crates/7", "https://depot.example/crates/7"),
    ("https://depot.example/api/v3/", "../v2/crates", "https://depot.example/api/v2/crates"),
    ("https://depot.example/api/v3/", "./crates", "https://depot.example/api/v3/crates"),
    ("https://depot.example/api/v3/", "files/a%2Fb%20c", "https://depot.example/api/v3/files/a%2Fb%20c"),
    ("https://depot.example/api/v3/", "", "https://depot.example/api/v3/"),
    ("http://depot.example:8081/api/", "/health", "http://depot.example:8081/health"),
    ("https://depot.example/a/b/", "../../../x/./y/..", "https://depot.example/x/"),
    ("https://depot.example/a/", "//other.example/x", "https://other.example/x"),
    ("https://depot.example/a/", "?page=2#top", "https://depot.example/a/?page=2"),
    (
      "https://depot.example/a/", "größe 1/50%?q=[a b]",
      "https://depot.example/a/gr%C3%B6%C3%9Fe%201/50%25?q=%5Ba%20b%5D"
    ),
    ("https://depot.example/a/", "./jobs:run", "https://depot.example/a/jobs:run"),
    ("https://depot.example/a/", "HTTPS://Other.Example:443", "https://other.example/"),
    ("https://depot.example/a/", "http://[::1]:8080/x", "http://[::1]:8080/x"),
    ("https://depot.example/a/", "https://bücher.example/x", "https://xn--bcher-kva.example/x"),
  ]

  let client: RESTClient = RESTClient(baseURL: URL(string: "https://depot.example/v2"), transport: StubTransport())

  @Test(arguments: resolutions) func pathsResolveAgainstTheBase(base: String, path: String, expected: String) throws {
    let client = RESTClient(baseURL: URL(string: base))
    #expect(try client.url(for: RequestPath(raw: path)).absoluteString == expected)
  }

  @Test func theExamplesOfRFC3986Resolve() throws {
    let base = try AbsoluteURL("http://a/b/c/d;p?q", relativeTo: nil)
    let examples = """
      g /b/c/g  ./g /b/c/g  g/ /b/c/g/  /g /g  ?y /b/c/d;p?y  g?y /b/c/g?y  #s /b/c/d;p?q  g#s /b/c/g  ;x /b/c/;x
      g;x?y#s /b/c/g;x?y  . /b/c/  ./ /b/c/  .. /b/  ../ /b/  ../g /b/g  ../.. /  ../../g /g  ../../../../g /g
      /./g /g  /../g /g  g. /b/c/g.  .g /b/c/.g  g.. /b/c/g..  ..g /b/c/..g  ./../g /b/g  ./g/. /b/c/g/
      g/./h /b/c/g/h  g/../h /b/c/h  g;x=1/./y /b/c/g;x=1/y  g;x=1/../y /b/c/y  g?y/../x /b/c/g?y/../x  g#s/../x /b/c/g
      g?y#s /b/c/g?y  g;x /b/c/g;x  ../../ /  ../../../g /g  g?y/./x /b/c/g?y/./x  g#s/./x /b/c/g
      """.split(whereSeparator: \.isWhitespace)
    for index in stride(from: 0, to: examples.count, by: 2) {
      #expect(try AbsoluteURL(String(examples[index]), relativeTo: base).text == "http://a\(examples[index + 1])")
    }
    #expect(try ["", "//g"].map { try AbsoluteURL($0, relativeTo: base).text } == [base.text, "http://g/"])
    for refused in ["g:h", "http:g"] {
      #expect(throws: AbsoluteURL.Refusal.self) { try AbsoluteURL(refused, relativeTo: base) }
    }
  }

  @Test func queriesAndFormsAreEscapedOnTheWire() async throws {
    let server = try LoopbackServer()
    server.on(.post, "a", reply: StubResponse())
    for parameters in [["team": "r&d + ops=100%", "tags": ["å"]], [:]] as [Parameters] {
      try await server.client().send(RESTRequest(.post, "a", query: parameters, body: .form(parameters)))
    }
    let escaped = "team=r%26d%20%2B%20ops%3D100%25&tags%5B%5D=%C3%A5"
    #expect(server.targets == ["/a?\(escaped)", "/a"] && server.requests.map(\.text) == [escaped, ""])
    #expect(server.requests[0].headers["Content-Type"] == "application/x-www-form-urlencoded")
  }

  @Test func parametersFollowAQueryInThePath() throws {
    #expect(try client.url(for: "a?x=%2f", query: ["y": 2, "z": nil]).absoluteString.hasSuffix("/v2/a?x=%2f&y=2"))
  }

  @Test func arrayAndBooleanStylesCanBeChosen() throws {
    let query: Parameters = ["id": [1, 2], "all": true]
    client.configuration.formStyle = URLFormStyle(arrays: .repeated, booleans: .digits)
    #expect(try client.url(for: "a", query: query).query() == "id=1&id=2&all=1")
    client.configuration.formStyle = URLFormStyle(arrays: .commas, booleans: .words)
    #expect(try client.url(for: "a", query: query).query(percentEncoded: false) == "id=1,2&all=true")
  }

  @Test func interpolatedValuesStayOneSegment() throws {
    enum Order: String { case newest = "new est" }
    let (name, date, empty) = ("q3/50% off?", Date(timeIntervalSince1970: 0), "")
    let url = try client.url(for: "/folders/\(name)/\(7)/\(raw: "a/b")?sort=\(Order.newest)&since=\(date)&q=\(empty)")
    #expect(url.path() == "/folders/q3%2F50%25%20off%3F/7/a/b")
    #expect(url.query() == "sort=new%20est&since=1970-01-01T00%3A00%3A00Z&q=")
  }

  @Test(arguments: ["", ".", ".."]) func aValueThatLeavesItsSegmentIsRefused(value: String) async throws {
    let error = try await failure(RouteError.self) { try await client.delete("users/\(value)") }
    #expect(error.code == .invalidPathValue)
    #expect(error.description.hasPrefix("DELETE https://depot.example/"))
  }

  @Test(arguments: [
    "file:///tmp/a", "ftp://depot.example/", "mailto:a", "http:a", "http://", "http://a:99999/", "http://a b/",
    "http://a:+1/", "http://[zz]/", "https://ann:hunter2@depot.example/", "http://a\\b/",
  ])
  func onlyValidHTTPURLsAreSent(text: String) async throws {
    let error = try await failure(RouteError.self) { try await client.get(RequestPath(raw: text)) }
    #expect(error.code == .invalidURL)
    #expect(!error.description.contains("hunter2"))
  }

  @Test func withoutABaseOnlyAbsoluteURLsWork() async throws {
    client.baseURL = nil
    #expect(try client.url(for: "https://other.example/a").absoluteString == "https://other.example/a")
    #expect(try await failure(RouteError.self) { try await client.get("a") }.code == .noBaseURL)
    client.baseURL = URL(string: "depot.example/v2")
    #expect(try await failure(RouteError.self) { try await client.get("a") }.description.contains("The base URL"))
  }

  @Test func aMissedLeadingSlashIsPointedOut() async throws {
    let dropped = try await failure(ResponseError.self) { try await client.get("/carts") }
    #expect(dropped.description.contains("leading slash dropped /v2 "))
    let plain = try await failure(ResponseError.self) { try await client.get("carts") }
    #expect(!plain.description.contains("slash"))
  }

  @Test(arguments: ["carts/7", "/carts", "https://depot.example/v2/carts"])
  func aWholePathThatWasEscapedIsPointedOut(path: String) async throws {
    let whole = try await failure(ResponseError.self) { try await client.get("\(path)") }
    #expect(whole.description.contains(#"write "\(raw: path)""#))
    let value = try await failure(ResponseError.self) { try await client.get("files/\(path)?next=\(path)") }
    #expect(!value.description.contains("raw:"))
  }

  @Test(arguments: [
    ("https://a.example/x?token=hun;ter?2&page=1", "https://a.example/x?token=REDACTED&page=1"),
    ("app://done#access_token=hunter2&n=1", "app://done#access_token=REDACTED&n=1"),
    ("/x;jsessionid=hunter2", "/x;jsessionid=REDACTED"), ("x?next=/y?code=hunter2", "x?next=/y?code=REDACTED"),
    ("<?n=1>; rel=prev, <?key=hunter2&n=3>; rel=next", "<?n=1>; rel=prev, <?key=REDACTED&n=3>; rel=next"),
    ("https://ann:hun/ter#2@a.example/x", "https://REDACTED@a.example/x"),
    ("https://ann:hunter2@a.example/@bo", "https://REDACTED@a.example/@bo"),
    ("https://a.example:81/keys/@bo=1?n=1", "https://a.example:81/keys/@bo=1?n=1"),
  ])
  func secretsAreHiddenAnywhereInAURL(url: String, shown: String) {
    #expect(RequestPath(raw: url).description == shown)
  }

  @Test func anyTextGivesAURLThatReadsBackOrAnError() {
    let alphabet = Array("ab/.:%2F?#@[]\\ é\n&=") + ["\u{301}"]
    var random = SeededGenerator(seed: 1)
    let texts = (0..<1500).map { ["", "http://", "//"][$0 % 3] + random.text(from: alphabet) }
    let urls = texts.compactMap { try? client.url(for: RequestPath(raw: $0)) }
    let changed = urls.filter { (try? client.url(for: RequestPath($0))) != $0 }
    #expect(changed == [] && urls.count > 500)
  }
}
