import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct RouterTests {
  let base = URL(string: "https://depot.example/api/v3")!
  let memo = Memo(id: 7, text: "a/b")

  @Test func theThreeKindsOfRouteGiveURLsWithoutSending() throws {
    let router = try ObjectManager(baseURL: base) {
      APIRoute(Memo.self, "memos/:id")
      APIRoute(Memo.self, relationship: "tags", "memos/:id/tags")
      APIRoute(name: "me", "/user")
      APIRoute(name: "file", "files/:text").unescaped()
    }.router

    #expect(try router.url(for: memo).absoluteString == "https://depot.example/api/v3/memos/7")
    #expect(try router.url(for: memo, relationship: "tags").path == "/api/v3/memos/7/tags")
    #expect(try router.url(route: "me").absoluteString == "https://depot.example/user")
    #expect(try router.url(route: "file", with: memo).absoluteString == "https://depot.example/api/v3/files/a/b")
    #expect(try router.url(route: "file", with: ["text": 3]).path == "/api/v3/files/3")
  }

  @Test func oneMethodBeatsASetWhichBeatsAny() throws {
    let router = try ObjectManager(baseURL: base) {
      APIRoute(Memo.self, "exact", method: .put)
      APIRoute(Memo.self, "any")
      APIRoute(Memo.self, "set", methods: [.put, .patch])
      APIRoute(Memo.self, relationship: "tags", "tags", methods: [.get, .put])
    }.router

    #expect(
      try [HTTPMethod.put, .patch, .get].map { try router.url(for: memo, method: $0).lastPathComponent } == [
        "exact", "set", "any",
      ])
    #expect(try router.url(for: memo, relationship: "tags", method: .put).lastPathComponent == "tags")
    #expect(throws: RouteError.self) { try router.url(for: memo, relationship: "tags", method: .post) }
  }

  @Test func repeatsAreRefusedButARepeatedPatternIsFine() async throws {
    let pairs: [[any APIComponent]] = [
      [APIRoute(name: "a", "x"), APIRoute(name: "a", "y", method: .post)],
      [APIRoute(Memo.self, "x"), APIRoute(Memo.self, "y")],
      [APIRoute(Memo.self, "x", method: .get), APIRoute(Memo.self, "y", method: .get)],
      [APIRoute(Memo.self, "x", methods: [.get, .put]), APIRoute(Memo.self, "y", methods: [.put, .post])],
      [APIRoute(Memo.self, relationship: "r", "x"), APIRoute(Memo.self, relationship: "r", "y")],
      [RequestDescriptor(Memo.self, method: .post), RequestDescriptor(Memo.self, rootKeyPath: "m", method: .post)],
    ]
    let router = try ObjectManager(baseURL: base).router
    for pair in pairs {
      #expect(await #expect(throws: RouteError.self) { try await router.add(pair) }?.code == .conflict)
    }
    #expect(await router.components.isEmpty)

    try await router.add([APIRoute(name: "a", "x"), APIRoute(name: "b", "x"), APIRoute(Memo.self, "x")])
    #expect(await router.components(of: APIRoute.self).count == 3)
  }

  @Test func routesAndTheBaseCanChangeWhileRunning() async throws {
    let fixture = try Fixture { ResponseDescriptor(Memo.self, path: "notes/:id", keyPath: "note") }
    let staging = try LoopbackServer()
    defer { staging.stop() }
    staging.on(.get, "/v2/notes/7", reply: .json(#"{"note":{"text":"staged"}}"#))

    try await fixture.manager.router.removeAll(APIRoute.self) { $0.type == Memo.self }
    await #expect(throws: RouteError.self) { try await fixture.manager.get(memo) }
    try await fixture.manager.router.add(APIRoute(Memo.self, "notes/:id"))
    fixture.manager.client.baseURL = staging.url.appending(path: "v2")

    #expect(try await fixture.manager.get(memo).text == "staged")
    try await fixture.manager.router.replaceAll(with: [])
    #expect(await fixture.manager.router.components.isEmpty)
    #expect(fixture.sent.isEmpty)
  }

  @Test func aGivenPathWinsOverTheRoute() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/archive/7", reply: .json(#"{"text":"old"}"#))
    #expect(try await fixture.manager.get(memo, at: "archive/7").text == "old")
  }

  @Test func routingFaultsThrowBeforeAnythingIsSent() async throws {
    let fixture = try Fixture {
      APIRoute(name: "purge", "purge", method: .post)
      APIRoute(Person.self, "people/\(\.email)", method: .get)
    }
    let (manager, person) = (fixture.manager, Person(id: 1, name: "n"))

    let missing = await #expect(throws: RouteError.self) { try await manager.put(person) }
    #expect(missing?.code == .noRoute)
    #expect(missing?.description.hasPrefix("PUT \(manager.client.baseURL!)") == true)
    #expect(missing?.description.contains("No PUT route for Person") == true)

    let wrongMethod = await #expect(throws: RouteError.self) { try await manager.load(Memo.self, route: "purge") }
    #expect(wrongMethod?.description.contains("POST") == true)

    let noValue = await #expect(throws: RouteError.self) { try await manager.get(person) }
    #expect(noValue?.code == .missingPathValue)
    #expect(noValue?.description.hasPrefix("GET http://127.0.0.1:\(fixture.server.port)/people/:email") == true)
    #expect(fixture.sent.isEmpty)
  }

  @Test func aLeadingSlashThatDropsTheBasePathIsPointedOut() async throws {
    let server = try LoopbackServer()
    defer { server.stop() }
    let manager = try ObjectManager(baseURL: server.url.appending(path: "shop/v2")) { APIRoute(Memo.self, "/carts") }
    let error = await #expect(throws: ResponseError.self) { try await manager.get(memo) }
    #expect(error?.description.contains("leading slash dropped /shop/v2") == true)
  }

  @Test func aRouteCanFollowAReferenceThroughTheStore() async throws {
    let fixture = try Fixture { APIRoute(Remark.self, "by-title/:ticket.title/:ticket.id", method: .get) }
    try await fixture.save([4])
    let request = try await fixture.manager.request(.get, for: Remark(text: "", ticket: Reference(id: 4)))
    #expect(request.path == "by-title/t4/4")
  }

  @Test func oneOfAThousandDescriptorsIsFound() async throws {
    let fixture = try Fixture {
      for index in 0..<1000 {
        ResponseDescriptor(Memo.self, path: PathPattern("kind \(index)/:id"), keyPath: "k\(index)")
      }
    }
    fixture.server.on(.get, "/:kind/1", reply: .json(#"{"k7":{"id":7,"text":""},"k731":{"id":731,"text":""}}"#))
    #expect(try await fixture.manager.load(Memo.self, from: "kind%20731/1").id == 731)
  }

  @Test func commonMistakesGetAHint() async throws {
    let fixture = try Fixture { APIRoute(Person.self, "people/:id") }
    fixture.server.on(.post, "/people/0", reply: StubResponse(status: 405))
    fixture.server.on(.get, "/memos", reply: .json(#"[{"id":1}]"#))
    func message(_ call: () async throws -> Any) async -> String {
      do { return "No error: \(try await call())" } catch { return "\(error)" }
    }
    let manager = fixture.manager

    #expect(await message { try await manager.post(Person(id: 0, name: "")) }.contains("route for any method"))
    #expect(
      await message { try await manager.load([Remark].self, relationship: "remark", of: Ticket()) }.contains(
        #"the "remarks""#))
    #expect(await message { try await manager.load(Memo.self, from: "memos") }.contains("an array for a list"))
    #expect(
      await message { try await manager.load(Memo.self, from: "unknown") }.contains("No stub matches GET /unknown"))
  }
}
