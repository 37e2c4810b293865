import Foundation
import RestiveHTTP
import Testing

extension InteropTests {
  fileprivate static func client(for name: String, _ configure: (inout RESTClient.Configuration) -> Void = { _ in })
    -> RESTClient
  {
    RESTClient(baseURL: setting(name).flatMap { URL(string: $0) }) {
      $0.trust = .anchors(pemFile: URL(filePath: setting("NGINX_CERTIFICATE") ?? ""))
      configure(&$0)
    }
  }

  /// An nginx that sends GOAWAY every 10 requests, allows 4 streams, and takes 40 requests a second at `limited`.
  @Suite(.enabled(if: setting("STRICT_NGINX_URL") != nil, "STRICT_NGINX_URL is not set"))
  struct StrictNginx {
    let name: String = UUID().uuidString

    @Test(arguments: [(5000, 8, 0), (1000, 48, 3)])
    func eachPostArrivesExactlyOnce(count: Int, width: Int, getsForEach: Int) async throws {
      let client = client(for: "STRICT_NGINX_URL") { $0.maxConcurrentRequests = width }
      let requests = (0..<count).flatMap { number in
        [RESTRequest(.post, "notes", query: [name: number], body: .data(Data("note")))]
          + Array(repeating: RESTRequest(.get, "notes"), count: getsForEach)
      }
      let failures = await client.batch(requests).results.compactMap { result -> String? in
        if case .failure(let error) = result { "\(error)" } else { nil }
      }
      #expect(failures.count == 0, "\(failures.prefix(3))")
      let lines = try await client.get("arrivals.log").text().split(separator: "\n").filter { $0.hasPrefix(name) }
      let (arrivals, distinct) = (lines.count, Set(lines).count)
      #expect(arrivals == count && distinct == count)
    }

    @Test(arguments: [nil, RateLimit(40, per: .seconds(1))])
    func aBatchGetsThroughARateLimit(limit: RateLimit?) async throws {
      let client = client(for: "STRICT_NGINX_URL") { ($0.retry, $0.rateLimit) = (.standard, limit) }
      let request = RESTRequest(.get, "limited", query: ["client": name])
      #expect(try await client.batch(Array(repeating: request, count: 300)).values.count == 300)
    }
  }

  /// Against `.ci/http2-server.py`.
  @Suite(.enabled(if: setting("HTTP2_SERVER_URL") != nil && hasLibcurl(7, 80), "HTTP2_SERVER_URL is not set"))
  struct ScriptedHTTP2 {
    let name: String = UUID().uuidString
    let client: RESTClient = InteropTests.client(for: "HTTP2_SERVER_URL")

    /// Returns the number of the connection.
    @discardableResult
    private func ask(_ behaviour: String, _ method: HTTPMethod = .post, options: RequestOptions = .init()) async throws
      -> String
    {
      try await client.send(RESTRequest(method, "", body: .data(Data("\(behaviour) \(name)")), options: options)).text()
    }

    private func warmUp() async throws { try await ask("count") }

    @Test(arguments: ["refuse", "turn-away"], [false, true])
    func aRefusedPostIsSentAgain(behaviour: String, isWarm: Bool) async throws {
      if isWarm { try await warmUp() }
      guard behaviour == "refuse" || hasLibcurl(7, 88) else {
        #expect(try await failure(TransportError.self) { try await ask(behaviour) }.code == .connectionLost)
        return
      }
      try await ask(behaviour)
      #expect(try await ask("count") == "1")
    }

    @Test(arguments: ["refuse", "turn-away"]) func aRefusedPutIsSentAgain(behaviour: String) async throws {
      try await ask(behaviour, .put)
      #expect(try await ask("count") == "1")
    }

    @Test func aPostThatIsAlwaysRefusedHasNotArrived() async throws {
      let error = try await failure(TransportError.self) { try await ask("refuse-always") }
      #expect(error.code == .connectionLost && !error.mayHaveReachedServer)
    }

    @Test(arguments: ["drop", "accept-and-drop", "reset", "reset-and-leave"], [false, true])
    func aPostThatMayHaveArrivedIsNotSentAgain(behaviour: String, isWarm: Bool) async throws {
      // A refusal of an earlier request must not count for this one.
      if isWarm { try await client.send(RESTRequest(.put, "", body: .data(Data("refuse \(UUID())")))) }
      if isWarm { try await warmUp() }
      let error = try await failure(TransportError.self) { try await ask(behaviour, options: .init(retry: .immediate)) }
      #expect(error.code == .connectionLost && error.mayHaveReachedServer)
      #expect(try await ask("count") == "1")
    }

    @Test(arguments: ["hint-and-refuse", "head-and-refuse", "part-and-refuse", "part-and-turn-away"], [false, true])
    func aRefusalAfterTheAnswerHasBegunIsNotBelieved(behaviour: String, isWarm: Bool) async throws {
      if isWarm { try await warmUp() }
      let error = try await failure(TransportError.self) { try await ask(behaviour, options: .init(retry: .immediate)) }
      #expect(error.code == .connectionLost && error.mayHaveReachedServer)
      #expect(try await ask("count") == "1")
    }

    @Test func aSilentConnectionIsReplaced() async throws {
      let first = try await ask("fall-silent", .put)
      let options = RequestOptions(timeout: .milliseconds(300))
      #expect(try await failure(TransportError.self) { try await ask("any", .put, options: options) }.code == .timedOut)
      #expect(try await ask("any", .put) != first)
    }

    @Test func aTimeoutLeavesTheOthersOnItsConnectionAlone() async throws {
      let patient = Task { try await ask("hold") }
      while try await ask("count") != "1" {}
      let options = RequestOptions(timeout: .milliseconds(300))
      _ = try await failure(TransportError.self) { try await ask("hold", options: options) }
      try await warmUp()
      patient.cancel()
      await expectCancelled(patient)
    }
  }
}
