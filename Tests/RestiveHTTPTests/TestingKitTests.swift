import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct TestingKitTests {
  struct Broken: Error {}

  @Test(arguments: [true, false]) func stubsMatchByMethodAndPatternAndRecordRequests(onASocket: Bool) async throws {
    let (server, transport) = (try LoopbackServer(), StubTransport())
    let host: any StubHost = onASocket ? server : transport
    let client = RESTClient(baseURL: server.url, transport: onASocket ? nil : transport)
    func status(_ method: HTTPMethod, _ path: RequestPath) async throws -> Int {
      try await client.send(RESTRequest(method, path, options: RequestOptions { $0.acceptedStatuses = Set(200..<600) }))
        .status
    }
    host.on(nil, "/users/:id", reply: StubResponse(status: 201), StubResponse(status: 202))
    host.on(.put, "users/:id") {
      try .json(encoding: ["id": $0.arguments["id"], "q": $0.query["q"], "n": $0.value()["n"]?.string])
    }
    host.on(.delete, "users/:id") { _ in throw Broken() }

    let echo = try await client.put("users/a%20b?q=x%2By", parameters: ["n": "1"]).value()
    #expect(["id", "q", "n"].map { echo[$0]?.string } == ["a b", "x+y", "1"])
    #expect(try await [status(.get, "users/1"), status(.post, "users/2"), status(.get, "users/3")] == [201, 202, 202])
    #expect(try await [status(.delete, "users/1"), status(.get, "users")] == [500, 404])
    #expect(host.requests.map(\.path) == ["/users/a%20b", "/users/1", "/users/2", "/users/3", "/users/1", "/users"])

    host.stubs.reset()
    #expect(host.requests.isEmpty)
    #expect(try await status(.get, "users/1") == 404)
    withExtendedLifetime(server) {}
  }

  @Test func stoppingAServerDropsTheRequestsItHolds() async throws {
    let server = try LoopbackServer()
    server.on(.post, "a") { _ in
      await Gate().wait()
      return StubResponse()
    }
    let client = server.client()
    let task = Task { try await client.post("a") }
    await server.waitForRequests(1)
    server.stop()
    #expect(try await failure(TransportError.self) { try await task.value }.code == .connectionLost)
    await server.waitUntilDisconnected()
  }

  @Test func aManualClockWakesSleepersOnlyWhenTheirTimeHasCome() async throws {
    let clock = ManualClock()
    let sleeper = Task { try await clock.sleep(for: .seconds(10)) }
    #expect(await clock.waitForSleeper() == .seconds(10))
    clock.advance(by: .seconds(4))
    #expect(await clock.advanceToNextSleeper() == .seconds(6))
    try await sleeper.value
    #expect(clock.now.offset == .seconds(10))
  }
}
