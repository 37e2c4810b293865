import Foundation
import RestiveHTTP
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct DeadlineTests {
  let server: LoopbackServer
  let clock: ManualClock = ManualClock()
  let fiveSeconds: RequestOptions = RequestOptions { $0.deadline = .seconds(5) }

  init() throws { server = try LoopbackServer() }

  @Test func itEndsTheWaitInTheQueue() async throws {
    let client = server.client(queue: RequestQueue(isSuspended: true)) {
      ($0.clock, $0.deadline) = (clock, .seconds(9))
    }
    let task = Task { try await client.post("a") }
    await client.queue.wait { $0.waiting == 1 }
    #expect(await clock.advanceToNextSleeper() == .seconds(9))
    let error = try await failure(TransportError.self) { try await task.value }
    #expect(error.code == .deadlineExceeded && !error.mayHaveReachedServer)
    await client.queue.wait { !$0.isBusy && $0.waiting == 0 }
  }

  @Test(arguments: TransportKind.allCases) func itEndsAnAttemptAfterARedirect(kind: TransportKind) async throws {
    server.on(.post, "a", reply: .redirect(to: "b", status: 307))
    server.on(.post, "b", reply: .never)
    let client = server.client(kind) { $0.clock = clock }
    let task = Task { try await client.post("a", options: fiveSeconds) }
    await server.waitForRequests(2)
    clock.advance(by: .seconds(5))
    let error = try await failure(TransportError.self) { try await task.value }
    #expect(error.code == .deadlineExceeded && error.mayHaveReachedServer)
  }

  @Test func aRetryThatWouldComeTooLateIsNotWaitedFor() async throws {
    server.on(.get, "a", reply: StubResponse(status: 503, headers: ["Retry-After": "3"]))
    let client = server.client { ($0.clock, $0.retry) = (clock, RetryPolicy(maxAttempts: 9)) }
    let task = Task { try await client.get("a", options: fiveSeconds) }
    await client.queue.wait { $0.waiting == 1 }
    clock.advance(by: .seconds(3))
    #expect(try await failure(ResponseError.self) { try await task.value }.status == 503)
    #expect(server.requests.count == 2)
  }

  @Test func oneThatHasPassedSendsNothing() async throws {
    let error = try await failure(TransportError.self) {
      try await server.client().post("a", options: RequestOptions { $0.deadline = .seconds(-1) })
    }
    #expect(error.code == .deadlineExceeded && !error.mayHaveReachedServer && server.requests.isEmpty)
  }

  @Test func cancellingIsStillCancellation() async throws {
    server.on(.get, "a", reply: .never)
    let client = server.client { ($0.clock, $0.deadline) = (clock, .seconds(Int64.max)) }
    let (first, second) = (Task { try await client.get("a") }, Task { try await client.get("a") })
    await server.waitForRequests(2)
    first.cancel()
    await expectCancelled(first)
    await client.cancelAll()
    await expectCancelled(second)
  }

  @Test func aSharedRequestGoesOnForTheOthers() async throws {
    let gate = Gate()
    server.on(.get, "a") { _ in
      await gate.wait()
      return .text("ok")
    }
    let client = server.client { ($0.clock, $0.sharesIdenticalRequests) = (clock, true) }
    let patient = Task { try await client.get("a") }
    await server.waitForRequests(1)
    let hasty = Task { try await client.get("a", options: fiveSeconds) }
    await clock.advanceToNextSleeper()
    #expect(try await failure(TransportError.self) { try await hasty.value }.code == .deadlineExceeded)
    gate.open()
    #expect(try await patient.value.text() == "ok" && server.requests.count == 1)
  }

  @Test func itCoversADownloadButOnlyTheHeadersOfAStream() async throws {
    server.on(.get, "a", reply: StubResponse().failing(.endless))
    server.on(.get, "b", reply: .text(String(repeating: "b", count: 1000)).failing(.stall(afterBytes: 500)))
    let (client, folder) = (server.client { $0.clock = clock }, try Folder())
    let stream = try await client.stream(RESTRequest(.get, "a", options: fiveSeconds))
    let download = Task { try await client.download("b", to: folder["b"], options: fiveSeconds) }
    await server.waitForRequests(2)
    clock.advance(by: .seconds(5))
    #expect(try await failure(TransportError.self) { try await download.value }.code == .deadlineExceeded)
    #expect(try await stream.prefix(20).reduce(0) { count, _ in count + 1 } == 20)
  }

  @Test(arguments: [false, true])
  func onlyWhatAnInterceptorHasPassedOnIsKnownNotToHaveLeft(isPassedOn: Bool) async throws {
    server.on(.post, "a", reply: .never)
    let other = server.client()
    let client = server.client(queue: RequestQueue(isSuspended: true)) {
      $0.clock = clock
      $0.interceptors = [Interceptor { request, next in try await isPassedOn ? next(request) : other.post("a") }]
    }
    let task = Task { try await client.post("a", options: fiveSeconds) }
    if isPassedOn { await client.queue.wait { $0.waiting == 1 } } else { await server.waitForRequests(1) }
    clock.advance(by: .seconds(5))
    let error = try await failure(TransportError.self) { try await task.value }
    #expect(error.code == .deadlineExceeded && error.mayHaveReachedServer == !isPassedOn)
  }

  @Test func aCallerLeavesASharedRequestWhoseRetryWouldComeTooLate() async throws {
    server.on(.get, "a", reply: StubResponse(status: 429, headers: ["Retry-After": "9"]), .text("ok"))
    let client = server.client { ($0.clock, $0.sharesIdenticalRequests, $0.retry) = (clock, true, .standard) }
    let patient = Task { try await client.get("a") }
    await server.waitForRequests(1)
    #expect(try await failure(ResponseError.self) { try await client.get("a", options: fiveSeconds) }.status == 429)
    await clock.advanceToNextSleeper()
    #expect(try await patient.value.text() == "ok" && server.requests.count == 2)
  }
}
