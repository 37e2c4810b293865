import Foundation
import Restive
import RestiveTesting
import Testing

/// What an alert shows of an error, when all that the screen holds is `any Error`.
@Suite(.timeLimit(.minutes(10))) struct UserMessageTests {
  static let refused: String = "The server did not accept the request."

  func message(of call: () async throws -> Void) async -> String? {
    do {
      try await call()
      return nil
    } catch {
      #expect(error.localizedDescription == "\(error)")
      return error.userMessage
    }
  }

  func message(for reply: StubResponse, to request: RESTRequest = RESTRequest(.post, "a")) async -> String? {
    let stubs = StubTransport()
    stubs.on(nil, "a", reply: reply)
    return await message {
      try await RESTClient(baseURL: URL(string: "https://example.com"), transport: stubs).send(request)
    }
  }

  @Test(arguments: [
    (#"{"detail":"This book is on loan."}"#, "This book is on loan."),
    (#"{"title":"Out of credit","status":403}"#, "Out of credit"),
    (#"{"error":"invalid_grant","error_description":"The code has expired."}"#, "The code has expired."),
    (#"{"error":{"code":"card","message":"Your card was declined."}}"#, "Your card was declined."),
    (#"{"errors":[{"title":"Bad value","detail":"The name is taken."}]}"#, "The name is taken."),
    (#"{"non_field_errors":["The dates overlap."]}"#, "The dates overlap."),
    (#"{"due_date":["This field is required."]}"#, "Due date: This field is required."),
    (#"{"title":["This field may not be blank."]}"#, "Title: This field may not be blank."),
    (#"{"errors":{"name":["is too short"]}}"#, "Name: is too short"),
    (#"{"message":"名前を入力してください"}"#, "名前を入力してください"),
  ])
  func theServersMessageForPeopleIsShown(body: String, expected: String) async {
    #expect(await message(for: .json(body, status: 422)) == expected)
  }

  @Test(arguments: [
    "invalid", "invalid_grant", "See https://example.com/help", "See example.com for more", "<b>No good</b>", "",
    "NullPointerException was thrown", "The key a1b2c3d4e5f6a7 is bad", #"First line\nSecond line"#,
    String(repeating: "long ", count: 50), "Cannot reach 10.0.3.17:5432", "Pay \u{202E}01 euros",
  ])
  func aMessageForDevelopersIsNot(text: String) async {
    #expect(await message(for: .json(#"{"message":"\#(text)"}"#, status: 400)) == Self.refused)
  }

  @Test(arguments: [#"{"id":1,"title":"Buy some milk","tags":["at home"]}"#, #"{"ids":["a1"],"labels":["bug"]}"#])
  func aRecordInTheBodyIsNoMessage(record: String) async {
    #expect(await message(for: .json(record, status: 409)) == "This conflicts with what is on the server.")
  }

  @Test func aSecretThatTheServerQuotesIsNotShown() async {
    let reply = StubResponse.json(#"{"message":"We do not know swordfish."}"#, status: 400)
    let requests = [
      RESTRequest(.post, "a", parameters: ["password": "swordfish"]), RESTRequest(.get, "a?token=swordfish"),
      RESTRequest(.get, "a", options: .init(headers: ["Authorization": "Token swordfish"])),
    ]
    for request in requests { #expect(await message(for: reply, to: request) == Self.refused) }
    let harmless = RESTRequest(.post, "a", parameters: ["dish": "swordfish"])
    #expect(await message(for: reply, to: harmless) == "We do not know swordfish.")
  }

  @Test(arguments: [
    (401, "You are not signed in. Sign in to continue."), (404, "This item could not be found."),
    (429, "There have been too many requests. Try again later."), (500, "Something went wrong on the server."),
    (503, "The server is not available right now. Try again later."),
  ])
  func otherStatusesHaveASentenceOfTheirOwn(status: Int, expected: String) async {
    #expect(await message(for: .json(#"{"detail":"No row matches the query."}"#, status: status)) == expected)
  }

  @Test(arguments: [
    (#"{"detail":"No account has these credentials"}"#, "No account has these credentials"),
    (#"{"detail":"The password is not swordfish."}"#, "Your sign-in was not accepted. Check what you entered."),
    (#"{"error":"invalid_grant"}"#, "Your sign-in was not accepted. Check what you entered."),
  ])
  func aWrongPasswordIsNotTakenForBeingSignedOut(body: String, expected: String) async {
    let signIn = RESTRequest(.post, "a", parameters: ["username": "ann", "password": "swordfish"])
    #expect(await message(for: .json(body, status: 401), to: signIn) == expected)
    let other = RESTRequest(.post, "a", parameters: ["title": "Dune"])
    #expect(await message(for: .json(body, status: 401), to: other) == "You are not signed in. Sign in to continue.")
  }

  @Test func eachKindOfErrorHasItsSentence() async throws {
    let fixture = try Fixture { APIConventions { $0.errors = .slack } }
    let (manager, server) = (fixture.manager, fixture.server)
    func load(_ reply: StubResponse, options: RequestOptions = .init()) async -> String? {
      server.on(.get, "a", reply: reply)
      return await message { try await manager.load(Ticket.self, from: "a", options: options) }
    }
    #expect(await load(.json("{")) == "The data could not be read.")
    #expect(await load(.dropConnection) == "The connection to the server was lost.")
    #expect(await load(.json(#"{"ok":false,"error":"not_authed"}"#)) == "You are not signed in. Sign in to continue.")
    #expect(await load(.never, options: .init(timeout: .milliseconds(1))) == "The server took too long to answer.")
    let expired = RequestOptions { $0.authentication = .bearer("old") { throw URLError(.userAuthenticationRequired) } }
    #expect(await load(StubResponse(status: 401), options: expired) == "You have been signed out. Sign in again.")
    #expect(await message { try await manager.load(Ticket.self, route: "none") } == "The request could not be sent.")
    #expect(
      await message { try await manager.paginator(of: Ticket.self, from: "a").load(page: 0) }
        == "This part of the list could not be loaded.")
    #expect(
      await message { try await manager.outbox.update(Ticket(id: 9)) { $0.title = "b" } }
        == "This item could not be found.")
    server.stop()
    #expect(await load(.never) == "The server cannot be reached. Check your internet connection.")
  }

  @Test func aFullStoreSaysSo() async throws {
    let folder = try TemporaryFolder()
    let store = try ObjectStore(at: folder.storeFile) { $0.maxBytes = 256 << 10 }
    let large = Ticket(id: 1, title: String(repeating: "x", count: 1 << 20))
    #expect(await message { try await store.save(large) } == "There is not enough storage space.")
  }

  @Test func aQueuedWriteThatFailedHasOneToo() async throws {
    let fixture = try Fixture()
    let outbox = fixture.manager.outbox
    fixture.server.on(.post, "tickets", reply: .json(#"{"detail":"The project is closed."}"#, status: 403))
    try await outbox.create(Ticket(title: "a"))
    let write = try #require(try await outbox.flush().first)
    #expect(write.failure?.userMessage == "The project is closed.")

    try await outbox.resolve(write, .discard)
    #expect(
      await message { try await outbox.resolve(write, .resend) } == "This change has already been sent or discarded.")
  }

  @Test(arguments: [
    (StubResponse.dropConnection, "It is not known whether this change reached the server."),
    (StubResponse(status: 500), "It is not known whether this change reached the server."),
    (StubResponse.json("{"), "It is not known whether this change reached the server."),
    (StubResponse.json(#"{"ok":false,"message":"The name is taken."}"#), "The name is taken."),
    (StubResponse(status: 503), "The server is not available right now. Try again later."),
  ])
  func aQueuedCreateSaysWhatBecameOfIt(reply: StubResponse, expected: String) async throws {
    let fixture = try Fixture { APIConventions { $0.errors = .when("ok", is: false) } }
    fixture.server.on(.post, "tickets", reply: reply)
    try await fixture.manager.outbox.create(Ticket(title: "a"))
    _ = try? await fixture.manager.outbox.flush()
    #expect(try await fixture.manager.outbox.writes.map(\.failure?.userMessage) == [expected])
  }

  @Test func aQueuedEditSaysWhyItWasNotSent() async throws {
    let fixture = try Fixture { OutboxPolicy { ($0.sendsAutomatically, $0.precondition) = (false, .refetch) } }
    let outbox = fixture.manager.outbox
    fixture.server.on(.get, "tickets/1", reply: .json(#"{"id":1,"title":"theirs"}"#))
    fixture.server.on(.get, "tickets/2", reply: StubResponse(status: 204))
    try await fixture.save(1...3)
    for id in 1...2 { try await outbox.update(Reference<Ticket>(id: id)) { $0.title = "mine" } }
    try await outbox.flush()

    fixture.server.stop()
    try await outbox.update(Reference<Ticket>(id: 3)) { $0.title = "mine" }
    await #expect(throws: TransportError.self) { try await outbox.flush() }
    #expect(
      try await outbox.writes.map(\.failure?.userMessage) == [
        "Someone else has changed this item.", "This change could not be sent.",
        "The server cannot be reached. Check your internet connection.",
      ])
  }
}
