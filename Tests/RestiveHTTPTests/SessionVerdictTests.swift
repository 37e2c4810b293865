import Foundation
import RestiveHTTP
import RestiveTesting
import Testing

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// Fails each request with the error that its path names, as `/NSPOSIXErrorDomain/54`. Nothing reaches a network.
private final class FailingProtocol: URLProtocol {
  override class func canInit(with request: URLRequest) -> Bool { true }
  override class func canonicalRequest(for request: URLRequest) -> URLRequest { request }
  override func stopLoading() {}

  override func startLoading() {
    guard let parts = request.url?.pathComponents, let code = Int(parts[2]) else { return }
    let error = NSError(domain: parts[1], code: code)
    client?.urlProtocol(self, didFailWithError: parts[1] == NSURLErrorDomain ? URLError(_nsError: error) : error)
  }
}

@Suite(.timeLimit(.minutes(10))) struct SessionVerdictTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  private func postFailing(in domain: String, _ code: Int) async throws -> TransportError {
    let transport = URLSessionTransport { $0.protocolClasses = [FailingProtocol.self] }
    let client = RESTClient(baseURL: server.url, transport: transport)
    return try await failure(TransportError.self) { try await client.post("\(domain)/\(code)", parameters: ["a": 1]) }
  }

  @Test(arguments: [POSIXErrorCode.ECONNABORTED, .ECONNRESET, .ENOTCONN, .EPIPE, .EBADF, .ENETDOWN])
  func aDeadSocketIsALostConnection(code: POSIXErrorCode) async throws {
    let error = try await postFailing(in: NSPOSIXErrorDomain, Int(code.rawValue))
    #expect(error.code == .connectionLost && error.mayHaveReachedServer)
    #expect((error.underlying as? POSIXError)?.code == code)
  }

  @Test func aRefusedConnectionLeavesNoDoubt() async throws {
    let error = try await postFailing(in: NSPOSIXErrorDomain, Int(ECONNREFUSED))
    #expect(error.code == .cannotConnect && !error.mayHaveReachedServer)
  }

  @Test func aBlockedURLIsNoFaultOfACertificate() async throws {
    let error = try await postFailing(in: NSURLErrorDomain, NSURLErrorAppTransportSecurityRequiresSecureConnection)
    #expect(error.code == .insecureURLBlocked && !error.mayHaveReachedServer)
    #expect(error.description.contains("NSAppTransportSecurity") && !error.description.contains("certificate"))
  }

  @Test(arguments: TransportKind.allCases) func aTimeoutLeavesDoubtOnlyIfThereWasAConnection(kind: TransportKind)
    async throws
  {
    server.requestFault = .stall()
    let stalled = RESTClient(baseURL: URL(string: "https://127.0.0.1:\(server.port)"), transport: kind.make())
    let early = try await failure(TransportError.self) {
      try await stalled.post("a", parameters: ["a": 1], options: .init(timeout: .milliseconds(200)))
    }
    #expect(early.code == .timedOut && !early.mayHaveReachedServer)

    server.requestFault = nil
    server.on(.post, "a", reply: .never)
    let late = try await failure(TransportError.self) {
      try await server.client(kind).post("a", parameters: ["a": 1], options: .init(timeout: .milliseconds(500)))
    }
    #expect(late.code == .timedOut && (late.mayHaveReachedServer || server.requests.isEmpty))
  }

  @Test(arguments: [false, true]) func aDeadlineLeavesDoubtOnlyIfThereWasAConnection(connects: Bool) async throws {
    server.requestFault = connects ? nil : .stall()
    server.on(.post, "a", reply: .never)
    let (clock, url) = (ManualClock(), connects ? server.url : URL(string: "https://127.0.0.1:\(server.port)"))
    let client = RESTClient(baseURL: url, transport: URLSessionTransport()) {
      ($0.clock, $0.timeout, $0.deadline) = (clock, .seconds(600), .seconds(5))
    }
    let task = Task { try await client.post("a", parameters: ["a": 1]) }
    if connects { await server.waitForRequests(1) } else { await server.waitUntilConnected() }
    clock.advance(by: .seconds(5))
    let error = try await failure(TransportError.self) { try await task.value }
    #expect(error.code == .deadlineExceeded && error.mayHaveReachedServer == connects)
  }

  @Test func aShortTimeoutIsKeptBesideALongOne() async throws {
    server.on(.get, "a", reply: .never)
    let client = server.client(.urlSession) { $0.timeout = .seconds(6000) }
    let patient = Task { try await client.get("a") }
    await server.waitForRequests(1)
    for _ in 0..<2 {
      let error = try await failure(TransportError.self) {
        try await client.get("a", options: .init(timeout: .milliseconds(50)))
      }
      #expect(error.code == .timedOut)
    }
    patient.cancel()
    await expectCancelled(patient)
  }

  @Test func aProxyKeepsItsSchemeAndPassword() throws {
    func parts(_ text: String) -> String? {
      URL(string: text).flatMap(ProxyAddress.init).map {
        "\($0.kind) \($0.host) \($0.port) \($0.user ?? "-") \($0.password)"
      }
    }
    #expect(parts("HTTP://proxy.test") == "http proxy.test 1080 - ")
    #expect(parts("https://ann:p%40ss@proxy.test") == "https proxy.test 443 ann p@ss")
    #expect(parts("socks5h://a%20b:c@[::1]:9050") == "socks5 ::1 9050 a b c")
    #expect(["socks4://proxy.test", "http://proxy.test:70000", "proxy.test"].compactMap(parts).isEmpty)
  }

  @Test func aProxyThatCannotBeUsedIsNeverBypassed() async throws {
    let client = server.client(.urlSession) { $0.proxy = URL(string: "gopher://ann:hunter2@127.0.0.1:\(server.port)") }
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.description.contains("socks5") && !error.description.contains("hunter2"))
    #expect(server.requests.isEmpty)
  }
}
