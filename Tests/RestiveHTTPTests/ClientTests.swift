import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct ClientTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  struct Problem: Codable, Mappable, Equatable { var code: String }
  struct Offline: Error {}

  @Test func aResponseOffersItsParts() async throws {
    server.on(.get, "a", reply: .json(#"{"code":"ok"}"#, headers: ["X-A": "1", "x-a": "2"]))
    let client = server.client()
    let response = try await client.get("a", parameters: ["n": 1])
    #expect(response.isSuccess && response.isJSON && !response.isNotFound)
    #expect(response.headers.values(for: "X-A") == ["1", "2"] && response.headers["X-A"] == "1, 2")
    #expect(response.request.method == .get && response.request.path == "/a")
    #expect(try response.value()["code"]?.string == "ok")
    #expect(try await client.send(RESTRequest(.get, "a"), decoding: Problem.self) == Problem(code: "ok"))
    #expect(try await client.send(RESTRequest(.get, "a")) { $0.body.count } == 13)
    _ = try await failure(MappingError.self) { try await client.send(RESTRequest(.get, "a"), decoding: [Int].self) }
  }

  @Test func errorBodiesAreDecodedOrLeftRaw() async throws {
    server.on(.post, "a", reply: .json(#"{"code":"sku_taken"}"#, status: 422, headers: ["X-Trace": "7"]))
    server.on(.get, "a", reply: StubResponse(status: 502, headers: ["Content-Type": "text/html"], body: Data("<p>Bad")))
    let client = server.client()
    let invalid = try await failure(ResponseError.self) { try await client.post("a") }
    #expect(invalid.status == 422 && invalid.response.headers["X-Trace"] == "7")
    #expect(invalid.body(as: Problem.self) == Problem(code: "sku_taken"))
    #expect(
      invalid.description.hasPrefix("POST \(server.url)a answered 422") && invalid.description.contains("sku_taken"))
    let gateway = try await failure(ResponseError.self) { try await client.get("a") }
    #expect(gateway.status == 502 && gateway.response.body.text == "<p>Bad" && gateway.body(as: Problem.self) == nil)
    #expect(try await client.get("a", options: RequestOptions { $0.acceptedStatuses = [502] }).status == 502)
  }

  @Test func bodiesFollowTheEncodingAndItsSerializer() async throws {
    server.on(.post, "a", reply: StubResponse())
    let client = server.client { $0.encoding = .form }
    try await client.post("a", parameters: ["n": [1]])
    try await client.send(RESTRequest(.post, "a", body: .json(Problem(code: "x"))))
    client.configuration.encoding = BodyEncoding(mimeType: "text/x-count")
    #expect(
      try await failure(RouteError.self) { try await client.post("a", parameters: ["n": 1]) }.description.contains(
        "text/x-count"))
    client.configuration.formats["text/x-count"] = PayloadFormat(
      decode: { _ in .null }, encode: { Data("\($0.members?.count ?? 0)") })
    try await client.post("a", parameters: ["n": 1])
    #expect(server.requests.map(\.text) == ["n%5B%5D=1", #"{"code":"x"}"#, "1"])
    #expect(server.requests.last?.headers["Content-Type"] == "text/x-count")
  }

  @Test(
    arguments: [["X-A": "1\r\nX-B: 2"], ["X-A": "1\n"], ["X-A": "1\0"], ["X A": "1"], ["X-A: 1\r\nB": "2"], ["": "1"]]
      as [HTTPHeaders])
  func aHeaderCannotBreakOutOfItsLine(headers: HTTPHeaders) async throws {
    let direct = try await failure(RouteError.self) {
      try await server.client().get("a", options: .init(headers: headers))
    }
    #expect(direct.code == .invalidRequest)
    let adding = Interceptor { request, next in
      var request = request
      request.headers = headers
      return try await next(request)
    }
    _ = try await failure(RouteError.self) { try await server.client { $0.interceptors = [adding] }.get("a") }
    _ = try await failure(RouteError.self) { try await server.client { $0.authentication = .bearer("t\n") }.get("a") }
    #expect(server.requests.isEmpty)
  }

  @Test func interceptorsRunInOrderAndCanBeLimitedAnswerAndBeRemoved() async throws {
    server.on(nil, ":any") { .text($0.headers["X-Trail"] ?? "") }
    func marking(_ mark: String, method: HTTPMethod? = nil) -> Interceptor {
      Interceptor(method: method) { request, next in
        var request = request
        request.headers.add(mark, for: "X-Trail")
        var response = try await next(request)
        response.body += Data(" <\(mark)")
        return response
      }
    }
    let canned = Interceptor(matching: "canned") { request, _ in RESTResponse(body: Data("own"), request: request) }
    let client = server.client { $0.interceptors = [marking("1"), marking("2", method: .get), canned] }
    #expect(try await client.get("a").text() == "1, 2 <2 <1")
    #expect(try await client.post("canned").text() == "own <1")
    client.configure { $0.interceptors.removeAll { $0.id == canned.id } }
    #expect(try await client.post("canned").text() == "1 <1")
  }

  @Test func anInterceptorCanReplaceAnErrorOrMoveARequest() async throws {
    let other = try LoopbackServer()
    other.on(.get, "", reply: .text("mirror"))
    server.stop()
    let fallback = Interceptor { request, next in
      if let response = try? await next(request) { return response }
      guard request.path == "/mirrored" else { throw Offline() }
      var request = request
      try request.move(to: other.url)
      return try await next(request)
    }
    let client = server.client { ($0.interceptors, $0.authentication) = ([fallback], .bearer("t")) }
    _ = try await failure(Offline.self) { try await client.get("a") }
    #expect(try await client.get("mirrored").text() == "mirror")
    #expect(other.requests[0].headers["Authorization"] == nil)
  }

  @Test func aNewBaseAppliesOnlyToLaterCalls() async throws {
    let staging = try LoopbackServer()
    for host in [server, staging] { host.on(.get, "a") { .text($0.headers["Authorization"] ?? "") } }
    let client = server.client(queue: RequestQueue(isSuspended: true)) { $0.authentication = .bearer("live") }
    async let early = client.get("a")
    await client.queue.wait { $0.waiting == 1 }
    client.configure { ($0.baseURL, $0.authentication) = (staging.url, .bearer("staging")) }
    await client.queue.resume()
    #expect(try await early.text() == "Bearer live")
    #expect(try await client.get("a").text() == "Bearer staging")
    #expect(server.requests.count == 1 && staging.requests.count == 1)
  }

  @Test func aSharedClientIsInstalledOnlyByHand() {
    let client = server.client()
    #expect(RESTClient.shared == nil)
    RESTClient.shared = client
    #expect(RESTClient.shared === client)
    RESTClient.shared = nil
  }

  @Test @MainActor func resultsResumeOnTheCallersActor() async throws {
    server.on(.get, "a", reply: .text("ok"))
    let response = try await server.client().get("a")
    MainActor.assertIsolated()
    #expect(response.isSuccess)
  }

  @Test func aSavedConfigurationRestoresWithoutItsSecrets() async throws {
    server.on(.get, "a", reply: StubResponse())
    let original = server.client {
      $0.headers = ["X-App": "depot", "X-Api-Key": "hunter2"]
      $0.authentication = .basic(user: "ann", password: "hunter2")
      $0.clientCertificate = .pkcs12(file: URL(filePath: "/a.p12"), password: "hunter2")
      $0.proxy = URL(string: "http://ann:hunter2@proxy.example:3128")
      ($0.encoding, $0.retry, $0.timeout, $0.maxConcurrentRequests) = (.form, .standard, .seconds(90), 3)
      $0.trust = .system.pinning(publicKeys: ["pin"])
    }.configuration
    let archive = try JSONEncoder().encode(original)
    #expect(!archive.text.contains("hunter2"))
    var restored = try JSONDecoder().decode(RESTClient.Configuration.self, from: archive)
    #expect(restored.encoding == .form && restored.retry == .standard && restored.timeout == .seconds(90))
    #expect(restored.trust == original.trust && restored.proxy.take()?.absoluteString == "http://proxy.example:3128")
    let client = RESTClient(configuration: restored)
    try await client.get("a")
    #expect(client.queue.maxConcurrentRequests == 3)
    #expect(["X-App", "X-Api-Key", "Authorization"].map { server.requests[0].headers[$0] } == ["depot", nil, nil])
  }

  @Test func eventsTellTheStoryOfACall() async throws {
    server.on(.get, "a", reply: StubResponse(status: 503), StubResponse())
    let events = Recorder<RequestEvent>()
    let client = server.client { ($0.retry, $0.onEvent) = (.immediate, events.add) }
    try await client.perform(RESTRequest(.get, "a")) { _, ticket in
      ticket.record(mapping: .seconds(1), commit: .seconds(2))
    }
    #expect(events.values.map(\.kind) == [.started, .sending, .answered, .retrying, .sending, .answered, .finished])
    #expect(events.values.map(\.status) == [nil, nil, 503, 503, nil, 200, 200])
    let metrics = try #require(events.values.last?.metrics)
    #expect(metrics.attempts == 2 && metrics.mapping == .seconds(1) && metrics.commit == .seconds(2))
    #expect(metrics.network > .zero && metrics.total >= metrics.queue + metrics.network)
  }

  @Test func aDefaultContentTypeDoesNotMislabelABody() async throws {
    server.on(.post, "a", reply: StubResponse())
    let client = server.client { $0.headers["Content-Type"] = "application/vnd.api+json" }
    try await client.post("a", parameters: ["n": 1])
    try await client.send(RESTRequest(.post, "a", body: .form(["n": 1])))
    try await client.post(
      "a", parameters: ["n": 1], options: .init(headers: ["Content-Type": "text/x-own", "X-Empty": ""]))
    #expect(
      server.requests.map { $0.headers["Content-Type"] } == [
        "application/vnd.api+json", "application/x-www-form-urlencoded", "text/x-own",
      ])
    #expect(server.requests[2].headers["X-Empty"] == "")
  }

  @Test func secretsReachNeitherLogsNorErrors() async throws {
    server.on(
      .post, "login", reply: .json(#"{"accessToken":"hunter2"}"#, status: 400, headers: ["Set-Cookie": "s=hunter2"]))
    let events = Recorder<RequestEvent>()
    let client = server.client { ($0.authentication, $0.onEvent) = (.bearer("hunter2"), events.add) }
    let request = RESTRequest(
      .post, "login?api_key=hunter2&page=1", parameters: ["user": "o'neil", "password": "hunter2"])
    let refused = try await failure(ResponseError.self) { try await client.send(request) }
    #expect(
      events.values[1].curlCommand == "curl --compressed -X 'POST' -H 'User-Agent: Restive' "
        + "-H 'Content-Type: application/json' -H 'Authorization: REDACTED' "
        + #"--data-raw '{"user":"o'\''neil","password":"REDACTED"}' '\#(server.url)login?api_key=REDACTED&page=1'"#)
    server.stop()
    let unreachable = try await failure(TransportError.self) { try await client.send(request) }
    var text =
      "\(refused) \(unreachable) \(refused.localizedDescription) \(refused.userMessage) \(refused.response.headers)"
    for event in events.values { text += "\(event) \(event.redactedURL) \(event.headers) \(event.curlCommand)" }
    dump((refused, unreachable, events.values, client.configuration), to: &text)
    #expect(!text.contains("hunter2"))
  }

  @Test(arguments: ["Token sesame lacks access", "The password hunter2 is too weak"])
  func aSecretThatTheServerQuotesIsHidden(message: String) async throws {
    server.on(.post, "login", reply: .json(#"{"detail":"\#(message)","code":"refused"}"#, status: 403))
    let client = server.client { $0.authentication = .bearer("sesame") }
    let error = try await failure(ResponseError.self) {
      try await client.post("login", parameters: ["password": "hunter2"])
    }
    #expect(!"\(error)".contains("sesame") && !"\(error)".contains("hunter2") && "\(error)".contains("refused"))
    #expect(error.userMessage == "You do not have permission to do this.")
    #expect(try error.response.value()["detail"]?.string == message)
  }

  @Test func aRecordedRequestIsSentAsTheOriginalWithoutItsCredentials() async throws {
    server.on(.post, "a/:name", reply: StubResponse())
    let folder = try Folder()
    let file = try folder.write(Data("bytes"), to: "a.txt")
    let bodies: [RequestBody?] = [
      nil, .json(Problem(code: "x")), .form(["b": 1, "a": 2]), .encoded(["z": 1, "y": 2]), .file(file),
      .multipart([.fields(["n": 1]), .file(file, name: "f")]),
    ]
    let client = server.client()
    for body in bodies {
      var request = RESTRequest(.post, "a/\("b c")", query: ["z": 1, "a": 2], body: body)
      request.headers = ["Idempotency-Key": "7", "X-Author": "ann", "Authorization": "hunter2"]
      let saved = try JSONEncoder().encode(RequestRecord(request))
      try await client.send(request)
      try await client.send(JSONDecoder().decode(RequestRecord.self, from: saved).request())
      let sent = server.requests.suffix(2)
      #expect(Set(sent.map { "\($0.target) \($0.text)".replacing(#/restive-[-\w]{36}/#, with: "") }).count == 1)
      #expect(request.headers.map { sent.last?.headers[$0.name] } == ["7", "ann", nil])
    }
  }
}
