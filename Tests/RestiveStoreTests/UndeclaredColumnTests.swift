import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Models whose columns do not, or not always, hold their properties.
@Suite(.timeLimit(.minutes(10))) struct UndeclaredColumnTests {
  /// Trims its name, and gives a blank rank a default.
  struct Tidy: Storable {
    static let table: StoreTable<Tidy> = StoreTable("items")
    var id: Int
    var name: String
    var rank: Int = 3

    init(id: Int, name: String) { (self.id, self.name) = (id, name) }

    init(from decoder: any Decoder) throws {
      let values = try decoder.container(keyedBy: CodingKeys.self)
      id = try values.decode(Int.self, forKey: .id)
      name = try values.decode(String.self, forKey: .name).trimmingCharacters(in: .whitespaces)
      rank = try values.decodeIfPresent(Int.self, forKey: .rank) ?? 3
    }
  }

  /// The same table in an earlier version of the app.
  struct Earlier: Storable {
    static let table: StoreTable<Earlier> = StoreTable("items")
    var id: Int
    var name: String
  }

  struct Pair: Storable {
    static let table: StoreTable<Pair> = StoreTable("pairs")
    var id: Int
    var created: Int
    var updated: Int
  }

  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test(arguments: [3, 2100]) func aValueThatReadsBackTrimmedIsFoundAsItReads(count: Int) async throws {
    let query = Tidy.filter(\.name == "odd")
    try await store.save((1...count).map { Tidy(id: $0, name: "item \($0)") })
    #expect(try await store.plan(for: query).filtersInSQLite)

    try await store.save(Tidy(id: count - 1, name: "odd "))
    #expect(try await store.ids(query) == [count - 1])
    #expect(try await sandbox.open().ids(query) == [count - 1])
    #expect(try await !store.plan(for: query).filtersInSQLite)

    try await store.save(Tidy(id: count - 1, name: "odd"))
    #expect(try await store.plan(for: query).filtersInSQLite)
  }

  @Test func aTransactionSeesWhatItHasJustWritten() async throws {
    let counts = try await store.transaction { transaction in
      try ["odd", " odd"].enumerated().map { id, name in
        try transaction.save(Tidy(id: id, name: name))
        return try transaction.count(Tidy.filter(\.name == "odd"))
      }
    }
    #expect(counts == [1, 2])
  }

  @Test func anObserverWakesForARowThatMatchesOnlyOnceItIsRead() async throws {
    try await store.save(Tidy(id: 1, name: "a"))
    var results = store.observe(Tidy.filter(\.name == "b")).makeAsyncIterator()
    #expect(try await results.next()?.isEmpty == true)

    try await store.save(Tidy(id: 2, name: " b "))
    #expect(try await results.next()?.map(\.id) == [2])
  }

  @Test func rowsThatAnotherStoreWritesWithoutAPropertyHaveItsDefault() async throws {
    try await store.save((1...500).map { Tidy(id: $0, name: "a") })
    #expect(try await store.plan(for: Tidy.filter(\.rank == 3)).filtersInSQLite)

    try await sandbox.open().save(Earlier(id: 501, name: "b"))
    #expect(try await store.count(Tidy.filter(\.rank == 3)) == 501)
    #expect(try await store.sum(Tidy.all, of: \.rank) == 1503)
  }

  @Test func twoColumnsThatWereEqualAreToldApartByOneRow() async throws {
    try await store.save((1...2100).map { Pair(id: $0, created: $0, updated: $0) })
    #expect(try await store.ids(Pair.filter(\.updated == 7)) == [7])
    #expect(try await store.ids(Pair.filter(\.created == 7)) == [7])

    try await store.save((2101...4200).map { Pair(id: $0, created: $0, updated: $0 == 3500 ? 3501 : $0) })
    for store in [store, try sandbox.open()] {
      #expect(try await store.ids(Pair.filter(\.updated == 3501)) == [3500, 3501])
      #expect(try await store.ids(Pair.filter(\.created == 3501)) == [3501])
      #expect(try await store.plan(for: Pair.filter(\.updated == 0 && \.created == 0)).filtersInSQLite)
    }
  }

  @Test func aPropertyWithNoColumnOfItsOwnIsNotTakenFromOneThatHappensToAgree() async throws {
    struct Stats: Codable { var likes: Int }
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable("posts")
      var id: Int
      var reports: Int = 0
      var stats: Stats
    }
    try await store.save((1...2100).map { Post(id: $0, stats: Stats(likes: $0 == 1000 ? 5 : 0)) })
    #expect(try await store.ids(Post.filter(\.stats.likes > 0)) == [1000])
    #expect(try await store.plan(for: Post.filter(\.reports > 0)).filtersInSQLite)
  }

  @Test func aListOfLinksIsNotTakenForOneLink() async throws {
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable("posts")
      var id: Int
      var author: User
      var watchers: [User]
      var copies: [User]?
    }
    try await store.save(Post(id: 1, author: .ann, watchers: [.ann]))
    #expect(try await store.ids(Post.filter(\.watchers == [.ann] && \.copies == nil)) == [1])
    var results = store.observe(Post.self, id: 1).makeAsyncIterator()
    #expect(try await results.next()??.copies == nil)

    try await store.save(Post(id: 1, author: .ann, watchers: [.ann], copies: []))
    #expect(try await store.ids(Post.filter(\.copies == nil)) == [])
    #expect(try await results.next()??.copies == [])
  }

  @Test func aPropertyThatIsStoredInAnotherUnitIsComparedInItsOwn() async throws {
    struct Offer: Storable {
      static let table: StoreTable<Offer> = StoreTable("offers")
      enum CodingKeys: CodingKey { case id, price }
      var id: Int
      var price: Double

      init(id: Int, price: Double) { (self.id, self.price) = (id, price) }

      init(from decoder: any Decoder) throws {
        let values = try decoder.container(keyedBy: CodingKeys.self)
        (id, price) = try (values.decode(Int.self, forKey: .id), values.decode(Double.self, forKey: .price) / 100)
      }

      func encode(to encoder: any Encoder) throws {
        var values = encoder.container(keyedBy: CodingKeys.self)
        try values.encode(id, forKey: .id)
        try values.encode(price * 100, forKey: .price)
      }
    }
    try await store.save(Offer(id: 1, price: 0))
    #expect(try await store.ids(Offer.filter(\.price < 5)) == [1])
    try await store.save(Offer(id: 2, price: 4))
    #expect(try await store.ids(Offer.filter(\.price < 5)) == [1, 2])
  }

  @Test func aPropertyOfALinkedObjectIsNotTakenForAnEqualOneOfItsHolder() async throws {
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable("posts")
      var id: Int
      var signature: String
      var author: User
    }
    try await store.save(Post(id: 1, signature: "Ann", author: .ann))
    #expect(try await store.ids(Post.filter(\.author.name == "Ann" && \.author.id == 1)) == [1])
    try await store.save(User(id: 1, name: "Zoe"))
    #expect(try await store.ids(Post.filter(\.author.name == "Zoe")) == [1])
  }

  @Test func aPropertyThatAConnectionFillsIsNotTakenFromItsColumn() async throws {
    struct Post: Storable {
      static let table: StoreTable<Post> = StoreTable<Post>("posts")
        .connecting(ConnectionRule(\.author, by: StoreForeignKey(\.authorID)))
      var id: Int
      var authorID: Int
      var author: User?
    }
    try await store.save(Post(id: 1, authorID: 1))
    try await store.save(User.ann)
    #expect(try await store.ids(Post.filter(\.author == .ann)) == [1])
  }

  @Test func anIndexOverSeveralPropertiesServesItsFilterAndSort() async throws {
    struct Ranked: Storable {
      static let table: StoreTable<Ranked> = StoreTable("pairs") {
        Indexed("created", \.created).then("updated", \.updated, order: .reverse)
      }
      var id: Int
      var created: Int
      var updated: Int
    }
    func indexes(_ query: StoreQuery<some Storable>, in store: ObjectStore) async throws -> [Bool] {
      let plan = try await store.plan(for: query)
      return [plan.filtersByIndex, plan.sortsByIndex]
    }
    try await store.save((1...9).map { Pair(id: $0, created: $0 % 2, updated: $0 / 4) })
    #expect(try await indexes(Pair.filter(\.created == 1).sorted(by: \.updated), in: store) == [false, false])
    #expect(try await indexes(Pair.filter(\.id > 1), in: store) == [true, true])

    let updated = try sandbox.open()
    let odd = Ranked.filter(\.created == 1)
    #expect(try await updated.ids(odd.sorted(by: \.updated, order: .reverse).limit(4)) == [9, 5, 7, 1])
    #expect(try await indexes(odd.sorted(by: \.updated, order: .reverse), in: updated) == [true, true])
    #expect(try await indexes(odd.sorted(by: \.updated), in: updated) == [true, true])
    #expect(try await indexes(Ranked.all.sorted(by: \.updated), in: updated) == [false, false])
    #expect(try await indexes(Ranked.all.sorted(by: \.created).sorted(by: \.updated), in: updated) == [false, false])

    // A model without the index leaves it in place.
    try await store.save(Pair(id: 11, created: 1, updated: 9))
    #expect(try await sandbox.open().ids(odd.sorted(by: \.updated, order: .reverse).limit(1)) == [11])
    #expect(try sandbox.sql("SELECT count(*) FROM sqlite_master WHERE name GLOB 'restive_index_*'") == ["1"])
  }

  @Test func severalPropertiesAreRefusedAsOneIdentifyingKey() async throws {
    struct Odd: Storable {
      static let table: StoreTable<Odd> = StoreTable<Odd>("odd").identified(by: Indexed("id", \.id).then("a", \.a))
      var id: Int
      var a: Int
    }
    await expectFailure(.invalidModel) { try await store.save(Odd(id: 1, a: 1)) }
  }
}
