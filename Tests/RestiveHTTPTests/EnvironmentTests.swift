import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct EnvironmentTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  @Test func reachabilityFollowsTheMonitorAndTheHost() async throws {
    server.on(.get, "a", reply: StubResponse())
    let monitor = NetworkMonitor(.wifi)
    let client = RESTClient(baseURL: server.url, network: monitor)
    var statuses = client.reachability.makeAsyncIterator()
    #expect(await statuses.next()?.link == .wifi)
    monitor.report(.offline)
    #expect(await statuses.next()?.isReachable == false)
    monitor.report(.cellular)
    #expect(await statuses.next()?.link == .cellular)
    #expect(server.requests.isEmpty)

    server.stop()
    _ = try? await client.get("a")
    #expect(await statuses.next()?.isHostUnreachable == true)
    try server.restart()
    try await client.get("a")
    #expect(await statuses.next()?.isReachable == true)
  }

  @Test func aServerOnThisMachineIsReachableWhateverTheSystemSays() async {
    #expect(await server.client().reachability.first { _ in true }?.isReachable == true)
  }

  @Test func requestsAreHeldWhileOfflineAndReleasedWithinTheLimit() async throws {
    server.on(.get, "a", reply: StubResponse())
    let monitor = NetworkMonitor(.offline)
    let client = server.client(queue: RequestQueue(maxConcurrentRequests: 1, heldWhileOffline: monitor))
    let batch = client.batch(Array(repeating: RESTRequest(.get, "a"), count: 4))
    await client.queue.wait { $0.waiting == 4 }
    #expect(server.requests.isEmpty)
    monitor.report(.wifi)
    #expect(try await batch.values.count == 4)
    #expect(server.requests.map(\.connection) == [1, 1, 1, 1])
  }

  private func start(_ method: HTTPMethod, _ policy: BackgroundPolicy, in lifecycle: AppLifecycle) async
    -> Task<RESTResponse, any Error>
  {
    let (client, count) = (server.client { $0.lifecycle = lifecycle }, server.requests.count)
    let task = Task {
      try await client.send(RESTRequest(method, "a", options: RequestOptions { $0.background = policy }))
    }
    await server.waitForRequests(count + 1)
    return task
  }

  @Test func enteringTheBackgroundCancelsOnlyRequestsThatAskForIt() async throws {
    let (gate, lifecycle) = (Gate(), AppLifecycle())
    server.on(nil, "a") { _ in
      await gate.wait()
      return StubResponse()
    }
    let cancelled = await start(.get, .cancel, in: lifecycle)
    let others = [await start(.get, .ignore, in: lifecycle), await start(.post, .requeue, in: lifecycle)]
    lifecycle.didEnterBackground()
    await expectCancelled(cancelled)
    gate.open()
    for task in others { #expect(try await task.value.isSuccess) }
    #expect(server.requests.count == 3)
  }

  @Test func aRequeuedRequestStartsAgainWhenTheAppIsActive() async throws {
    server.on(.get, "a", reply: .never, .text("again"))
    let lifecycle = AppLifecycle()
    let task = await start(.get, .requeue, in: lifecycle)
    lifecycle.didEnterBackground()
    await server.waitUntilDisconnected()
    #expect(server.requests.count == 1)
    lifecycle.didBecomeActive()
    #expect(try await task.value.text() == "again")
  }

  @Test func aContinuingRequestBorrowsTimeAndGivesItBack() async throws {
    server.on(.get, "a", reply: StubResponse(), .never)
    let (expiries, returns) = (Recorder<@Sendable () -> Void>(), Recorder<Int>())
    let lifecycle = AppLifecycle { expire in
      expiries.add(expire)
      return { returns.add(1) }
    }
    lifecycle.didEnterBackground()
    #expect(try await start(.get, .continue, in: lifecycle).value.isSuccess)
    let slow = await start(.get, .continue, in: lifecycle)
    #expect(returns.values.count == 1)
    expiries.values[1]()
    await expectCancelled(slow)
    #expect(returns.values.count == 2)
  }
}
