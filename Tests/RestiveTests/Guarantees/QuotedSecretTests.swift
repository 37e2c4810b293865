import Foundation
import Restive
import RestiveTesting
import Testing

/// What becomes of a request's secrets when the server quotes them in its refusal.
@Suite(.timeLimit(.minutes(10))) struct QuotedSecretTests {
  /// A way to send a credential, and how the server spells it. Each spelling holds `hush`.
  struct Quote: Sendable, CustomTestStringConvertible {
    let testDescription: String
    let spelling: String
    let configure: @Sendable (inout RESTClient.Configuration) -> Void

    init(_ name: String, _ spelling: String, _ configure: @escaping @Sendable (inout RESTClient.Configuration) -> Void)
    {
      (testDescription, self.spelling, self.configure) = (name, spelling, configure)
    }
  }

  static let quotes: [Quote] = [
    Quote("escaped slash", #"hush\/now"#) { $0.authentication = .bearer("hush/now") },
    Quote("escaped equals", #"hushnow\u003d"#) { $0.authentication = .bearer("hushnow=") },
    Quote("percent-encoded", "hush%2fnow") { $0.authentication = .bearer("hush/now") },
    Quote("Basic password", "hushnow") { $0.authentication = .basic(user: "ann", password: "hushnow") },
    Quote("key as Basic user", "hushnow") { $0.authentication = .basic(user: "hushnow", password: "") },
    Quote("API key", "hushnow") { $0.headers["X-API-Key"] = "hushnow" },
    Quote("parameter", "hushnow") { $0.headers["Authorization"] = #"Token token="hushnow", realm="value""# },
    Quote("part", "hush0123456789") { $0.headers["Authorization"] = "ApiKey ann:hush0123456789" },
    Quote("named cookie", "hushnow") { $0.headers["Cookie"] = "theme=refused; session=hushnow" },
    Quote("cookie from the jar", "hush4711x") { _ in },
  ]

  let stubs: StubTransport = StubTransport()
  let folder: TemporaryFolder
  let events: Log<String> = Log()

  init() throws { folder = try TemporaryFolder() }

  private func manager(
    answering reply: StubResponse, _ configure: (inout RESTClient.Configuration) -> Void = { _ in }
  ) async throws -> ObjectManager {
    stubs.on(.get, "/login", reply: StubResponse(headers: ["Set-Cookie": "sid=hush4711x"]))
    stubs.on(.post, "/tickets", reply: reply)
    let client = RESTClient(baseURL: URL(string: "https://example.com"), transport: stubs) { [events] in
      configure(&$0)
      $0.onEvent = { events.append("\($0)") }
    }
    try await client.get("login")
    return try ObjectManager(client: client, store: ObjectStore(at: folder.storeFile)) {
      APIConventions { $0.errors = .when("ok", is: false) }
      APIRoute(Ticket.self, "tickets", method: .post)
      OutboxPolicy.manual { _ in }
    }
  }

  private func failure(of manager: ObjectManager, sending parameters: Parameters = [:]) async throws
    -> QueuedWrite.Failure
  {
    try await manager.outbox.enqueue(RESTRequest(.post, "tickets", parameters: parameters))
    return try #require(await manager.outbox.flush().last?.failure)
  }

  private func refusal(_ body: String, of parameters: Parameters) async throws -> ResponseError {
    let client = try await manager(answering: .json(body, status: 422)).client
    return try #require(
      await #expect(throws: ResponseError.self) {
        try await client.send(RESTRequest(.post, "tickets", parameters: parameters))
      })
  }

  @Test(arguments: quotes, [403, 200])
  func aQuotedCredentialIsNeitherShownNorStored(quote: Quote, status: Int) async throws {
    let body = #"{"ok":false,"detail":"The value \#(quote.spelling) is refused"}"#
    let manager = try await manager(answering: .json(body, status: status), quote.configure)

    let error = try #require(await #expect(throws: ResponseError.self) { try await manager.post(Ticket(title: "a")) })
    let failure = try await failure(of: manager)

    #expect(error.response.body == Data(body.utf8))
    #expect(failure.body(as: String.self, at: "detail") == "The value REDACTED is refused")
    #expect(!"\(error) \(error.userMessage) \(failure) \(failure.userMessage) \(events.values)".contains("hush"))
    for file in try FileManager.default.contentsOfDirectory(at: folder.url, includingPropertiesForKeys: nil)
    where !file.hasDirectoryPath {
      #expect(try Data(contentsOf: file).range(of: Data("hush".utf8)) == nil)
    }
  }

  @Test func aCredentialIsHiddenInABodyThatIsNotJSON() async throws {
    let manager = try await manager(answering: .text("<p>No sid hush4711x</p>", status: 403))
    #expect(try await failure(of: manager).body == Data("<p>No sid REDACTED</p>".utf8))
  }

  @Test func aCredentialIsHiddenBeforeALongBodyIsCut() async throws {
    let padding = String(repeating: " ", count: (64 << 10) - 4)
    let manager = try await manager(answering: .text(padding + "hush4711x", status: 403))
    #expect(try await failure(of: manager).body?.suffix(4) == Data("REDA".utf8))
  }

  @Test(arguments: [("email", "annsmith@example.com", 1), ("avatar", "a", 100_000)])
  func aPasswordIsHiddenWhateverElseTheBodyHolds(name: String, text: String, count: Int) async throws {
    let parameters: Parameters = ["password": "annsmith", name: String(repeating: text, count: count)]
    let error = try await refusal(#"{"detail":"The value annsmith is refused"}"#, of: parameters)

    #expect("\(error)".hasSuffix(#"{"detail":"The value REDACTED is refused"}"#))
    #expect(error.userMessage == "The server did not accept the request.")
  }

  @Test func aSecretIsHiddenAsANumberAndAsAKey() async throws {
    let error = try await refusal(
      #"{"input":918273,"id":9182730,"errors":{"hushnow":"unknown"}}"#, of: ["otp": 918273, "token": "hushnow"])
    #expect("\(error)".hasSuffix(#"{"input":"REDACTED","id":9182730,"errors":{"REDACTED":"unknown"}}"#))
  }

  @Test(arguments: ["a", "too", "password", "commo", "characte"])
  func aShortOrCommonSecretGarblesNothing(password: String) async throws {
    let message = "Such a password is too common in en or english, with 8 characters"
    let body = #"{ "detail": "\#(message)" }"#
    let manager = try await manager(answering: .json(body, status: 422)) {
      $0.headers["Cookie"] = "lang=en; locale=english"
    }
    let failure = try await failure(of: manager, sending: ["password": password])

    #expect(failure.body == Data(body.utf8))
    #expect(failure.userMessage == message)
    #expect(failure.description.contains(message))
  }

  @Test(arguments: [(#"hush\"now"#, #"hush\\\"now"#), ("hushabcdefgh", "Bearerhushabcdefgh")])
  func aSecretIsHiddenInQuotedJSONAndInsideAWord(sent: String, quoted: String) async throws {
    let password = try JSONValue(parsing: Data("\"\(sent)\"".utf8))
    let error = try await refusal(#"{"detail":"Got \#(quoted)"}"#, of: ["password": password])
    #expect(!"\(error)".contains("hush") && "\(error)".contains("REDACTED"))
  }

  @Test func aFieldWithASecretsNameKeepsItsValueInTheStoredBody() async throws {
    let body = #"{"sessionID":4711,"timezone":["Unknown"],"created_at":["Too late"],"password":["Too short"]}"#
    let manager = try await manager(answering: .json(body, status: 422)) { $0.headers["X-Auth-Method"] = "password" }
    try await manager.outbox.enqueue(
      RESTRequest(.post, "tickets?sort_key=created_at", parameters: ["sessionID": 4711, "key": "timezone"]))
    #expect(try await manager.outbox.flush().first?.failure?.body == Data(body.utf8))
  }

  @Test func aShortWordIsHiddenOnlyInTheErrorsText() async throws {
    let manager = try await manager(answering: .json(#"{"detail":"Ask an admin"}"#, status: 422))
    let failure = try await failure(of: manager, sending: ["password": "admin"])
    #expect(failure.description.contains("Ask an REDACTED") && failure.userMessage == "Ask an admin")
  }

  @Test func aConflictKeepsTheObjectsFieldsAndLosesTheCredential() async throws {
    let manager = try await manager(answering: .json(#"{"key":"PROJ-123","by":"hush4711x"}"#, status: 409))
    let failure = try await failure(of: manager, sending: ["key": "PROJ-123"])
    #expect(failure.body(as: [String: String].self) == ["key": "PROJ-123", "by": "REDACTED"])
  }

  @Test func aSuccessStaysAsItWasSent() async throws {
    let body = #"{"id":"no number","title":"hush4711x"}"#
    let manager = try await manager(answering: .json(body))
    #expect(try await manager.client.post("tickets").body == Data(body.utf8))

    try await manager.outbox.create(Ticket(title: "a"))
    #expect(try await manager.outbox.flush().first?.failure?.body == Data(body.utf8))
  }
}
