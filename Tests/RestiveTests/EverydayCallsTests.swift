import Foundation
import Restive
import RestiveTesting
import Testing

/// The calls that apps make most, spelled as apps spell them. A change that needs an edit here breaks those apps.
@Suite(.timeLimit(.minutes(10))) struct EverydayCallsTests {
  struct Maker: Mappable, Equatable {
    var name = ""
    static let mapping = Mapping(Maker()) { Field("name", \.name) }
  }

  struct Listing: Mappable, Equatable {
    var title = ""
    var seen = Date.distantPast
    var maker = Maker()
    var seller = Maker()
    var partners: [Maker] = []
    var partnerCount = 0

    static var mapping: Mapping<Listing> {
      Mapping(Listing()) {
        Field("info.title", \.title)
        Field("seen", \.seen, using: .epochMilliseconds)
        Field("maker", \.maker)
        Field("seller", \.seller, mapping: Maker.mapping)
        Field("partners", \.partners, mapping: Maker.mapping)
        Field("partners.@count", \.partnerCount)
      }
    }
  }

  struct Part: Storable, Equatable {
    var id = 0
    var binName = "a"
    var count = 0

    static let mapping: Mapping<Part> = .codable(keys: .snakeCase)
    static var table: StoreTable<Part> { StoreTable("parts") { Indexed("binName", \.binName) } }
  }

  let server: LoopbackServer

  init() throws {
    server = try LoopbackServer()
    let part = #"{"id":1,"bin_name":"a","count":5}"#
    server.on(nil, "/parts/:id", reply: .json(part))
    server.on(.post, "/parts", reply: .json(#"{"id":2}"#))
    server.on(.get, "/bins/:bin", reply: .json(#"{"items":[\#(part)],"next":null}"#))
    server.on(.get, "/refused", reply: .json(#"{"error":{"code":"no"}}"#, status: 403))
  }

  func manager() throws -> ObjectManager {
    try ObjectManager(baseURL: server.url, store: .inMemory()) {
      APIRoute(Part.self, "parts/\(\.id)")
      APIRoute(Part.self, "parts", method: .post)
      APIRoute(Part.self, relationship: "neighbours", "bins/:binName", method: .get)
      APIRoute(name: "bin", "bins/:binName", method: .get)
      RequestDescriptor(Part.self, mapping: Part.mapping, rootKeyPath: "part", method: .put)
      RequestDescriptor(Part.self, method: .post, body: { ["count": $0.count] })
      ResponseDescriptor(Part.self)
      ResponseDescriptor(
        Part.self, mapping: Part.mapping, method: .get, path: "bins/:bin", keyPath: "items", statuses: [200])
      ResponseDescriptor(error: Problem.self, keyPath: "error", statuses: 400..<500)
      CollectionScope("bins/:bin", ignoring: ["sort"]) { Part.filter(\.binName == (try $0.value("bin"))) }
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  @Test func mapping() throws {
    let data = Data(#"{"top":{"info":{"title":"t"},"seen":2000,"maker":{"name":"m"},"partners":[{},{}]}}"#.utf8)
    let listing = try Listing.mapping.decode(data, at: "top", onto: Listing(seller: Maker(name: "s")))

    #expect(listing.seen.timeIntervalSince1970 == 2 && listing.seller.name == "s" && listing.partnerCount == 2)
    #expect(try Listing.mapping.decodeAll(data, at: "top").map(\.title) == ["t"])
    #expect(try [Maker].mapping.decode(data, at: "top.partners").count == 2)
    #expect(try Listing.mapping.encode(listing)["maker"] == JSONValue(parsing: data)["top"]?["maker"])
    let written = try Mapping<Part>.codable(keys: .asDeclared).encode(Part()).serialized()
    #expect(written == Data(#"{"id":0,"binName":"a","count":0}"#.utf8))
    #expect(throws: MappingError.self) { try Memo.mapping.decode(data) }
  }

  @Test func theStore() async throws {
    let folder = try TemporaryFolder()
    let (store, parts) = (try ObjectStore(at: folder.storeFile), (1...4).map { Part(id: $0, count: $0) })
    try await store.save(parts[0])
    try await store.save(parts)
    try await store.delete(parts[3])

    let query = Part.filter(\.binName == "a" && \.count > 1).sorted(by: \.count, order: .reverse).limit(1, offset: 1)
    #expect(try await store.fetch(query) == [parts[1]])
    #expect(try await store.find(Part.self, id: 1) == parts[0])
    #expect(try await store.count(Part.all) == 3)
    #expect(try await store.observe(query).first { _ in true } == [parts[1]])
    withExtendedLifetime(folder) {}
  }

  @Test func theClient() async throws {
    defer { server.stop() }
    let (folder, id, page) = (try TemporaryFolder(), "1/2", Int?.none)
    let file = folder.url.appending(path: "part.json")
    let client = RESTClient(baseURL: server.url) {
      $0.headers["X-App"] = "stock"
      $0.encoding = .form
      $0.maxConcurrentRequests = 2
      $0.timeout = .seconds(30)
      $0.maxResponseBytes = 1 << 20
      $0.retry = .standard
      $0.authentication = .bearer("old", refresh: { "new" })
      $0.trust = .system
    }

    let response = try await client.get("parts/\(id)", parameters: ["page": page, "in": ["a"]], options: .init())
    try await client.head(RequestPath(raw: "parts/1"))
    try await client.delete("parts/1")
    try await client.post("parts", parameters: ["n": 1])
    try await client.put("parts/1", parameters: ["n": 2])
    try await client.patch("parts/1", parameters: ["n": 3])
    try await client.download("parts/1", to: file)
    client.configure { ($0.encoding, $0.retry, $0.authentication) = (.json, .never, .basic(user: "u", password: "p")) }
    let attachments: [MultipartPart] = [
      .file(file, name: "a", fileName: "a.json", mimeType: "application/json"),
      .data(Data(), name: "b", fileName: "b.bin"), .text("c", name: "c"),
    ]
    for body: RequestBody in [.json(Part()), .form(["n": 4]), .data(Data()), .file(file), .multipart(attachments)] {
      try await client.send(RESTRequest(.options, "parts/1", query: ["dry": true], body: body, options: .init()))
    }

    #expect(response.status == 200 && response.headers["content-type"] == "application/json")
    #expect(try response.body == Data(contentsOf: file))
    #expect(server.requests.first?.target == "/parts/1%2F2?in%5B%5D=a")
    #expect(server.requests[3...5].map(\.text) == ["n=1", "n=2", "n=3"])
    #expect(PathPattern("parts/:id\\.json").match("parts/7.json") == ["id": "7"])
    #expect(TrustPolicy.anchors(pemFile: file).pinning(publicKeys: ["a"]).publicKeyPins == ["a"])
    withExtendedLifetime(folder) {}
  }

  @Test func objects() async throws {
    defer { server.stop() }
    struct Plain: Decodable { let count: Int }
    let (manager, part) = (try manager(), Part(id: 1, count: 5))

    #expect(try await manager.get(Part(id: 1)) == part)
    #expect(try await manager.post(Part(count: 3)) == Part(id: 2, count: 3))
    #expect(try await manager.put(part, at: "parts/1", parameters: ["force": true], options: .init()) == part)
    #expect(try await manager.patch(part) == part)
    #expect(try await manager.patch(part, from: Part(id: 1), options: .init()) == part)
    #expect(try await manager.load(Plain.self, from: "parts/1").count == 5)
    #expect(try await manager.load([Part].self, from: "bins/a", parameters: ["sort": "up"]) == [part])
    #expect(try await manager.load([Part].self, relationship: "neighbours", of: part) == [part])
    #expect(try await manager.load([Part].self, route: "bin", with: part) == [part])
    let answer: MappedResponse<Part> = try await manager.send(RESTRequest(.get, "parts/1"), returning: Part.self)
    #expect(answer.value == part && answer.response.status == 200)
    let error = await #expect(throws: ResponseError.self) { try await manager.load(Part.self, from: "refused") }
    #expect(error?.body(as: Problem.self)?.code == "no" && error?.response.status == 403)
    try await manager.delete(part)
    #expect(try await manager.store?.count(Part.all) == 0)
    #expect(try ObjectManager(client: manager.client).store == nil)
  }

  @Test func batches() async throws {
    defer { server.stop() }
    let manager = try manager()
    let batch: Batch<Part> = manager.batch(.get, [Part(id: 1), Part(id: 1)], maxConcurrent: 1)
    var last: BatchProgress?
    for await progress in batch.progress { last = progress }
    #expect([last?.completed, last?.failed, last?.total] == [2, 0, 2])
    #expect(try await batch.results.map { try $0.get().count } == [5, 5])

    server.on(.get, "/slow/:id", reply: .never)
    let slow = manager.batch([1, 2], maxConcurrent: 2) { try await manager.client.get("slow/\($0)") }
    await server.waitForRequests(4)
    #expect(await manager.cancelAll(method: .get, matching: "slow/1") == 1)
    slow.cancel()
    for result in await slow.results { #expect(throws: CancellationError.self) { try result.get() } }
  }

  @Test func pagesAndSync() async throws {
    defer { server.stop() }
    let manager = try manager()
    try await manager.store?.save([Part(id: 1), Part(id: 9)])

    let summary = try await manager.sync(Part.self, from: "bins/a", parameters: ["sort": "up"], using: .linkHeader)
    #expect(summary.inserted == 0 && summary.updated == 1 && summary.deleted == 1)
    let pages = manager.pages(of: Part.self, from: "bins/a", using: .cursor(at: "next", parameter: "after"))
    #expect(try await pages.reduce([]) { $0 + $1.objects } == [Part(id: 1, count: 5)])
  }

  @Test func offlineWrites() async throws {
    defer { server.stop() }
    let manager = try manager()
    let part = try await manager.get(Part(id: 1))

    let draft: Reference<Part> = try await manager.outbox.create(Part(count: 3))
    try await manager.outbox.update(part) { $0.count = 6 }
    try await manager.outbox.delete(part)
    #expect(try await manager.outbox.pendingCount == 3)
    try await manager.outbox.flush()

    #expect(try await manager.store?.find(draft) == Part(id: 2, count: 3))
    #expect(server.requests.map(\.method) == [.get, .post, .patch, .delete])
  }
}
