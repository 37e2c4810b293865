import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct FaultTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  /// After any fault, the queue is empty and the client still works.
  private func expectRecovery(_ client: RESTClient) async throws {
    server.requestFault = nil
    server.on(.get, "healthy", reply: .text("ok"))
    #expect(await client.queue.requests().isEmpty)
    #expect(try await client.get("healthy", options: .init(timeout: .seconds(60))).text() == "ok")
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited }) func aCutAtAnyByteIsAnError(kind: TransportKind)
    async throws
  {
    let whole = "HTTP/1.1 200 Stub\r\nContent-Length: 5\r\n\r\nhello".utf8.count
    let client = server.client(kind) { $0.maxConcurrentRequests = 1 }
    for count in 0..<whole {
      for fault in [NetworkFault.close(afterBytes: count), .reset(afterBytes: count)] {
        server.on(.post, "a", reply: StubResponse(body: Data("hello")).failing(fault))
        let error = try await failure(TransportError.self) { try await client.post("a") }
        #expect(error.code == .connectionLost || error.code == .malformedResponse, "\(fault): \(error)")
        #expect(error.mayHaveReachedServer)
      }
    }
    #expect(server.requests.count == 2 * whole)
    try await expectRecovery(client)
  }

  @Test(
    arguments: TransportKind.allCases,
    [NetworkFault.stall(), .stall(afterBytes: 20), .stall(afterBytes: 500), .drip(every: .milliseconds(20))])
  func aSlowAnswerTimesOut(kind: TransportKind, fault: NetworkFault) async throws {
    server.on(.get, "a", reply: StubResponse(body: .pattern(count: 100_000)).failing(fault))
    let client = server.client(kind) { $0.timeout = .milliseconds(150) }
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == .timedOut)
    #expect(error.description.contains("0.15 seconds"))
    try await expectRecovery(client)
  }

  @Test(
    arguments: TransportKind.allCases,
    [
      (NetworkFault.close(), TransportError.Code.connectionLost), (.reset(), .connectionLost),
      (.wrongLength(missingBytes: 3), .connectionLost), (.brokenChunks, .malformedResponse),
      (.brokenGzip, .malformedResponse), (.endless, .responseTooLarge),
      (.raw(Data("not HTTP at all\r\n\r\n")), .malformedResponse),
      (.raw(Data("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n")), .connectionLost),
    ])
  func aBrokenAnswerIsNeverASuccess(kind: TransportKind, sample: (fault: NetworkFault, code: TransportError.Code))
    async throws
  {
    server.on(.get, "a", reply: StubResponse.text("hello").failing(sample.fault))
    let client = server.client(kind) { $0.maxResponseBytes = 1 << 20 }
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == sample.code || kind.isLimited, "\(error)")
    try await expectRecovery(client)

    let stubs = StubTransport()
    stubs.on(.get, "a", reply: StubResponse().failing(sample.fault))
    let stubbed = RESTClient(configuration: client.configuration, transport: stubs)
    _ = try await failure(TransportError.self) { try await stubbed.get("a") }
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited }) func gzipThatStopsEarlyIsAnError(
    kind: TransportKind
  ) async throws {
    server.on(.get, "a", reply: StubResponse(headers: ["Content-Encoding": "gzip"], body: .gzippedLetters.dropLast(30)))
    #expect(
      try await failure(TransportError.self) { try await server.client(kind).get("a") }.code == .malformedResponse)
  }

  @Test(arguments: TransportKind.allCases) func anAnnouncedSizePastTheLimitIsRefusedAtOnce(kind: TransportKind)
    async throws
  {
    let huge = StubResponse(headers: ["Content-Length": "99999999999"], body: .pattern(count: 1000))
    server.on(.get, "a", reply: huge.failing(.stall(afterBytes: 1000)))
    #expect(try await failure(TransportError.self) { try await server.client(kind).get("a") }.code == .responseTooLarge)
    await server.waitUntilDisconnected()
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited }, [(1, 200_000), (2000, 100)])
  func oversizedHeadersAreRefused(kind: TransportKind, shape: (count: Int, length: Int)) async throws {
    var response = StubResponse()
    for index in 0..<shape.count {
      response.headers.add(String(repeating: "x", count: shape.length), for: "X-\(index)")
    }
    server.on(.get, "a", reply: response)
    let error = try await failure(TransportError.self) { try await server.client(kind).get("a") }
    #expect(error.code == .responseTooLarge)
    #expect(error.description.contains("65536 bytes"))
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited }) func interimAnswersFoldedHeadersAndTrailersAreRead(
    kind: TransportKind
  ) async throws {
    let wire =
      "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200\r\nX-A: one\r\n two\r\nTransfer-Encoding: chunked\r\n\r\n"
      + "2\r\nab\r\n0\r\nX-Late: 1\r\n\r\n"
    server.on(.get, "a", reply: StubResponse().failing(.raw(Data(wire))))
    let response = try await server.client(kind).get("a")
    #expect(response.body.text == "ab" && response.headers["X-A"] == "one two" && response.headers["Link"] == nil)
  }

  @Test(
    arguments: TransportKind.allCases,
    [
      (NetworkFault.reset(afterBytes: 100_000), TransportError.Code.connectionLost),
      (.close(afterBytes: 100_000), .connectionLost), (.stall(afterBytes: 100_000), .timedOut),
    ])
  func aFaultDuringAnUploadEndsTheCall(kind: TransportKind, sample: (fault: NetworkFault, code: TransportError.Code))
    async throws
  {
    server.requestFault = sample.fault
    let client = server.client(kind) { if sample.code == .timedOut { $0.timeout = .milliseconds(200) } }
    let upload = RESTRequest(.post, "a", body: .data(.bulk))
    #expect(try await failure(TransportError.self) { try await client.send(upload) }.code == sample.code)
    try await expectRecovery(client)
  }

  @Test(arguments: [Duration.zero, .seconds(-1), .seconds(Int64.max)])
  func extremeTimeoutsDoNotTrap(timeout: Duration) async throws {
    server.on(.get, "a", reply: timeout > .zero ? StubResponse() : .never)
    let result = await Result(awaiting: { try await server.client().get("a", options: .init(timeout: timeout)) })
    #expect(((try? result.get()) != nil) == (timeout > .zero))
  }
}
