import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct SyncTests {
  @Test func orphansGoOnlyAfterTheLastPage() async throws {
    let fixture = try Fixture()
    try await fixture.save(1...5)
    try await fixture.store.save([Ticket(id: 1, title: "old"), Ticket(id: 9, project: "other")])
    fixture.servePages(of: 2) { _ in [1, 2, 4, 5, 6] }
    let progress = Log<Int>()

    _ = try await fixture.manager.pages(of: Ticket.self, from: "tickets").first { _ in true }
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [1, 2, 3, 4, 5, 9])

    try await fixture.store.save(Ticket(id: 1, title: "old"))
    let options = RequestOptions { $0.sync.onProgress = { progress.append($0.received) } }
    let summary = try await fixture.manager.sync(
      Ticket.self, from: "tickets", parameters: ["limit": 2], options: options)

    #expect([summary.inserted, summary.updated, summary.deleted, summary.total] as [Int?] == [1, 1, 1, 5])
    #expect(summary.reasonForKeepingOrphans == nil)
    #expect(progress.values.count == 3 && progress.values.last == 5)
    #expect(try await fixture.ids == [1, 2, 4, 5, 6, 9])
  }

  @Test(arguments: [
    StubResponse(status: 500), .json("[{"), .dropConnection, .json(#"[{"id":"x"}]"#), StubResponse(status: 204), .never,
  ])
  func aPageThatFailsOrSaysNothingDeletesNothing(second: StubResponse) async throws {
    let fixture = try Fixture()
    try await fixture.save(1...3)
    fixture.server.on(.get, "/tickets") {
      $0.query["page"] == nil ? .json(ticketList([1]), headers: ["Link": "<?page=2>; rel=next"]) : second
    }

    let sync = Task { try await fixture.manager.sync(Ticket.self, from: "tickets") }
    if second.fault == .stall() {
      await fixture.server.waitForRequests(2)
      sync.cancel()
    }

    #expect((try? await sync.value)?.reasonForKeepingOrphans == (second.status == 204 ? .incomplete : nil))
    #expect(try await fixture.ids == [1, 2, 3])
  }

  @Test(arguments: [[1, 3, 4, 5, 6], [1, 3, 4, 5, 6, 7]])
  func aRecordThatSlipsBetweenPagesIsNotDeleted(later: [Int]) async throws {
    let fixture = try Fixture()
    try await fixture.save(0...6)
    fixture.servePages(of: 3) { $0 == 0 ? Array(1...6) : later }

    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets")

    #expect(summary.deleted == 1)
    #expect(try await fixture.ids == Set(later + [2]).sorted())
  }

  @Test func theSecondPassIsMadeOnlyWhenNeededAndWanted() async throws {
    let fixture = try Fixture()
    fixture.servePages(of: 2) { _ in Array(1...4) }
    try await fixture.manager.sync(Ticket.self, from: "tickets")
    try await fixture.save([5])
    let summary = try await fixture.manager.sync(
      Ticket.self, from: "tickets", options: RequestOptions { $0.sync.confirmsOrphans = false })
    #expect(summary.deleted == 1)
    #expect(fixture.sent.count == 4)
  }

  @Test func theSummarySaysWhyNothingWasDeleted() async throws {
    let fixture = try Fixture()
    try await fixture.save([9])
    func reason(_ parameters: Parameters = [:], options: RequestOptions = .init()) async throws -> SyncSummary.Reason? {
      try await fixture.manager.sync(Ticket.self, from: "tickets", parameters: parameters, options: options)
        .reasonForKeepingOrphans
    }

    fixture.servePages(of: 2, withTotal: false) { _ in [1, 2] }
    #expect(try await reason(["label": "bug"]) == .noScope)
    #expect(try await reason(["limit": 2]) == .noScope)
    #expect(try await reason(["page": 2]) == .incomplete)
    #expect(try await reason(options: RequestOptions { $0.deletesOrphans = false }) == .notAsked)
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1, 2, 2]), headers: ["X-Total-Count": "3"]))
    #expect(try await reason() == .incomplete)
    #expect(try await fixture.ids == [1, 2, 9])
  }

  @Test func anUnchangedCollectionCostsNoWrites() async throws {
    let fixture = try Fixture()
    fixture.servePages(of: 2) { _ in Array(1...5) }
    try await fixture.manager.sync(Ticket.self, from: "tickets")
    let before = try await fixture.store.write { $0.rowsWritten }

    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets")

    #expect([summary.inserted, summary.updated, summary.deleted, summary.received] as [Int?] == [0, 0, 0, 5])
    #expect(try await fixture.store.write { $0.rowsWritten } == before)
    #expect(before >= 5)
  }

  @Test func theNextPageIsFetchedWhileTheLastCommits() async throws {
    let secondWasAsked = DispatchSemaphore(value: 0)
    let fixture = try Fixture {
      ResponseHook.willSave { answer, _ in if answer.result.first(Ticket.self)?.id == 1 { secondWasAsked.wait() } }
    }
    fixture.servePages(of: 1) { request in
      if request == 1 { secondWasAsked.signal() }
      return [1, 2]
    }
    #expect(try await fixture.manager.sync(Ticket.self, from: "tickets").inserted == 2)
  }

  @Test func anIncrementalSyncKeepsItsMarkAndDeletesNothing() async throws {
    let fixture = try Fixture()
    let date: HTTPHeaders = ["Date": "Fri, 17 May 2024 09:30:15 GMT"]
    fixture.server.on(
      .get, "/tickets", reply: .json(ticketList([1, 2]), headers: date), StubResponse(status: 500),
      .json(ticketList([3])))
    let options = RequestOptions { $0.sync.sinceParameter = "since" }

    try await fixture.manager.sync(Ticket.self, from: "tickets", options: options)
    _ = try? await fixture.manager.sync(Ticket.self, from: "tickets", options: options)
    try await Fixture.manager(fixture.server.url, fixture.store).sync(Ticket.self, from: "tickets", options: options)

    let marks = fixture.server.requests.map { $0.query["since"] }
    let mark = try JSONValue(try #require(marks[1])).decode(as: Date.self)
    #expect(marks[0] == nil && marks[1] == marks[2])
    #expect((1_715_938_215 - 600..<1_715_938_215).contains(mark.timeIntervalSince1970))
    #expect(try await fixture.ids == [1, 2, 3])
  }

  @Test func theMarkCanComeFromTheBody() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "changes") }
    fixture.server.on(.get, "/tickets", reply: .json(#"{"changes":[],"rev":41}"#))
    let options = RequestOptions { ($0.sync.sinceParameter, $0.sync.markKeyPath) = ("after", "rev") }
    for _ in 1...2 { try await fixture.manager.sync(Ticket.self, from: "tickets", options: options) }
    #expect(fixture.sent == ["GET /tickets", "GET /tickets?after=41"])
  }

  @Test func aBigRefreshMeetsNoLimitOfSQLite() async throws {
    let fixture = try Fixture()
    let changed = (1...36_000).map { #"{"id":\#($0),"title":"\#($0 <= 20_000 ? "new" : "t\($0)")"}"# }
    fixture.server.on(
      .get, "/tickets", reply: .json(ticketList(1...40_000)), .json("[\(changed.joined(separator: ","))]"))
    try await fixture.manager.sync(Ticket.self, from: "tickets")

    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets")

    #expect([summary.updated, summary.deleted] as [Int?] == [20_000, 4000])
    #expect(try await fixture.store.count(Ticket.all) == 36_000)
  }

  @Test func aStyleThatDoesNotFitTheServerDeletesNothing() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    try await fixture.save(1...2)
    fixture.server.on(.get, "/tickets", reply: .json(#"{"items":\#(ticketList([1])),"next_cursor":"x"}"#))
    for style in [Pagination.linkHeader, .cursor(at: "nextCursor", parameter: "after")] {
      #expect(
        try await fixture.manager.sync(Ticket.self, from: "tickets", using: style).reasonForKeepingOrphans
          == .incomplete)
    }
    #expect(try await fixture.ids == [1, 2])
  }

  @Test func collectionsThatDifferOnlyInASecretLookingParameterHaveTheirOwnMarks() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json("[]"))
    let options = RequestOptions { $0.sync.sinceParameter = "since" }
    for key in ["A", "B", "A"] {
      try await fixture.manager.sync(Ticket.self, from: "tickets", parameters: ["project_key": key], options: options)
    }
    #expect(fixture.server.requests.map { $0.query["since"] != nil } == [false, false, true])
  }

  @Test(arguments: [true, false])
  func aRecordPassedOverForALaterWriteIsAskedForAgain(isIncremental: Bool) async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets") { [store = fixture.store] _ in
      try await store.save(Ticket(id: 1, title: "saved meanwhile"))
      return .json(ticketList([1]), headers: ["ETag": "v"])
    }
    for _ in 1...2 {
      if isIncremental {
        try await fixture.manager.sync(
          Ticket.self, from: "tickets", options: RequestOptions { $0.sync.sinceParameter = "since" })
      } else {
        try await fixture.manager.load([Ticket].self, from: "tickets")
      }
    }
    #expect(fixture.server.requests.map { $0.query["since"] ?? $0.headers["If-None-Match"] } == [nil, nil])
  }
}
