#if os(Linux)
  import Foundation
  import RestiveHTTP
  import RestiveMapping
  import RestiveTesting
  import Testing

  /// Unusual heads, which on Apple platforms are URLSession's to read.
  @Suite(.timeLimit(.minutes(10))) struct AnswerHeaderTests {
    let server: LoopbackServer

    init() throws { server = try LoopbackServer() }

    private func serve(_ lines: String..., body: Data = Data()) {
      server.on(
        nil, "a", reply: StubResponse().failing(.raw(Data((lines + ["", ""]).joined(separator: "\r\n")) + body)))
    }

    @Test(arguments: ["101 Switching\r\nUpgrade: other", "100 Continue", "200 OK\r\n\rstray"])
    func aBodyWithoutAFinalHeadEndsTheCall(head: String) async throws {
      server.on(.get, "a", reply: StubResponse().failing(.raw(Data("HTTP/1.1 \(head)\r\n\r\n") + Data.bulk)))
      let client = server.client { $0.maxResponseBytes = 1000 }
      let error = try await failure(TransportError.self) { try await client.get("a") }
      #expect(error.code == .malformedResponse, "\(error)")
    }

    @Test func repeatedLengthsMustAgree() async throws {
      serve("HTTP/1.1 200 OK", "Content-Length: 5", "Content-Length: 5", body: Data("hello"))
      #expect(try await server.client().get("a").text() == "hello")
      serve("HTTP/1.1 200 OK", "Content-Length: 5", "Content-Length: 2", body: Data("hello"))
      #expect(try await failure(TransportError.self) { try await server.client().get("a") }.code == .malformedResponse)
    }

    @Test func chunksOutrankALength() async throws {
      serve("HTTP/1.1 200 OK", "Content-Length: 999", "Transfer-Encoding: chunked", body: Data("2\r\nab\r\n0\r\n\r\n"))
      #expect(try await server.client { $0.maxResponseBytes = 10 }.get("a").text() == "ab")
    }

    @Test(arguments: ["GZIP", "identity, gzip", "gzip,", "gzip, utf-8"])
    func codingsAreReadAsAList(codings: String) async throws {
      serve("HTTP/1.1 200 OK", "Content-Encoding: \(codings)", body: .gzippedLetters)
      #expect(try await server.client().get("a").body.count == 200_000)
    }

    @Test(arguments: ["br", "gzip, br", "gzip, gzip"]) func anUnreadCodingIsRefusedOnlyInABody(codings: String)
      async throws
    {
      serve("HTTP/1.1 200 OK", "Content-Encoding: \(codings)", body: .gzippedLetters)
      let error = try await failure(TransportError.self) { try await server.client().get("a") }
      #expect(error.code == .malformedResponse && error.description.contains("compressed with"))
      serve("HTTP/1.1 200 OK", "Content-Encoding: \(codings)", "Content-Length: 9")
      #expect(try await server.client().head("a").headers["Content-Encoding"] == codings)
    }

    @Test func aValueWithControlCharactersCanBeSentBack() async throws {
      serve("HTTP/1.1 200 OK", "ETag: \"a\u{1}b\u{7F}c\td\"")
      let tag = try #require(try await server.client().get("a").headers["ETag"])
      try await server.client().get("a", options: .init(headers: ["If-None-Match": tag]))
      #expect(server.requests[1].headers["If-None-Match"] == "\"a b c\td\"")
    }

    @Test func aValueHasNoWhiteSpaceAroundItAndAListNoEmptyMembers() async throws {
      serve("HTTP/1.1 200 OK", "A:", " b", "\tc", "B: \u{1}d\u{7F}", "Vary: e, ,", "Vary:", "Vary: F")
      let headers = try await server.client().get("a").headers
      #expect([headers["A"], headers["B"]] == ["b c", "d"])
      #expect(headers.members(of: "Vary") == ["e", "f"])
    }

    @Test func theLastOfSeveralTypesCounts() async throws {
      serve("HTTP/1.1 200 OK", "Content-Type: text/html", "Content-Type: application/json", body: Data("[1]"))
      #expect(try await server.client().get("a").value() == [1])
    }
  }
#endif
