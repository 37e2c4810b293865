import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Entities that lack required keys, and have no stored row to supply them.
struct PartialPayloadTests {
  struct Chore: Storable, Equatable {
    enum State: String, Codable { case open, done }

    static let table: StoreTable<Chore> = StoreTable<Chore>("chores").deleting { $0.deleted == true }
    var id: Int
    var name: String = "n"
    var state: State = .done
    var due: Date = Date(timeIntervalSince1970: 0)
    var owner: User = .bob
    var deleted: Bool?

    static func json(_ id: Int) -> String {
      #"{"id":\#(id),"name":"n","state":"done","due":"1970-01-01T00:00:00Z","owner":{"id":2,"name":"Bob"}}"#
    }
  }

  struct Day: Storable, Equatable {
    static let table: StoreTable<Day> = StoreTable("days")
    var id: Int
    var first: Chore
    var last: Chore?
    var others: [Chore]
  }

  let store: ObjectStore

  init() throws { store = try .inMemory() }

  @Test func aTombstoneNeedsOnlyItsIDAndFlag() async throws {
    let stamp = store.stamp()
    let list = try await store.receive([Chore].self, #"[{"id":3,"deleted":true},\#(Chore.json(4))]"#)
    let lone = try await store.receive(Chore.self, #"{"id":5,"deleted":true}"#)
    try await store.receive([Chore].self, "[\(Chore.json(3)),\(Chore.json(5))]", stamp: stamp)

    #expect(list.value == [Chore(id: 4)] && list.skipped.isEmpty)
    #expect(lone.value?.id == 5 && lone.value?.deleted == true)
    #expect(try await store.fetch(Chore.all) == [Chore(id: 4)])
    #expect(try await store.fetch(User.all) == [.bob])
  }

  @Test func aNestedTombstoneIsLeftOutUnlessItIsRequired() async throws {
    let gone = #"{"id":3,"deleted":true}"#
    let day = Day(id: 1, first: Chore(id: 4), others: [Chore(id: 5)])
    try await store.save(Day(id: 1, first: Chore(id: 4), last: Chore(id: 4), others: []))
    let json = #"{"id":1,"first":\#(Chore.json(4)),"last":\#(gone),"others":[\#(gone),\#(Chore.json(5))]}"#
    #expect(try await store.receive(Day.self, json).value == day)

    let error = await #expect(throws: MappingError.self) {
      try await store.receive([Day].self, #"[{"id":2,"first":\#(gone),"others":[]}]"#)
    }
    #expect(error?.code == .missingKey)
    #expect(try await store.fetch(Day.all) == [day])
    #expect(try await store.ids(Chore.all) == [4, 5])
  }

  @Test func anAbsentFlagMakesNoTombstone() async throws {
    struct Seat: Storable {
      static let table: StoreTable<Seat> = StoreTable<Seat>("seats").deleting { !$0.isActive }
      var id: Int
      var row: Int
      var isActive: Bool
    }
    #expect(try await store.receive([Seat].self, #"[{"id":1,"isActive":false}]"#).value?.isEmpty == true)
    await #expect(throws: MappingError.self) { try await store.receive([Seat].self, #"[{"id":1,"row":2}]"#) }
  }

  @Test func aMentionMayComeBeforeTheWholeObject() async throws {
    let json = """
      [{"id":1,"title":"a","author":{"id":2,"email":"e"},"assignee":{"id":2,"name":"Bob"},"labels":[{"id":1}]},
       {"id":2,"note":"n"}, \(ticketJSON(2, "b", labels: [.bug]))]
      """
    let bob = User(id: 2, name: "Bob", email: "e")
    let first = Ticket(id: 1, title: "a", author: bob, assignee: bob, labels: [.bug])
    let second = Ticket(id: 2, title: "b", note: "n", labels: [.bug])

    #expect(try await store.receive([Ticket].self, json).value == [first, second, second])
    #expect(try await store.fetch(Ticket.all) == [first, second])
    #expect(try await store.fetch(User.all) == [.ann, bob])
  }

  @Test func aChildMayMentionTheObjectThatItLiesIn() async throws {
    struct Folder: Storable {
      static let table: StoreTable<Folder> = StoreTable("folders")
      var id: Int
      var name: String
      var linked: [Folder]
    }
    try await store.receive(Folder.self, #"{"id":1,"name":"a","linked":[{"id":2,"name":"b","linked":[{"id":1}]}]}"#)

    #expect(try await store.fetch(Folder.all).map { $0.name + $0.linked.map(\.name).joined() } == ["ab", "ba"])
  }

  @Test func nothingMadeUpIsStoredWhenTheWholeObjectIsSkipped() async throws {
    let json = """
      [{"id":1,"title":"a","author":{"id":7},"labels":[]},
       {"id":2,"title":"b","author":{"id":7,"name":"Gil"},"assignee":{"id":8},"labels":[]},
       {"id":3,"title":"c","author":{"id":1},"labels":[]}, \(ticketJSON(4, "d"))]
      """
    let error = await #expect(throws: MappingError.self) { try await store.receive([Ticket].self, json) }
    #expect(error?.path == "[1].assignee.name")

    let result = try await store.receive([Ticket].self, json, tolerant: true)
    #expect(result.value?.map(\.id) == [3, 4] && result.skipped.count == 2)
    #expect(try await store.fetch(User.all) == [.ann])
  }
}
