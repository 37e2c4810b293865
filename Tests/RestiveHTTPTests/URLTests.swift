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

  static let forms: [(String, String)] = [
    (#"{}"#, ""),
    (#"{"count": 3, "name": "oak"}"#, "count=3&name=oak"),
    (#"{"note": ""}"#, "note="),
    (#"{"note": "keep dry"}"#, "note=keep%20dry"),
    (#"{"sum": "1+1=2&more"}"#, "sum=1%2B1%3D2%26more"),
    (#"{"town": "Århus"}"#, "town=%C3%85rhus"),
    (#"{"full name": "x"}"#, "full%20name=x"),
    (#"{"code": "a-b_c.d~e"}"#, "code=a-b_c.d~e"),
    (#"{"delta": -4, "weight": 2.5}"#, "delta=-4&weight=2.5"),
    (#"{"sizes": ["s", "l", "m"]}"#, "sizes%5B%5D=s&sizes%5B%5D=l&sizes%5B%5D=m"),
    (#"{"crate": {"id": 7, "wood": "oak"}}"#, "crate%5Bid%5D=7&crate%5Bwood%5D=oak"),
    (
      #"{"rows": [{"n": 1, "q": 2}, {"n": 3, "q": 4}]}"#,
      "rows%5B%5D%5Bn%5D=1&rows%5B%5D%5Bq%5D=2&rows%5B%5D%5Bn%5D=3&rows%5B%5D%5Bq%5D=4"
    ),
    (#"{"team": "r&d + ops=100%"}"#, "team=r%26d%20%2B%20ops%3D100%25"),
  ]

  let client: RESTClient = RESTClient(baseURL: URL(string: "https://depot.example/v2"), transport: StubTransport())

  @Test(arguments: resolutions) func pathsResolveAgainstTheBase(base: String, path: String, expected: String) throws {
    let client = RESTClient(baseURL: URL(string: base))
    #expect(try client.url(for: RequestPath(raw: path)).absoluteString == expected)
  }

  @Test(arguments: forms) func queriesAndFormsAreEscapedOnTheWire(json: String, expected: String) async throws {
    let server = try LoopbackServer()
    server.on(.post, "a", reply: StubResponse())
    let parameters = Parameters(try JSONValue(parsing: Data(json)))
    try await server.client().send(RESTRequest(.post, "a", query: parameters, body: .form(parameters)))
    #expect(server.targets == [expected.isEmpty ? "/a" : "/a?\(expected)"])
    #expect(server.requests[0].text == expected)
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

  @Test func anyTextGivesAURLThatReadsBackOrAnError() {
    let alphabet = Array("ab/.:%2F?#@[]\\ é\n&=") + ["\u{301}"]
    var random = SeededGenerator(seed: 1)
    let texts = (0..<1500).map { ["", "http://", "//"][$0 % 3] + random.text(from: alphabet) }
    let urls = texts.compactMap { try? client.url(for: RequestPath(raw: $0)) }
    let changed = urls.filter { (try? client.url(for: RequestPath($0))) != $0 }
    #expect(changed == [] && urls.count > 500)
  }
}
