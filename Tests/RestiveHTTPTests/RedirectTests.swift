import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct RedirectTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  @Test(arguments: TransportKind.allCases) func credentialsStayWithTheirOrigin(kind: TransportKind) async throws {
    let other = try LoopbackServer()
    other.on(.get, "x", reply: .text("there"))
    server.on(.get, "crates", reply: StubResponse(status: 301, headers: ["Location": "/crates/", "Set-Cookie": "s=1"]))
    server.on(.get, "crates/", reply: .redirect(to: "\(other.url)x"))
    let client = server.client(kind) {
      $0.authentication = .bearer("t")
      $0.headers = ["X-App": "depot", "X-API-Key": "k"]
    }
    let response = try await client.get("crates", options: .init(headers: ["Private-Token": "p"]))
    #expect(response.url == other.url.appending(path: "x") && response.request.path == "/crates")
    try await client.get(RequestPath(response.url))

    let names = ["Authorization", "X-API-Key", "Private-Token", "Cookie", "X-App"]
    #expect(names.map { server.requests[1].headers[$0] } == ["Bearer t", "k", "p", "s=1", "depot"])
    #expect(other.requests.count == 2)
    for request in other.requests { #expect(names.map { request.headers[$0] } == [nil, nil, nil, nil, "depot"]) }
  }

  @Test(
    arguments: TransportKind.allCases,
    [
      "POST 301 GET", "POST 302 GET", "PUT 302 PUT", "PUT 303 GET", "POST 307 POST", "PATCH 308 PATCH",
    ])
  func theMethodAndBodyFollowTheStatus(kind: TransportKind, rule: String) async throws {
    let words = rule.split(separator: " ").map(String.init)
    server.on(nil, "a/b", reply: .redirect(to: "../c?x=1", status: try #require(Int(words[1]))))
    server.on(nil, "c", reply: StubResponse())
    try await server.client(kind).send(RESTRequest(HTTPMethod(words[0]), "a/b", parameters: ["n": 1]))
    let last = try #require(server.requests.last)
    #expect(last.method.rawValue == words[2] && last.target == "/c?x=1")
    #expect(last.text == (last.method == .get ? "" : #"{"n":1}"#))
    #expect((last.headers["Content-Type"] == nil) == (last.method == .get))
  }

  @Test(arguments: TransportKind.allCases) func aLoopEndsAtTheLimit(kind: TransportKind) async throws {
    server.on(.get, "a", reply: .redirect(to: "a"))
    let client = server.client(kind) { $0.maxRedirects = 3 }
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == .tooManyRedirects && error.description.contains("maxRedirects, which is 3"))
    #expect(server.requests.count == 4)

    client.configuration.maxRedirects = 0
    #expect(try await failure(ResponseError.self) { try await client.get("a") }.status == 302)
  }

  @Test(arguments: ["file:///nowhere", "ftp://depot.example/", "http://depot.example/a"])
  func otherSchemesAndDowngradesAreNotFollowed(location: String) async throws {
    let stubs = StubTransport()
    stubs.on(.get, "a", reply: .redirect(to: location))
    let client = RESTClient(baseURL: URL(string: "https://depot.example"), transport: stubs)
    #expect(try await failure(TransportError.self) { try await client.get("a") }.code == .redirectRefused)
    #expect(stubs.requests.count == 1)
  }

  @Test func aFailureAfterARedirectDoesNotRepeatThePost() async throws {
    let stopped = try LoopbackServer()
    stopped.stop()
    server.on(.post, "orders", reply: .redirect(to: stopped.url.absoluteString, status: 303))
    let client = server.client { $0.retry = .immediate }
    let error = try await failure(TransportError.self) { try await client.post("orders") }
    #expect(error.code == .cannotConnect && error.mayHaveReachedServer)
    #expect(server.requests.count == 1)
    withExtendedLifetime(stopped) {}
  }

  @Test func theGetAfterAWriteCarriesNothingAboutThatWrite() async throws {
    server.on(.put, "a", reply: .redirect(to: "b", status: 303))
    server.on(.get, "b", reply: StubResponse())
    let own: HTTPHeaders = ["If-None-Match": "*", "If-Match": "\"1\"", "Digest": "d", "Content-MD5": "m", "X-App": "x"]
    try await server.client().put("a", parameters: ["n": 1], options: .init(headers: own))
    #expect(own.map { server.requests[1].headers[$0.name] } == [nil, nil, nil, nil, "x"])
  }

  @Test(arguments: [302, 303]) func aRangeKeepsItsCondition(status: Int) async throws {
    server.on(.get, "a", reply: .redirect(to: "b", status: status))
    server.on(.get, "b", reply: StubResponse())
    let own: HTTPHeaders = ["Range": "bytes=4-", "If-Range": "\"1\""]
    try await server.client().get("a", options: .init(headers: own))
    #expect(own.map { server.requests[1].headers[$0.name] } == own.map(\.value))
  }

  @Test(arguments: [true, false]) func defaultCredentialsDoNotGoWhereAServerPoints(hasBase: Bool) async throws {
    let other = try LoopbackServer()
    for host in [server, other] { host.on(.get, "", reply: StubResponse()) }
    let client = RESTClient(baseURL: hasBase ? server.url : nil) { $0.headers = ["X-API-Key": "k", "Host": "home"] }
    try await client.get(RequestPath(server.url))
    try await client.get(RequestPath(other.url), options: RequestOptions(headers: ["Host": "own"]).withoutCredentials)
    #expect(["X-API-Key", "Host"].map { server.requests[0].headers[$0] } == ["k", "home"])
    #expect(["X-API-Key", "Host"].map { other.requests[0].headers[$0] } == [nil, "127.0.0.1:\(other.port)"])
  }
}
