import Foundation
import RestiveHTTP
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct ProgressTests {
  @Test(arguments: TransportKind.allCases, ["gzip", "chunked", "empty", "plain"])
  func progressEndsAtOneExactlyOnce(kind: TransportKind, shape: String) async throws {
    let (server, folder) = (try LoopbackServer(), try Folder())
    let length = shape == "empty" ? 0 : 200_000
    server.on(.get, "a") { _ in
      var answer = StubResponse(body: Data(count: length))
      if shape == "gzip" { answer = StubResponse(headers: ["Content-Encoding": "gzip"], body: .gzippedLetters) }
      if shape == "chunked" { answer.stream = ResponseStream(answer.body) }
      return answer
    }
    let client = server.client(kind)
    let ways: [(RESTRequest) async throws -> Void] = [
      { try await client.send($0) }, { try await client.download($0, to: folder["a"]) },
      { for try await _ in try await client.stream($0) {} },
    ]
    for way in ways {
      let steps = Recorder<TransferProgress>()
      try await way(RESTRequest(.get, "a", options: RequestOptions { $0.onDownloadProgress = steps.add }))
      #expect(steps.values.last == TransferProgress(completedBytes: Int64(length), totalBytes: Int64(length)))
      #expect(steps.values.count { $0.fraction == 1 } == 1)
    }
  }
}
