import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct QueryTests {
  struct Story: Storable {
    static let table: StoreTable<Story> = StoreTable<Story>("stories") { Indexed("author_name", \.author.name) }
    var id: Int
    var author: User
  }

  let sandbox: Sandbox
  let store: ObjectStore

  init() async throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
    try await store.save([
      Ticket(id: 3, title: "Crème brûlée", note: "Burnt sugar", assignee: .bob, labels: [.bug]),
      Ticket(id: 1, title: "apple", labels: [.idea, .bug]), Ticket(id: 2, title: "apple", note: "Green OR red"),
    ])
  }

  @Test func aQueryTellsWhichWayItRuns() async throws {
    func way(_ query: StoreQuery<Ticket>) async throws -> [Bool] {
      let plan = try await store.plan(for: query)
      return [plan.filtersInSQLite, plan.sortsInSQLite]
    }
    #expect(try await way(Ticket.filter(\.title == "a" || !(\.id > 1)).sorted(by: \.title)) == [true, true])
    #expect(try await way(Ticket.filter(.list(\.labels, contains: .bug) && \.assignee == .bob)) == [true, true])
    #expect(try await way(Ticket.filter(\.title == "a" && \.isStarred == true)) == [true, true])
    #expect(try await way(Ticket.filter(\.title == "a" && \.title.count == 1)) == [false, true])
    #expect(try await way(Ticket.all.sorted(by: \.author.name)) == [true, false])
  }

  @Test func linksCanBeQueried() async throws {
    #expect(try await store.ids(Ticket.filter(.list(\.labels, contains: .bug))) == [1, 3])
    #expect(try await store.ids(Ticket.filter(!.list(\.labels, containsID: 2))) == [2, 3])
    #expect(try await store.ids(Ticket.filter(\.assignee == .bob)) == [3])
    #expect(try await store.ids(Ticket.filter(\.assignee != .bob)) == [1, 2])
    #expect(try await store.ids(Ticket.filter(\.assignee == nil && \.author == .ann)) == [1, 2])
  }

  @Test func nilSortsFirstAndTiesGoByID() async throws {
    #expect(try await store.ids(Ticket.all.sorted(by: \.note)) == [1, 3, 2])
    #expect(try await store.ids(Ticket.all.sorted(by: \.title, order: .reverse)) == [1, 2, 3])
    #expect(
      try await store.ids(Ticket.all.sorted(by: \.title).sorted(by: \.note, order: .reverse).limit(2, offset: 1)) == [
        2, 1,
      ])
    #expect(try await store.count(Ticket.all.limit(.max, offset: 2)) == 1)
  }

  @Test func wordSearchIsBlindToCaseAndAccentsAndFollowsChanges() async throws {
    #expect(try await store.ids(Ticket.all.matching("CREME sugar")) == [3])
    #expect(try await store.ids(Ticket.all.matching("bru")) == [])
    #expect(try await store.ids(Ticket.all.matching("bru", prefixes: true)) == [3])
    #expect(try await store.ids(Ticket.all.matching("green OR \"red -")) == [2])
    #expect(try await store.ids(Ticket.all.matching(" * ")) == [1, 2, 3])

    try await store.save(Ticket(id: 1, title: "pear"))
    try await store.delete(Ticket.all.matching("apple"))
    #expect(try await store.ids(Ticket.all.matching("apple")) == [])
    #expect(try await store.ids(Ticket.all.matching("pear")) == [1])
    #expect(try await store.ids(Ticket.all) == [1, 3])
  }

  @Test func anIndexThroughANestedObjectFollowsThatObject() async throws {
    try await store.save([Story(id: 1, author: User(id: 1, name: "stale")), Story(id: 2, author: .bob)])
    #expect(try await store.plan(for: Story.filter(\.author.name == "Ann")).filtersInSQLite)
    #expect(try await store.ids(Story.filter(\.author.name == "Ann")) == [1])

    try await store.receive(User.self, #"{"id":1,"name":"Zoe"}"#)
    #expect(try await store.ids(Story.all.sorted(by: \.author.name)) == [2, 1])

    try await sandbox.open().save(User(id: 2, name: "Zz"))
    #expect(try await sandbox.open().ids(Story.filter(\.author.name == "Zz")) == [2])
  }

  @Test func valuesSortAsTheirTypesDo() async throws {
    enum Size: String, Codable, Comparable {
      case small, large
      static func < (left: Size, right: Size) -> Bool { left == .small && right == .large }
    }
    struct Offer: Storable {
      static let table: StoreTable<Offer> = StoreTable("offers") {
        Indexed("price", \.price)
        Indexed("size", \.size)
        Indexed("serial", \.serial)
      }
      var id: Int
      var price: Decimal
      var size: Size
      var serial: UInt64
    }
    try await store.save([
      Offer(id: 1, price: 10, size: .large, serial: .max), Offer(id: 2, price: 9.5, size: .small, serial: 1 << 63),
      Offer(id: 3, price: -11, size: .large, serial: 5),
    ])

    #expect(try await store.ids(Offer.all.sorted(by: \.price)) == [3, 2, 1])
    #expect(try await store.ids(Offer.filter(\.price > 9.5)) == [1])
    #expect(try await store.ids(Offer.all.sorted(by: \.size)) == [2, 1, 3])
    #expect(try await store.ids(Offer.filter(\.size > .small)) == [1, 3])
    #expect(try await store.ids(Offer.all.sorted(by: \.serial)) == [3, 2, 1])
  }

  @Test func hugeConditionsRunAndAbsurdOnesAreRefused() async throws {
    let wide = (10...2000).reduce(\Ticket.id == 2) { $0 || \.id == $1 }
    let deep = (1...40).reduce(\Ticket.id == 2) { condition, _ in !condition }
    let absurd = (1...200).reduce(deep) { condition, _ in !condition }

    #expect(try await store.ids(Ticket.filter(wide)) == [2])
    #expect(try await store.ids(Ticket.filter(deep)) == [2])
    #expect(try await store.ids(Ticket.filter(StoreCondition { $0.labels.count == 2 })) == [1])
    await expectFailure(.invalidQuery) { try await store.ids(Ticket.filter(absurd)) }
    await expectFailure(.invalidQuery) { try await store.ids(Ticket.all.limit(-1)) }
    await expectFailure(.invalidQuery) { try await store.ids(User.all.matching("ann")) }
  }
}
