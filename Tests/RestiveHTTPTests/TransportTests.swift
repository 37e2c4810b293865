import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(2))) struct TransportTests {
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
    for _ in 0..<5 {
      try await client.get("a")
      try await client.post("a", parameters: ["n": 1])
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
}
