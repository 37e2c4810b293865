import Foundation
import Restive
import RestiveTesting
import Testing

/// Every answer is read alike, whatever its method or size.
@Suite struct EveryAnswerTests {
  @Test(arguments: [false, true])
  func descriptorsReadTheAnswerToADelete(isQueued: Bool) async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Person.self, method: .delete, path: "tickets/:id", keyPath: "owner")
      ResponseDescriptor(Ticket.self, keyPath: "deleted")
    }
    fixture.server.on(.delete, "/tickets/1", reply: .json(#"{"deleted":{"id":1},"owner":{"id":5,"name":"p"}}"#))
    try await fixture.save([1])

    if isQueued {
      try await fixture.outbox.delete(Ticket(id: 1))
      try await fixture.outbox.flush()
    } else {
      try await fixture.manager.delete(Ticket(id: 1))
    }
    #expect(try await fixture.store.fetch(Person.all) == [Person(id: 5, name: "p")])
    #expect(try await fixture.ids == [])
  }

  @Test(arguments: [#"{"owner":{"id":5}}"#, #"{"owner":7}"#, "not JSON"])
  func aDeleteIsDoneEvenIfItsAnswerCannotBeStored(body: String) async throws {
    let fixture = try Fixture { ResponseDescriptor(Person.self, keyPath: "owner") }
    fixture.server.on(.delete, "/tickets/1", reply: .json(body))
    try await fixture.save([1])

    let outcome = try await fixture.manager.send(RESTRequest(.delete, "tickets/1"), onto: Ticket(id: 1))
    #expect(outcome.skipped.count == 1)
    #expect(try await fixture.ids.count + fixture.store.count(Person.all) == 0)
  }

  @Test func hooksHearOfAnEmptyListOfEntities() async throws {
    struct Page: Codable, Mappable { var items: [Person] }
    let heard = Log<String>()
    let fixture = try Fixture { ResponseHook.willSave { answer, _ in heard.append(answer.response.request.path) } }
    fixture.server.on(.get, "/blank", reply: StubResponse(status: 204))

    try await fixture.receive([Person].self, "[]", from: "list")
    try await fixture.receive(Page.self, #"{"items":[]}"#, from: "wrapped")
    try await fixture.manager.load([Person].self, from: "blank")
    try await fixture.manager.sync(Person.self, from: "list")
    try await fixture.receive([Memo].self, "[]", from: "plain")
    #expect(heard.values == ["/list", "/wrapped", "/blank", "/list"])
  }

  @Test func aHookCanRewriteAnEmptyObject() async throws {
    let fixture = try Fixture { ResponseHook.willMap { body, _ in body == [:] ? [["id": 1, "name": "p"]] : body } }
    #expect(try await fixture.receive([Person].self, "{}") == [Person(id: 1, name: "p")])
  }

  @Test func anErrorModelReadsMetadata() async throws {
    struct Fault: Codable, Mappable {
      var trace: String?
      static let mapping = Mapping<Fault>.codable {
        Field("@metadata.HTTP.response.headers.X-Trace", property: "trace")
      }
    }
    let fixture = try Fixture { ResponseDescriptor(error: Fault.self) }
    fixture.server.on(.get, "/memos/1", reply: .json("{}", status: 422, headers: ["X-Trace": "t7"]))
    let error = await #expect(throws: ResponseError.self) { try await fixture.manager.get(Memo(id: 1)) }
    #expect(error?.body(as: Fault.self)?.trace == "t7")
  }

  /// Tells on which thread it was read or written.
  private struct Place: Codable, Mappable {
    var thread: String?

    init() {}
    init(from decoder: any Decoder) { thread = Thread.current.name }
    func encode(to encoder: any Encoder) throws { try ["thread": Thread.current.name].encode(to: encoder) }
  }

  @Test(arguments: [
    #"{"a":"\#(String(repeating: "long ", count: 1000))"}"#,
    #"{"a":[\#(String(repeating: "[],", count: 30))0]}"#,
  ])
  func bodiesAreWrittenAndReadOnTheMappingExecutor(body: String) async throws {
    let fixture = try Fixture()
    fixture.server.on(nil, "/place", reply: .json(body))

    let decoded = try await fixture.manager.client.send(RESTRequest(.get, "place"), decoding: Place.self)
    let posted = try await fixture.manager.post(Place(), at: "place")
    let sent = try fixture.server.requests.last?.value()["thread"]?.string
    #expect([decoded.thread, posted.thread, sent] == Array(repeating: "Restive.mapping", count: 3))
  }

  @Test func aSmallAnswerIsReadInPlaceUnlessAnotherRequestIsUnderWay() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/place", reply: .json(#"{"a":1}"#))
    func areOnExecutor() async throws -> [Bool] {
      let decoded = try await fixture.manager.client.send(RESTRequest(.get, "place"), decoding: Place.self)
      return [decoded, try await fixture.manager.load(Place.self, from: "place")].map { $0.thread == "Restive.mapping" }
    }
    #expect(try await areOnExecutor() == [false, false])
    try await fixture.receiveLate(Place.self, #"{"a":1}"#) {
      let places = try await areOnExecutor()
      #expect(places == [true, true])
    }
  }
}
