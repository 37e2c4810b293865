#if os(Linux)
  import CLookupHook
  import Foundation
  import RestiveHTTP
  import RestiveMapping
  import RestiveTesting
  import Testing

  /// A proxy would look the names up itself.
  private let hasProxy: Bool = ["http_proxy", "all_proxy", "ALL_PROXY"].contains {
    ProcessInfo.processInfo.environment[$0] != nil
  }

  @Suite(.timeLimit(.minutes(10)), .disabled(if: hasProxy, "A proxy is set")) struct NameLookupTests {
    let server: LoopbackServer

    init() throws {
      server = try LoopbackServer()
      server.on(nil, "a", reply: .text("ok"))
    }

    @Test func aHostsNextAddressIsTried() async throws {
      let sockets = try makeSilent("127.0.0.2", port: server.port)
      defer { for descriptor in sockets { close(descriptor) } }
      let host = TestHost(addresses: ["127.0.0.2", "127.0.0.1"])
      host.answer()
      let client = RESTClient(baseURL: URL(string: "http://\(host.name):\(server.port)")) {
        ($0.timeout, $0.connectTimeout, $0.retry) = (.seconds(600), .seconds(2), .immediate)
      }
      #expect(try await client.post("a").text() == "ok")
    }

    @Test(arguments: ["cancellation", "timeout", "connectTimeout"])
    func aSlowLookupHoldsUpNothingElse(ending: String) async throws {
      let host = TestHost(addresses: ["127.0.0.1"])
      defer { host.answer() }
      let client = server.client { if ending == "connectTimeout" { $0.connectTimeout = .milliseconds(50) } }
      let url = try #require(URL(string: "http://\(host.name):\(server.port)/a"))
      let options = RequestOptions(timeout: ending == "timeout" ? .milliseconds(50) : .seconds(600))
      let slow = Task { try await client.post(RequestPath(url), options: options) }
      if ending == "cancellation" {
        await host.wasAsked.wait()
        try await client.get("a")
        slow.cancel()
        await expectCancelled(slow)
      } else {
        let error = try await failure(TransportError.self) { try await slow.value }
        #expect(error.code == .timedOut && !error.mayHaveReachedServer, "\(error)")
      }
      client.configuration.connectTimeout = nil
      try await client.get("a")
      host.answer()
      try await client.get(RequestPath(url))
      #expect(server.requests.allSatisfy { $0.method == .get })
    }

    /// Listens with a full backlog, so that no further connection is answered. Returns the sockets to close.
    private func makeSilent(_ address: String, port: some BinaryInteger) throws -> [Int32] {
      let sockets = (0..<2).map { _ in socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0) }
      var place = sockaddr_in()
      (place.sin_family, place.sin_port) = (sa_family_t(AF_INET), UInt16(port).bigEndian)
      place.sin_addr.s_addr = inet_addr(address)
      // Unsafe invariant: both kinds of address have 16 bytes.
      var plain = unsafeBitCast(place, to: sockaddr.self)
      try #require(bind(sockets[0], &plain, 16) == 0 && listen(sockets[0], 0) == 0)
      try #require(connect(sockets[1], &plain, 16) == 0)
      return sockets
    }
  }

  /// A name whose lookups wait until the test answers them.
  private final class TestHost: Sendable {
    static let all: Locked<[String: TestHost]> = Locked([:])

    let name: String = "\(UUID().uuidString.lowercased()).test"
    let addresses: [String]
    let wasAsked: Gate = Gate()
    private let answers: DispatchSemaphore = DispatchSemaphore(value: 0)

    init(addresses: [String]) {
      self.addresses = addresses
      Self.all.withLock { $0[name] = self }
      set_lookup_hook(lookUp)
    }

    func answer() { answers.signal() }

    func waitForAnswer() {
      wasAsked.open()
      answers.wait()
      answers.signal()
    }
  }

  /// Stands in for `getaddrinfo`, and passes on all names but a `TestHost`'s.
  ///
  /// Unsafe invariant: glibc frees a list entry by entry, so lists can be joined.
  private func lookUp(
    _ name: UnsafePointer<CChar>?, _ service: UnsafePointer<CChar>?, _ hints: UnsafePointer<addrinfo>?,
    _ result: UnsafeMutablePointer<UnsafeMutablePointer<addrinfo>?>?
  ) -> Int32 {
    guard let name, let result, let host = TestHost.all.withLock({ $0[String(cString: name)] }) else {
      return system_lookup(name, service, hints, result)
    }
    host.waitForAnswer()
    result.pointee = nil
    for address in host.addresses.reversed() {
      var entry: UnsafeMutablePointer<addrinfo>?
      guard system_lookup(address, service, hints, &entry) == 0 else { continue }
      entry?.pointee.ai_next = result.pointee
      result.pointee = entry
    }
    return result.pointee == nil ? EAI_NONAME : 0
  }
#endif
