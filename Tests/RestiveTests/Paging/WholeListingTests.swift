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
    #""per_page":1"#, #""has_more":false,"total":2"#, #""hasMorePages":true"#, #""lastPage":false"#,
    #""num_results":2"#, #""numberOfTickets":2"#, #""remaining_count":5"#, #""more_items_in_collection":true"#,
    #""end_of_stream":false"#, #""metadata":[{"total":2}]"#, #""next_page_start_time":"2020-01-01""#,
    #""skipToken":"a""#, #""search_after":[5]"#, #""NEXTBATCH":"a""#, #""full_count":2"#, #""paging":{"token":"a"}"#,
    #""total":2.0"#, #""total":"1,200""#, #""total":"1+""#, #""continuable":true"#,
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
    #""ticket_number":77,"number":5,"total":2.5,"hasMorePages":false,"lastPage":true,"remaining_count":0"#,
    #""owners":[{"id":4,"total":9}],"session":{"token":"a"},"next_sync_start":"a""#,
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

  struct Counts: Codable, Mappable {
    var total: Int?
  }

  @Test(arguments: ["meta", ""]) func anObjectThatADescriptorReadsStillHasItsSigns(keyPath: String) async throws {
    let descriptor = ResponseDescriptor(Counts.self, path: "tickets", keyPath: keyPath)
    #expect(try await deletes(listing(#""meta":{"total":2}"#)) { descriptor } == [false, false])
    #expect(try await deletes(listing(#""meta":{"total":1}"#)) { descriptor } == [true, true])
  }

  @Test(arguments: [1, 2], [false, true]) func signsCountWhateverTheCallAsksFor(total: Int, asksForNothing: Bool)
    async throws
  {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: listing(#""total":\#(total)"#))
    if asksForNothing {
      _ = try await fixture.manager.send(RESTRequest(.get, "tickets"))
    } else {
      _ = try await fixture.manager.load(Counts.self, from: "tickets")
    }
    #expect(try await fixture.ids == (total == 1 ? [1] : [1, 9]))
  }

  @Test(arguments: [1, 2]) func aHookThatUnwrapsTheRecordsHidesNoSign(total: Int) async throws {
    let body = #"{"result":{"1":{"id":1,"title":"t","total":50}},"total":\#(total)}"#
    let results = try await deletes(.json(body)) {
      ResponseHook.willMap { body, _ in ["items": JSONValue(body["result"]?.members?.map(\.value) ?? [])] }
    }
    #expect(results == [total == 1, total == 1])
  }

  @Test(arguments: [
    (Pagination.cursor(at: "to", parameter: "to"), false), (.cursor(at: "none", parameter: "to"), true),
    (.pageNumber(), false), (.pageNumber().counts(PageCounts(total: "one")), true),
    (.linkHeader.counts(PageCounts(total: "two")), false),
  ])
  func aPlainLoadGoesByThePagingOfTheConventions(style: Pagination, isWhole: Bool) async throws {
    let (reply, conventions) = (listing(#""to":"a","one":1,"two":2"#), APIConventions { $0.paging = style })
    #expect(try await deletes(reply) { conventions }.first == isWhole)
    let declared = try await deletes(reply) {
      conventions
      CollectionScope("tickets") { _ in Ticket.all }.whole()
    }
    #expect(declared.first == true)
  }

  @Test(arguments: [[], [1]]) func aBareListHasNoCursor(ids: [Int]) async throws {
    let fixture = try Fixture { APIConventions { $0.paging = .cursor(at: "to", parameter: "to") } }
    fixture.server.on(.get, "/tickets", reply: .json(ticketList(ids)))
    try await fixture.save([9])
    try await fixture.manager.load([Ticket].self, from: "tickets")
    #expect(try await fixture.ids == ids)
    try await fixture.save([9])
    #expect(try await fixture.manager.sync(Ticket.self, from: "tickets").deleted == 1)
  }

  @Test func aBareListHasNoFlagThatEndsTheWalk() async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/tickets", reply: .json(ticketList([1])), .json(ticketList([2])), .json("[]"))
    try await fixture.manager.sync(Ticket.self, from: "tickets", using: .lastID(parameter: "after", hasMoreAt: "more"))
    #expect(try await fixture.ids == [1, 2])
  }

  @Test(arguments: [200, 404], [#""total":2"#, #""total_pages":3"#, #""total":1"#])
  func aCountOnTheFirstPageHoldsForTheWalk(status: Int, member: String) async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "items") }
    try await fixture.save([9])
    let first = listing(member)
    fixture.server.on(.get, "/tickets") { $0.query["page"] == "1" ? first : .json(#"{"items":[]}"#, status: status) }
    try await fixture.manager.sync(Ticket.self, from: "tickets", using: .pageNumber(size: 5))
    #expect(try await fixture.ids == (member == #""total":1"# ? [1] : [1, 9]))
  }

  @Test func signsMayBeBesideTheRecordsInAList() async throws {
    let fixture = try Fixture { ResponseDescriptor(Ticket.self, keyPath: "1") }
    try await fixture.save([9])
    fixture.server.on(.get, "/tickets", reply: .json(#"[{"pages":2},\#(ticketList([1]))]"#))
    #expect(try await fixture.manager.sync(Ticket.self, from: "tickets").reasonForKeepingOrphans == .incomplete)
  }

  @Test func aTotalMayNameWhatIsListedEvenIfThatIsTime() async throws {
    let fixture = try Fixture {
      ResponseDescriptor(Ticket.self, keyPath: "items")
      CollectionScope("time_entries") { _ in Ticket.all }
    }
    try await fixture.save([9])
    fixture.server.on(.get, "/time_entries", reply: listing(#""total_time_entries":2"#), listing(#""total_time":2"#))
    #expect(try await fixture.manager.sync(Ticket.self, from: "time_entries").deleted == 0)
    #expect(try await fixture.manager.sync(Ticket.self, from: "time_entries").deleted == 1)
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
        ? .json(ticketList([1, 2])) : .json(ticketList([1]), headers: ["Age": "3600"])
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
