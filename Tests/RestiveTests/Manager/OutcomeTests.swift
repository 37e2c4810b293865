import Foundation
import Restive
import RestiveTesting
import Testing

/// What an answer says beyond its status.
@Suite(.timeLimit(.minutes(10))) struct OutcomeTests {
  struct Complaint: Decodable, Equatable { var dueDate: [String] }
  struct Tag: Storable {
    var id: String = ""
    var name: String
    static let table = StoreTable<Tag>("tags")
  }

  static func created(at location: String, status: Int = 201) -> StubResponse {
    StubResponse(status: status, headers: ["Location": location])
  }

  @Test func aFailureInTheBodyFailsEveryKindOfCall() async throws {
    let fixture = try Fixture {
      APIConventions { $0.errors = .slack }
      ResponseDescriptor(Ticket.self, keyPath: "tickets")
      ResponseDescriptor(error: Problem.self, keyPath: "why")
    }
    let manager = fixture.manager
    try await fixture.save([1, 2])
    let reply = StubResponse.json(#"{"ok":false,"error":"nope","why":{"code":"x"},"tickets":\#(ticketList([3]))}"#)
    for path: PathPattern in ["/tickets", "/tickets/:id"] { fixture.server.on(nil, path, reply: reply) }
    let list = RESTResource<[Ticket]>("tickets")
    let calls: [@Sendable () async throws -> Void] = [
      { try await manager.load([Ticket].self, from: "tickets") }, { try await manager.post(Ticket()) },
      { try await manager.put(Ticket(id: 1)) }, { try await manager.delete(Ticket(id: 1)) },
      { try await manager.send(RESTRequest(.post, "tickets")) },
      { try await manager.sync(Ticket.self, from: "tickets") },
      { for try await _ in manager.pages(of: Ticket.self, from: "tickets") {} }, { try await manager.load(list) },
      { try await manager.sync(list) }, { try await manager.map(manager.client.get("tickets"), as: [Ticket].self) },
    ]
    for call in calls {
      let error = await #expect(throws: ResponseError.self) { try await call() }
      #expect(error?.status == 200)
      #expect(error?.body(as: Problem.self) == Problem(code: "x"))
      #expect(error?.description.contains("reports a failure") == true)
    }
    #expect(try await fixture.tickets.map(\.title) == ["t1", "t2"])
    #expect(try await manager.stored(list) == nil)
  }

  @Test(
    arguments: [
      (.slack, #"{"ok":true}"#, false), (.slack, #"[{"ok":false}]"#, false), (.byStatus, #"{"ok":false}"#, false),
      (.when("meta.state", is: "error"), #"{"meta":{"state":"error"}}"#, true),
      (.whenPresent("errors"), #"{"errors":[]}"#, false), (.whenPresent("errors"), #"{"errors":["x"]}"#, true),
      (.whenPresent("errors"), #"[{"errors":1}]"#, false),
      (ErrorConvention { body, _ in body["code"]?.int }, #"{"code":7}"#, true),
    ] as [(ErrorConvention, String, Bool)])
  func conventionsTellAFailure(errors: ErrorConvention, body: String, fails: Bool) async throws {
    let fixture = try Fixture { APIConventions { $0.errors = errors } }
    fixture.server.on(.post, "/ping", reply: .json(body))
    let result = await Result(awaiting: { try await fixture.manager.send(RESTRequest(.post, "ping")) })
    #expect(((try? result.get()) == nil) == fails)
  }

  @Test(
    arguments: [
      ("invalid_name", .failed), ("invalid_auth", .waiting), ("ratelimited", .waiting), ("fatal_error", .inDoubt),
    ]
      as [(String, QueuedWrite.State)])
  func theOutboxGoesByTheStatusThatAFailureStandsFor(code: String, state: QueuedWrite.State) async throws {
    let fixture = try Fixture { APIConventions { $0.errors = .slack } }
    fixture.server.on(.post, "/tickets", reply: .json(#"{"ok":false,"error":"\#(code)"}"#))
    try await fixture.manager.outbox.create(Ticket(title: "draft"))
    _ = try? await fixture.manager.outbox.flush()

    let write = try #require(await fixture.manager.outbox.writes.first)
    #expect(write.state == state)
    #expect(write.failure?.body(as: String.self, at: "error") == code)
  }

  @Test func fieldErrorsAreReadWithTheManagersKeys() async throws {
    let fixture = try Fixture { APIConventions { $0.keys = .snakeCase } }
    fixture.server.on(.post, "/tickets", reply: .json(#"{"due_date":["Too soon"]}"#, status: 400))
    let error = await #expect(throws: ResponseError.self) { try await fixture.manager.post(Ticket()) }
    try await fixture.manager.outbox.create(Ticket())
    let failure = try await fixture.manager.outbox.flush().first?.failure

    #expect(error?.body(as: Complaint.self) == Complaint(dueDate: ["Too soon"]))
    #expect(failure?.body(as: Complaint.self) == Complaint(dueDate: ["Too soon"]))
    #expect(error?.body(as: [String: [String]].self) == ["due_date": ["Too soon"]])
    #expect(failure?.body(as: [String: [String]].self) == ["due_date": ["Too soon"]])
    #expect(failure?.body(as: Problem.self) == nil)
    #expect(error?.problem == nil)
  }

  @Test func aProblemIgnoresMembersOfTheWrongType() async throws {
    let fixture = try Fixture { APIConventions { $0.keys = .snakeCase } }
    let body = #"{"type":7,"title":"No credit","status":"403","detail":"Top up","min_balance":30}"#
    fixture.server.on(
      .post, "/tickets", reply: .json(body, status: 403, headers: ["Content-Type": "application/problem+json"]))
    let error = await #expect(throws: ResponseError.self) { try await fixture.manager.post(Ticket()) }
    try await fixture.manager.outbox.create(Ticket())

    let problem = try #require(error?.problem)
    #expect(
      [problem.type, problem.title, problem.detail, problem.instance] == ["about:blank", "No credit", "Top up", nil])
    #expect(problem.status == nil)
    #expect(problem.extensions == ["min_balance": 30])
    #expect(try await fixture.manager.outbox.flush().first?.failure?.body(as: RESTProblem.self) == problem)
  }

  @Test(arguments: ["/tickets/7", "tickets/7", "/tickets/7?created=1"], [false, true])
  func aLocationGivesTheID(location: String, hasEnvelope: Bool) async throws {
    let fixture = try Fixture { if hasEnvelope { ResponseDescriptor(Ticket.self, keyPath: "data") } }
    fixture.server.on(
      .post, "/tickets", reply: Self.created(at: location),
      Self.created(at: "\(fixture.server.url.appending(path: "tickets/8"))"))
    fixture.server.on(.patch, "/tickets/8", reply: StubResponse(status: 204))
    let posted = try await fixture.manager.post(Ticket(title: "direct", note: "kept", project: "other"))
    let draft = try await fixture.manager.outbox.create(Ticket(title: "queued"))
    try await fixture.manager.outbox.update(draft) { $0.note = "later" }

    #expect(try await fixture.manager.outbox.flush() == [])
    #expect(posted == Ticket(id: 7, title: "direct", note: "kept", project: "other"))
    #expect(try await fixture.tickets == [posted, Ticket(id: 8, title: "queued", note: "later")])
    #expect(try await fixture.store.find(draft)?.id == 8)
  }

  @Test(arguments: [
    created(at: "/jobs/7"), created(at: "/tickets/7", status: 202), created(at: "/tickets/7/remarks"),
    created(at: "/tickets/007"), created(at: "/tickets/new"), created(at: "/tickets/7.5"), created(at: "/tickets/"),
    created(at: "http://127.0.0.1:1/tickets/7"),
  ])
  func anIDIsNeverGuessed(reply: StubResponse) async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: reply)
    #expect(try await fixture.manager.post(Ticket(title: "direct")).id == 0)
    #expect(try await fixture.ids == [])
    try await fixture.manager.outbox.create(Ticket(title: "queued"))
    #expect(try await fixture.manager.outbox.flush().map(\.state) == [.inDoubt])
  }

  @Test(arguments: [
    ("tags/:id", "/tags/a%20b", "a b"), ("tags/:name", "/tags/red", ""), ("tags/:id", "/tags/pending", ""),
    ("tags/:id", "/tags/a?id=b", "a"), ("tags/:name", "/tags/red?id=b", ""), ("tags?key=:id", "/tags?key=a", "a"),
  ])
  func onlyTheIDsOwnPlaceInTheRouteCounts(route: String, location: String, id: String) async throws {
    let fixture = try Fixture {
      APIRoute(Tag.self, RoutePattern(PathPattern(route)))
      APIRoute(Tag.self, "tags", method: .post)
      APIRoute(name: "pending", "tags/pending")
    }
    fixture.server.on(.post, "/tags", reply: Self.created(at: location))
    #expect(try await fixture.manager.post(Tag(name: "red")).id == id)
  }

  @Test func aBodyOutranksTheLocation() async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: .json(#"{"id":8}"#, status: 201, headers: ["Location": "/tickets/7"]))
    #expect(try await fixture.manager.post(Ticket()).id == 8)
  }

  @Test(arguments: [
    (URLFormStyle(), "a[]=1&a[]=2&b[][c]=3"),
    (URLFormStyle(arrays: .commas, emptyArrays: .emptyBrackets), "a=1,2&b[][c]=3&d[]="),
    (URLFormStyle(arrays: .indexed, emptyArrays: .emptyValue), "a[0]=1&a[1]=2&b[0][c]=3&d="),
  ])
  func formsIndexTheirListsAndSendAnEmptiedOne(style: URLFormStyle, form: String) async throws {
    let fixture = try Fixture()
    fixture.manager.client.configure { ($0.encoding, $0.formStyle) = (.form, style) }
    fixture.server.on(.post, "/form", reply: StubResponse())
    try await fixture.manager.client.post(
      "form", parameters: Parameters(["a": [1, 2], "b": [["c": 3]], "d": []] as JSONValue))
    #expect(fixture.server.requests.first?.text.removingPercentEncoding == form)
    #expect(try JSONDecoder().decode(URLFormStyle.self, from: JSONEncoder().encode(style)) == style)
  }

  @Test func aFormStyleSavedWithoutEmptyListsIsRestored() throws {
    let saved = Data(#"{"arrays":{"name":"commas"},"booleans":{"name":"words"}}"#.utf8)
    #expect(try JSONDecoder().decode(URLFormStyle.self, from: saved) == URLFormStyle(arrays: .commas))
  }
}
