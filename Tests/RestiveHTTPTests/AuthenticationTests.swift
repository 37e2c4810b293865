import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct AuthenticationTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  struct SignedOut: Error {}

  private var authorizations: [String?] { server.requests.map { $0.headers["Authorization"] } }

  @Test func credentialsAreSentUpFrontAndCanChange() async throws {
    server.on(.get, "a", reply: StubResponse())
    let client = server.client { $0.authentication = .basic(user: "ann", password: "pä:ss") }
    try await client.get("a")
    client.configuration.authentication = .bearer("one")
    try await client.get("a")
    try await client.get("a", options: RequestOptions { $0.authentication = .bearer("two") })
    try await client.get("a", options: .init(headers: ["authorization": "token three"]))
    #expect(authorizations == ["Basic YW5uOnDDpDpzcw==", "Bearer one", "Bearer two", "token three"])
  }

  @Test func credentialsNeedAnOrigin() async throws {
    server.on(.get, "", reply: StubResponse())
    let client = RESTClient(baseURL: nil) { $0.authentication = .bearer("t") }
    #expect(try await failure(RouteError.self) { try await client.get(RequestPath(server.url)) }.code == .noBaseURL)
    for origin in [server.url, try #require(URL(string: "https://depot.example"))] {
      client.configuration.authentication = .bearer("t").scoped(to: origin)
      try await client.get(RequestPath(server.url))
    }
    #expect(authorizations == ["Bearer t", nil])
  }

  @Test(arguments: [
    (Authentication.bearer(""), "token is empty"), (.bearer(" \n"), "token is empty"),
    (.basic(user: "ann:hunter2", password: ""), "holds a colon"),
  ])
  func unusableCredentialsAreRefusedByName(authentication: Authentication, cause: String) async throws {
    let client = server.client { $0.authentication = authentication }
    let error = try await failure(RouteError.self) { try await client.get("a") }
    #expect(error.description.contains(cause) && !error.description.contains("hunter2") && server.requests.isEmpty)
  }

  @Test func anEmptyTokenIsFetchedWhenTheServerAsks() async throws {
    server.on(.get, "a") { StubResponse(status: $0.headers["Authorization"] == nil ? 401 : 200) }
    try await server.client { $0.authentication = .bearer("") { "first" } }.get("a")
    let client = server.client { $0.authentication = .bearer("") { "" } }
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == .authenticationFailed && "\(error.underlying as Any)".contains("token is empty"))
    #expect(authorizations == [nil, "Bearer first", nil])
  }

  @Test(
    arguments: [
      (#"Bearer error="no realm=x, here", REALM = "api""#, "api"), ("Custom subrealm=x, realm=api, n=1", "api"),
      (#"Negotiate YQ==, Basic realm="api""#, "api"), ("Bearer scope=realm", nil),
    ] as [(String, String?)])
  func theRealmIsFoundAmongOtherParameters(header: String, realm: String?) async throws {
    server.on(.get, "a", reply: StubResponse(status: 401, headers: ["WWW-Authenticate": header]))
    let realms = Recorder<String?>()
    let provider = Authentication.onChallenge { challenge in
      realms.add(challenge.realm)
      return nil
    }
    _ = try await failure(ResponseError.self) { try await server.client { $0.authentication = provider }.get("a") }
    #expect(realms.values == [realm])
  }

  /// Eight calls get 401 for the token "old", the last of them only after the first has ended.
  private func eightCalls(
    _ kind: TransportKind? = nil, accepting valid: String, refresh: @escaping @Sendable () throws -> String
  ) async -> [Result<RESTResponse, any Error>] {
    let (late, refreshes) = (Gate(), Recorder<Int>())
    server.on(.get, ":n") { [server] request in
      if request.headers["Authorization"] == valid { return .text(request.path) }
      await server.waitForRequests(8)
      if request.path == "/7" { await late.wait() }
      return StubResponse(status: 401)
    }
    let client = server.client(kind) {
      $0.authentication = .bearer("old") {
        refreshes.add(1)
        return try refresh()
      }
    }
    let batch = client.batch((0..<8).map { RESTRequest(.get, "\($0)") })
    for await _ in batch.completions { late.open() }
    #expect(refreshes.values.count == 1)
    server.stubs.reset()
    return await batch.results
  }

  @Test(arguments: TransportKind.allCases) func oneRefreshServesEveryCall(kind: TransportKind) async throws {
    let results = await eightCalls(kind, accepting: "Bearer new") { "new" }
    #expect(try results.map { try $0.get().text() } == (0..<8).map { "/\($0)" })
  }

  @Test func aRefusedNewTokenFailsEveryCall() async throws {
    for result in await eightCalls(accepting: "nothing", refresh: { "new" }) {
      #expect(try await failure(ResponseError.self) { try result.get() }.status == 401)
    }
  }

  @Test func aFailedRefreshFailsEveryCall() async throws {
    for result in await eightCalls(accepting: "nothing", refresh: { throw SignedOut() }) {
      let error = try await failure(TransportError.self) { try result.get() }
      #expect(error.code == .authenticationFailed && error.underlying is SignedOut && !error.mayHaveReachedServer)
    }
  }

  @Test(arguments: [200, 401]) func aRefreshCanUseTheSameClientAtALimitOfOne(status: Int) async throws {
    server.on(.post, "token", reply: .text("new", status: status))
    server.on(.post, "a") { StubResponse(status: $0.headers["Authorization"] == "Bearer new" ? 201 : 401) }
    let client = server.client { $0.maxConcurrentRequests = 1 }
    client.configuration.authentication = .bearer("old") { [unowned client] in try await client.post("token").text() }
    #expect((try? await client.post("a").status) == (status == 200 ? 201 : nil))
    #expect(server.targets == (status == 200 ? ["/a", "/token", "/a"] : ["/a", "/token"]))
  }

  @Test func aRefreshThatHangsIsGivenUp() async throws {
    let stubs = StubTransport()
    stubs.on(.get, "a", reply: StubResponse(status: 401))
    let client = RESTClient(baseURL: server.url, transport: stubs) {
      $0.timeout = .milliseconds(20)
      $0.authentication = .bearer("old") {
        await Gate().wait()
        return "new"
      }
    }
    #expect(try await failure(TransportError.self) { try await client.get("a") }.code == .authenticationFailed)
  }

  @Test(arguments: TransportKind.allCases) func aProviderAnswersChallengesByOriginAndRealm(kind: TransportKind)
    async throws
  {
    server.on(.get, ":realm") { request in
      let challenge: HTTPHeaders = ["WWW-Authenticate": #"Basic realm="\#(request.arguments["realm"] ?? ""), \"x\"""#]
      return request.headers["Authorization"] == nil ? .text("no", status: 401, headers: challenge) : .text("in")
    }
    let challenges = Recorder<AuthenticationChallenge>()
    let client = server.client(kind) {
      $0.authentication = .onChallenge { challenge in
        challenges.add(challenge)
        return challenge.realm == #"staff, "x""# ? .basic(user: "a", password: "b") : nil
      }
    }
    #expect(try await failure(ResponseError.self) { try await client.get("other") }.response.text() == "no")
    #expect(try await client.get("staff").text() == "in")
    try await client.get("staff")
    #expect(authorizations == [nil, nil, "Basic YTpi", "Basic YTpi"])
    #expect(challenges.values.last?.scheme == "basic")
    #expect(challenges.values.last?.origin == "http://127.0.0.1:\(server.port)")
  }
}
