#if os(Linux)
  import Foundation
  import Restive
  import RestiveTesting
  import Testing

  /// These count what the whole process holds, so they must run alone.
  @Suite(.serialized, .enabled(if: ProcessInfo.processInfo.environment["RESTIVE_SOAK"] != nil, "Run by .ci/long."))
  struct SoakTests {
    struct Usage {
      let residentKilobytes: Int
      let threads: Int
      let files: Int

      init() throws {
        let lines = try String(contentsOfFile: "/proc/self/status", encoding: .utf8).split(separator: "\n")
        func field(_ name: String) throws -> Int {
          try #require(lines.first { $0.hasPrefix(name) }.flatMap { Int($0.filter(\.isNumber)) })
        }
        (residentKilobytes, threads) = (try field("VmRSS"), try field("Threads"))
        files = try FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd").count
      }

      /// The allowances cover the pools of threads and connections, which come and go.
      func expectNoGrowth(since earlier: Usage) {
        print("From \(earlier) to \(self)")
        #expect(residentKilobytes < earlier.residentKilobytes + 4000)
        #expect(threads <= earlier.threads + 8 && files <= earlier.files + 16)
      }
    }

    /// Swift Testing keeps a backtrace of each thrown error, which would pass for a leak.
    init() throws {
      for hook in ["_swift_willThrow", "_swift_willThrowTypedImpl"] {
        // Pointer invariant: each is a function pointer of the runtime's, which it calls only if it is not null.
        try #require(dlsym(nil, hook)).storeBytes(of: 0, as: Int.self)
      }
    }

    private func serve() throws -> LoopbackServer {
      let server = try LoopbackServer(recordsRequests: false)
      server.on(nil, "/tickets/:id") { request in
        let id = Int(request.arguments["id"]!)!
        return switch id % 20 {
        case 0: .dropConnection
        case 1: StubResponse(status: 500)
        case 2: .json("{")
        default:
          .json(
            #"{"id":\#(id),"title":"\#(UUID())","owner":{"id":\#(id % 7),"name":"n"}}"#, headers: ["ETag": "\(UUID())"])
        }
      }
      return server
    }

    @Test func twoHundredThousandMixedRequestsLeaveUsageFlat() async throws {
      let (server, folder) = (try serve(), try TemporaryFolder())
      defer { server.stop() }
      let manager = try Fixture.manager(server.url, ObjectStore(at: folder.storeFile))
      var (warm, failed): (Usage?, Int) = (nil, 0)

      for round in 1...200 {
        let results = await manager.batch(Array(0..<1000), maxConcurrent: 16) { index in
          let ticket = Ticket(id: (index + round) % 1000)
          switch index % 11 {
          case 0: try await manager.put(ticket)
          case 1: try await manager.delete(ticket)
          case 2: await manager.cancelAll(method: .put, matching: "tickets/:id")
          case 3:
            let call = Task { try await manager.get(ticket) }
            await Task.yield()
            call.cancel()
            _ = try await call.value
          default: break
          }
          if index % 11 == 2 || index % 11 > 3 { try await manager.get(ticket) }
        }.results
        failed += results.count { (try? $0.get()) == nil }
        if round == 40 { warm = try Usage() }
      }

      try Usage().expectNoGrowth(since: try #require(warm))
      #expect((20_000..<100_000).contains(failed))
    }

    @Test func aLongStreamLeavesUsageFlat() async throws {
      let (server, folder, sent) = (try LoopbackServer(recordsRequests: false), try TemporaryFolder(), Locked(0))
      defer { server.stop() }
      let (count, title) = (100_000, String(repeating: "x", count: 1000))
      var response = StubResponse(headers: ["Content-Type": "text/event-stream"])
      response.stream = ResponseStream(unfolding: {
        let id = sent.withLock {
          $0 += 1
          return $0
        }
        return id <= count ? Data(FollowTests.upsert(id, ticket: id % 100, "\(id) \(title)").utf8) : nil
      })
      server.on(.get, "/events", reply: response)
      let (stored, usage) = (Locked(0), Log<Usage>())
      let measuring = RequestOptions {
        $0.hooks = [
          .willSave { _, _ in
            let number = stored.withLock {
              $0 += 1
              return $0
            }
            if number == count / 5 || number == count { usage.append(try Usage()) }
          }
        ]
      }
      try await Fixture.manager(server.url, ObjectStore(at: folder.storeFile))
        .follow(Ticket.self, from: "events", using: .serverSent.with { $0.reconnection = .never }, options: measuring)

      try #require(usage.values.count == 2)
      usage.values[1].expectNoGrowth(since: usage.values[0])
    }

    @Test func releasingAManagerFreesItsThreadsSocketsAndFiles() async throws {
      let (server, folder) = (try serve(), try TemporaryFolder())
      defer { server.stop() }
      var warm: Usage?
      for round in 1...300 {
        let manager = try ObjectManager(baseURL: server.url, store: ObjectStore(at: folder.storeFile)) {
          APIRoute(Ticket.self, "tickets/:id")
        }
        try await manager.outbox.update(manager.get(Ticket(id: 5))) { $0.title = "edited" }
        try await manager.outbox.flush()
        if round == 30 { warm = try Usage() }
      }
      await server.waitUntilDisconnected()
      try Usage().expectNoGrowth(since: try #require(warm))
    }
  }
#endif
