import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct RequestBodyTests {
  let memo = Memo(id: 7, text: "hi")

  func fixture(@APIBuilder api: () -> [any APIComponent] = { [] }) throws -> Fixture {
    let fixture = try Fixture(api: api)
    for path: PathPattern in ["/:a", "/:a/:b", "/:a/:b/:c"] {
      fixture.server.on(nil, path, reply: StubResponse(status: 204))
    }
    return fixture
  }

  @Test func onlyPostPutAndPatchCarryTheObject() async throws {
    let fixture = try fixture()
    let (manager, extra): (ObjectManager, Parameters) = (fixture.manager, ["team": "r&d + ops=100%"])
    try await manager.post(memo)
    try await manager.put(memo)
    try await manager.patch(memo)
    try await manager.get(memo, parameters: extra)
    try await manager.delete(memo, parameters: ["force": true])

    let body = #"{"id":7,"text":"hi"}"#
    #expect(
      fixture.sent == [
        "POST /memos \(body)", "PUT /memos/7 \(body)", "PATCH /memos/7 \(body)",
        "GET /memos/7?team=r%26d%20%2B%20ops%3D100%25", "DELETE /memos/7?force=true",
      ])
    #expect(fixture.server.requests[0].headers["Content-Type"] == "application/json")
    #expect(fixture.server.requests[0].headers["Accept"] == "application/json")
  }

  @Test func aManagerAdoptsItsClientsSettingsAndFollowsTheirChanges() async throws {
    let server = try fixture()
    let client = RESTClient(baseURL: server.server.url) {
      $0.encoding = .form
      $0.authentication = .basic(user: "a", password: "b")
    }
    let manager = try ObjectManager(client: client) { RequestDescriptor(Memo.self, rootKeyPath: "memo") }
    try await manager.post(memo, at: "memos")
    client.configure { ($0.encoding, $0.authentication) = (.json, .bearer("t")) }
    try await manager.post(memo, at: "memos")

    let requests = server.server.requests
    #expect(requests.map(\.text) == ["memo%5Bid%5D=7&memo%5Btext%5D=hi", #"{"memo":{"id":7,"text":"hi"}}"#])
    #expect(requests.map { $0.headers["Authorization"] } == ["Basic YTpi", "Bearer t"])
    #expect(requests[0].headers["Accept"] != "application/json")
  }

  @Test func parametersMergeIntoTheBodyAndWinAClash() async throws {
    let fixture = try fixture { RequestDescriptor(Memo.self, rootKeyPath: "data.memo") }
    try await fixture.manager.post(memo, parameters: ["data": ["memo": ["text": "bye"]], "notify": true])
    #expect(fixture.sent == [#"POST /memos {"data":{"memo":{"id":7,"text":"bye"}},"notify":true}"#])
  }

  @Test func aDescriptorForTheMethodBeatsOneForAny() async throws {
    let fixture = try fixture {
      RequestDescriptor(Memo.self, mapping: Mapping(Memo()) { Field("content", \.text) })
      RequestDescriptor(Memo.self, method: .post) { ["new": $0.text] }
    }
    try await fixture.manager.post(memo)
    try await fixture.manager.put(memo)
    #expect(fixture.server.requests.map(\.text) == [#"{"new":"hi"}"#, #"{"content":"hi"}"#])
  }

  @Test func anArrayStaysAnArrayWithOrWithoutARoot() async throws {
    let fixture = try fixture { RequestDescriptor(Problem.self, rootKeyPath: "problems") }
    try await fixture.manager.post([memo])
    try await fixture.manager.post([Problem(code: "a")], at: "problems")
    try await fixture.manager.post([Problem](), at: "problems")
    #expect(
      fixture.server.requests.map(\.text) == [
        #"[{"id":7,"text":"hi"}]"#, #"{"problems":[{"code":"a"}]}"#, #"{"problems":[]}"#,
      ])
    await #expect(throws: RouteError.self) { try await fixture.manager.post([memo], parameters: ["a": 1]) }
  }

  @Test func objectsOfSeveralTypesGoUnderTheirRoots() async throws {
    let fixture = try fixture {
      RequestDescriptor(Problem.self, rootKeyPath: "problems")
      RequestDescriptor(Memo.self, rootKeyPath: "memo")
    }
    try await fixture.manager.send(
      fixture.manager.request(.post, forAll: [Problem(code: "a"), memo, Problem(code: "b")], at: "all"))
    #expect(fixture.sent == [#"POST /all {"problems":[{"code":"a"},{"code":"b"}],"memo":{"id":7,"text":"hi"}}"#])
    await #expect(throws: RouteError.self) {
      try await fixture.manager.request(.post, forAll: [memo, Person(id: 1, name: "")], at: "all")
    }
  }

  @Test func aPatchFromTheOriginalSendsOnlyTheDifference() async throws {
    let fixture = try fixture()
    let original = Ticket(id: 4, title: "oak", note: "dry")
    try await fixture.manager.patch(Ticket(id: 4, title: "oak", note: nil, isStarred: true), from: original)
    #expect(fixture.sent == [#"PATCH /tickets/4 {"note":null}"#])
  }

  @Test func multipartCarriesFieldsParametersAndFiles() async throws {
    let fixture = try fixture()
    let parts: [MultipartPart] = [.data(Data("PNG".utf8), name: "image", fileName: "a.png")]
    let request = try await fixture.manager.request(.patch, for: memo, parameters: ["album": 2], parts: parts)
    #expect(try await fixture.manager.send(request, onto: memo).value == memo)

    let sent = try #require(fixture.server.requests.first)
    #expect(sent.target == "/memos/7")
    for part in [
      "name=\"text\"\r\n\r\nhi", "name=\"album\"\r\n\r\n2", "filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\nPNG",
    ] {
      #expect(sent.text.contains(part))
    }
    await #expect(throws: RouteError.self) {
      try await fixture.manager.send(fixture.manager.request(.get, for: memo, parts: parts))
    }
  }

  @Test func aRequestCanBeBuiltEditedAndThenSent() async throws {
    let fixture = try fixture { APIRoute(name: "share", "memos/:id/share", method: .post) }
    var request = try await fixture.manager.request(route: "share", with: memo)
    request.query["dry"] = true
    let outcome = try await fixture.manager.send(request)

    #expect(fixture.sent == [#"POST /memos/7/share?dry=true {"id":7,"text":"hi"}"#])
    #expect(outcome.response.status == 204)
    #expect(outcome.response.request.method == .post)
  }

  @Test func aBodyOrQueryStringCanBeMadeWithoutARequest() throws {
    let router = try fixture { RequestDescriptor(Memo.self, rootKeyPath: "memo", method: .put) }.manager.router
    #expect(try router.body(for: [memo]) == [["id": 7, "text": "hi"]])
    #expect(try URLFormStyle().encode(router.body(for: memo, method: .put)) == "memo%5Bid%5D=7&memo%5Btext%5D=hi")
  }

  @Test func everyKindOfCallTakesParameters() async throws {
    let fixture = try fixture { APIRoute(Memo.self, relationship: "pin", "memos/:id/pin", method: .put) }
    let (manager, extra): (ObjectManager, Parameters) = (fixture.manager, ["a": 1])
    try await manager.send(RESTRequest(.post, "memos", parameters: extra))
    try await manager.send(manager.request(.put, relationship: "pin", of: memo, parameters: extra))
    try await manager.send(manager.request(.head, for: memo, parameters: extra))
    try await manager.patch(Memo(id: 7, text: "new"), from: memo, parameters: extra)
    #expect(
      fixture.sent == [
        #"POST /memos {"a":1}"#, #"PUT /memos/7/pin {"a":1}"#, "HEAD /memos/7?a=1",
        #"PATCH /memos/7 {"text":"new","a":1}"#,
      ])
  }

  @Test func theEncodingPicksTheFormatAndTheContentType() async throws {
    let fixture = try fixture { RequestDescriptor(Memo.self, rootKeyPath: "memo") }
    fixture.manager.client.configure { $0.encoding = BodyEncoding(mimeType: "application/xml") }
    try await fixture.manager.post(memo)
    fixture.manager.client.configure { $0.encoding = BodyEncoding(mimeType: "text/csv") }
    let error = await #expect(throws: (any Error).self) { try await fixture.manager.post(memo) }

    #expect(fixture.server.requests.map { $0.headers["Content-Type"] } == ["application/xml"])
    #expect(fixture.sent[0].contains("<memo><id>7</id><text>hi</text></memo>"))
    #expect(error.map { "\($0)" }?.contains("text/csv") == true)
  }
}
