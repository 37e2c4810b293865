import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct RetryTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  @Test(arguments: TransportKind.allCases) func aPostThatMayHaveArrivedIsNeverRepeated(kind: TransportKind) async throws
  {
    server.on(nil, "warm", reply: StubResponse())
    server.on(.post, "orders", reply: .dropConnection)
    let client = server.client(kind) { $0.retry = .immediate }
    try await client.post("warm")
    let error = try await failure(TransportError.self) { try await client.post("orders", parameters: ["n": 1]) }
    #expect(error.code == .connectionLost && error.mayHaveReachedServer)
    #expect(server.targets == ["/warm", "/orders"])
  }

  @Test(arguments: TransportKind.allCases) func aGetOrAMarkedPostIsRepeated(kind: TransportKind) async throws {
    server.on(.get, "a", reply: .dropConnection, .dropConnection, .text("got"))
    server.on(.post, "a", reply: .dropConnection, .text("posted"))
    let client = server.client(kind) { $0.retry = .immediate }
    #expect(try await client.get("a").text() == "got")
    let body = Data.pattern(count: 200_000)
    let marked = RESTRequest(.post, "a", body: .data(body), options: RequestOptions { $0.isSafeToRepeat = true })
    #expect(try await client.send(marked).text() == "posted")
    #expect(server.requests.last?.body == body)
  }

  @Test func aGetMarkedAsUnsafeIsNotRepeatedUnlessARedirectMadeIt() async throws {
    server.on(.get, "once", reply: .dropConnection, .dropConnection, StubResponse())
    server.on(.post, "a", reply: .redirect(to: "once", status: 303))
    let (client, options) = (server.client { $0.retry = .immediate }, RequestOptions { $0.isSafeToRepeat = false })
    _ = try await failure(TransportError.self) { try await client.get("once", options: options) }
    try await client.post("a", options: options)
    #expect(server.targets == ["/once", "/a", "/once", "/once"])
  }

  @Test func aPostThatNeverLeftIsRepeated() async throws {
    server.on(.post, "a", reply: .text("ok"))
    server.stop()
    let clock = ManualClock()
    let client = server.client { ($0.retry, $0.clock) = (.standard, clock) }
    async let response = client.post("a")
    await clock.waitForSleeper()
    try server.restart()
    await clock.advanceToNextSleeper()
    #expect(try await response.text() == "ok")
  }

  @Test(arguments: [
    (HTTPMethod.get, 503, RetryPolicy?.none, 1), (.get, 503, .immediate, 3), (.get, 404, .immediate, 1),
    (.post, 503, .immediate, 1),
  ])
  func onlyChosenStatusesOfSafeRequestsAreRetried(method: HTTPMethod, status: Int, policy: RetryPolicy?, count: Int)
    async throws
  {
    server.on(method, "a", reply: StubResponse(status: status))
    let request = RESTRequest(method, "a", options: .init(retry: policy))
    #expect(try await failure(ResponseError.self) { try await server.client().send(request) }.status == status)
    #expect(server.requests.count == count)
  }

  private func pauses(_ count: Int, policy: RetryPolicy) async -> [Duration] {
    let clock = ManualClock()
    let client = server.client { ($0.retry, $0.clock) = (policy, clock) }
    let task = Task { try await client.get("a") }
    var pauses: [Duration] = []
    for _ in 0..<count { pauses.append(await clock.advanceToNextSleeper()) }
    await #expect(throws: ResponseError.self) { try await task.value }
    return pauses
  }

  @Test func pausesDoubleUpToTheLimitAndJitterShortensThem() async {
    server.on(.get, "a", reply: StubResponse(status: 503))
    var policy = RetryPolicy(maxAttempts: 5, initialDelay: .seconds(1), maxDelay: .seconds(5), jitter: 0)
    let plain = await pauses(4, policy: policy)
    #expect(plain == [.seconds(1), .seconds(2), .seconds(4), .seconds(5)])
    policy.jitter = 0.5
    let jittered = await pauses(4, policy: policy)
    #expect(jittered != plain && zip(jittered, plain).allSatisfy { ($1 / 2...$1).contains($0) })
  }

  @Test func retryAfterIsObeyedUnlessItAsksForTooMuch() async {
    let dated: HTTPHeaders = ["Date": "Fri, 17 May 2024 09:30:15 GMT", "Retry-After": "Fri, 17 May 2024 09:30:27 GMT"]
    server.on(
      .get, "a", reply: StubResponse(status: 429, headers: ["Retry-After": "7"]),
      StubResponse(status: 503, headers: dated),
      StubResponse(status: 503, headers: ["Retry-After": "99999999999999999999999"]))
    #expect(await pauses(2, policy: RetryPolicy(maxAttempts: 9)) == [.seconds(7), .seconds(12)])
    #expect(server.requests.count == 3)
  }

  @Test(arguments: [(509, 3), (529, 3), (600, 3), (501, 1), (511, 1), (499, 1)])
  func anUnknownServerErrorCountsAs500(status: Int, attempts: Int) async throws {
    let stubs = StubTransport()
    stubs.on(.get, "a", reply: StubResponse(status: status))
    let client = RESTClient(baseURL: URL(string: "https://depot.example"), transport: stubs)
    client.configuration.retry = .immediate
    #expect(try await failure(ResponseError.self) { try await client.get("a") }.status == status)
    #expect(stubs.requests.count == attempts)

    client.configuration.retry.statuses = [503]
    _ = try? await client.get("a")
    #expect(stubs.requests.count == attempts + 1)
  }
}
