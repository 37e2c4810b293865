import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct PacingTests {
  let server: LoopbackServer
  let clock: ManualClock = ManualClock()

  init() throws { server = try LoopbackServer() }

  private func pause(_ seconds: Int, status: Int = 429) -> StubResponse {
    StubResponse(status: status, headers: ["Retry-After": "\(seconds)"])
  }

  private func gets(_ count: Int) -> [RESTRequest] { (0..<count).map { RESTRequest(.get, "\($0)") } }

  @Test(arguments: TransportKind.allCases, [429, 503, 403])
  func retryAfterHoldsItsOriginAndNoOther(kind: TransportKind, status: Int) async throws {
    let other = try LoopbackServer()
    other.on(.get, "", reply: StubResponse())
    server.on(.get, ":n", reply: pause(5, status: status), StubResponse())
    let client = server.client(kind) { ($0.clock, $0.maxConcurrentRequests) = (clock, 1) }
    _ = try await failure(ResponseError.self) { try await client.get("first") }

    let batch = client.batch(gets(3))
    await client.queue.wait { $0.waiting == 3 }
    try await client.get(RequestPath(other.url))
    #expect(server.requests.count == 1)
    #expect(await clock.advanceToNextSleeper() == .seconds(5))
    #expect(try await batch.values.count == 3)
  }

  @Test(arguments: [(429, 31), (404, 5), (200, 5), (429, 0)])
  func otherAnswersHoldNothing(status: Int, seconds: Int) async throws {
    server.on(.get, "a", reply: pause(seconds, status: status), StubResponse())
    let client = server.client { $0.clock = clock }
    _ = try? await client.get("a")
    try await client.get("a")
  }

  @Test func aHeldRequestCanBeCancelled() async throws {
    server.on(.get, "a", reply: pause(5))
    let client = server.client { ($0.clock, $0.retry) = (clock, .standard) }
    let task = Task { try await client.get("a") }
    await clock.waitForSleeper()
    #expect(await client.cancelAll() == 1)
    await expectCancelled(task)
    await client.queue.wait { !$0.isBusy && $0.waiting == 0 && $0.running == 0 }
  }

  @Test func afterAPauseOneRequestGoesFirstAndASlowOneIsNotWaitedFor() async throws {
    let gate = Gate()
    server.on(.get, ":n") { _ in
      await gate.wait()
      return StubResponse()
    }
    server.on(.get, "first", reply: pause(5))
    let client = server.client { $0.clock = clock }
    _ = try? await client.get("first")
    let batch = client.batch(gets(20))
    await client.queue.wait { $0.waiting == 20 }

    await clock.advanceToNextSleeper()
    await client.queue.wait { $0.running == 1 && $0.waiting == 19 }
    #expect(await clock.advanceToNextSleeper() == .seconds(1))
    await client.queue.wait { $0.running == 2 && $0.waiting == 18 }
    gate.open()
    #expect(try await batch.values.count == 20)
  }

  @Test(arguments: [(40, 1000), (1, 25), (1, 500)])
  func aBatchLearnsAServersRate(allowance: Int, milliseconds: Int) async throws {
    let window = Locked((start: clock.now, used: 0))
    server.on(.get, ":n") { _ in
      let isAllowed = window.withLock {
        if $0.start.duration(to: clock.now) >= .milliseconds(milliseconds) { $0 = (clock.now, 0) }
        $0.used += 1
        return $0.used <= allowance
      }
      return isAllowed ? StubResponse() : pause(1)
    }
    let client = server.client { ($0.clock, $0.retry) = (clock, .standard) }
    let time = Task {
      while !Task.isCancelled {
        // Time passes only while every request is back in the queue.
        await client.queue.wait { $0.waiting > 0 && $0.waiting == $0.unfinished && $0.running == 0 }
        await clock.advanceToNextSleeper()
        // The sleeper may be an alarm that was just called off, so no request is sure to follow. This starts any that may.
        await client.queue.resume()
      }
    }
    defer { time.cancel() }
    #expect(try await client.batch(gets(300)).values.count == 300)
    #expect(server.requests.count < 350)
  }

  @Test func aRateLimitSpacesStartsAfterItsBurstForAllClientsOfAQueue() async throws {
    server.on(.get, ":n", reply: StubResponse())
    let client = server.client { ($0.clock, $0.rateLimit) = (clock, RateLimit(4, per: .seconds(1), burst: 3)) }
    let twin = RESTClient(configuration: client.configuration, queue: client.queue)
    _ = try await client.batch(gets(3)).values
    let batch = twin.batch(gets(4))
    for count in 3..<7 {
      await client.queue.wait { $0.waiting == 7 - count && $0.running == 0 }
      #expect(server.requests.count == count)
      #expect(await clock.advanceToNextSleeper() == .milliseconds(250))
    }
    #expect(try await batch.values.count == 4)
  }

  @Test func requestsUnderARateLimitStartByPriority() async throws {
    server.on(.get, ":n", reply: StubResponse())
    let client = server.client { ($0.clock, $0.rateLimit) = (clock, RateLimit(1, per: .seconds(1))) }
    try await client.get("first")
    async let low = client.get("low", options: .init(priority: .low))
    await client.queue.wait { $0.waiting == 1 }
    async let high = client.get("high", options: .init(priority: .high))
    await client.queue.wait { $0.waiting == 2 }
    await clock.advanceToNextSleeper()
    _ = try await high
    await clock.advanceToNextSleeper()
    _ = try await low
    #expect(server.targets == ["/first", "/high", "/low"])
  }

  @Test(arguments: [
    RateLimit(0, per: .seconds(1)), RateLimit(1, per: .zero), RateLimit(1, per: .seconds(1), burst: .min),
  ])
  func aRateLimitThatLetsNothingThroughIsRefused(limit: RateLimit) async throws {
    let error = try await failure(RouteError.self) { try await server.client { $0.rateLimit = limit }.get("a") }
    #expect(error.description.contains("rateLimit"))
  }

  @Test func longTransfersLeaveAPlace() async throws {
    let (gate, folder) = (Gate(), try Folder())
    server.on(nil, "long") { _ in
      await gate.wait()
      return StubResponse()
    }
    server.on(.get, "short", reply: StubResponse())
    let client = server.client { $0.maxConcurrentRequests = 3 }
    let uploads = client.batch(Array(repeating: RESTRequest(.put, "long", body: .data(Data(count: 2 << 20))), count: 2))
    let downloads = (0..<2).map { number in Task { try await client.download("long", to: folder["\(number)"]) } }
    await client.queue.wait { $0.running == 2 && $0.waiting == 2 }
    try await client.get("short")
    gate.open()
    _ = try await uploads.values
    for download in downloads { _ = try await download.value }
  }

  @Test func theSettingsAreSaved() throws {
    var settings = RESTClient.Configuration()
    (settings.rateLimit, settings.deadline) = (RateLimit(3, per: .seconds(2)), .seconds(9))
    settings.connectTimeout = .seconds(4)
    let restored = try JSONDecoder().decode(RESTClient.Configuration.self, from: JSONEncoder().encode(settings))
    #expect(restored.rateLimit == settings.rateLimit && restored.deadline == .seconds(9))
    #expect(restored.connectTimeout == .seconds(4))
  }

  @Test func aChangedRateLimitHoldsForWaitingAndNewRequests() async throws {
    server.on(.get, ":n", reply: StubResponse())
    let client = server.client { ($0.clock, $0.rateLimit) = (clock, RateLimit(1, per: .seconds(60))) }
    try await client.get("first")
    let waiting = Task { try await client.get("waiting") }
    await clock.waitForSleeper()
    client.configuration.rateLimit = RateLimit(1, per: .seconds(1))
    clock.advance(by: .seconds(1))
    _ = try await waiting.value
    client.configuration.rateLimit = RateLimit(10, per: .seconds(1))
    async let next = client.get("next")
    await client.queue.wait { $0.waiting == 1 }
    clock.advance(by: .milliseconds(100))
    _ = try await next
  }

  @Test func aRateLimitThatBecomesInvalidLeavesWaitingRequestsTheirOwn() async throws {
    server.on(.get, ":n", reply: StubResponse())
    let client = server.client { ($0.clock, $0.rateLimit) = (clock, RateLimit(1, per: .seconds(1))) }
    try await client.get("first")
    async let waiting = client.get("waiting")
    await clock.waitForSleeper()
    client.configuration.rateLimit = RateLimit(0, per: .seconds(1))
    clock.advance(by: .seconds(1))
    _ = try await waiting
  }

  @Test(arguments: [nil, RateLimit(10, per: .seconds(1))])
  func aClientIsNotHeldByAnothersRateLimit(limit: RateLimit?) async throws {
    server.on(.get, ":n", reply: pause(1), StubResponse())
    let slow = server.client { ($0.clock, $0.rateLimit) = (clock, RateLimit(1, per: .seconds(60))) }
    let fast = server.client(queue: slow.queue) { ($0.clock, $0.rateLimit) = (clock, limit) }
    _ = try? await slow.get("first")
    let held = Task { try await slow.get("held") }
    defer { held.cancel() }
    await slow.queue.wait { $0.waiting == 1 }
    async let free = fast.get("free")
    await slow.queue.wait { $0.waiting == 2 }
    clock.advance(by: .seconds(1))
    _ = try await free
    #expect(server.targets == ["/first", "/free"])
  }

  @Test(arguments: [false, true]) func slowTransfersDoNotHoldBackTheResumption(areUploads: Bool) async throws {
    server.on(.get, ":n", reply: pause(1), StubResponse())
    server.on(.get, "slow/body", reply: .text(String(repeating: "b", count: 1000)).failing(.stall(afterBytes: 500)))
    server.on(.put, "slow/body", reply: .never)
    let client = server.client { ($0.clock, $0.timeout) = (clock, .seconds(6000)) }
    _ = try? await client.get("first")
    let request =
      areUploads ? RESTRequest(.put, "slow/body", body: .data(Data(count: 2 << 20))) : RESTRequest(.get, "slow/body")
    let slow = client.batch(Array(repeating: request, count: 5))
    defer { slow.cancel() }
    await client.queue.wait { $0.waiting == 5 }
    clock.advance(by: .seconds(1))
    try await client.get("short")
  }

  @Test(arguments: [false, true]) func aPauseIsKeptWhateverBecomesOfItsCall(isCut: Bool) async throws {
    let answer = StubResponse.text("slow down", status: 429, headers: ["Retry-After": "5"])
    server.on(.get, "a", reply: isCut ? answer.failing(.wrongLength(missingBytes: 4)) : answer, StubResponse())
    let client = server.client { $0.clock = clock }
    _ = try? await client.get("a", options: .init(retry: isCut ? nil : RetryPolicy(maxDelay: .seconds(1))))
    async let next = client.get("a")
    #expect(await clock.advanceToNextSleeper() == .seconds(5))
    _ = try await next
  }
}
