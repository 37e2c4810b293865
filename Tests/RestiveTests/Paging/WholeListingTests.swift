import Foundation
import Restive
import RestiveTesting
import Testing

/// What counts as the whole of a collection, and so may delete.
@Suite struct WholeListingTests {
  /// Stores tickets 1 and 9, lists ticket 1 by a load and by a sync, and returns whether each deleted ticket 9.
  private func deletes(_ reply: StubResponse, @APIBuilder api: () -> [any APIComponent] = { [] }) async throws -> [Bool]
  {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, keyPath: "items")
      api()
    }
    fixture.server.on(.get, "/tickets") { $0.query.isEmpty ? reply : StubResponse(status: 500) }
    try await fixture.save([1, 9])
    try await fixture.manager.load([Ticket].self, from: "tickets")
    let byLoad = try await fixture.ids == [1]
    try await fixture.save([9])
    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets", using: .custom { _ in nil })
    #expect((summary.reasonForKeepingOrphans == nil) == (summary.deleted == 1))
    return [byLoad, summary.deleted == 1]
  }

  private func listing(_ members: String = "", headers: HTTPHeaders = [:]) -> StubResponse {
    .json(#"{"items":\#(ticketList([1]))\#(members.isEmpty ? "" : ",")\#(members)}"#, headers: headers)
  }

  @Test(arguments: [
    #""@odata.nextLink":"/x""#, #""NextToken":"a""#, #""next-page-url":"/x""#, #""nextpagetoken":"a""#,
    #""a":{"b":{"c":{"NEXT_CURSOR":"a"}}}"#, #""_links":{"next":{"href":"/x"}}"#,
    #""links":[{"rel":"next","href":"/x"}]"#,
    #""continuationToken":"a""#, #""metadata":{"continue":"a"}"#, #""IsTruncated":true"#, #""hasmore":"true""#,
    #""more":1"#, #""more_results":true"#, #""incomplete_results":true"#, #""last":false"#, #""done":false"#,
    #""isLast":false"#, #""after":"t3""#, #""paging":{"cursors":{"after":"a"}}"#, #""LastEvaluatedKey":{"id":"1"}"#,
    #""bookmark":"a""#, #""page_token":"a""#, #""Marker":"a""#, #""offset":"itr""#, #""totalElements":2"#,
    #""total_photos":"2""#, #""totalSize":2"#, #""@odata.count":2"#, #""ticket_count":2"#, #""nbHits":2,"nbPages":2"#,
    #""hits":{"total":{"value":2}}"#, #""total_pages":2"#, #""pageCount":2"#, #""last_page":2"#, #""numFound":2"#,
    #""per_page":1"#, #""has_more":false,"total":2"#,
  ])
  func aBodyThatSaysThereIsMoreDeletesNothing(members: String) async throws {
    #expect(try await deletes(listing(members)) == [false, false])
  }

  @Test(arguments: [
    ("Next-Page", "/x"), ("x-next-page", "2"), ("X-WP-TotalPages", "2"), ("X-WP-Total", "2"), ("Total-Records", "2"),
    ("Content-Range", "items 0-0/2"), ("x-ms-continuation", "a"), ("X-Pagination", #"{"TotalCount":2}"#),
    ("X-Has-More", "True"), ("Next-Range", "id ]1.."),
  ])
  func aHeaderThatSaysThereIsMoreDeletesNothing(name: String, value: String) async throws {
    #expect(try await deletes(listing(headers: [name: value])) == [false, false])
  }

  @Test(arguments: [
    "", #""next":null,"previous":null,"count":1"#, #""next_page":0"#, #""NextToken":"""#, #""has_more":"false""#,
    #""pageInfo":{"hasNextPage":false,"endCursor":"a"}"#, #""last":true,"totalPages":1,"size":20"#, #""offset":0"#,
    #""took":57,"status":200,"version":3000,"account_id":99,"discount":10,"country":"NO","view_count":80"#,
    #""context":"/x","documentation_url":"https://example.com","homepage":"/x","links":{"self":"/x","first":"/x"}"#,
    #""nextSyncToken":"a","@odata.deltaLink":"/x","next_poll":30,"total_time":12,"total_amount":500"#,
    #""limit":20,"page":1,"last_modified":"2020-01-01","rate_limit":{"reset":5},"token":"a","more_info":"/x""#,
  ])
  func otherNumbersAndURLsAreNoSign(members: String) async throws {
    let headers: HTTPHeaders = [
      "X-RateLimit-Remaining": "4999", "X-RateLimit-Limit": "1", "X-Nextjs-Cache": "HIT", "Retry-After": "5",
      "Content-Range": "0-0/*", "X-Next-Page": "", "X-Request-Id": "77",
    ]
    #expect(try await deletes(listing(members, headers: headers)) == [true, true])
  }

  @Test func whatIsInsideARecordIsNoSign() async throws {
    #expect(try await deletes(.json(#"{"items":[{"id":1,"title":"t","next":"x","total":9}]}"#)) == [true, true])
  }

  @Test func aScopeCanDeclareItsAnswerWhole() async throws {
    let results = try await deletes(listing(#""next_release":"2.0","total":7"#)) {
      CollectionScope("tickets") { _ in Ticket.all }.whole()
    }
    #expect(results == [true, true])
  }

  @Test func theReasonNamesTheSignEvenOnTheLastOfSeveralPages() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets") {
      .json(#"{"items":\#(ticketList([$0.query.count])),"total_count":5000,"to":\#($0.query.isEmpty ? "1" : "null")}"#)
    }
    let summary = try await fixture.manager.sync(
      Ticket.self, from: "tickets", using: .cursor(at: "to", parameter: "to"))
    #expect(summary.reasonForKeepingOrphans == .incomplete)
    #expect(summary.reasonForKeepingOrphans?.description.contains("total_count") == true)
    #expect(try await fixture.ids == [0, 1, 9])
  }

  @Test(arguments: [(#"{"1":{"title":"a"},"2":{"title":"b"}}"#, [1, 2]), ("{}", [])])
  func anObjectKeyedByIDIsAListing(body: String, expected: [Int]) async throws {
    let keyed = Mapping<Ticket>.codable {
      Field("@key", property: "id")
      Field(property: "project").defaulting(to: "main")
      Field(localOnly: "isStarred", startingAt: false)
    }
    let fixture = try Fixture { ResponseDescriptor([Ticket].self, mapping: keyed.keyedList) }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: .json(body))
    #expect(try await fixture.manager.sync(Ticket.self, from: "tickets").received == expected.count)
    #expect(try await fixture.ids == expected)
  }

  @Test(arguments: [("<list/>", []), ("<list><ticket><id>1</id><title>a</title></ticket></list>", [1])])
  func anXMLWrapperWithOneElementOrNoneIsAListing(body: String, expected: [Int]) async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "list.ticket") }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: .text(body, headers: ["Content-Type": "application/xml"]))
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == expected)
  }

  @Test(arguments: [
    (#"<total type="integer">2</total>"#, [1, 9]), (#"<total type="integer">1</total>"#, [1]),
    (#"<more type="boolean">true</more>"#, [1, 9]), (#"<more type="boolean">false</more>"#, [1]),
  ])
  func typedXMLIsStoredAndItsSignsAreRead(sign: String, expected: [Int]) async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "list.ticket") }
    try await fixture.save([1, 9])
    let body = #"<list>\#(sign)<ticket><id type="integer">1</id><title xml:lang="en">typed</title></ticket></list>"#
    fixture.server.on(.get, "/tickets", reply: .text(body, headers: ["Content-Type": "application/xml"]))
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == expected)
    #expect(try await fixture.store.find(Ticket.self, id: 1)?.title == "typed")
  }

  @Test(arguments: ["{}", #"{"estimate":0}"#, #"{"items":null}"#], [false, true])
  func anAbsentListIsEmptyOnlyIfTheAppSaysSo(body: String, says: Bool) async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: .json(body))
    let style = says ? Pagination.linkHeader.treatingAbsentListAsEmpty() : .linkHeader
    _ = try? await fixture.manager.sync(Ticket.self, from: "tickets", using: style)
    #expect(try await fixture.ids == (says ? [] : [9]))
  }

  @Test(arguments: [false, true]) func aSecondListInOneAnswerDeletesItsOwnOrphans(bySync: Bool) async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, keyPath: "items")
      ResponseDescriptor(Person.self, keyPath: "people")
      CollectionScope("tickets") { _ in Person.all }
    }
    try await fixture.store.save(Person(id: 9, name: "gone"))
    fixture.server.on(.get, "/tickets", reply: listing(#""people":[{"id":1,"name":"a"}]"#))
    if bySync {
      try await fixture.manager.sync(Ticket.self, from: "tickets")
    } else {
      try await fixture.manager.load([Ticket].self, from: "tickets")
    }
    #expect(try await fixture.store.fetch(Person.all).map(\.id) == [1])
  }

  @Test func aRelationshipsChildrenAreAListing() async throws {
    let fixture = try Fixture {
      CollectionScope(Ticket.self, relationship: "remarks") { Remark.filter(\.ticket == $0) }
    }
    let remarks = [(8, 1), (9, 2)].map { Remark(id: $0, text: "old", ticket: Reference(id: $1)) }
    fixture.server.on(.get, "/tickets/:id/remarks", reply: .json(#"[{"id":1,"text":"a"}]"#))
    try await fixture.store.save(remarks)
    try await fixture.manager.load([Remark].self, relationship: "remarks", of: Ticket(id: 1))
    #expect(try await fixture.store.fetch(Remark.all).map(\.id) == [1, 9])
    try await fixture.manager.sync(RESTResource<[Remark]>(relationship: "remarks", of: Reference<Ticket>(id: 2)))
    #expect(try await fixture.store.fetch(Remark.all).map(\.id) == [1])
  }

  @Test(arguments: [false, true]) func aListingFromACacheDeletesNothingThatMayBeNewer(obeys: Bool) async throws {
    let fixture = try Fixture()
    try await fixture.save([2, 9])
    fixture.server.on(.get, "/tickets") {
      obeys && $0.headers["Cache-Control"] == "no-cache"
        ? .json(ticketList([1, 2])) : .json(ticketList([1]), headers: ["Age": "120"])
    }
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == [1, 2, 9])
    let summary = try await fixture.manager.sync(Ticket.self, from: "tickets")
    #expect(try await fixture.ids == (obeys ? [1, 2] : [1, 2, 9]))
    #expect(summary.reasonForKeepingOrphans == (obeys ? nil : .incomplete))
  }

  @Test(arguments: [("", true), ("?max_id=9", false)])
  func aLinkBackIsAGapOnlyIfTheRequestNamesAPlace(query: String, isWhole: Bool) async throws {
    let fixture = try Fixture { CollectionScope("tickets", ignoring: ["max_id"]) { _ in Ticket.all } }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1]), headers: ["Link": "<?min_id=1>; rel=prev"]))
    #expect(try await fixture.manager.sync(Ticket.self, from: "tickets\(raw: query)").deleted == (isWhole ? 1 : 0))
  }
}
