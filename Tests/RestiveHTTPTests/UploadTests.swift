import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct UploadTests {
  let server: LoopbackServer

  init() throws { server = try LoopbackServer() }

  @Test(arguments: TransportKind.allCases, [HTTPMethod.post, .put, .patch, .delete])
  func multipartCarriesFieldsDataAndFiles(kind: TransportKind, method: HTTPMethod) async throws {
    server.on(method, "a", reply: StubResponse())
    let folder = try Folder()
    let parts: [MultipartPart] = [
      .fields(["crate": ["id": 7], "tags": ["a", "b"]]), .text("x\r\n", name: "no\r\nte"),
      .data(Data("PNG"), name: "file", fileName: "12\" vinyl.png"),
      .file(try folder.write(Data("text"), to: "größe 表.txt"), name: "file"),
    ]
    try await server.client(kind).send(RESTRequest(method, "a", body: .multipart(parts)))

    let request = server.requests[0]
    let boundary = try #require(request.headers["Content-Type"]).trimmingPrefix("multipart/form-data; boundary=")
    let expected = [
      "\"crate[id]\"\r\n\r\n7", "\"tags[]\"\r\n\r\na", "\"tags[]\"\r\n\r\nb", "\"no%0D%0Ate\"\r\n\r\nx\r\n",
      "\"file\"; filename=\"12%22 vinyl.png\"\r\nContent-Type: image/png\r\n\r\nPNG",
      "\"file\"; filename=\"größe 表.txt\"\r\nContent-Type: text/plain\r\n\r\ntext",
    ].map { "--\(boundary)\r\nContent-Disposition: form-data; name=\($0)\r\n" }
    #expect(request.text == expected.joined() + "--\(boundary)--\r\n")
    #expect(request.headers["Content-Length"] == String(request.body.count))
  }

  @Test(arguments: TransportKind.allCases) func aFileIsSentAgainAfterARedirect(kind: TransportKind) async throws {
    server.on(.put, "a", reply: .redirect(to: "b", status: 307))
    server.on(.put, "b", reply: StubResponse())
    let (folder, data) = (try Folder(), Data.pattern(count: 500_000))
    try await server.client(kind).send(RESTRequest(.put, "a", body: .file(try folder.write(data, to: "a.zip"))))
    #expect(server.requests.map(\.body) == [data, data])
    #expect(server.requests[1].headers["Content-Type"] == "application/zip")
  }

  @Test func whatCannotBeSentThrowsBeforeSending() async throws {
    let folder = try Folder()
    let refusals: [(HTTPMethod, MultipartPart, RouteError.Code)] = [
      (.get, .text("", name: "a"), .invalidRequest), (.head, .text("", name: "a"), .invalidRequest),
      (.post, .text("", name: "a", mimeType: "a\r\nb"), .invalidRequest),
      (.post, .file(folder["missing"], name: "a"), .unreadableFile),
      (.post, .file(folder.url, name: "a"), .unreadableFile),
    ]
    for (method, part, code) in refusals {
      let request = RESTRequest(method, "a", body: .multipart([part]))
      #expect(try await failure(RouteError.self) { try await server.client().send(request) }.code == code)
    }
    #expect(server.requests.isEmpty)
  }

  @Test(arguments: TransportKind.allCases) func aFileThatShrinksFailsTheUpload(kind: TransportKind) async throws {
    let folder = try Folder()
    let file = try folder.write(Data(count: 1000), to: "a")
    let shrinking = Interceptor { request, next in
      try Data(count: 10).write(to: file)
      return try await next(request)
    }
    let client = server.client(kind) { $0.interceptors = [shrinking] }
    let upload = RESTRequest(.post, "a", body: .multipart([.file(file, name: "a")]))
    #expect(try await failure(TransportError.self) { try await client.send(upload) }.code == .fileAccess)
    #expect(server.requests.isEmpty)
  }
}
