import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct DeletionTests {
  struct Step: Storable {
    static let table: StoreTable<Step> = StoreTable<Step>("steps").onDelete(of: "after", .deny)
    var id: Int
    var after: Reference<Step>?
  }

  struct Club: Storable {
    static let table: StoreTable<Club> = StoreTable("clubs")
    var id: Int
    var members: Set<User> = []
  }

  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  private func statements(_ body: @escaping @Sendable (StoreTransaction) throws -> Void) async throws -> Int {
    try await store.write { transaction in
      let before = transaction.statementsRun
      try body(transaction)
      return transaction.statementsRun - before
    }
  }

  @Test func orphansThatNeedEachOtherGoInAnyOrderWithAFewStatementsEach() async throws {
    var random = SeededGenerator(state: 1)
    let chain = (1...300).shuffled(using: &random)
    try await store.save(zip(chain, [0] + chain).map { Step(id: $0, after: Reference(id: $1)) })
    try await store.save(Step(id: 1000, after: Reference(id: chain[9])))

    let count = try await statements {
      let deleted = try $0.imports.deleteOrphans(in: Step.filter(\.id <= 300), seen: KeySet(), since: store.stamp())
        .deleted
      #expect(deleted == 290)
    }
    #expect(try await store.ids(Step.all) == chain.prefix(10).sorted() + [1000])
    #expect(count < 300 * 12)
  }

  @Test func orphansInACycleGoTogether() async throws {
    try await store.save([Step(id: 1, after: Reference(id: 2)), Step(id: 2, after: Reference(id: 1))])

    #expect(
      try await store.write { try $0.imports.deleteOrphans(in: Step.all, seen: KeySet(), since: store.stamp()).deleted }
        == 2)
  }

  @Test func ownedObjectsThatNeedEachOtherGoWithTheirOwner() async throws {
    struct Plan: Storable {
      static let table: StoreTable<Plan> = StoreTable<Plan>("plans").owning("steps")
      var id: Int
      var steps: [Step]
    }
    try await store.save(Plan(id: 1, steps: [2, 4, 1, 3].map { Step(id: $0, after: Reference(id: $0 - 1)) }))
    try await store.save(Step(id: 9, after: Reference(id: 1)))
    try await store.delete(Plan.all)

    #expect(try await store.ids(Step.all) == [1, 9])
  }

  @Test func aLargeSetIsNotReadAgainForEachMemberThatGoes() async throws {
    try await store.save(Club(id: 1, members: Set((1...300).map { User(id: $0, name: "u") })))

    #expect(try await statements { try $0.delete(User.filter(\.id > 1)) } < 300 * 8)
    #expect(try await store.fetch(Club.all).flatMap(\.members).map(\.id) == [1])
  }

  @Test func aDictionaryKeepsItsShapeWhenItsTypeIsNotAtHand() async throws {
    struct Rota: Storable, Equatable {
      static let table: StoreTable<Rota> = StoreTable("rotas")
      var id: Int = 1
      var byDay: [UUID: User] = [UUID(): .ann, UUID(): .bob]
    }
    let rota = Rota()
    try await store.save(rota)

    await expectFailure(.deleteDenied) { try await sandbox.open().delete(User.ann) }
    #expect(try await store.fetch(Rota.all) == [rota])
  }

  @Test func aLateResponseBringsNothingBackThroughAnyKindOfLink() async throws {
    try await store.save([User.ann, .bob])
    try await store.save(Ticket(id: 1, title: "kept", author: .bob))
    let stamp = store.stamp()
    try await store.delete(User.ann)

    let tickets = try await store.receive([Ticket].self, "[\(ticketJSON(1, "a")),\(ticketJSON(2, "b"))]", stamp: stamp)
    let club = try await store.receive(
      Club.self, #"{"id":1,"members":[{"id":1,"name":"Ann"},{"id":2,"name":"Bob"}]}"#, stamp: stamp)

    #expect(tickets.value == [Ticket(id: 1, title: "kept", author: .bob)] && tickets.summary.wasOvertaken)
    #expect(club.value?.members == [.bob])
    #expect(try await store.fetch(User.all) == [.bob])
  }
}
