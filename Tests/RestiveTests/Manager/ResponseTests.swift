import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct ResponseTests {
  @Test func oneCallGoesFromRouteToStore() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets/4", reply: .json(#"{"id":4,"title":"Crash","owner":{"id":1,"name":"a"}}"#))

    let ticket = try await fixture.manager.get(Ticket(id: 4))

    #expect(ticket == Ticket(id: 4, title: "Crash", owner: Person(id: 1, name: "a")))
    #expect(try await fixture.tickets == [ticket])
    #expect(try await fixture.store.count(Person.all) == 1)
  }

  @Test func loadsGoByPathRelationshipAndName() async throws {
    struct Plain: Decodable { let text: String }
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets/4/remarks", reply: .json(#"[{"id":1,"text":"a"}]"#))
    let (manager, expected) = (fixture.manager, [Remark(id: 1, text: "a", ticket: Reference(id: 4))])

    #expect(try await manager.load([Remark].self, from: "tickets/4/remarks") == expected)
    #expect(try await manager.load([Remark].self, relationship: "remarks", of: Ticket(id: 4)) == expected)
    #expect(try await manager.load([Remark].self, route: "remarks", with: ["ticket": 4]) == expected)
    #expect(try await manager.load([Plain].self, from: "tickets/4/remarks").map(\.text) == ["a"])
  }

  @Test func everyMatchingDescriptorAppliesAndMayMixStoredAndPlainModels() async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, path: "board", keyPath: "open")
      ResponseDescriptor(Ticket.self, path: "board", keyPath: "closed")
      ResponseDescriptor(Person.self, keyPath: "included.people")
      ResponseDescriptor(Memo.self, path: "board", keyPath: "motd")
      ResponseDescriptor(Problem.self)
    }
    let body = """
      {"open": \(ticketList([1, 2])), "closed": \(ticketList([3])), "motd": {"id": 9, "text": "hi"},
       "included": {"people": [{"id": 5, "name": "a"}]}}
      """
    fixture.server.on(.get, "/board", reply: .json(body))

    let outcome = try await fixture.manager.send(RESTRequest(.get, "board?x=1"), returning: [Ticket].self)

    #expect(outcome.value.map(\.id) == [1, 2, 3])
    #expect(outcome.result.all(Ticket.self, at: "closed").map(\.id) == [3])
    #expect(outcome.result.first(Memo.self) == Memo(id: 9, text: "hi"))
    #expect(Set(outcome.result.dictionary.keys) == ["open", "closed", "motd", "included.people"])
    #expect(outcome.result.entries.first?.descriptor?.mapping(for: Ticket.self) != nil)
    #expect(try await fixture.store.count(Person.all) == 1)
  }

  @Test func theMostSpecificDescriptorOfATypeWins() async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Memo.self)
      ResponseDescriptor(Memo.self, keyPath: "data")
      ResponseDescriptor(Memo.self, mapping: Mapping(Memo()) { Field("made", \.text) }, method: .post, keyPath: "data")
    }
    fixture.server.on(nil, "/wrapped", reply: .json(#"{"data":{"id":1,"text":"any","made":"post"}}"#))
    fixture.server.on(nil, "/bare", reply: .json(#"{"id":1,"text":"bare"}"#))

    #expect(try await fixture.manager.get(Memo(), at: "wrapped").text == "any")
    #expect(try await fixture.manager.post(Memo(), at: "wrapped").text == "post")
    #expect(try await fixture.manager.get(Memo(), at: "bare").text == "bare")
  }

  @Test func typesThatShareAnEnvelopeAreNotReadAsEachOther() async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, keyPath: "data")
      ResponseDescriptor(Person.self, keyPath: "data")
    }
    fixture.server.on(.get, "/tickets/1", reply: .json(#"{"data":{"id":1,"title":"t","name":"n"}}"#))
    try await fixture.manager.get(Ticket(id: 1))
    #expect(try await fixture.store.count(Person.all) == 0)
  }

  @Test func whenNoDescriptorMatchesTheErrorSaysWhyForEach() async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Memo.self, method: .post)
      ResponseDescriptor(Memo.self, path: "notes")
      ResponseDescriptor(Memo.self, path: "http://elsewhere.example/memos")
      ResponseDescriptor(Memo.self, statuses: [201])
      ResponseDescriptor(Memo.self, keyPath: "items")
    }
    fixture.server.on(.get, "/memos", reply: .json(#"[{"id":1,"text":"a"}]"#))

    let error = try #require(
      await #expect(throws: MappingError.self) { try await fixture.manager.load([Memo].self, from: "memos") })

    #expect(error.code == .noMatch)
    #expect(error.response?.status == 200)
    for reason in [
      "the method is GET, not POST", "notes: the path", "example/memos: the path", "status 200",
      "no key path \"items\"",
    ] {
      #expect(error.description.contains(reason))
    }
  }

  @Test(arguments: ["", " ", "\r\n\t ", "{}", "[ ]"])
  func anEmptyBodyGivesTheTargetBack(body: String) async throws {
    let fixture = try Fixture()
    fixture.server.on(.post, "/tickets", reply: StubResponse(status: 201, body: Data(body.utf8)))
    #expect(try await fixture.manager.post(Ticket(title: "new")).title == "new")
    #expect(try await fixture.manager.send(RESTRequest(.post, "tickets"), returning: [Ticket].self).value == [])
    #expect(try await fixture.tickets == [])
  }

  @Test func anEmptyBodyIsAnErrorOnlyWhereAModelIsRequired() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/memos/1", reply: StubResponse(status: 204))
    fixture.server.on(.head, "/memos/1", reply: StubResponse(headers: ["X-Size": "640"], body: Data(count: 640)))
    let manager = fixture.manager

    #expect(
      await #expect(throws: MappingError.self) { try await manager.load(Memo.self, from: "memos/1") }?.code
        == .emptyBody)
    #expect(try await manager.load(Memo?.self, from: "memos/1") == nil)
    #expect(
      try await manager.send(RESTRequest(.head, "memos/1"), onto: Memo(id: 1)).response.headers["X-Size"] == "640")
    let parsing = RequestOptions { $0.parsesEmptyBody = true }
    #expect(
      await #expect(throws: MappingError.self) { try await manager.get(Memo(id: 1), options: parsing) }?.code
        == .malformed)
  }

  @Test func errorBodiesAreDecodedButNeverStored() async throws {
    let fixture = try Fixture { ResponseDescriptor(error: Problem.self, keyPath: "error") }
    let refusal = StubResponse.json(
      #"{"id":4,"title":"x","error":{"code":"sku_taken"}}"#, status: 422, headers: ["X-Trace": "1"])
    let gateway = StubResponse(status: 502, headers: ["Content-Type": "text/html"], body: Data("<h1>Bad".utf8))
    fixture.server.on(.get, "/tickets/4", reply: refusal, gateway, StubResponse(status: 404))
    func failure() async throws -> ResponseError {
      try #require(await #expect(throws: ResponseError.self) { try await fixture.manager.get(Ticket(id: 4)) })
    }

    let (first, second, third) = try await (failure(), failure(), failure())
    #expect(first.body(as: Problem.self) == Problem(code: "sku_taken"))
    #expect(first.response.headers["X-Trace"] == "1")
    #expect(
      second.status == 502 && second.response.body == Data("<h1>Bad".utf8) && second.body(as: Problem.self) == nil)
    #expect(third.status == 404)
    #expect(try await fixture.tickets == [])
  }

  @Test func eachKindOfFailureHasItsOwnErrorAndLeavesTheStoreAlone() async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    let cases: [(StubResponse, any Error.Type, String)] = [
      (.never, TransportError.self, "timeout"),
      (.json("[]", status: 500), ResponseError.self, "500"),
      (.json(#"[{"id":2,"title":"t2"},"#), MappingError.self, "line 1, column 24"),
      (StubResponse(headers: ["Content-Type": "text/html"], body: Data("<p>".utf8)), MappingError.self, "text/html"),
      (.json(#"[{"id":2,"title":"t2"},{"id":"x","title":""}]"#), MappingError.self, "[1].id"),
      (.json("[]"), TransportError.self, "connect"),
    ]
    for (index, (response, type, cause)) in cases.enumerated() {
      fixture.server.on(.get, "/tickets", reply: response)
      if index == cases.count - 1 { fixture.server.stop() }
      let options = RequestOptions(timeout: index == 0 ? .milliseconds(50) : nil)
      let error = try #require(
        await #expect(throws: (any Error).self) {
          try await fixture.manager.load([Ticket].self, from: "tickets", options: options)
        })

      #expect(Swift.type(of: error) == type)
      #expect("\(error)".hasPrefix("GET http://127.0.0.1:\(fixture.server.port)/tickets"))
      #expect("\(error)".contains(cause))
      #expect(try await fixture.ids == [1])
    }
  }

  @Test func aReplyOfAnotherTypeLeavesTheTargetAlone() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, method: .post, path: "memos") }
    fixture.server.on(.post, "/memos", reply: .json(#"{"id":9,"title":"made"}"#))
    let memo = Memo(id: 1, text: "make a ticket")

    let outcome = try await fixture.manager.send(fixture.manager.request(.post, for: memo), onto: memo)

    #expect(outcome.value == memo)
    #expect(outcome.result.first(Ticket.self)?.title == "made")
    #expect(try await fixture.ids == [9])
  }

  @Test func anyRegisteredFormatGoesThroughTheSameMapping() async throws {
    let fixture = try Fixture { ResponseDescriptor(Memo.self, keyPath: "memo") }
    let bodies: [(String, Data)] = [
      ("application/xml", Data(#"<memo id="1"><text>Malmö</text></memo>"#.utf8)),
      ("application/x-www-form-urlencoded", Data("memo[id]=1&memo[text]=Malm%C3%B6".utf8)),
      ("application/vnd.depot+json", Data("\u{FEFF}{\"memo\":{\"id\":1,\"text\":\"Malmö\"}}".utf8)),
      ("Application/JSON; charset=ISO-8859-1", #"{"memo":{"id":1,"text":"Malmö"}}"#.data(using: .isoLatin1)!),
    ]
    for (type, body) in bodies {
      fixture.server.on(.get, "/memo", reply: StubResponse(headers: ["Content-Type": type], body: body))
      #expect(try await fixture.manager.load(Memo.self, from: "memo") == Memo(id: 1, text: "Malmö"))
    }
  }

  @Test func aRequestAndDescriptorsAreEnoughWithoutAManager() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/search", reply: .json(#"{"hits":\#(ticketList([3]))}"#))
    let options = RequestOptions { $0.descriptors = [ResponseDescriptor(Ticket.self, keyPath: "hits")] }

    try await RESTClient(baseURL: fixture.server.url).send(
      RESTRequest(.get, "search", options: options), returning: [Ticket].self, store: fixture.store)

    #expect(try await fixture.ids == [3])
  }

  @Test func aResponseFromElsewhereIsMappedWithNoNetwork() async throws {
    let fixture = try Fixture()
    let request = try fixture.manager.client.prepare(RESTRequest(.get, "tickets"))
    try await fixture.manager.map(RESTResponse(body: Data(ticketList([2]).utf8), request: request), as: [Ticket].self)
    await #expect(throws: ResponseError.self) {
      try await fixture.manager.map(RESTResponse(status: 500, request: request), as: [Ticket].self)
    }
    #expect(try await fixture.ids == [2])
    #expect(fixture.sent.isEmpty)
  }

  @Test func aSharedManagerExistsOnlyOnceInstalled() throws {
    let fixture = try Fixture()
    #expect(ObjectManager.shared == nil)
    ObjectManager.shared = fixture.manager
    #expect(ObjectManager.shared === fixture.manager)
    ObjectManager.shared = nil
  }

  @Test func aCallsOwnMappingTakesThePlaceOfDescriptorsWhichCanComeAndGo() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/memos/1", reply: .json(#"{"text":"own","alias":"call","data":{"text":"described"}}"#))
    let (manager, memo) = (fixture.manager, Memo(id: 1))
    let mapping = Mapping(Memo()) { Field("alias", \.text) }
    let options = RequestOptions { $0.descriptors = [ResponseDescriptor(Memo.self, mapping: mapping)] }

    try await manager.router.add(ResponseDescriptor(Memo.self, keyPath: "data"))
    #expect(try await manager.get(memo).text == "described")
    #expect(try await manager.get(memo, options: options).text == "call")
    try await manager.router.removeAll(ResponseDescriptor.self)
    #expect(try await manager.get(memo).text == "own")
  }

  @Test func anErrorDescriptorCanBeLimitedAndHaveItsOwnMapping() async throws {
    let legacy = Mapping(Problem(code: "")) { Field("errno", \.code) }
    let fixture = try Fixture { ResponseDescriptor(error: Problem.self, mapping: legacy, method: .get, path: "old") }
    fixture.server.on(nil, "/:any", reply: .json(#"{"code":"usual","errno":7}"#, status: 400))
    var codes: [String?] = []
    for request in [RESTRequest(.get, "old"), RESTRequest(.post, "old"), RESTRequest(.get, "new")] {
      let error = await #expect(throws: ResponseError.self) { try await fixture.manager.send(request) }
      codes.append(error?.body(as: Problem.self)?.code)
    }
    #expect(codes == ["7", "usual", "usual"])
  }
}
