import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct SavingTests {
  let sandbox: Sandbox
  let store: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
  }

  @Test func savedObjectsSurviveARestart() async throws {
    let ticket = Ticket(id: 7, title: "Crash", assignee: .bob, labels: [.idea, .bug])
    try await store.save(ticket)

    let reopened = try sandbox.open()
    #expect(try await reopened.find(Ticket.self, id: 7) == ticket)
    #expect(try await reopened.find(Ticket.self, id: 8) == nil)
    #expect(try await reopened.fetch(User.all) == [.ann, .bob])
    #expect(try sandbox.sql("SELECT id, title, note, labels FROM tickets") == ["7|Crash||[1,2]"])
  }

  @Test func savingAgainReplacesTheRowAndWritesNothingIfEqual() async throws {
    try await store.save([Ticket(id: 1, title: "a", note: "n"), Ticket(id: 1, title: "b", labels: [.bug])])
    let before = try await store.rowsWritten
    try await store.save(Ticket(id: 1, title: "b", labels: [.bug]))

    #expect(try await store.rowsWritten == before)
    #expect(try await store.fetch(Ticket.all) == [Ticket(id: 1, title: "b", labels: [.bug])])
  }

  @Test func aStaleNestedCopyDoesNotUndoNewerData() async throws {
    try await store.save(Ticket(id: 1, title: "a"))
    try await store.save(User(id: 1, name: "Anne"))
    try await store.save(Ticket(id: 2, title: "b"))

    #expect(try await store.fetch(Ticket.all).map(\.author.name) == ["Anne", "Anne"])
  }

  @Test func everyKindOfValueComesBackExactly() async throws {
    enum Mood: String, Codable {
      case calm
      case odd = "{odd"
    }
    enum Shape: Codable, Equatable {
      case dot
      case circle(radius: Double)
    }
    struct Wrapped<Value: Codable & Equatable & Sendable>: Codable, Equatable {
      var value: Value
      init(_ value: Value) { self.value = value }
      init(from decoder: any Decoder) throws { value = try decoder.singleValueContainer().decode(Value.self) }
      func encode(to encoder: any Encoder) throws {
        var container = encoder.singleValueContainer()
        try container.encode(value)
      }
    }
    struct Sample: Storable, Equatable {
      static let table: StoreTable<Sample> = StoreTable("samples")
      var id: UUID = UUID()
      var integers: [Int64] = [.min, .max]
      var huge: UInt64 = .max
      var small: Int8? = -8
      var double: Double = 0.1 + 0.2
      var float: Float = -.infinity
      var date: Date = Date(timeIntervalSinceReferenceDate: 952_330_530.123_456_7)
      var dates: [Date] = [Date(timeIntervalSinceReferenceDate: 0.1)]
      var decimal: Decimal? = Decimal(string: "12345678901234567890.000000001")
      var data: Data = Data([0, 255])
      var empty: Data = Data()
      var text: String = "nul\0 'quote' \"表\""
      var digits: String = "007"
      var url: URL? = URL(string: "https://example.com/a%20b?q=1")
      var moods: [Mood: Int] = [.calm: 1, .odd: 2]
      var mood: Mood = .odd
      var shape: Shape = .circle(radius: 1.5)
      var json: JSONValue = ["a": [1, "2", .null]]
      var jsonText: JSONValue = "true"
      var jsonFlag: JSONValue = true
      var wrappedText: Wrapped<String> = Wrapped("[x\n")
      var wrappedNumber: Wrapped<Double> = Wrapped(2.5)
      var wrappedNil: Wrapped<Int?> = Wrapped(nil)
    }
    let sample = Sample()
    try await store.save(sample)

    #expect(try await store.find(Sample.self, id: sample.id) == sample)
    try await store.save(Sample(id: sample.id, double: .nan))
    #expect(try await store.find(Sample.self, id: sample.id)?.double.isNaN == true)
  }

  @Test func handWrittenCodingWithNestedContainersWorks() async throws {
    struct Place: Storable, Equatable {
      static let table: StoreTable<Place> = StoreTable("places")
      enum Key: String, CodingKey { case id, position, latitude, keeper, path }
      var id: Int = 1
      var latitude: Double = 55.6
      var keeper: User = .bob
      var path: [String] = ["a", "b"]

      init() {}

      init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: Key.self)
        let position = try container.nestedContainer(keyedBy: Key.self, forKey: .position)
        var steps = try container.nestedUnkeyedContainer(forKey: .path)
        id = try container.decode(Int.self, forKey: .id)
        latitude = try position.decode(Double.self, forKey: .latitude)
        keeper = try position.decode(User.self, forKey: .keeper)
        path = [try steps.decode(String.self), try steps.decode(String.self)]
      }

      func encode(to encoder: any Encoder) throws {
        var container = encoder.container(keyedBy: Key.self)
        var position = container.nestedContainer(keyedBy: Key.self, forKey: .position)
        var steps = container.nestedUnkeyedContainer(forKey: .path)
        try container.encode(id, forKey: .id)
        try position.encode(latitude, forKey: .latitude)
        try position.encode(keeper, forKey: .keeper)
        try steps.encode(contentsOf: path)
      }
    }
    try await store.save(Place())

    #expect(try await store.fetch(Place.all) == [Place()])
    #expect(try await store.fetch(User.all) == [.bob])
  }

  @Test func severalPropertiesCanIdentifyAnObject() async throws {
    struct Page: Storable, Equatable {
      static let table: StoreTable<Page> = StoreTable<Page>("pages")
        .identified(by: Indexed("book", \.book), Indexed("number", \.number))
      var book: String
      var number: Int
      var text: String
      var id: String { "\(book)#\(number)" }
    }
    try await store.save([Page(book: "b", number: 10, text: "x"), Page(book: "b", number: 9, text: "y")])
    try await store.receive(
      [Page].self, #"[{"book":"b","number":"10","text":"z"},{"book":"a","number":10,"text":"w"}]"#)

    #expect(try await store.fetch(Page.all).map(\.text) == ["w", "y", "z"])
    #expect(try await store.find(Page.self, id: "b#10")?.text == "z")
  }

  @Test func aTransactionKeepsAllOrNothing() async throws {
    await #expect(throws: Refusal.self) {
      try await store.transaction {
        try $0.save(Ticket(id: 1, title: "a"))
        try $0.save(Label.bug)
        #expect(try $0.count(User.all) == 1)
        throw Refusal()
      }
    }
    #expect(try await store.count(User.all) + store.count(Label.all) + store.count(Ticket.all) == 0)

    try await store.transaction {
      try $0.save(Ticket(id: 1, title: "a"))
      try $0.save(Label.bug)
    }
    #expect(try await store.count(User.all) + store.count(Label.all) + store.count(Ticket.all) == 3)
  }

  @Test func aCallThatThrowsInsideATransactionLeavesNothing() async throws {
    struct Note: Storable {
      static let table: StoreTable<Note> = StoreTable("notes")
      var id: Int?
    }
    try await store.transaction {
      do {
        try $0.save([Note(id: 1), Note(id: nil)])
      } catch let error as StoreError {
        #expect(error.code == .missingIdentity)
      }
      try $0.save(Note(id: 2))
    }
    #expect(try await store.ids(Note.all) == [2])
  }

  @Test func oddNamesAndValuesStayText() async throws {
    struct Odd: Storable, Equatable {
      static let table: StoreTable<Odd> = StoreTable<Odd>(#"a "b"; DROP TABLE x --"#) { Indexed(#"se"lect"#, \.text) }
        .searching(Indexed(#"se"lect"#, \.text))
      enum CodingKeys: String, CodingKey {
        case id
        case text = #"se"lect"#
        case rowid
        case order = "_key"
      }
      var id: String
      var text: String
      var rowid: String = "r"
      var order: Int = 3
    }
    let odd = Odd(id: "'); --", text: "50%_ '\"")
    try await store.save([odd, Odd(id: "other", text: "50 ab")])

    #expect(try await store.fetch(Odd.filter(.text(\.text, contains: "%_ '"))) == [odd])
    #expect(try await store.count(Odd.all.matching("\"50")) == 2)
    try await store.delete(odd)
    #expect(try await store.ids(Odd.all) == ["other"])
  }

  @Test func modelsThatCannotBeStoredAreRefused() async throws {
    struct Rival: Storable {
      static let table: StoreTable<Rival> = StoreTable("USERS")
      var id: Int = 1
    }
    struct Reserved: Storable {
      static let table: StoreTable<Reserved> = StoreTable("restive_links")
      var id: Int = 1
    }
    struct Twins: Storable {
      static let table: StoreTable<Twins> = StoreTable("twins")
      enum CodingKeys: String, CodingKey {
        case id
        case other = "ID"
      }
      var id: Int = 1
      var other: Int = 2
    }
    struct Computed: Storable {
      static let table: StoreTable<Computed> = StoreTable("computed")
      var login: String = "ann"
      var id: String { login }
    }
    try await store.save(User.ann)

    await expectFailure(.tableConflict) { try await store.save(Rival()) }
    await expectFailure(.tableConflict) { try await store.receive(Rival.self, #"{"id":1}"#) }
    await expectFailure(.invalidModel) { try await store.save(Reserved()) }
    await expectFailure(.invalidModel) { try await store.save(Twins()) }
    await expectFailure(.invalidModel) { try await store.save(Computed()) }
  }
}
