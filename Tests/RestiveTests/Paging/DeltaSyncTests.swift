import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct DeltaSyncTests {
  struct Message: Storable {
    var id: Int
    var text: String
    var deleted: Bool?
    static let table = StoreTable<Message>("messages").deleting { $0.deleted == true }
  }

  let fixture: Fixture

  init() throws { fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") } }

  @discardableResult
  private func sync(_ delta: DeltaStyle, _ configure: (inout SyncOptions) -> Void = { _ in }) async throws
    -> SyncSummary
  {
    let options = RequestOptions {
      $0.sync.delta = delta
      configure(&$0.sync)
    }
    return try await fixture.manager.sync(Ticket.self, from: "tickets", using: .nextURL(at: "next"), options: options)
  }

  @Test(arguments: [
    (DeltaStyle.token(at: "cursor", parameter: "since"), "since=c2"), (.link(at: "@odata.deltaLink"), "delta=d2"),
    (.header("ETag", parameter: "since"), "since=100"), (.greatest("seq", parameter: "since"), "since=12"),
    (.greatest("at", parameter: "since"), "since=2024-05-17T12%3A00%3A00.123456%2B02%3A00"),
  ])
  func theMarkComesFromWhereTheStyleSays(style: DeltaStyle, expected: String) async throws {
    fixture.server.on(.get, "/tickets") { request in
      switch request.target {
      case "/tickets":
        let record = #"{"id":1,"title":"a","seq":12,"at":"2024-05-17T12:00:00.123456+02:00"}"#
        return .json(#"{"items":[\#(record)],"next":"?page=2","cursor":"c1"}"#, headers: ["ETag": #"W/"100""#])
      case "/tickets?page=2":
        let record = #"{"id":2,"title":"b","seq":9,"at":"2024-05-17T13:00:00+05:00"}"#
        return .json(#"{"items":[\#(record)],"cursor":"c2","@odata.deltaLink":"?delta=d2"}"#, headers: ["ETag": "101"])
      default: return .json(#"{"items":[]}"#)
      }
    }
    for _ in 1...3 { try await sync(style) }
    let asked = fixture.server.requests.dropFirst(2).map { $0.target.dropFirst(9).removingPercentEncoding }
    #expect(asked == [expected, expected].map(\.removingPercentEncoding))
  }

  @Test(arguments: [1, 1000, 1_000_000]) func aTimeInNumbersFromDuringTheWalkIsNoMark(unit: Int) async throws {
    // 09:30:15 on that day.
    let (now, headers): (Int, HTTPHeaders) = (1_715_938_215, ["Date": "Fri, 17 May 2024 09:30:15 GMT"])
    fixture.server.on(
      .get, "/tickets",
      reply: .json(#"{"items":[{"id":1,"title":"a","at":\#((now - 9000) * unit)}],"next":"?p=2"}"#, headers: headers),
      .json(#"{"items":[{"id":2,"title":"b","at":\#((now + 1) * unit)}]}"#, headers: headers), .json(#"{"items":[]}"#))
    for _ in 1...2 { try await sync(.greatest("at", parameter: "since")) }
    #expect(fixture.server.requests.last?.query["since"] == "\((now - 9000) * unit)")
  }

  @Test func aCursorThatIsAlsoTheMarkEndsAtItsFlag() async throws {
    fixture.server.on(
      .get, "/tickets", reply: .json(#"{"items":\#(ticketList([1])),"cursor":"a","has_more":true}"#),
      .json(#"{"items":[],"cursor":"b","has_more":false}"#), .json(#"{"items":[],"cursor":"c","has_more":false}"#))
    for _ in 1...2 {
      try await fixture.manager.sync(
        Ticket.self, from: "tickets", using: .cursor(at: "cursor", parameter: "c", hasMoreAt: "has_more"),
        options: RequestOptions { $0.sync.delta = .token(at: "cursor", parameter: "c") })
    }
    #expect(fixture.server.requests.map { $0.query["c"] } == [nil, "a", "b"])
  }

  @Test func aDeltaKeepsTheTotalOfAStoredListRight() async throws {
    fixture.server.on(
      .get, "/tickets", reply: .json(#"{"items":\#(ticketList(1...3)),"t":"a"}"#, headers: ["X-Total-Count": "3"]),
      .json(#"{"items":\#(ticketList([4])),"gone":[1,2],"t":"b"}"#, headers: ["X-Total-Count": "1"]))
    let list = RESTResource<[Ticket]>("tickets")
    let options = RequestOptions {
      $0.sync.delta = .token(at: "t", parameter: "t")
      $0.sync.deletedIDsKeyPath = "gone"
    }
    for _ in 1...2 { try await fixture.manager.sync(list, options: options) }
    #expect(try await fixture.manager.stored(list)?.map(\.id) == [3, 4])
    #expect(try await fixture.manager.info(for: list)?.total == 2)
  }

  @Test func anExpiredMarkStartsAgainWithAWholeListingThatDeletes() async throws {
    fixture.server.on(
      .get, "/tickets", reply: .json(#"{"items":\#(ticketList([1, 2])),"token":"old"}"#), .json("{}", status: 410),
      .json(#"{"items":\#(ticketList([2])),"token":"new"}"#), .json(#"{"items":[]}"#))
    let style = DeltaStyle.token(at: "token", parameter: "t")
    try await sync(style)
    #expect(try await sync(style).deleted == 1)
    #expect(try await sync(style).reasonForKeepingOrphans == .notAsked)
    try await fixture.manager.forgetMarks(of: Ticket.self)
    #expect(try await sync(style).deleted == 1)
    #expect(fixture.server.requests.map { $0.query["t"] } == [nil, "old", nil, "new", nil])
  }

  @Test(arguments: [#""has_more":true"#, #""total":2"#, #""next":"/broken""#])
  func aMarkIsKeptOnlyAfterACompleteWalk(member: String) async throws {
    fixture.server.on(.get, "/tickets", reply: .json(#"{"items":\#(ticketList([1])),"token":"t",\#(member)}"#))
    for _ in 1...2 { _ = try? await sync(.token(at: "token", parameter: "t")) }
    #expect(!fixture.sent.contains { $0.contains("t=") })
  }

  @Test func aMarkByTimeAllowsForTheAgeOfACachedAnswer() async throws {
    let headers: HTTPHeaders = ["Date": "Fri, 17 May 2024 09:30:15 GMT", "Age": "3600"]
    fixture.server.on(.get, "/tickets", reply: .json(#"{"items":[]}"#, headers: headers))
    for _ in 1...2 { try await sync(.time(parameter: "since")) }
    #expect(try #require(fixture.server.requests[1].query["since"]) < "2024-05-17T08:30:15Z")
  }

  @Test(arguments: [
    (#"{"items":\#(ticketList([2])),"gone":["1",2,77]}"#, "gone", [3]),
    (#"{"gone":[{"id":1},{"id":2}],"items":\#(ticketList([2]))}"#, "gone.id", [2, 3]),
  ])
  func deletionsComeAsAListOfIDsAndTheLastMentionCounts(body: String, keyPath: String, left: [Int]) async throws {
    fixture.server.on(.get, "/tickets", reply: .json(#"{"items":\#(ticketList(1...3))}"#), .json(body))
    let summaries = [
      try await sync(.time(parameter: "since")) { $0.deletedIDsKeyPath = keyPath },
      try await sync(.time(parameter: "since")) { $0.deletedIDsKeyPath = keyPath },
    ]
    #expect(summaries.map(\.deleted) == [0, 3 - left.count])
    #expect(try await fixture.ids == left)
  }

  @Test(
    arguments: [
      (#"[{"id":1,"deleted":true},{"id":1,"text":"back"}]"#, "back"),
      (#"[{"id":1,"text":"x","deleted":true},{"id":1,"text":"back"}]"#, "back"),
      (#"[{"id":1,"text":"new"},{"id":1,"deleted":true}]"#, nil),
      (#"[{"id":1,"text":"new"},{"id":1,"deleted":true},{"id":1,"text":"back"}]"#, "back"),
    ] as [(String, String?)], [false, true])
  func theLastOfARecordAndItsTombstoneCounts(feed: (body: String, text: String?), isStored: Bool) async throws {
    if isStored { try await fixture.store.save(Message(id: 1, text: "old")) }
    fixture.server.on(.get, "/feed", reply: .json(feed.body))
    try await fixture.manager.sync(Message.self, from: "feed")
    let message = try await fixture.store.find(Message.self, id: 1)
    #expect(message?.text == feed.text && message?.deleted == nil)
  }

  @Test func tombstonesCountTowardsTheTotal() async throws {
    fixture.server.on(
      .get, "/feed", reply: .json(#"[{"id":1,"deleted":true},{"id":2,"text":"a"}]"#, headers: ["X-Total-Count": "2"]))
    let options = RequestOptions { $0.sync.delta = .time(parameter: "since") }
    for _ in 1...2 { try await fixture.manager.sync(Message.self, from: "feed", options: options) }
    #expect(fixture.server.requests[1].query["since"] != nil)
  }

  @Test func aDeltaLinkIsKeptWithoutTheRequestsSecrets() async throws {
    let folder = try TemporaryFolder()
    let manager = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) {
      ResponseDescriptor(Ticket.self, keyPath: "items")
    }
    fixture.server.on(.get, "/tickets", reply: .json(#"{"items":[],"delta":"?api_key=hush&d=1"}"#))
    for _ in 1...2 {
      try await manager.sync(
        Ticket.self, from: "tickets?api_key=hush", options: RequestOptions { $0.sync.delta = .link(at: "delta") })
    }
    #expect(fixture.sent.last == "GET /tickets?api_key=hush&d=1")
    for file in try FileManager.default.contentsOfDirectory(at: folder.url, includingPropertiesForKeys: nil) {
      #expect(try Data(contentsOf: file).range(of: Data("hush".utf8)) == nil)
    }
  }
}
