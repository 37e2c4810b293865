import Foundation
import Restive
import RestiveTesting
import Testing

/// The manual's recipes, each on a stub with the shape that the API documents.
@Suite(.timeLimit(.minutes(10))) final class RecipeTests {
  struct Customer: Storable, Equatable {
    var id: String = ""
    var preferredLocales: [String] = []
    var created: Date?
    static let table: StoreTable<Customer> = StoreTable("customers")
    static let mapping: Mapping<Customer> = .codable {
      Field(property: "id").readOnly()
      Field(property: "created").readOnly()
    }
  }

  struct Member: Storable, Equatable {
    var id: String
    var displayName: String
    var removal: String?
    static let mapping: Mapping<Member> = .codable { Field("@removed.reason", property: "removal") }
    static let table: StoreTable<Member> = StoreTable("members").deleting { $0.removal != nil }
  }

  struct Appointment: Storable {
    var id: String
    var summary: String
    var status: String
    static let table: StoreTable<Appointment> = StoreTable("appointments").deleting { $0.status == "cancelled" }
  }

  struct Status: Storable, Equatable {
    var id: String
    var spoilerText: String
    static let table: StoreTable<Status> = StoreTable("statuses")
  }

  struct Order: Storable, Equatable {
    var id: Int = 0
    var status: String
    static let table: StoreTable<Order> = StoreTable("orders")
  }

  struct Channel: Storable, Equatable {
    var id: String
    var isArchived: Bool
    static let table: StoreTable<Channel> = StoreTable("channels")
  }

  struct Note: Storable, Equatable {
    var id: String
    var text: String
    static let table: StoreTable<Note> = StoreTable("notes")
  }

  let server: LoopbackServer
  let store: ObjectStore

  init() throws { (server, store) = (try LoopbackServer(), try ObjectStore.inMemory()) }
  deinit { server.stop() }

  private var targets: [String?] { server.requests.map(\.target.removingPercentEncoding) }

  private func ids<Model: Storable>(_ type: Model.Type) async throws -> Set<Model.ID> {
    Set(try await store.fetch(type.all).map(\.id))
  }

  @Test func stripe() async throws {
    let forms = RESTClient(baseURL: server.url) {
      $0.encoding = .form
      $0.formStyle = URLFormStyle(arrays: .indexed, emptyArrays: .emptyValue)
    }
    let stripe = try ObjectManager(client: forms, store: store) {
      APIConventions {
        $0.keys = .snakeCase
        $0.dates = .epochSeconds
        $0.envelope = APIEnvelope(lists: "data")
        $0.paging = .lastID(parameter: "starting_after", hasMoreAt: "has_more")
      }
      APIRoute(updating: Customer.self, "customers/\(\.id)")
      CollectionScope("customers") { _ in Customer.all }
      OutboxPolicy { ($0.updateMethod, $0.sendsAutomatically) = (.post, false) }
    }
    @Sendable func customer(_ id: String, _ locales: String = "[]") -> String {
      #"{"id":"\#(id)","object":"customer","created":1680893993,"preferred_locales":\#(locales)}"#
    }
    server.on(.get, "/customers") { request in
      let isFirst = request.query["starting_after"] == nil
      return .json(
        #"{"object":"list","url":"/v1/customers","has_more":\#(isFirst),"data":[\#(customer(isFirst ? "cus_a" : "cus_b"))]}"#
      )
    }
    server.on(.post, "/customers/cus_a", reply: .json(customer("cus_a", #"["nb","en"]"#)), .json(customer("cus_a")))
    try await store.save(Customer(id: "cus_gone"))

    try await stripe.sync(Customer.self, from: "customers")
    #expect(try await ids(Customer.self) == ["cus_a", "cus_b"])
    let first = try #require(await store.find(Customer.self, id: "cus_a"))
    #expect(first.created == Date(timeIntervalSince1970: 1_680_893_993))

    for locales in [["nb", "en"], []] {
      try await stripe.outbox.update(first) { $0.preferredLocales = locales }
      #expect(try await stripe.outbox.flush() == [])
    }
    #expect(
      server.requests.suffix(2).map(\.text.removingPercentEncoding) == [
        "preferred_locales[0]=nb&preferred_locales[1]=en", "preferred_locales=",
      ])
  }

  @Test func microsoftGraph() async throws {
    let graph = try ObjectManager(baseURL: server.url, store: store) { APIConventions.odata }
    let link = server.url.appending(path: "users/delta")
    server.on(
      .get, "/users/delta",
      reply: .json(#"{"@odata.nextLink":"\#(link)?$skiptoken=s","value":[{"id":"a","displayName":"A"}]}"#),
      .json(#"{"@odata.deltaLink":"\#(link)?$deltatoken=d","value":[{"id":"b","displayName":"B"}]}"#),
      .json(
        #"""
        {"@odata.deltaLink":"\#(link)?$deltatoken=e",
         "value":[{"id":"a","@removed":{"reason":"deleted"}},{"id":"b"},{"id":"c","displayName":"C"}]}
        """#))
    for _ in 1...2 {
      try await graph.sync(
        Member.self, from: "users/delta", options: RequestOptions { $0.sync.delta = .link(at: "@odata.deltaLink") })
    }
    #expect(targets == ["/users/delta", "/users/delta?$skiptoken=s", "/users/delta?$deltatoken=d"])
    #expect(try await store.fetch(Member.all.sorted(by: \.id)).map(\.displayName) == ["B", "C"])
  }

  @Test func google() async throws {
    let google = try ObjectManager(baseURL: server.url, store: store) {
      APIConventions {
        $0.envelope = APIEnvelope(lists: "items")
        $0.paging = .cursor(at: "nextPageToken", parameter: "pageToken").treatingAbsentListAsEmpty()
      }
      CollectionScope("events") { _ in Appointment.all }
    }
    func page(_ members: String) -> StubResponse { .json(#"{"kind":"calendar#events","summary":"Work",\#(members)}"#) }
    server.on(
      .get, "/events", reply: page(#""nextPageToken":"p","items":[{"id":"a","summary":"A","status":"confirmed"}]"#),
      page(#""nextSyncToken":"s","items":[{"id":"b","summary":"B","status":"confirmed"}]"#),
      page(#""nextSyncToken":"t","items":[{"id":"a","status":"cancelled"}]"#),
      .json(#"{"error":{"code":410,"errors":[{"reason":"fullSyncRequired"}]}}"#, status: 410),
      page(#""nextSyncToken":"u""#))
    for expected: Set<String> in [["a", "b"], ["b"], []] {
      try await google.sync(
        Appointment.self, from: "events",
        options: RequestOptions { $0.sync.delta = .token(at: "nextSyncToken", parameter: "syncToken") })
      #expect(try await ids(Appointment.self) == expected)
    }
    #expect(targets == ["", "?pageToken=p", "?syncToken=s", "?syncToken=t", ""].map { "/events\($0)" })
  }

  @Test func mastodon() async throws {
    let mastodon = try ObjectManager(baseURL: server.url, store: store) { APIConventions { $0.keys = .snakeCase } }
    func page(_ id: Int) -> StubResponse {
      .json(
        #"[{"id":"\#(id)","spoiler_text":""}]"#,
        headers: ["Link": #"<?max_id=\#(id)>; rel="next", <?min_id=\#(id)>; rel="prev""#])
    }
    server.on(.get, "/timelines/home", reply: page(109), page(108), .json("[]"))
    let events = """
      :thump

      event: update
      data: {"id":"110","spoiler_text":""}

      event: notification
      data: {"id":"5","type":"follow"}

      event: status.update
      data: {"id":"109","spoiler_text":"edited"}

      event: delete
      data: 108


      """
    server.on(
      .get, "/streaming/user", reply: .text(events, headers: ["Content-Type": "text/event-stream"]),
      StubResponse(status: 204))

    let home = RESTResource<[Status]>("timelines/home")
    try await mastodon.load(home)
    for _ in 1...2 { #expect(try await mastodon.loadMore(home).map(\.id) == ["109", "108"]) }
    try await mastodon.follow(
      Status.self, from: "streaming/user", deletingOn: "delete",
      following: FollowOptions { $0.names = ["update", "status.update"] })
    #expect(try await ids(Status.self) == ["109", "110"])
    #expect(try await mastodon.stored(home) == [Status(id: "109", spoilerText: "edited")])
  }

  @Test func hal() async throws {
    let hal = try ObjectManager(baseURL: server.url, store: store) {
      APIConventions { $0.paging = .nextURL(at: "_links.next.href").treatingAbsentListAsEmpty() }
      ResponseDescriptor(Order.self, method: .get, path: "orders", keyPath: "_embedded.orders")
      APIRoute(Order.self, "orders/\(\.id)")
      APIRoute(Order.self, "orders", method: .post)
      CollectionScope("orders") { _ in Order.all }
    }
    func page(_ text: String) -> StubResponse { .json(text, headers: ["Content-Type": "application/hal+json"]) }
    server.on(
      .get, "/orders",
      reply: page(#"{"_links":{"next":{"href":"/orders?page=2"}},"_embedded":{"orders":[{"id":1,"status":"sent"}]}}"#),
      page(#"{"_links":{"prev":{"href":"/orders"}},"_embedded":{"orders":[{"id":2,"status":"new"}]}}"#),
      page(#"{"_links":{"self":{"href":"/orders"}}}"#))
    server.on(.post, "/orders", reply: StubResponse(status: 201, headers: ["Location": "/orders/3"]))

    try await hal.sync(Order.self, from: "orders")
    #expect(try await hal.post(Order(status: "new")) == Order(id: 3, status: "new"))
    #expect(try await ids(Order.self) == [1, 2, 3])
    #expect(try await hal.sync(Order.self, from: "orders").deleted == 3)
  }

  @Test func slack() async throws {
    let slack = try ObjectManager(baseURL: server.url, store: store) {
      APIConventions {
        $0.keys = .snakeCase
        $0.errors = .slack
        $0.paging = .cursor(at: "response_metadata.next_cursor", parameter: "cursor")
      }
      ResponseDescriptor(Channel.self, path: "conversations.list", keyPath: "channels")
      CollectionScope("conversations.list") { _ in Channel.all }
    }
    func page(_ id: String, next: String) -> StubResponse {
      .json(
        #"{"ok":true,"channels":[{"id":"\#(id)","is_archived":false}],"response_metadata":{"next_cursor":"\#(next)"}}"#)
    }
    server.on(
      .get, "/conversations.list", reply: page("C1", next: "dGVhbQ=="), page("C2", next: ""),
      .json(#"{"ok":false,"error":"missing_scope"}"#))

    try await slack.sync(Channel.self, from: "conversations.list")
    #expect(server.requests.map { $0.query["cursor"] } == [nil, "dGVhbQ=="])
    await #expect(throws: ResponseError.self) { try await slack.sync(Channel.self, from: "conversations.list") }
    #expect(try await ids(Channel.self) == ["C1", "C2"])
  }

  @Test func postgREST() async throws {
    let rows = RESTClient(baseURL: server.url) { $0.headers["Prefer"] = "count=exact, return=representation" }
    let postgrest = try ObjectManager(client: rows, store: store) {
      APIConventions { $0.paging = .range(size: 2) }
      APIRoute(Order.self, "orders?id=eq.\(\.id)")
      CollectionScope("orders") { _ in Order.all }
    }
    server.on(.get, "/orders") { request in
      let records = (1...3).map { #"{"id":\#($0),"status":"new"}"# }
      switch (request.headers["Range"], request.query["id"], request.headers["Accept"]) {
      case ("0-1", nil, _):
        return .json("[\(records[0]),\(records[1])]", status: 206, headers: ["Content-Range": "0-1/3"])
      case ("2-3", nil, _): return .json("[\(records[2])]", status: 206, headers: ["Content-Range": "2-2/3"])
      case (nil, "eq.2", "application/vnd.pgrst.object+json"):
        return .json(records[1], headers: ["Content-Type": "application/vnd.pgrst.object+json"])
      default: return .json("{}", status: 400)
      }
    }
    try await store.save(Order(id: 9, status: "gone"))

    #expect(try await postgrest.sync(Order.self, from: "orders").total == 3)
    #expect(try await ids(Order.self) == [1, 2, 3])
    let one = RequestOptions { $0.headers["Accept"] = "application/vnd.pgrst.object+json" }
    #expect(try await postgrest.get(Order.self, id: 2, options: one) == Order(id: 2, status: "new"))
  }

  @Test func firebase() async throws {
    let keyed = Mapping<Note>.codable { Field("@key", property: "id") }.keyedList
    let firebase = try ObjectManager(baseURL: server.url, store: store) {
      APIConventions { $0.paging = .linkHeader.treatingAbsentListAsEmpty() }
      ResponseDescriptor([Note].self, mapping: keyed, path: "notes.json")
      CollectionScope("notes.json") { _ in Note.all }
    }
    server.on(
      .get, "/notes.json", reply: .json(#"{"-Na":{"text":"a"},"next":{"text":"b"}}"#), .json(#"{"next":{"text":"b"}}"#),
      .json("null"))
    for expected: Set<String> in [["-Na", "next"], ["next"], []] {
      try await firebase.sync(Note.self, from: "notes.json")
      #expect(try await ids(Note.self) == expected)
    }
  }
}
