#if os(Linux)
  import Foundation
  import RestiveHTTP
  import RestiveTesting
  import Testing

  @Suite(.timeLimit(.minutes(10))) struct ConnectingTests {
    let server: LoopbackServer

    init() throws { server = try LoopbackServer() }

    private var secureURL: URL? { URL(string: "https://127.0.0.1:\(server.port)") }

    @Test(arguments: [NetworkFault.close(), .reset()])
    func aHandshakeThatIsCutShortIsALostConnection(fault: NetworkFault) async throws {
      server.requestFault = fault
      let attempts = Recorder<RequestEvent.Kind>()
      let client = RESTClient(baseURL: secureURL) { ($0.retry, $0.onEvent) = (.immediate, { attempts.add($0.kind) }) }
      let error = try await failure(TransportError.self) { try await client.post("a") }
      #expect(error.code == .connectionLost && !error.mayHaveReachedServer, "\(error)")
      #expect(attempts.values.count { $0 == .sending } == 3)
    }

    @Test func theConnectTimeoutEndsAHandshakeThatStalls() async throws {
      server.requestFault = .stall()
      let client = RESTClient(baseURL: secureURL) {
        ($0.timeout, $0.connectTimeout) = (.seconds(600), .milliseconds(50))
      }
      let error = try await failure(TransportError.self) { try await client.post("a") }
      #expect(error.code == .timedOut && !error.mayHaveReachedServer)
    }

    @Test func waitingForAnothersHandshakeCountsAgainstTheConnectTimeout() async throws {
      server.requestFault = .stall()
      let transport = CurlTransport()
      let patient = RESTClient(baseURL: secureURL, transport: transport) { $0.timeout = .seconds(6000) }
      let first = Task { try await patient.get("a") }
      defer { first.cancel() }
      await server.waitUntilConnected()
      let hasty = RESTClient(configuration: patient.configuration, transport: transport)
      hasty.configuration.connectTimeout = .milliseconds(50)
      let error = try await failure(TransportError.self) { try await hasty.get("a") }
      #expect(error.code == .timedOut && !error.mayHaveReachedServer)
    }

    @Test(.enabled(if: hasLibcurl(7, 80))) func aDeadlineDuringTheHandshakeLeavesNoDoubt() async throws {
      server.requestFault = .stall()
      let clock = ManualClock()
      let client = RESTClient(baseURL: secureURL) {
        ($0.clock, $0.timeout, $0.deadline) = (clock, .seconds(600), .seconds(5))
      }
      let task = Task { try await client.post("a") }
      await server.waitUntilConnected()
      clock.advance(by: .seconds(5))
      let error = try await failure(TransportError.self) { try await task.value }
      #expect(error.code == .deadlineExceeded && !error.mayHaveReachedServer)
    }

    @Test func aTimeoutRetiresTheIdleConnectionsToo() async throws {
      server.on(.get, "pair") { [server] _ in
        await server.waitForRequests(2)
        return StubResponse()
      }
      server.on(.get, "silent", reply: .never)
      let client = server.client()
      _ = try await client.batch([RESTRequest(.get, "pair"), RESTRequest(.get, "pair")]).values
      _ = try await failure(TransportError.self) {
        try await client.get("silent", options: .init(timeout: .milliseconds(200)))
      }
      await server.waitUntilDisconnected()
      try await client.get("pair")
      server.stubs.reset()
    }

    @Test func aShortageOfDescriptorsPasses() async {
      await #expect(processExitsWith: .success) {
        let server = try LoopbackServer()
        server.on(.get, "a", reply: .text("ok"))
        let warm = server.client()
        try await warm.get("a")
        var limit = rlimit(rlim_cur: 128, rlim_max: 128)
        setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
        let held = (0..<128).map { _ in open("/dev/null", O_RDONLY) }
        let client = server.client()
        let error = try await failure(TransportError.self) { try await client.get("a") }
        #expect(error.code == .cannotConnect && error.description.contains("descriptors"))
        for descriptor in held { close(descriptor) }
        for client in [client, client, warm] { #expect(try await client.get("a").text() == "ok") }
      }
    }

    @Test(arguments: [nil, NetworkFault.drip(every: .zero)])
    func deflateIsReadWithAndWithoutItsWrapper(fault: NetworkFault?) async throws {
      let bare = Data([0x4B, 0x4C, 0x4A, 0x4E, 0x44, 0x42, 0x00])
      let bodies = [bare, [0x78, 0x9C] + bare + [0x2D, 0xF5, 0x05, 0xBF], bare.dropLast(2)]
      for (body, expected) in zip(bodies, ["abcabcabcabcabc", "abcabcabcabcabc", nil]) {
        var answer = StubResponse(headers: ["Content-Encoding": "deflate"], body: body)
        answer.fault = fault
        server.on(.get, "a", reply: answer)
        #expect((try? await server.client().get("a").text()) == expected)
      }
    }
  }
#endif
