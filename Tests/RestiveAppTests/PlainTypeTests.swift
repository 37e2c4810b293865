import Foundation
import Restive
import RestiveTesting
import Testing

// In this target, these types and their conformances are isolated to the main actor.

private struct Address: Codable, Hashable {
  var city: String
  var street: String?
  var since: Date?
}

private struct Shelf: Codable, Identifiable, Equatable {
  var id: Int
  var label: String?
}

private struct Code: Codable, Hashable, RawRepresentable, CodingKeyRepresentable {
  var rawValue: String
}

private struct Owner: Codable, Equatable {
  var person: Person
}

private enum Hours: Codable, Equatable {
  case always
  case between(Int, Int)
}

private enum Kind: String, Codable, OpenEnum {
  case bakery, unknown
  static var fallback: Kind { .unknown }
}

private struct Slug: CustomStringConvertible {
  var description: String { "slug" }
}

private struct Token: RawRepresentable {
  var rawValue: String
}

private struct Names: Equatable {
  var all: [String]
  static func == (left: Names, right: Names) -> Bool { left.all.map { $0.count } == right.all.map { $0.count } }
}

private struct Person: Storable, Equatable {
  var id: Int
  var name: String
  static let table: StoreTable<Person> = StoreTable("people")
}

private struct Shop: Storable {
  var id: Int
  var kind: Kind = .bakery
  var code: Code = Code(rawValue: "a1")
  var address: Address = Address(city: "Oslo", street: "Storgata", since: Date(timeIntervalSince1970: 86_400))
  var depot: Address? = Address(city: "Bergen")
  var branches: [Address] = [Address(city: "Rome")]
  var gaps: [Address?] = [nil, Address(city: "Lima")]
  var visited: Set<Kind> = [.bakery]
  var byName: [String: Address] = ["north": Address(city: "Alta")]
  var stock: [Code: Int] = [Code(rawValue: "x"): 1, Code(rawValue: "y"): 2]
  var hours: Hours = .between(8, 16)
  var shelf: Shelf = Shelf(id: 1, label: "bread")
  var owner: Owner = Owner(person: Person(id: 5, name: "Ann"))
  static let table: StoreTable<Shop> = StoreTable("shops")
}

/// The value as Foundation writes it.
private func json(_ value: some Encodable) throws -> JSONValue {
  let encoder = JSONEncoder()
  encoder.dateEncodingStrategy = .iso8601
  return try JSONValue(parsing: encoder.encode(value))
}

@Suite(.timeLimit(.minutes(10))) struct PlainTypeTests {
  let server: LoopbackServer
  let store: ObjectStore
  let manager: ObjectManager

  init() throws {
    server = try LoopbackServer()
    store = try ObjectStore.inMemory()
    manager = try ObjectManager(baseURL: server.url, store: store) {
      APIRoute(Shop.self, "shops/\(\.id)")
      APIRoute(Shop.self, "codes/:code", method: .put)
      OutboxPolicy { $0.sendsAutomatically = false }
    }
  }

  private func stored() async throws -> Shop { try #require(await store.fetch(Shop.all).first) }

  @Test func theConformancesAreIsolated() async {
    nonisolated(unsafe) let address: Any = Address(city: "Oslo")
    let isVisible = await Task.detached { address is any Encodable }.value
    // Older systems know nothing of isolated conformances.
    if #available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *) { #expect(!isVisible) }
  }

  @Test func aSavedObjectComesBack() async throws {
    try await store.save(Shop(id: 1))
    #expect(try await json(stored()) == json(Shop(id: 1)))
    #expect(try await store.count(Shop.filter(\.kind == .bakery)) == 1)
    try await store.save(Person(id: 5, name: "Anne"))
    #expect(try await stored().owner.person.name == "Anne")
  }

  @Test func aPayloadIsReadAndWrittenAsFoundationWould() async throws {
    let payload = try json(Shop(id: 1))
    server.on(nil, "/:a/:b", reply: .json(payload.description))
    let shop = try await manager.load(Shop.self, from: "shops/1")
    #expect(try await [json(shop), json(stored())] == [payload, payload])
    try await manager.put(shop)
    #expect(server.requests.last?.target == "/codes/a1")
    #expect(try server.requests.last?.value() == payload)
  }

  @Test(arguments: [true, false]) func aPayloadChangesOnlyWhatItMentions(isStored: Bool) async throws {
    if isStored { try await store.save(Shop(id: 1)) }
    server.on(
      .get, "/shops/1",
      reply: .json(
        #"{"id":1,"kind":"new","address":{"city":"Moss"},"depot":null,"shelf":{"id":2},"hours":{"always":{}}}"#))
    var expected = Shop(id: 1, kind: .unknown, depot: nil, hours: .always, shelf: Shelf(id: 2))
    expected.address.city = "Moss"
    let caller = isStored ? manager : try ObjectManager(baseURL: server.url) { APIRoute(Shop.self, "shops/:id") }
    #expect(try await json(caller.get(Shop(id: 1))) == json(expected))
  }

  @Test func anOfflineEditSendsOnlyWhatChanged() async throws {
    try await store.save(Shop(id: 1))
    server.on(.patch, "/shops/1", reply: StubResponse(status: 204))
    var edited = Shop(id: 1)
    edited.address.city = "Moss"
    edited.stock[Code(rawValue: "x")] = 3
    try await manager.outbox.update(edited, from: Shop(id: 1))
    #expect(try await manager.outbox.flush().isEmpty)
    #expect(try server.requests.last?.value() == ["address": ["city": "Moss"], "stock": ["x": 3]])
    #expect(try await json(stored()) == json(edited))
  }

  @Test func anObserverHearsOfANestedChange() async throws {
    try await store.save(Shop(id: 1))
    var cities: [String] = []
    for try await shops in store.observe(Shop.all) {
      cities += shops.map(\.address.city)
      guard cities.count == 1 else { break }
      try await store.save(Shop(id: 1, address: Address(city: "Moss")))
    }
    #expect(cities == ["Oslo", "Moss"])
  }

  @Test func anObserverDoesNotCallAnIsolatedComparison() async throws {
    var counts: [Int] = []
    for try await names in store.observe(reading: { Names(all: try $0.fetch(Person.all).map(\.name)) }) {
      counts.append(names.all.count)
      guard counts.count < 3 else { break }
      try await store.save(Person(id: counts.count, name: "Ann"))
    }
    #expect(counts == [0, 1, 2])
  }

  @Test func aRouteTakesValuesThatAreNotCodable() async throws {
    struct Arguments {
      var slug: Slug = Slug()
      var token: Token = Token(rawValue: "raw")
    }
    server.on(.get, "/:a/:b", reply: .json(#"{"id":1,"name":"Ann"}"#))
    let manager = try ObjectManager(baseURL: server.url) { APIRoute(name: "person", ":slug/:token") }
    _ = try await manager.load(Person.self, route: "person", with: Arguments())
    #expect(server.requests.map(\.target) == ["/slug/raw"])
  }

  @Test func aStoreIsConfiguredOnTheMainActor() async throws {
    let folder = URL.temporaryDirectory.appending(path: "restive-\(UUID())")
    defer { try? FileManager.default.removeItem(at: folder) }
    final class Settings { var limit: Int = 500_000 }
    let settings = Settings()
    let small = try ObjectStore(at: folder.appending(path: "app.sqlite")) { $0.maxBytes = settings.limit }
    let error = await #expect(throws: StoreError.self) {
      try await small.save(Person(id: 1, name: String(repeating: "x", count: 1_000_000)))
    }
    #expect(error?.code == .diskFull)
  }
}
