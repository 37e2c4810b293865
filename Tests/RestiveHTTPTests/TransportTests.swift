import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct TransportTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  @Test(arguments: TransportKind.allCases) func everyVerbArrivesWithItsParametersAndHeaders(kind: TransportKind)
    async throws
  {
    server.on(nil, "things", reply: .text("ok"))
    let client = server.client(kind) { $0.headers["X-App"] = "depot" }
    try await client.get("things", parameters: ["n": 1])
    try await client.head("things", parameters: ["n": 2])
    try await client.delete("things", parameters: ["n": 3])
    try await client.post("things", parameters: ["n": 4])
    try await client.put("things", parameters: ["n": 5])
    try await client.patch("things", parameters: ["n": 6])
    try await client.send(RESTRequest(HTTPMethod("propfind"), "things"))
    try await client.post("things")

    #expect(
      server.requests.map { "\($0.method) \($0.target) \($0.text)" } == [
        "GET /things?n=1 ", "HEAD /things?n=2 ", "DELETE /things?n=3 ", #"POST /things {"n":4}"#,
        #"PUT /things {"n":5}"#, #"PATCH /things {"n":6}"#, "PROPFIND /things ", "POST /things ",
      ])
    #expect(server.requests.allSatisfy { $0.headers["x-app"] == "depot" })
    #expect(server.requests[3].headers["Content-Type"] == "application/json")
    #expect(server.requests[7].headers["Content-Length"] == "0")
  }

  @Test(arguments: TransportKind.allCases) func connectionsAreReused(kind: TransportKind) async throws {
    server.on(nil, "a", reply: .text("ok"))
    let client = server.client(kind)
    let reusesForPosts = !kind.isLimited && (kind == .urlSession || hasLibcurl(7, 80))
    for _ in 0..<5 {
      try await client.get("a")
      try await client.send(RESTRequest(reusesForPosts ? .post : .delete, "a", parameters: ["n": 1]))
    }
    #expect(Set(server.requests.map(\.connection)) == [1])
  }

  @Test(arguments: TransportKind.allCases) func aStoppedServerIsUnreachableUntilItRestarts(kind: TransportKind)
    async throws
  {
    server.on(.get, "a", reply: .text("ok"))
    let client = server.client(kind)
    server.stop()
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == .cannotConnect)
    #expect(!error.mayHaveReachedServer)
    #expect(error.description.hasPrefix("GET \(server.url)a: "))

    try server.restart()
    #expect(try await client.get("a").text() == "ok")
  }

  @Test(arguments: TransportKind.allCases) func answersWithoutABodySucceed(kind: TransportKind) async throws {
    server.on(.delete, "a", reply: StubResponse(status: 204))
    server.on(.head, "a", reply: StubResponse(headers: ["Content-Length": "640"]))
    server.on(.post, "a", reply: StubResponse(status: 201, headers: ["Location": "/a/1"]))
    let client = server.client(kind) { $0.maxResponseBytes = 10 }
    #expect(try await client.delete("a").status == 204)
    #expect(try await client.head("a").headers["content-length"] == "640")
    let created = try await client.post("a")
    #expect(created.body.isEmpty && created.headers["Location"] == "/a/1")
  }

  @Test(arguments: TransportKind.allCases) func largeBodiesArriveIntactWithProgress(kind: TransportKind) async throws {
    server.on(.put, "echo") { StubResponse(body: $0.body) }
    let (data, up, down) = (Data.pattern(count: 3_000_000), Recorder<TransferProgress>(), Recorder<TransferProgress>())
    let options = RequestOptions { ($0.onUploadProgress, $0.onDownloadProgress) = (up.add, down.add) }
    let response = try await server.client(kind).send(RESTRequest(.put, "echo", body: .data(data), options: options))
    #expect(response.body == data)
    for reports in [up.values, down.values] {
      #expect(reports.last == TransferProgress(completedBytes: 3_000_000, totalBytes: 3_000_000))
      #expect(reports.map(\.completedBytes) == reports.map(\.completedBytes).sorted())
    }
    #expect(up.values.count > 1)
  }

  @Test(arguments: TransportKind.allCases) func gzipIsReadAndCountedAfterDecompression(kind: TransportKind) async throws
  {
    server.on(.get, "a", reply: StubResponse(headers: ["Content-Encoding": "gzip"], body: .gzippedLetters))
    let client = server.client(kind) { $0.maxResponseBytes = 200_000 }
    #expect(try await client.get("a").body == Data(repeating: 97, count: 200_000))
    #expect(server.requests[0].headers["Accept-Encoding"]?.contains("gzip") == true)

    client.configuration.maxResponseBytes = 199_999
    let error = try await failure(TransportError.self) { try await client.get("a") }
    #expect(error.code == .responseTooLarge)
    #expect(error.description.contains("maxResponseBytes, which is 199999"))
  }

  @Test(arguments: TransportKind.allCases) func cookiesAreKeptAndSentBack(kind: TransportKind) async throws {
    let cookies: HTTPHeaders = ["Set-Cookie": "a=1; Expires=Wed, 01 Jan 2200 00:00:00 GMT", "Set-Cookie": "b=2"]
    server.on(.get, "login", reply: StubResponse(status: 302, headers: cookies.merging(["Location": "/home"])))
    server.on(.get, "home", reply: StubResponse())
    let client = server.client(kind)
    try await client.get("login")
    client.configuration.cookies = nil
    try await client.get("login")
    #expect(server.requests.map { $0.headers["Cookie"] } == [nil, "a=1; b=2", nil, nil])
  }

  @Test(arguments: TransportKind.allCases) func aTransportWorksOnItsOwn(kind: TransportKind) async throws {
    server.on(.get, "", reply: .text("moved", status: 301, headers: ["Location": "/b"]))
    let answer = try await kind.make().send(PreparedRequest(.get, server.url), options: TransportOptions())
    #expect(answer.status == 301 && answer.headers["Location"] == "/b")
    #expect(server.targets == ["/"])
  }

  @Test(arguments: TransportKind.allCases) func aRedirectCanBeDroppedUnread(kind: TransportKind) async throws {
    server.on(.get, "", reply: .text("moved", status: 301, headers: ["Location": "/b"]))
    let (transport, request) = (kind.make(), try PreparedRequest(.get, server.url))
    try await withThrowingDiscardingTaskGroup { group in
      for _ in 0..<8 {
        group.addTask {
          for _ in 0..<50 {
            let status = try await transport.send(request, options: TransportOptions()).status
            #expect(status == 301)
          }
        }
      }
    }
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited })
  func releasingAClientClosesItsConnections(kind: TransportKind) async throws {
    server.on(.get, "a", reply: .text("ok"))
    weak var released: RESTClient?
    do {
      let client = server.client(kind)
      released = client
      try await client.get("a")
    }
    #expect(released == nil)
    await server.waitUntilDisconnected()
  }

  @Test(arguments: TransportKind.allCases.filter { !$0.isLimited })
  func aProxyCarriesTheRequest(kind: TransportKind) async throws {
    let proxy = try LoopbackServer()
    proxy.on(.get, PathPattern("\(server.url)a"), reply: .text("from the proxy"))
    #expect(try await server.client(kind) { $0.proxy = proxy.url }.get("a").text() == "from the proxy")
    #expect(server.requests.isEmpty)
  }

  #if os(Linux)
    @Test func theProxyOfTheEnvironmentIsUsed() async {
      await #expect(processExitsWith: .success) {
        let (server, proxy) = (try LoopbackServer(), try LoopbackServer())
        proxy.on(.get, PathPattern("\(server.url)a"), reply: .text("from the proxy"))
        server.on(.get, "a", reply: .text("direct"))
        setenv("http_proxy", proxy.url.absoluteString, 1)
        for name in ["no_proxy", "NO_PROXY"] { unsetenv(name) }
        #expect(try await server.client().get("a").text() == "direct")
        setenv("no_proxy", "", 1)
        #expect(try await server.client().get("a").text() == "from the proxy")
        setenv("no_proxy", "127.0.0.1", 1)
        #expect(try await server.client().get("a").text() == "direct")
        #expect(try await server.client { $0.proxy = proxy.url }.get("a").text() == "from the proxy")
      }
    }

    @Test(arguments: ["gopher://ann:hunter2@127.0.0.1:", "http://ann:hunter2@127.0.0.1:99"])
    func anUnusableProxyIsNamedWithoutItsPassword(start: String) async throws {
      let proxy = try #require(URL(string: "\(start)\(server.port)"))
      let error = try await failure(TransportError.self) { try await server.client { $0.proxy = proxy }.get("a") }
      #expect(error.description.contains("proxy") && !error.description.contains("hunter2"))
    }
  #endif
}

extension Data {
  /// 200,000 times the letter "a".
  static let gzippedLetters: Data = Data(
    base64Encoded:
      "H4sIAAAAAAACA+3BMQEAAADCoKzrX8IM/kABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
      + "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
      + "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAK8Bm1Np"
      + "4EANAwA=")!
}
