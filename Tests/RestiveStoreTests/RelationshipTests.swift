import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct RelationshipTests {
  struct Review: Storable, Equatable {
    struct Verdict: Codable, Equatable {
      var judge: User
      var witness: User?
      var seeAlso: [Reference<Ticket>] = []
    }

    static let table: StoreTable<Review> = StoreTable<Review>("reviews") { Indexed("readers", \.readers) }
    var id: Int = 1
    var verdict: Verdict
    var byRole: [String: User] = [:]
    var readers: Set<User> = []
  }

  struct Person: Storable, Equatable {
    static let table: StoreTable<Person> = StoreTable("people")
    var id: Int
    var friends: [Person] = []
  }

  struct Shelf: Storable {
    static let table: StoreTable<Shelf> = StoreTable<Shelf>("shelves")
      .connecting(
        ConnectionRule(
          \.items, by: StoreForeignKey(\.id, to: \Item.shelfID),
          in: Item.filter(\.id < 100).sorted(by: \.id, order: .reverse)))
    static let mapping: Mapping<Shelf> = Mapping(Shelf()) {
      Field(\.id)
      Field(\.keeper)
    }
    var id: Int = 0
    var keeper: User?
    var items: [Item] = []
  }

  struct Item: Storable {
    static let table: StoreTable<Item> = StoreTable<Item>("items") { Indexed("shelfID", \.shelfID) }
      .connecting(
        ConnectionRule(\.shelf, by: StoreForeignKey(\.shelfID)), ConnectionRule(\.keeper, from: \.shelf?.keeper),
        ConnectionRule(\.labels, by: StoreForeignKey(\.labelIDs)) { $0.id != 13 })
    static let mapping: Mapping<Item> = Mapping(Item()) {
      Field("id", \.id)
      Field("shelf_id", \.shelfID)
    }
    var id: Int = 0
    var shelfID: Int?
    var shelf: Shelf?
    var keeper: User?
    var labelIDs: [Int] = []
    var labels: [Label] = []
  }

  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test func readingAListCostsAFewStatements() async throws {
    let tickets = (1...300).map {
      Ticket(
        id: $0, title: "t", author: User(id: $0, name: "u"), assignee: User(id: -$0, name: "a"),
        labels: [Label(id: $0, name: "l"), .bug].suffix($0 == 1 ? 1 : 2))
    }
    try await store.save(Label.bug)
    try await store.save(tickets)
    let (fetched, statements) = try await store.transaction { transaction in
      let before = transaction.statementsRun
      return (try transaction.fetch(Ticket.all), transaction.statementsRun - before)
    }

    #expect(fetched == tickets)
    #expect(statements == 4)
  }

  @Test func entitiesInsidePlainValuesAreStoredOnce() async throws {
    let others = (3...9).map { User(id: $0, name: "u") }
    var review = Review(
      verdict: .init(judge: .ann, witness: .bob, seeAlso: [Reference(id: 5)]), byRole: ["lead": .bob],
      readers: Set(others + [.bob]))
    try await store.save(review)
    #expect(try await store.fetch(Review.all) == [review])
    #expect(try await store.count(User.all) == 9)

    let written = try await store.rowsWritten
    review.readers.reserveCapacity(1000)
    try await store.save(review)
    #expect(try await store.rowsWritten == written)

    let renamed = User(id: 2, name: "Robert")
    try await store.save(renamed)
    let read = try #require(try await store.fetch(Review.filter(.list(\.readers, containsID: 2))).first)
    #expect(read.verdict.witness == renamed && read.byRole["lead"] == renamed && read.readers.contains(renamed))
  }

  @Test func entitiesInsidePlainValuesAreMergedOnImport() async throws {
    try await store.save(User.ann)
    let json =
      #"{"id":1,"verdict":{"judge":{"id":1,"name":"Anne"},"seeAlso":[4]},"byRole":{"a":{"id":1}},"readers":[]}"#
    let review = try await store.receive(Review.self, json).value

    #expect(review?.byRole["a"] == User(id: 1, name: "Anne", email: User.ann.email))
    #expect(review?.verdict.seeAlso == [Reference(id: 4)])
  }

  @Test func deletingDropsLinksInsidePlainValuesUnlessTheyAreNeeded() async throws {
    try await store.save(
      Review(verdict: .init(judge: .ann, witness: .bob), byRole: ["lead": .bob], readers: [.ann, .bob]))

    await expectFailure(.deleteDenied) { try await store.delete(User.ann) }
    try await store.delete(User.bob)
    #expect(try await store.fetch(Review.all) == [Review(verdict: .init(judge: .ann), readers: [.ann])])
  }

  @Test func deletingDropsOptionalAndToManyLinksAndIsRefusedForRequiredOnes() async throws {
    try await store.save(Ticket(id: 1, title: "a", assignee: .bob, labels: [.bug, .idea]))
    // This launch has not used the type that holds the links.
    let later = try sandbox.open()

    await expectFailure(.deleteDenied) { try await later.delete(User.all) }
    #expect(try await later.count(User.all) == 2)
    try await later.delete(User.bob)
    try await later.delete(Label.bug)
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 1, title: "a", labels: [.idea])])

    try await store.delete(Ticket.all)
    #expect(try await store.delete(User.all) == 1)
    #expect(try sandbox.sql("SELECT count(*) FROM restive_links") == ["0"])
  }

  @Test func declaredRulesCascadeDenyAndNullify() async throws {
    struct Pin: Storable, Equatable {
      static let table: StoreTable<Pin> = StoreTable<Pin>("pins")
        .onDelete(of: "remarks", .nullify).onDelete(of: "label", .deny).owning("viewers")
      var id: Int = 1
      var remarks: [Reference<Remark>]
      var label: Label?
      var viewers: [User]
      var loose: Reference<Ticket>
    }
    try await store.save([Ticket(id: 1, title: "a"), Ticket(id: 2, title: "b")])
    try await store.save([1, 2].map { Remark(id: $0, ticket: Reference(id: $0), body: "") })
    var pin = Pin(
      remarks: [Reference(id: 1), Reference(id: 2)], label: .bug, viewers: [.ann, .bob], loose: Reference(id: 1))
    try await store.save(pin)

    await expectFailure(.deleteDenied) { try await store.delete(Label.bug) }
    try await store.delete(Ticket.filter(\.id == 1))
    pin.remarks.removeFirst()
    #expect(try await store.ids(Remark.all) == [2])
    #expect(try await store.fetch(Pin.all) == [pin])

    try await store.delete(pin)
    #expect(try await store.fetch(User.all) == [.ann])
  }

  @Test func aReferenceResolvesWhicheverSideArrivesFirst() async throws {
    let remark = try #require(try await store.receive(Remark.self, #"{"id":70,"ticket":9,"body":"b"}"#).value)
    #expect(try await store.find(remark.ticket) == nil)

    try await store.receive(Ticket.self, ticketJSON(9, "late"))
    #expect(try await store.find(remark.ticket)?.title == "late")
    #expect(try await store.fetch(Remark.filter(\.ticket == Reference(id: 9))) == [remark])
    #expect(try Remark.mapping.encode(remark)["ticket"] == 9)
  }

  @Test func cyclesEndWhereAnObjectWouldLieInsideItself() async throws {
    try await store.receive(Person.self, #"{"id":1,"friends":[{"id":2,"friends":[{"id":1,"friends":[]}]}]}"#)

    #expect(
      try await store.fetch(Person.all) == [
        Person(id: 1, friends: [Person(id: 2, friends: [Person(id: 1)])]),
        Person(id: 2, friends: [Person(id: 1, friends: [Person(id: 2)])]),
      ])
  }

  @Test func aVeryLongChainIsReadToTheDepthLimit() async throws {
    try await store.save((1...2000).map { Person(id: $0, friends: [Person(id: $0 + 1)]) })

    let first = try #require(try await store.find(Person.self, id: 1))
    #expect(Array(sequence(first: first, next: \.friends.first)).count == 257)
  }

  @Test func connectionsFollowForeignKeysInAnyOrderOfArrival() async throws {
    let early = try await store.receive(
      [Item].self, #"[{"id":70,"shelf_id":9},{"id":71,"shelf_id":9},{"id":170,"shelf_id":9}]"#)
    #expect(early.value?.first?.shelf == nil)

    let shelf = try await store.receive(Shelf.self, #"{"id":9,"keeper":{"id":2,"name":"Bob"}}"#).value
    let item = try await store.find(Item.self, id: 70)
    #expect(shelf?.items.map(\.id) == [71, 70])
    #expect(item?.shelf?.id == 9 && item?.keeper == .bob)
  }

  @Test func connectionsKeepTheOrderOfIDsClearOnNoMatchAndSkipNilKeys() async throws {
    try await store.save([Label.bug, .idea])
    try await store.save([
      Item(id: 1, shelfID: 404, shelf: Shelf(id: 5), labelIDs: [2, 404, 1]),
      Item(id: 13, shelf: Shelf(id: 5), labelIDs: [1]),
    ])
    let items = try await store.fetch(Item.all)

    #expect(items.map(\.labels) == [[.idea, .bug], []])
    #expect(items.map(\.shelf?.id) == [nil, 5])
  }

  @Test func aConnectionCanMatchSeveralKeys() async throws {
    struct Login: Storable {
      static let table: StoreTable<Login> = StoreTable<Login>("logins")
        .connecting(
          ConnectionRule(
            \.user, by: StoreForeignKey(\.name, to: \User.name), StoreForeignKey(\.email, to: \User.email)))
      var id: Int
      var name: String
      var email: String
      var user: User?
    }
    try await store.save([
      User(id: 1, name: "a", email: "x"), User(id: 2, name: "a", email: "y"), User(id: 3, name: "b", email: "x"),
    ])
    try await store.save([Login(id: 1, name: "a", email: "y"), Login(id: 2, name: "b", email: "y")])

    #expect(try await store.fetch(Login.all).map(\.user?.id) == [2, nil])
  }

  @Test func theLimitOfAConnectionAppliesToEachObject() async throws {
    struct Rack: Storable {
      static let table: StoreTable<Rack> = StoreTable<Rack>("racks")
        .connecting(
          ConnectionRule(
            \.newest, by: StoreForeignKey(\.id, to: \Item.shelfID),
            in: Item.all.sorted(by: \.id, order: .reverse).limit(2)))
      var id: Int
      var newest: [Item] = []
    }
    try await store.save([Rack(id: 0), Rack(id: 1)])
    try await store.save((1...6).map { Item(id: $0, shelfID: $0 % 2) })

    #expect(try await store.fetch(Rack.all).map { $0.newest.map(\.id) } == [[6, 4], [5, 3]])
  }
}
