import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct HookAndMetadataTests {
  @Test func aHookCanRewriteOrDeclineTheBody() async throws {
    let fixture = try Fixture { ResponseHook.willMap { body, _ in body["result"] } }
    fixture.server.on(.get, "/memos/1", reply: .json(#"{"result":{"text":"in"}}"#), .json(#"{"fault":1}"#))

    #expect(try await fixture.manager.get(Memo(id: 1)).text == "in")
    #expect(await #expect(throws: MappingError.self) { try await fixture.manager.get(Memo(id: 1)) }?.code == .declined)
  }

  @Test func aHookInTheTransactionCanAddToItOrStopIt() async throws {
    struct Veto: Error {}
    let fixture = try Fixture {
      ResponseHook.willSave { answer, transaction in
        let result = answer.result
        try transaction.save(Person(id: result.all(Ticket.self).count, name: "counted"))
        if result.first(Ticket.self)?.id == 13 { throw Veto() }
      }
    }
    fixture.server.on(.get, "/list", reply: .json(ticketList([1, 2])), .json(ticketList([13])))

    try await fixture.manager.load([Ticket].self, from: "list")
    await #expect(throws: Veto.self) { try await fixture.manager.load([Ticket].self, from: "list") }

    #expect(try await fixture.ids == [1, 2])
    #expect(try await fixture.store.fetch(Person.all).map(\.id) == [2])
  }

  @Test func aHookHearsEveryEndingEvenOfACallCancelledBeforeItBegan() async throws {
    let endings = Log<String>()
    let fixture = try Fixture {
      ResponseHook.didFinish { _, result in
        switch result {
        case .success(let answer):
          endings.append("\(answer.response.status) \(answer.result.first(Memo.self)?.text ?? "")")
        case .failure(let error): endings.append("\(type(of: error))")
        }
      }
    }
    fixture.server.on(.get, "/memos/1", reply: .json(#"{"text":"fine"}"#))

    try await fixture.manager.get(Memo(id: 1))
    _ = try? await fixture.manager.get(Memo(id: 2))
    _ = await Task {
      withUnsafeCurrentTask { $0?.cancel() }
      return try await fixture.manager.get(Memo(id: 1))
    }.result

    #expect(endings.values == ["200 fine", "ResponseError", "CancellationError"])
  }

  @Test func mappingsReadTheRequestResponseAndRouteAsMetadata() async throws {
    struct Probe: Mappable {
      var values: [String: String] = [:]
      static let sources = [
        "HTTP.request.URL", "HTTP.request.method", "HTTP.request.headers.x-app", "HTTP.request.headers.Authorization",
        "HTTP.response.URL", "HTTP.response.headers.ETag", "routing.parameters.text", "routing.route", "routing.id",
        "path.parameters.text", "query.parameters.q", "mine",
      ]
      static let mapping = Mapping(Probe()) {
        for source in sources { Field("@metadata.\(source)", \.values[source]) }
      }
    }
    let fixture = try Fixture {
      APIRoute(Ticket.self, relationship: "probe", "probe/\(\.title)")
      APIRoute(name: "probe", "probe/:text")
    }
    fixture.server.on(.get, "/probe/:text", reply: .json(#"{"a":1}"#, headers: ["etag": "v1"]))
    let options = RequestOptions {
      $0.headers = ["X-App": "demo", "Authorization": "Bearer secret"]
      $0.mapping.metadata = ["mine": "too"]
    }
    let manager = fixture.manager

    let routed = try await manager.load(
      Probe.self, route: "probe", with: Memo(text: "a b"), parameters: ["q": "1+1"], options: options)
    let url = "http://127.0.0.1:\(fixture.server.port)/probe/a%20b?q=1%2B1"
    #expect(
      routed.values == [
        "HTTP.request.URL": url, "HTTP.request.method": "GET", "HTTP.request.headers.x-app": "demo",
        "HTTP.response.URL": url,
        "HTTP.response.headers.ETag": "v1", "routing.parameters.text": "a b", "routing.route": "probe",
        "path.parameters.text": "a b", "query.parameters.q": "1+1", "mine": "too",
      ])

    let direct = try await manager.load(Probe.self, from: "probe/c")
    #expect(direct.values["routing.route"] == nil && direct.values["path.parameters.text"] == "c")
    #expect(
      try await manager.load(Probe.self, relationship: "probe", of: Ticket(id: 8, title: "t")).values["routing.id"]
        == "8")
  }

  @Test func anObserverFollowsTheMappingOnItsOwnExecutor() async throws {
    let events = Log<String>()
    let threads = Log<String?>()
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, keyPath: "items")
      ResponseDescriptor(Memo.self, keyPath: "motd")
    }
    fixture.server.on(.get, "/list", reply: .json(#"{"items":[{"id":1,"title":"a"},{"id":"x"}]}"#))
    let options = RequestOptions {
      $0.mapping = MappingOptions(isTolerant: true) {
        events.append("\($0.kind) \($0.path)")
        threads.append(Thread.current.name)
      }
    }

    try await fixture.manager.load([Ticket].self, from: "list", options: options)

    #expect(
      events.values == [
        "started ", "foundKeyPath items", "mappedObject items[0]", "skippedElement items[1]", "missedKeyPath motd",
        "finished ",
      ])
    #expect(Set(threads.values) == ["Restive.mapping"])
  }
}
