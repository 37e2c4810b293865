import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct DownloadTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  let data: Data = .pattern(count: 600_000)

  /// Serves `body` with ranges, as a file server does.
  private func serve(_ body: Data, tag: String?, fault: NetworkFault? = nil) {
    server.on(.get, "file") { request in
      var response = StubResponse(body: body)
      if request.headers["If-Range"] == tag,
        let start = request.headers["Range"].flatMap({ Int($0.filter(\.isNumber)) })
      {
        response = StubResponse(status: 206, body: body.dropFirst(start))
        response.headers["Content-Range"] = "bytes \(start)-\(body.count - 1)/\(body.count)"
      }
      response.headers["ETag"] = tag
      response.fault = fault
      return response
    }
  }

  @Test(arguments: TransportKind.allCases) func aFileAppearsOnlyWhenWholeAndResumes(kind: TransportKind) async throws {
    let (folder, client) = (try Folder(), server.client(kind) { $0.maxResponseBytes = 10 })
    let file = try folder.write(Data("former"), to: "file")
    serve(data, tag: "\"1\"", fault: .close(afterBytes: 300_000))
    #expect(
      try await failure(TransportError.self) { try await client.download("file", to: file) }.code == .connectionLost)
    #expect(try Data(contentsOf: file).text == "former")

    serve(data, tag: "\"1\"")
    let progress = Recorder<TransferProgress>()
    let response = try await client.download(
      "file", to: file, options: RequestOptions { ($0.onDownloadProgress, $0.acceptedStatuses) = (progress.add, [200]) }
    )
    #expect(response.status == 200 && response.body.isEmpty)
    #expect(response.headers["Content-Length"] == "600000" && response.headers["Content-Range"] == nil)
    #expect(try Data(contentsOf: file) == data && folder.names == ["file"])
    #expect(progress.values[0].completedBytes > 290_000 && progress.values.last?.fraction == 1)
  }

  @Test func retriesGoOnWhereTheLastAttemptStopped() async throws {
    let folder = try Folder()
    serve(data, tag: "\"1\"", fault: .close(afterBytes: 250_000))
    try await server.client { $0.retry = .immediate }.download("file", to: folder["file"])
    #expect(try Data(contentsOf: folder["file"]) == data)
    #expect(server.requests.count == 3)
  }

  @Test(arguments: ["\"1\"", "W/\"2\"", nil]) func aChangedOrUnvalidatedFileStartsAgain(firstTag: String?) async throws
  {
    let (folder, client) = (try Folder(), server.client())
    serve(Data(count: 900_000), tag: firstTag, fault: .close(afterBytes: 700_000))
    _ = try? await client.download("file", to: folder["file"])
    #expect(try folder.names.isEmpty == (firstTag != "\"1\""))
    serve(data, tag: "\"2\"")
    #expect(try await client.download("file", to: folder["file"]).status == 200)
    #expect(try Data(contentsOf: folder["file"]) == data && folder.names == ["file"])
  }

  /// Leaves "abc" as the part of a file of six bytes.
  private func startDownload(in folder: Folder, headers: HTTPHeaders) async {
    let cut = StubResponse(headers: headers, body: Data("abc")).failing(.wrongLength(missingBytes: 3))
    server.on(.get, "file", reply: cut)
    _ = try? await server.client().download("file", to: folder["file"])
  }

  @Test(
    arguments: [
      (["Content-Range": "bytes 2-5/6"], true), (["Content-Range": "Bytes 2-5/6", "ETag": "\"1\""], true),
      (["Content-Range": "bytes 1-4/5"], false), (["Content-Range": "items 2-5/6"], false),
      (["Content-Range": "bytes 2-9/6"], false), (["Content-Range": "bytes 2-5/*"], false),
      (["Content-Range": "bytes 2-1/6"], false),
      (["Content-Range": "bytes 2-5/6", "ETag": "W/\"2\""], false),
    ] as [(HTTPHeaders, Bool)])
  func onlyARangeThatFitsIsJoinedOn(headers: HTTPHeaders, fits: Bool) async throws {
    let folder = try Folder()
    await startDownload(in: folder, headers: ["ETag": "\"1\""])
    server.on(.get, "file", reply: StubResponse(status: 206, headers: headers, body: Data("cdef")))
    #expect((try? await server.client().download("file", to: folder["file"]).status) == (fits ? 200 : nil))
    #expect((try? Data(contentsOf: folder["file"]).text) == (fits ? "abcdef" : nil))
    #expect(try folder.names == (fits ? ["file"] : []))
  }

  @Test(arguments: [("file?signature=2", "abcdef"), ("other", "uvwxyz")])
  func aPartIsContinuedOnlyByTheResourceThatBeganIt(target: String, expected: String) async throws {
    let (folder, tag) = (try Folder(), ["ETag": "\"1\""] as HTTPHeaders)
    server.on(.get, "latest", reply: .redirect(to: "file?signature=1"))
    server.on(.get, "file", reply: StubResponse(headers: tag, body: Data("abc")).failing(.wrongLength(missingBytes: 3)))
    _ = try? await server.client().download("latest", to: folder["file"])

    server.on(.get, "latest", reply: .redirect(to: target))
    let range = tag.merging(["Content-Range": "bytes 2-5/6"])
    server.on(.get, "file", reply: StubResponse(status: 206, headers: range, body: Data("cdef")))
    server.on(.get, "other") {
      $0.headers["Range"] == nil
        ? StubResponse(headers: tag, body: Data("uvwxyz"))
        : StubResponse(status: 206, headers: range, body: Data("wxyz"))
    }
    try await server.client().download("latest", to: folder["file"])
    #expect(try Data(contentsOf: folder["file"]).text == expected)
  }

  @Test func aRangeThatTheCallerAskedForStaysPartial() async throws {
    let folder = try Folder()
    serve(Data("abcdef"), tag: nil)
    let response = try await server.client().download(
      "file", to: folder["file"], options: .init(headers: ["Range": "bytes=4-"]))
    #expect(response.status == 206 && response.headers["Content-Range"] == "bytes 4-5/6")
    #expect(try Data(contentsOf: folder["file"]).text == "ef")
  }

  @Test(arguments: [("09:30:16", true), ("09:30:15", false), (nil, false)] as [(String?, Bool)])
  func aDateResumesOnlyIfItsSecondHadPassed(sent: String?, resumes: Bool) async throws {
    let (folder, modified) = (try Folder(), "Fri, 17 May 2024 09:30:15 GMT")
    var headers: HTTPHeaders = ["Last-Modified": modified, "Content-Encoding": "identity"]
    headers["Date"] = sent.map { "Fri, 17 May 2024 \($0) GMT" }
    for _ in 0..<2 { await startDownload(in: folder, headers: headers) }
    #expect(server.requests[1].headers["If-Range"] == (resumes ? modified : nil))
  }

  @Test func aCancelledDownloadResumesAndKeepsOthersOffItsFile() async throws {
    let (folder, client, receiving) = (try Folder(), server.client(), Gate())
    serve(data, tag: "\"1\"", fault: .stall(afterBytes: 300_000))
    let options = RequestOptions { $0.onDownloadProgress = { if $0.completedBytes > 1000 { receiving.open() } } }
    let task = Task { try await client.download("file", to: folder["file"], options: options) }
    await receiving.wait()
    #expect(
      try await failure(TransportError.self) { try await client.download("file", to: folder["file"]) }.code
        == .fileAccess)
    #expect(await client.cancelAll(matching: "file") == 1)
    await expectCancelled(task)
    serve(data, tag: "\"1\"")
    try await client.download("file", to: folder["file"])
    #expect(server.requests.last?.headers["Range"] != nil)
    #expect(try Data(contentsOf: folder["file"]) == data)
  }

  @Test func anErrorWritesNoFileAndAnInterceptorsAnswerDoes() async throws {
    let (folder, client) = (try Folder(), server.client())
    #expect(
      try await failure(ResponseError.self) { try await client.download("file", to: folder["file"]) }.response.text()
        .contains("No stub"))
    #expect(
      try await client.download("file", to: folder["file"], options: RequestOptions { $0.acceptedStatuses = [404] })
        .isNotFound)
    #expect(try folder.names.isEmpty)
    let error = try await failure(TransportError.self) {
      try await client.download("file", to: folder["no/such/folder"])
    }
    #expect(error.code == .fileAccess && !error.mayHaveReachedServer)

    client.configuration.interceptors = [
      Interceptor { request, _ in RESTResponse(body: Data("own"), request: request) }
    ]
    try await client.download("file", to: folder["file"])
    #expect(try Data(contentsOf: folder["file"]).text == "own")
  }
}
