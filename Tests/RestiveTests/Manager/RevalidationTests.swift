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

  static let date = "Fri, 17 May 2024 09:30:15 GMT"

  @Test(
    arguments: [
      (["ETag": "v", "Vary": "Accept-Language"], true), (["ETag": "v", "Vary": "Accept, *"], false),
      (["ETag": "v", "Cache-Control": "private, No-Store"], false),
      (["Last-Modified": date, "Vary": "Accept-Encoding"], true), (["Last-Modified": date, "Vary": "Accept"], false),
      (["Last-Modified": date, "Date": "Fri, 17 May 2024 09:30:16 GMT"], true),
      (["Last-Modified": date, "Date": date], false),
    ] as [(HTTPHeaders, Bool)])
  func aValidatorIsKeptOnlyIfItCanTellEveryChange(headers: HTTPHeaders, isKept: Bool) async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1]), headers: headers))
    for _ in 0..<2 { try await fixture.manager.load([Ticket].self, from: "tickets") }
    let sent = try #require(fixture.server.requests.last).headers
    #expect(((sent["If-None-Match"] ?? sent["If-Modified-Since"]) != nil) == isKept)
  }

  @Test func oneURLsValidatorDoesNotStandForAnothers() async throws {
    let fixture = try Fixture()
    fixture.server.on(
      .get, "/latest", reply: .json(ticketList([1]), headers: ["ETag": "v"]), .redirect(to: "/2"), .redirect(to: "/2"),
      .redirect(to: "/3"))
    for id in [2, 3] {
      fixture.server.on(.get, PathPattern("/\(id)")) { [notModified] in
        $0.headers["If-None-Match"] == "v" ? notModified : .json(ticketList([id]), headers: ["ETag": "v"])
      }
    }
    for id in [1, 2, 3] { #expect(try await fixture.manager.load([Ticket].self, from: "latest").map(\.id) == [id]) }
    #expect(fixture.server.requests.count == 7)
  }

  @Test(arguments: [(#""a""#, 1), (#"W/"a""#, 1), (#""b""#, 2)])
  func notModifiedCountsOnlyForTheTagThatWasSent(tag: String, id: Int) async throws {
    let fixture = try Fixture()
    fixture.server.on(
      .get, "/tickets", reply: .json(ticketList([1]), headers: ["ETag": #""a""#]),
      StubResponse(status: 304, headers: ["ETag": tag]), .json(ticketList([2])))
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.manager.load([Ticket].self, from: "tickets").map(\.id) == [id])
  }

  @Test func aFullReplyIsImportedEvenIfItsETagIsKnown() async throws {
    let fixture = try Fixture()
    fixture.server.on(
      .get, "/tickets/1", reply: .json(#"{"id":1,"title":"a"}"#, headers: ["ETag": "1"]),
      .json(#"{"id":1,"title":"b"}"#, headers: ["ETag": "1"]))
    try await fixture.manager.get(Ticket(id: 1))
    #expect(try await fixture.manager.get(Ticket(id: 1)).title == "b")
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
