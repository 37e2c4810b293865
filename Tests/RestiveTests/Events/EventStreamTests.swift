import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) final class EventStreamTests: Sendable {
  struct Change: Decodable, Equatable { var seq: Int }

  let server: LoopbackServer
  let client: RESTClient
  let clock: ManualClock = ManualClock()

  init() throws {
    server = try LoopbackServer()
    client = RESTClient(baseURL: server.url)
  }

  deinit { server.stop() }

  var lastEventIDs: [String?] { server.requests.map { $0.headers["Last-Event-ID"] } }

  /// A stub transport hands over each piece as it is, where a socket may join them.
  @Test(arguments: ["\n", "\r", "\r\n"])
  func theRulesHoldWhereverThePiecesEnd(ending: String) async throws {
    let lines = [
      "\u{FEFF}data: first", "data:  é", "data", ": a comment", "unknown: x", "",
      "event: named", "id: 1", "data:a:b", "",
      "id: 2\0", "Data: no", "\u{FEFF}data: no", "data: keeps the id", "",
      "event: forgotten", "id: 3", "",
      "data", "",
      "id", "data: no id", "",
      "id: 9", "data: unfinished",
    ]
    let bytes = Data(lines.map { $0 + ending }.joined().utf8)
    let cuts = (1..<bytes.count).map { [Data(bytes.prefix($0)), Data(bytes.dropFirst($0))] }
    for pieces in cuts + [bytes.map { Data([$0]) }] {
      let transport = StubTransport()
      transport.on(.get, "/events", reply: .stream(pieces))
      let events = try await RESTClient(baseURL: server.url, transport: transport)
        .events("events", using: .serverSent.with { $0.reconnection = .never }).collected
      try #require(
        events == [
          StreamedEvent(data: "first\n é\n"), StreamedEvent(name: "named", id: "1", data: "a:b"),
          StreamedEvent(id: "1", data: "keeps the id"), StreamedEvent(id: "3", data: ""), StreamedEvent(data: "no id"),
        ])
    }
  }

  @Test func itResumesAfterTheLastWholeEventUntilA204() async throws {
    server.on(
      .get, "/events", reply: .events("id: 1\ndata: a\n\nid: 2\ndata: cut"), .events("data: b\n\nid: 3\n\n"),
      .events("id:\ndata: c\n\n"), .noMore)
    let events = try await client.events("events", after: "0", using: .serverSent.eager).collected

    #expect(events.map { "\($0.id ?? "-") \($0.data)" } == ["1 a", "1 b", "- c"])
    #expect(lastEventIDs == ["0", "1", "3", nil])
    #expect(server.requests[0].headers["Accept"] == "text/event-stream")
    #expect(await client.queue.requests().isEmpty)
  }

  @Test func pausesGrowWithFailuresAndObeyTheServer() async throws {
    client.configuration.clock = clock
    server.on(
      .get, "/events", reply: StubResponse(status: 503), StubResponse(status: 502), .events(""),
      StubResponse(status: 429, headers: ["Retry-After": "90"]), .events("data: a\n\n"),
      .events("retry: 2500\nretry: 1x\nretry:\ndata: b\n\n"), StubResponse(status: 500),
      .events("retry: 99999999999999999999\n\n"), .noMore)
    let events = client.events("events", using: .serverSent.with { $0.reconnection.jitter = 0 })
    async let received = events.collected
    var pauses: [Double] = []
    for _ in 0..<8 { pauses.append(await clock.advanceToNextSleeper() / .seconds(1)) }

    #expect(pauses == [1, 2, 4, 90, 1, 2.5, 5, 86_400])
    #expect(try await received.map(\.data) == ["a", "b"])
  }

  @Test func itGivesUpAfterTheAttemptsThatThePolicyAllows() async throws {
    server.on(.get, "/events", reply: StubResponse(status: 503))
    let events = client.events("events", using: .serverSent.eager.with { $0.reconnection.maxAttempts = 3 })
    let error = await #expect(throws: ResponseError.self) { try await events.collected }
    #expect(error?.status == 503)
    #expect(server.requests.count == 3)
  }

  @Test(arguments: [
    StubResponse(status: 404), StubResponse(status: 401), .json(#"{"ok":false}"#), .text("data: a\n\n"),
  ])
  func aRefusalOrAWrongTypeThrows(reply: StubResponse) async throws {
    server.on(.get, "/events", reply: reply)
    let error = await #expect(throws: ResponseError.self) { try await self.client.events("events").collected }
    #expect(error?.response.body == reply.body)
    #expect(error?.description.contains("in place of text/event-stream") == (reply.status == 200))
    #expect(server.requests.count == 1)
  }

  @Test(arguments: ["data: 123456\ndata: 7890\n\n", ":" + String(repeating: "x", count: 100)])
  func anEventPastTheLimitThrowsAfterThoseBeforeIt(text: String) async throws {
    server.on(.get, "/events", reply: .events("data: 1234567890\n\n" + text))
    var events = client.events("events", using: .serverSent.with { $0.maxEventBytes = 10 }).makeAsyncIterator()
    #expect(try await events.next()?.data == "1234567890")
    let error = await #expect(throws: TransportError.self) { try await events.next() }
    #expect(error?.code == .responseTooLarge)
    #expect(try await events.next() == nil)
  }

  @Test func credentialsAreRenewedForEachConnection() async throws {
    let tokens = Locked(["second", "third"][...])
    client.configuration.authentication = .bearer("first") { tokens.withLock { $0.removeFirst() } }
    let refusal = StubResponse(status: 401)
    server.on(.get, "/events", reply: .events("data: a\n\n"), refusal, .events("data: b\n\n"), refusal, .noMore)

    #expect(try await client.events("events", using: .serverSent.eager).collected.count == 2)
    #expect(
      server.requests.map { $0.headers["Authorization"]?.dropFirst(7) } == [
        "first", "first", "second", "second", "third",
      ])
  }

  @Test func silenceForTheTimeoutReconnects() async throws {
    let (feed, causes) = (Feed(), Log<TransportError.Code?>())
    server.on(.get, "/events", reply: feed.response, .noMore)
    let style = StreamStyle.serverSent.eager.with {
      $0.onInterruption = { error, _ in causes.append((error as? TransportError)?.code) }
    }
    let events = client.events("events", using: style, options: RequestOptions(timeout: .milliseconds(200)))
    #expect(try await events.collected == [])
    #expect(causes.values.first == .timedOut)
    feed.end()
  }

  @Test func pingsKeepAStreamOpenPastTheTimeout() async throws {
    let text = String(repeating: ":\n", count: 150) + "data: late\n\n"
    let reply = StubResponse(headers: ["Content-Type": "text/event-stream"], body: Data(text.utf8))
    server.on(.get, "/events", reply: reply.failing(.drip(every: .milliseconds(20))))
    let events = client.events(
      "events", using: .serverSent.with { $0.reconnection = .never }, options: RequestOptions(timeout: .seconds(5)))
    #expect(try await events.collected.map(\.data) == ["late"])
  }

  @Test func anOpenStreamHoldsNoPlaceAndCancelAllEndsIt() async throws {
    let feed = Feed()
    client.queue.maxConcurrentRequests = 1
    server.on(.get, "/events", reply: feed.response)
    server.on(.get, "/other", reply: .text("fine"))
    feed.send("data: a\n\ndata: b\n\n")
    var events = client.events("events").makeAsyncIterator()

    #expect(try await events.next()?.data == "a")
    #expect(try await client.get("other").text() == "fine")
    #expect(await client.cancelAll(matching: "events") == 1)
    await #expect(throws: CancellationError.self) { try await events.next() }
    feed.end()
  }

  @Test func cancelAllReachesAStreamBetweenConnections() async throws {
    client.configuration.clock = clock
    server.on(.get, "/events", reply: .events(""))
    let reading = Task { try await client.events("events").collected }
    await clock.waitForSleeper()
    #expect(await client.cancelAll() == 1)
    await #expect(throws: CancellationError.self) { try await reading.value }
    #expect(server.requests.count == 1)
  }

  @Test func leavingTheLoopEndsTheRequest() async throws {
    let feed = Feed()
    server.on(.get, "/events", reply: feed.response)
    feed.send("data: a\n\n")
    #expect(try await client.events("events").first { _ in true }?.data == "a")
    #expect(await client.queue.activity.contains { $0.unfinished == 0 })
    feed.end()
  }

  @Test func aPostIsSentOnce() async throws {
    server.on(.post, "/answers", reply: .events("data: a\n\n"))
    #expect(try await client.events(for: RESTRequest(.post, "answers")).collected.map(\.data) == ["a"])
    #expect(server.requests.count == 1)
  }

  @Test func linesEndWithTheirConnectionUnlessTheyCanResume() async throws {
    server.on(.get, "/once", reply: .lines("\u{FEFF}{\"seq\":1}\r\n\n \n{\"seq\":\r2}"))
    #expect(try await client.lines(of: Change.self, from: "once").collected.map(\.seq) == [1, 2])

    server.on(.get, "/feed", reply: .lines("{\"seq\":1}\n{\"seq\":2"), .lines("{\"seq\":2}\n"), .noMore)
    let lines = client.lines(of: Change.self, from: "feed", using: .lines(id: "seq", parameter: "after").eager)
    #expect(try await lines.collected.map(\.seq) == [1, 2])
    #expect(server.requests.map(\.target) == ["/once", "/feed", "/feed?after=1", "/feed?after=2"])
  }

  @Test func aLineWithDataAndNoPositionThrowsButAHeartbeatDoesNot() async throws {
    server.on(.get, "/typo", reply: .lines("{\"seq\":1}\n"), .noMore)
    let lines = client.lines(of: Change.self, from: "typo", using: .lines(id: "sequence", parameter: "after").eager)
    let error = await #expect(throws: MappingError.self) { try await lines.collected }
    #expect(error?.path == "sequence")

    server.on(.get, "/feed", reply: .lines("{\"op\":\"ping\"}\n{\"seq\":1}\n"), .noMore)
    let events = client.events("feed", using: .lines(id: "seq", parameter: "after", name: "op").eager)
    #expect(try await events.collected.map(\.id) == [nil, "1"])
  }

  @Test(arguments: ["{\"seq\":\n", "{\"other\":2}\n", "{\"seq\":2"])
  func aLineThatDoesNotFitThrows(line: String) async throws {
    server.on(.get, "/feed", reply: .lines("{\"seq\":1}\n" + line))
    var lines = client.lines(of: Change.self, from: "feed").makeAsyncIterator()
    #expect(try await lines.next() == Change(seq: 1))
    let error = await #expect(throws: MappingError.self) { try await lines.next() }
    #expect(error?.description.contains("/feed") == true)
  }

  @Test func thePauseBeforeAConnectionIsNoPartOfItsDeadline() async throws {
    server.on(.get, "/events", reply: .events("retry: 9000\n\n"), .events("data: a\n\n"))
    client.configure { ($0.clock, $0.deadline) = (clock, .seconds(1)) }
    let interrupted = Gate()
    let style = StreamStyle.serverSent.with { $0.onInterruption = { _, _ in Task { await interrupted.open() } } }
    let first = Task { try await client.events("events", using: style).first { _ in true } }
    await interrupted.wait()
    #expect(await clock.advanceToNextSleeper() > .seconds(1))
    #expect(try await first.value?.data == "a")
  }
}
