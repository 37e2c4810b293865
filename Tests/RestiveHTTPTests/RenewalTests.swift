import Foundation
import RestiveHTTP
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct RenewalTests {
  let server: LoopbackServer
  let client: RESTClient

  init() throws {
    server = try LoopbackServer()
    server.on(nil, "a") { StubResponse(status: $0.headers["Authorization"] == "Bearer new" ? 200 : 401) }
    client = server.client()
    client.configuration.authentication = .bearer("old") { [unowned client] in
      try await client.post("token", options: RequestOptions { $0.authentication = .anonymous }).text()
    }
  }

  @Test(arguments: [StubResponse.dropConnection, StubResponse(status: 503), StubResponse(status: 429)])
  func aPassingFailureIsRetriedAndIsNoReasonToSignIn(reply: StubResponse) async throws {
    server.on(.post, "token", reply: reply, reply, .text("new"))
    let error = try await failure(TransportError.self) { try await client.post("a") }
    #expect(error.code == .renewalInterrupted && !error.mayHaveReachedServer && !"\(error)".contains("Sign in"))
    try await client.post("a", options: .init(retry: .immediate))
  }

  @Test func aRefusedGrantIsNotRetried() async throws {
    server.on(.post, "token", reply: StubResponse(status: 400))
    let error = try await failure(TransportError.self) { try await client.get("a", options: .init(retry: .immediate)) }
    #expect(error.code == .authenticationFailed && server.targets == ["/a", "/token"])
  }

  @Test(arguments: ["timeout", "deadline", "cancellation"])
  func aRenewalOutlivesTheCallThatStartedIt(ending: String) async throws {
    let (gate, clock) = (Gate(), ManualClock())
    server.on(.post, "token") { _ in
      await gate.wait()
      return .text("new")
    }
    client.configuration.clock = clock
    let options = RequestOptions {
      $0.deadline = .seconds(1)
      if ending == "timeout" { $0.timeout = .milliseconds(20) }
    }
    // A stub gives the 401, which the short timeout therefore cannot forestall.
    let stubs = StubTransport()
    stubs.on(.get, "a", reply: StubResponse(status: 401))
    let twin = RESTClient(configuration: client.configuration, transport: stubs)
    let hasty = Task { try await twin.get("a", options: options) }
    await server.waitForRequests(1)
    if ending == "cancellation" {
      hasty.cancel()
      await expectCancelled(hasty)
    } else {
      if ending == "deadline" { clock.advance(by: .seconds(1)) }
      let error = try await failure(TransportError.self) { try await hasty.value }
      #expect(error.code == (ending == "timeout" ? .timedOut : .deadlineExceeded) && !error.mayHaveReachedServer)
    }
    gate.open()
    try await client.get("a")
    #expect(server.targets.count { $0 == "/token" } == 1)
  }

  @Test func anAnonymousRequestCarriesOnlyItsOwnHeaders() async throws {
    server.on(.get, "open", reply: StubResponse(status: 302, headers: ["Set-Cookie": "s=1", "Location": "a"]))
    server.on(.get, "plain", reply: StubResponse())
    client.configuration.headers = ["X-API-Key": "k", "Accept": "text/plain"]
    var options = RequestOptions(headers: ["X-Token": "own"])
    options.authentication = .anonymous
    #expect(try await failure(ResponseError.self) { try await client.get("open", options: options) }.status == 401)
    try await client.get("plain")
    let names = ["Authorization", "Cookie", "X-API-Key", "X-Token", "Accept"]
    let anonymous = [nil, nil, nil, "own", "text/plain"]
    #expect(
      server.requests.map { request in names.map { request.headers[$0] } }
        == [anonymous, anonymous, ["Bearer old", "s=1", "k", nil, "text/plain"]])
  }
}
