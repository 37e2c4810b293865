import Foundation
import RestiveHTTP
import RestiveMapping
import Testing

/// Tests against servers written by others. `.ci/interop` starts them and runs these.
@Suite(.timeLimit(.minutes(10))) enum InteropTests {
  static func setting(_ name: String) -> String? { ProcessInfo.processInfo.environment[name] }

  @Suite(.enabled(if: setting("HTTPBIN_URL") != nil, "HTTPBIN_URL is not set")) struct HTTPBin {
    private func client(_ kind: TransportKind, _ authentication: Authentication? = nil) -> RESTClient {
      RESTClient(baseURL: setting("HTTPBIN_URL").flatMap { URL(string: $0) }, transport: kind.make()) {
        $0.authentication = authentication
      }
    }

    @Test(arguments: TransportKind.allCases, [HTTPMethod.get, .delete, .post, .put, .patch])
    func verbsCarryQueriesJSONAndForms(kind: TransportKind, method: HTTPMethod) async throws {
      let (client, parameters) = (client(kind), ["team": "r&d + größe=100%"] as Parameters)
      for (encoding, bodyKey) in [(BodyEncoding.json, "json"), (.form, "form")] {
        client.configuration.encoding = encoding
        let echo = try await client.send(RESTRequest(method, "anything", parameters: parameters)).value()
        #expect(echo["method"]?.string == method.rawValue)
        #expect(echo[[.get, .delete].contains(method) ? "args" : bodyKey]?["team"]?.string == "r&d + größe=100%")
      }
      #expect(try await client.head("get").body.isEmpty)
    }

    @Test(arguments: TransportKind.allCases) func redirectsAreFollowed(kind: TransportKind) async throws {
      let client = client(kind)
      #expect(try await client.get("relative-redirect/3").url.path() == "/get")
      #expect(try await client.get("absolute-redirect/2").url.path() == "/get")
      #expect(try await failure(TransportError.self) { try await client.get("redirect/11") }.code == .tooManyRedirects)
      let echo = try await client.post("redirect-to?url=post&status_code=307", parameters: ["n": 1]).value()
      #expect(echo["json"]?["n"]?.int == 1)
    }

    @Test(arguments: TransportKind.allCases) func credentialsAreAccepted(kind: TransportKind) async throws {
      #expect(try await failure(ResponseError.self) { try await client(kind).get("basic-auth/ann/pw") }.status == 401)
      try await client(kind, .basic(user: "ann", password: "pw")).get("basic-auth/ann/pw")
      try await client(kind, .onChallenge { $0.realm == "Fake Realm" ? .basic(user: "ann", password: "pw") : nil })
        .get("basic-auth/ann/pw")
      #expect(try await client(kind, .bearer("t")).get("bearer").value()["token"]?.string == "t")
    }

    @Test(arguments: TransportKind.allCases) func compressedAndChunkedBodiesAreRead(kind: TransportKind) async throws {
      let client = client(kind)
      #expect(try await client.get("gzip").value()["gzipped"]?.bool == true)
      #expect(try await client.get("deflate").value()["deflated"]?.bool == true)
      #expect(try await client.stream(RESTRequest(.get, "stream-bytes/90000")).reduce(0) { $0 + $1.count } == 90000)
    }

    @Test(arguments: TransportKind.allCases) func cookiesAreSetAndDeleted(kind: TransportKind) async throws {
      let client = client(kind)
      #expect(try await client.get("cookies/set?a=1&b=2").value()["cookies"] == ["a": "1", "b": "2"])
      #expect(try await client.get("cookies/delete?a").value()["cookies"] == ["b": "2"])
    }

    @Test(arguments: TransportKind.allCases) func awkwardMultipartNamesAreParsed(kind: TransportKind) async throws {
      let (folder, bytes) = (try Folder(), Data.pattern(count: 100_000))
      let parts: [MultipartPart] = [
        .fields(["note": "a\r\n--b"]), .data(bytes, name: "12\" vinyl.png", fileName: "12\" vinyl.png"),
        .file(try folder.write(Data("text"), to: "größe 表.txt"), name: "größe 表.txt"), .text("1", name: "end\\"),
      ]
      let echo = try await client(kind).send(RESTRequest(.post, "post", body: .multipart(parts))).value()
      #expect(echo["form"]?["note"]?.string == "a\r\n--b" && echo["form"]?["end\\"]?.string == "1")
      #expect(echo["files"]?["größe 表.txt"]?.string == "text")
      #expect(echo["files"]?["12\" vinyl.png"]?.string == "data:image/png;base64," + bytes.base64EncodedString())
    }
  }

  @Suite(.enabled(if: setting("NGINX_URL") != nil, "NGINX_URL is not set")) struct Nginx {
    let client: RESTClient = RESTClient(baseURL: setting("NGINX_URL").flatMap { URL(string: $0) }) {
      $0.trust = .anchors(pemFile: URL(filePath: setting("NGINX_CERTIFICATE") ?? ""))
    }

    @Test(.enabled(if: hasLibcurl(7, 80))) func concurrentRequestsShareOneHTTP2Connection() async throws {
      let answers = try await client.batch(Array(repeating: RESTRequest(.get, "connection"), count: 200)).values
      #expect(try answers[0].text().hasPrefix("HTTP/2.0 "))
      #expect(Set(answers.map(\.body)).count == 1)

      client.configuration.trust = .system
      let error = try await failure(TransportError.self) { try await client.get("connection") }
      #expect(error.code == .secureConnectionFailed)
    }

    @Test func aFileGoesUpAndComesDownInTwoRanges() async throws {
      let (folder, data) = (try Folder(), Data.pattern(count: 60 << 20))
      try await client.send(RESTRequest(.put, "files/large", body: .file(try folder.write(data, to: "up"))))

      let (halfway, stopped) = (Gate(), DispatchSemaphore(value: 0))
      let options = RequestOptions {
        $0.onDownloadProgress = { progress in
          guard progress.completedBytes > 1 << 20 else { return }
          halfway.open()
          stopped.wait()
          stopped.signal()
        }
      }
      let first = Task { try await client.download("files/large", to: folder["down"], options: options) }
      await halfway.wait()
      first.cancel()
      stopped.signal()
      await expectCancelled(first)
      let progress = Recorder<TransferProgress>()
      try await client.download(
        "files/large", to: folder["down"], options: RequestOptions { $0.onDownloadProgress = progress.add })
      #expect(try #require(progress.values.first).completedBytes > 1 << 20)
      #expect(try Data(contentsOf: folder["down"]) == data)
    }

    @Test func aStreamThatIsHeldBackLeavesItsConnectionToOthers() async throws {
      let data = Data.pattern(count: 50 << 20)
      try await client.send(RESTRequest(.put, "files/held", body: .data(data)))
      for encoding in ["gzip", "identity"] {
        let request = RESTRequest(.get, "files/held", options: .init(headers: ["Accept-Encoding": encoding]))
        let stream = try await client.stream(request)
        #expect(stream.response.headers["Content-Encoding"] ?? "identity" == encoding)
        for _ in 0..<50 { try await client.get("connection") }
        #expect(try await stream.reduce(into: Data()) { $0 += $1 } == data)
      }
    }

    @Test func anAnswerThatComesBeforeTheBodyIsSentCounts() async throws {
      let request = RESTRequest(.post, "connection", body: .data(Data("note")))
      let answers = try await client.batch(Array(repeating: request, count: 500)).values
      #expect(answers.allSatisfy { $0.body.starts(with: "HTTP/".utf8) })
    }

    @Test func aSlowlyReadStreamNeverPilesUp() async throws {
      let request = RESTRequest(.get, "files/zeros", options: .init(headers: ["Accept-Encoding": "identity"]))
      var sizes: [Int] = []
      for try await piece in try await client.stream(request) {
        sizes.append(piece.count)
        // Each of these reads whatever has arrived on its connection.
        for _ in 0..<(sizes.count <= 20 ? 30 : 0) { try await client.get("connection") }
      }
      #expect(sizes.reduce(0, +) == 200_000_000)
      #expect(try #require(sizes.max()) < 48 << 20)
    }
  }

  @Suite(.enabled(if: setting("GITEA_URL") != nil, "GITEA_URL is not set")) struct Gitea {
    // Gitea answers 500 to one of two uploads that change an issue at the same time.
    @Test(.serialized, arguments: TransportKind.allCases)
    func anAttachmentGoesUpAndDown(kind: TransportKind) async throws {
      let client = RESTClient(baseURL: setting("GITEA_URL").flatMap { URL(string: $0) }, transport: kind.make()) {
        $0.authentication = .bearer(setting("GITEA_TOKEN") ?? "")
      }
      let (folder, data, assets) = (try Folder(), Data.pattern(count: 1 << 20), "repos/demo/tracker/issues/2/assets")
      let part = MultipartPart.file(try folder.write(data, to: "größe 表.zip"), name: "attachment")
      let asset = try await client.send(RESTRequest(.post, RequestPath(raw: assets), body: .multipart([part]))).value()
      #expect(asset["name"]?.string == "größe 表.zip")

      try await client.download(RequestPath(raw: #require(asset["browser_download_url"]?.string)), to: folder["down"])
      #expect(try Data(contentsOf: folder["down"]) == data)
      try await client.delete("\(raw: assets)/\(#require(asset["id"]?.int))")
    }
  }
}
