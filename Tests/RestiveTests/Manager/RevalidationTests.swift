import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct RevalidationTests {
  let notModified = StubResponse(status: 304)

  @Test(arguments: [
    ("ETag", "If-None-Match", #""b7""#), ("Last-Modified", "If-Modified-Since", "Fri, 17 May 2024 09:30:15 GMT"),
  ])
  func notModifiedGivesTheStoredObjectsInTheirOrder(header: String, condition: String, value: String) async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([3, 1, 2]), headers: [header: value]), notModified)
    let first = try await fixture.manager.load([Ticket].self, from: "tickets")
    try await fixture.save([8])

    #expect(try await fixture.manager.load([Ticket].self, from: "tickets") == first)
    #expect(fixture.server.requests.map { $0.headers[condition] } == [nil, value])
    #expect(try await fixture.ids == [1, 2, 3, 8])
  }

  @Test func aReplyWithTheSameETagIsNotImportedAgain() async throws {
    let fixture = try Fixture()
    fixture.server.on(
      .get, "/tickets/1", reply: .json(#"{"id":1,"title":"a"}"#, headers: ["ETag": "1"]),
      .json("not read", headers: ["ETag": "1"]))
    try await fixture.manager.get(Ticket(id: 1))
    #expect(try await fixture.manager.get(Ticket(id: 1)).title == "a")
  }

  @Test func aValidatorIsUsedOnlyWhileAllItsObjectsAreStored() async throws {
    let fixture = try Fixture()
    let (store, conditions) = (fixture.store, Log<String?>())
    fixture.server.on(.get, "/list") { request in
      conditions.append(request.headers["If-None-Match"])
      guard request.headers["If-None-Match"] != nil else { return .json(ticketList([1, 2]), headers: ["ETag": "v"]) }
      try await store.delete(Ticket(id: 1))
      return StubResponse(status: 304)
    }
    try await fixture.manager.load([Ticket].self, from: "list")
    try await store.delete(Ticket(id: 2))
    try await fixture.manager.load([Ticket].self, from: "list")

    #expect(try await fixture.manager.load([Ticket].self, from: "list").map(\.id) == [1, 2])
    #expect(conditions.values == [nil, nil, "v", nil])
  }

  @Test func aValidatorCommitsOnlyWithItsResponse() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/list", reply: .json(ticketList([1]), headers: ["ETag": "v"]))
    let veto = RequestOptions { $0.hooks = [.willSave { _, _ in throw CancellationError() }] }
    _ = try? await fixture.manager.load([Ticket].self, from: "list", options: veto)
    try await fixture.save([1])
    try await fixture.manager.load([Ticket].self, from: "list")
    #expect(fixture.server.requests.map { $0.headers["If-None-Match"] } == [nil, nil])
  }

  @Test func plainModelsAreConditionalOnlyIfTheCallerSaysSo() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/memos/1") {
      $0.headers["If-None-Match"] == nil ? .json(#"{"text":"a"}"#, headers: ["ETag": "v"]) : StubResponse(status: 304)
    }
    let memo = try await fixture.manager.get(Memo(id: 1))
    try await fixture.manager.get(memo)

    #expect(try await fixture.manager.get(memo, options: RequestOptions(headers: ["If-None-Match": "v"])) == memo)
    #expect(fixture.server.requests.map { $0.headers["If-None-Match"] } == [nil, nil, "v"])
  }

  @Test func aCallCanDeclineToBeConditional() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1]), headers: ["ETag": "v1"]))
    for revalidates in [true, false, true] {
      let options = RequestOptions { $0.revalidates = revalidates }
      try await fixture.manager.load([Ticket].self, from: "tickets", options: options)
    }
    #expect(fixture.server.requests.map { $0.headers["If-None-Match"] } == [nil, nil, "v1"])
  }
}
