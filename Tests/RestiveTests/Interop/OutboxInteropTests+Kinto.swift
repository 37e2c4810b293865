import Foundation
import Restive
import Testing

extension OutboxInteropTests {
  /// Kinto checks `If-Match`, and a PATCH replaces each top-level key whole. Each test has a bucket of its own.
  @Suite(.enabled(if: setting("KINTO_URL") != nil, "KINTO_URL is not set")) struct Kinto {
    struct Address: Codable, Equatable {
      var city: String = "Oslo"
      var zip: String = "0150"
    }

    struct Shop: Storable, Equatable {
      var id: String = ""
      var name: String = "base"
      var address: Address = Address()

      static let table: StoreTable<Shop> = StoreTable("shops")
      static let mapping: Mapping<Shop> = .codable { Field(property: "id").readOnly() }
    }

    let manager: ObjectManager
    let other: ObjectManager
    let shop: Shop

    init() async throws {
      let bucket = try url("KINTO_URL").appending(path: "buckets/\(UUID())")
      func launch() throws -> ObjectManager {
        let client = RESTClient(baseURL: bucket) { $0.authentication = .basic(user: "ann", password: "pw") }
        return try ObjectManager(client: client, store: ObjectStore.inMemory()) {
          APIRoute(Shop.self, "collections/shops/records/\(\.id)")
          APIRoute(Shop.self, "collections/shops/records", method: .post)
          RequestDescriptor(Shop.self, rootKeyPath: "data")
          ResponseDescriptor(Shop.self, keyPath: "data")
          APIConventions { $0.changes = .topLevel }
          OutboxPolicy.manual { $0.precondition = .entityTag }
        }
      }
      (manager, other) = (try launch(), try launch())
      try await other.client.put(RequestPath(bucket))
      try await other.client.put("collections/shops")
      let draft = try await manager.outbox.create(Shop())
      try await manager.outbox.flush()
      shop = try #require(await manager.store?.find(draft))
    }

    func changeElsewhere(_ change: (inout Shop) -> Void) async throws {
      let original = try await other.get(shop)
      var edited = original
      change(&edited)
      try await other.patch(edited, from: original)
    }

    func expectEverywhere(_ expected: Shop, sourceLocation: SourceLocation = #_sourceLocation) async throws {
      #expect(try await manager.outbox.flush() == [], sourceLocation: sourceLocation)
      #expect(try await other.get(shop) == expected, sourceLocation: sourceLocation)
      #expect(try await manager.store?.fetch(Shop.all) == [expected], sourceLocation: sourceLocation)
    }

    @Test func onesOwnEditsAreNoConflictAndKeepANestedSibling() async throws {
      for city in ["Bergen", "Bodø"] { try await manager.outbox.update(shop) { $0.address.city = city } }
      try await expectEverywhere(Shop(id: shop.id, address: Address(city: "Bodø")))
    }

    @Test func editsOfDifferentFieldsMerge() async throws {
      try await manager.outbox.update(shop) { $0.address.city = "mine" }
      try await changeElsewhere { ($0.name, $0.address.zip) = ("theirs", "5003") }
      try await expectEverywhere(Shop(id: shop.id, name: "theirs", address: Address(city: "mine", zip: "5003")))
    }

    @Test(arguments: Choice.allCases) func a412ForTheSameFieldIsAConflict(choice: Choice) async throws {
      try await manager.outbox.update(shop) { $0.address.city = "mine" }
      try await changeElsewhere { $0.address = Address(city: "theirs", zip: "5003") }

      let write = try #require(await manager.outbox.flush().first)
      let conflict = try #require(await manager.outbox.conflict(of: write, as: Shop.self))
      #expect(write.failure?.status == 412)
      #expect([conflict.base, conflict.mine, conflict.theirs].map(\.address.city) == ["Oslo", "mine", "theirs"])
      #expect(conflict.properties == ["address.city"])
      #expect(try await other.get(shop) == conflict.theirs)

      try await choice.apply(to: write, in: manager.outbox, at: \Shop.address.city)
      try await expectEverywhere(Shop(id: shop.id, address: Address(city: choice.rawValue, zip: "5003")))
    }

    @Test func aDeleteOfWhatOthersHaveChangedIsAConflict() async throws {
      try await manager.outbox.delete(shop)
      try await changeElsewhere { $0.name = "theirs" }

      let write = try #require(await manager.outbox.flush().first)
      #expect(write.hasConflict && write.failure?.status == 412)
      #expect(try await other.get(shop).name == "theirs")

      try await manager.outbox.resolve(write, .resend)
      #expect(try await manager.outbox.flush() == [])
      #expect(await #expect(throws: ResponseError.self) { try await other.get(shop) }?.status == 404)
    }
  }
}
