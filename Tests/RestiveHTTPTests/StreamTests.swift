import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct StreamTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  private func serve(_ next: @escaping @Sendable () async throws -> Data?) {
    var response = StubResponse()
    response.stream = ResponseStream(unfolding: next)
    server.on(.get, "feed", reply: response)
  }

  @Test(arguments: TransportKind.allCases) func piecesArriveBeforeTheBodyEnds(kind: TransportKind) async throws {
    let (pieces, read) = (Locked([Data(count: 1000), Data("end")][...]), Gate())
    serve {
      if pieces.withLock({ $0.count == 1 }) { await read.wait() }
      return pieces.withLock { $0.popFirst() }
    }
    let client = server.client(kind) { $0.maxResponseBytes = 10 }
    let stream = try await client.stream(RESTRequest(.get, "feed"))
    var body = Data()
    for try await piece in stream {
      body += piece
      read.open()
    }
    #expect(stream.response.status == 200 && body == Data(count: 1000) + Data("end"))
    #expect(await client.queue.requests().isEmpty)
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited }) func aBusyReaderHoldsTheServerBack(
    kind: TransportKind
  ) async throws {
    let (produced, piece) = (Locked(0), Data(count: 1 << 20))
    serve { produced.withLock { exchange(&$0, with: $0 + 1) } < 100 ? piece : nil }
    server.on(.get, "other", reply: StubResponse())
    let client = server.client(kind) { $0.maxConcurrentRequests = 1 }
    let stream = try await client.stream(RESTRequest(.get, "feed"))
    // Each of these gives the transport a turn in which it could read on.
    for _ in 0..<300 { try await client.get("other") }
    #expect(produced.withLock { $0 } < 64)
    #expect(try await stream.reduce(0) { $0 + $1.count } == 100 << 20)
  }

  @Test(arguments: TransportKind.allCases) func aBodyCutShortThrows(kind: TransportKind) async throws {
    server.on(.get, "feed", reply: StubResponse(body: Data(count: 1000)).failing(.wrongLength(missingBytes: 1)))
    let client = server.client(kind)
    let error = try await failure(TransportError.self) {
      for try await _ in try await client.stream(RESTRequest(.get, "feed")) {}
    }
    #expect(error.code == .connectionLost)
    #expect(try await failure(ResponseError.self) { try await client.stream(RESTRequest(.get, "none")) }.status == 404)
    #expect(await client.queue.requests().isEmpty)
  }

  @Test(arguments: TransportKind.allCases, ["release", "task", "tag"])
  func aStreamCanBeLeft(kind: TransportKind, way: String) async throws {
    server.on(.get, "feed", reply: StubResponse(body: Data(count: 9000)).failing(.stall(afterBytes: 2000)))
    let client = server.client(kind)
    var stream: StreamedResponse? = try await client.stream(RESTRequest(.get, "feed", options: .init(tags: ["feed"])))
    if way != "release", let stream {
      let reader = Task { for try await _ in stream {} }
      if way == "task" { reader.cancel() } else { #expect(await client.cancelAll(tag: "feed") == 1) }
      await expectCancelled(reader)
    }
    stream = nil
    await server.waitUntilDisconnected()
    await client.queue.wait { !$0.isBusy }
  }
}
