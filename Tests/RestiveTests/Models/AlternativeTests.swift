import Foundation
import Restive
import Testing

/// Models that choose between alternatives, when a later payload chooses another, and faults that only a rare value shows.
@Suite struct AlternativeTests {
  private typealias Part = Codable & Sendable & Equatable

  private struct Box<Value: Part>: Storable, Equatable {
    static var table: StoreTable<Self> { StoreTable("boxes") }
    var id: Int
    var value: Value
  }

  private enum Either<First: Part, Second: Part>: Part {
    case first(First)
    case second(Second)

    init(from decoder: any Decoder) throws {
      let container = try decoder.singleValueContainer()
      self = try (try? container.decode(First.self)).map(Self.first) ?? .second(container.decode(Second.self))
    }

    func encode(to encoder: any Encoder) throws {
      var container = encoder.singleValueContainer()
      switch self {
      case .first(let value): try container.encode(value)
      case .second(let value): try container.encode(value)
      }
    }
  }

  private struct Card: Part {
    var last4: String
    var holder: String?
  }

  private struct Bank: Part { var iban: String }

  /// Imports each payload for one object in turn, and gives what is then stored.
  private func stored<Value: Part>(_: Value.Type, after payloads: JSONValue...) async throws -> Value? {
    let store = try ObjectStore.inMemory()
    for payload in payloads {
      try await store.importJSON(Box<Value>.self, from: (["id": 1, "value": payload] as JSONValue).serialized())
    }
    return try await store.find(Box<Value>.self, id: 1)?.value
  }

  /// Imports 39 objects with one payload and the last with another.
  private func stored<Value: Part>(_: Value.Type, usually usual: JSONValue, once rare: JSONValue) async throws -> Value?
  {
    let store = try ObjectStore.inMemory()
    let body = JSONValue((1...40).map { ["id": JSONValue($0), "value": $0 == 40 ? rare : usual] })
    try await store.importJSON([Box<Value>].self, from: body.serialized())
    return try await store.fetch(Box<Value>.all).last?.value
  }

  private func expectRefusal(sourceLocation: SourceLocation = #_sourceLocation, _ body: () async throws -> some Any)
    async
  {
    let error = await #expect(throws: StoreError.self, sourceLocation: sourceLocation) { try await body() }
    #expect(error?.code == .invalidModel, sourceLocation: sourceLocation)
  }

  @Test func aUnionChangesItsCaseAndMergesWithinOne() async throws {
    let (type, card): (_, JSONValue) = (Either<Card, Bank>.self, ["last4": "42", "holder": "Ann"])
    #expect(try await stored(type, after: card, ["iban": "NO1"]) == .second(Bank(iban: "NO1")))
    #expect(try await stored(type, after: ["iban": "NO1"], card) == .first(Card(last4: "42", holder: "Ann")))
    #expect(try await stored(type, after: card, ["last4": "43"]) == .first(Card(last4: "43", holder: "Ann")))
    #expect(try await stored(type, after: card, ["holder": "Bo"]) == .first(Card(last4: "42", holder: "Bo")))
  }

  @Test func anotherCaseTakesNoValueFromTheOldOne() async throws {
    enum Block: Part {
      case text(String?)
      case link(String?)

      init(from decoder: any Decoder) throws {
        let value = try decoder.keys.decodeIfPresent(String.self, forKey: "value")
        self = try decoder.keys.decode(String.self, forKey: "type") == "text" ? .text(value) : .link(value)
      }

      func encode(to encoder: any Encoder) throws {
        switch self {
        case .text(let value): try ["type": "text", "value": value].encodeKeys(to: encoder)
        case .link(let value): try ["type": "link", "value": value].encodeKeys(to: encoder)
        }
      }
    }
    #expect(try await stored(Block.self, after: ["type": "text", "value": "hi"], ["type": "link"]) == .link(nil))
    #expect(try await stored(Block.self, after: ["type": "text", "value": "hi"], ["type": "text"]) == .text("hi"))
  }

  @Test func anOldValueDoesNotHideAKeyThatStandsInForIt() async throws {
    struct Person: Part {
      var bio: String?
      var name: String

      init(from decoder: any Decoder) throws {
        bio = try decoder.keys.decodeIfPresent(String.self, forKey: "bio")
        name =
          try decoder.keys.decodeIfPresent(String.self, forKey: "name")
          ?? decoder.keys.decode(String.self, forKey: "login")
      }
    }
    let person = try await stored(Person.self, after: ["login": "old", "bio": "Writes"], ["login": "new"])
    #expect(person?.name == "new" && person?.bio == "Writes")
    #expect(try await stored(Person.self, after: ["login": "old"], ["bio": "Reads"])?.name == "old")
  }

  private struct User: Storable, Equatable {
    static let table: StoreTable<User> = StoreTable("users")
    var id: Int
    var name: String
  }

  private struct Team: Storable, Equatable {
    static let table: StoreTable<Team> = StoreTable("teams")
    var id: Int
    var title: String
  }

  @Test func aStoredObjectDoesNotCompleteTheWrongCaseOfAUnion() async throws {
    let owner = try await stored(Either<User, Team>.self, after: ["id": 1, "name": "Ann"], ["id": 1, "title": "Core"])
    #expect(owner == .second(Team(id: 1, title: "Core")))
  }

  @Test func anObjectThatIsMadeOfATextIsUpdated() async throws {
    struct Mail: Storable {
      static let table: StoreTable<Mail> = StoreTable("mails")
      static let sender: Transform<User> = Transform(from: String.self) {
        User(id: Int($0.prefix(1)) ?? 0, name: $0.count > 1 ? String($0.dropFirst(2)) : "Unknown")
      } encode: {
        "\($0.id) \($0.name)"
      }
      static let mapping: Mapping<Mail> = .codable { Field(property: "from", using: sender) }
      var id: Int
      var from: User
    }
    let store = try ObjectStore.inMemory()
    for (sender, name) in [("7 An", "An"), ("7 Ann", "Ann"), ("7", "Ann")] {
      let body: JSONValue = ["id": 1, "from": JSONValue(sender)]
      #expect(try await store.importJSON(Mail.self, from: body.serialized()).from == User(id: 7, name: name))
    }
  }

  @Test func aConversionAtOneKeyPathLeavesTheKindAtAnother() throws {
    struct Number: Part { var code: Int }
    struct Text: Part { var code: String }
    struct Pair: Decodable {
      var plain: Number
      var either: Either<Number, Text>
    }
    let pair = try Mapping<Pair>.codable().decode(Data(#"{"plain":{"code":"1"},"either":{"code":"007"}}"#.utf8))
    #expect(pair.plain.code == 1 && pair.either == .second(Text(code: "007")))
  }

  /// Needs a number if it is strict, and otherwise takes either kind.
  private struct Code: Part, Storable {
    static let table: StoreTable<Code> = StoreTable("codes")
    static let readings: CodingUserInfoKey = CodingUserInfoKey(rawValue: "readings")!
    var id: Int
    var isStrict: Bool
    var code: Either<Int, String>

    init(from decoder: any Decoder) throws {
      (decoder.userInfo[Self.readings] as? Locked<Int>)?.withLock { $0 += 1 }
      let keys = try decoder.container(keyedBy: CodingKeys.self)
      (id, isStrict) = (try keys.decode(Int.self, forKey: .id), try keys.decode(Bool.self, forKey: .isStrict))
      let number = isStrict ? try keys.decode(Int.self, forKey: .code) : try? keys.decode(Int.self, forKey: .code)
      code = try number.map(Either.first) ?? .second(keys.decode(String.self, forKey: .code))
    }
  }

  @Test func aConversionThatOneObjectNeedsLeavesTheKindInTheOthers() async throws {
    let list = JSONValue((1...300).map { ["id": JSONValue($0), "isStrict": JSONValue($0 % 3 == 2), "code": "007"] })
    let expected: [Either<Int, String>] = (1...300).map { $0 % 3 == 2 ? .first(7) : .second("007") }
    let boxed = (["id": 1, "value": list] as JSONValue).serialized()
    let readings = Locked(0)
    var options = MappingOptions()
    options.userInfo[Code.readings] = readings
    #expect(try Mapping<Code>.codable().decodeAll(list.serialized(), options: options).map(\.code) == expected)
    #expect(try Mapping<Box<[Code]>>.codable().decode(boxed, options: options).value.map(\.code) == expected)
    #expect((600...3000).contains(readings.withLock { $0 }))

    let (flat, nested) = (try ObjectStore.inMemory(), try ObjectStore.inMemory())
    try await flat.importJSON([Code].self, from: list.serialized())
    try await nested.importJSON(Box<[Code]>.self, from: boxed)
    for store in [flat, nested] { #expect(try await store.fetch(Code.all.sorted(by: \.id)).map(\.code) == expected) }
  }

  @Test func manyConversionsLeaveTheKindInAValueBesideThem() throws {
    struct Number: Part { var code: Int }
    struct Text: Part { var code: String }
    struct Wide: Decodable {
      var last: Either<Number, Text>

      init(from decoder: any Decoder) throws {
        for index in 0..<120 { _ = try decoder.keys.decode(Int.self, forKey: .init(stringLiteral: "k\(index)")) }
        last = try decoder.keys.decode(Either<Number, Text>.self, forKey: "last")
      }
    }
    let wide = JSONValue(members: (0..<120).map { ("k\($0)", "1") } + [("last", ["code": "007"])])
    #expect(try wide.decode(as: Wide.self).last == .second(Text(code: "007")))
  }

  @Test func aFaultThatOnlyARareNestedValueShowsIsRefused() async {
    struct Price: Part {
      var euros: Double
      init(from decoder: any Decoder) throws { euros = try decoder.keys.decode(Double.self, forKey: "euros") / 100 }
    }
    await expectRefusal { try await stored(Price.self, usually: ["euros": 0], once: ["euros": 1999]) }
    await expectRefusal { try await stored([Price].self, usually: [], once: [["euros": 1999]]) }
  }

  @Test func aListMayBeSortedButNotReversed() async throws {
    struct Sorted: Part {
      var tags: [Int]
      init(tags: [Int]) { self.tags = tags }
      init(from decoder: any Decoder) throws { tags = try decoder.keys.decode([Int].self, forKey: "tags").sorted() }
    }
    struct Reversed: Part {
      var tags: [Int]
      init(from decoder: any Decoder) throws { tags = try decoder.keys.decode([Int].self, forKey: "tags").reversed() }
    }
    let store = try ObjectStore.inMemory()
    try await store.save(Box(id: 1, value: Sorted(tags: [2, 1])))
    #expect(try await store.find(Box<Sorted>.self, id: 1)?.value.tags == [1, 2])
    await expectRefusal { try await stored(Reversed.self, after: ["tags": [1, 2]]) }
  }

  @Test func aPropertyThatIsNeverEncodedIsRefusedUnderAnyKey() async {
    struct Profile: Part {
      var avatar: String?
      init(from decoder: any Decoder) throws {
        avatar = try decoder.keys.decodeIfPresent(String.self, forKey: "image_url")
      }
      func encode(to encoder: any Encoder) throws { try encoder.put(1, "version") }
    }
    await expectRefusal { try await stored(Profile.self, after: ["image_url": "a.png"]) }
    await expectRefusal { try await stored([String: Profile].self, after: ["ann": ["image_url": "a.png"]]) }
  }

  @Test func dataThatWouldComeBackAsTextIsRefused() async throws {
    let store = try ObjectStore.inMemory()
    await expectRefusal { try await store.save(Box(id: 1, value: Either<String, Data>.second(Data([1])))) }
  }

  @Test func aPropertyThatEachDecodingMakesAnewIsHarmless() async throws {
    struct Line: Part {
      var key: UUID = UUID()
      var text: String
      init(from decoder: any Decoder) throws { text = try decoder.keys.decode(String.self, forKey: "text") }
    }
    #expect(try await stored([Line].self, after: [["text": "a"]])?.map(\.text) == ["a"])
  }

  private protocol DatePattern: Sendable { static var pattern: String { get } }
  private enum Milliseconds: DatePattern { static let pattern: String = "yyyy-MM-dd'T'HH:mm:ss.SSSZ" }
  private enum Day: DatePattern { static let pattern: String = "yyyy-MM-dd" }

  private struct Dated<Spelling: DatePattern>: Part {
    var at: Date

    init(from decoder: any Decoder) throws {
      let formatter = DateFormatter()
      (formatter.locale, formatter.timeZone) = (Locale(identifier: "en_US_POSIX"), .gmt)
      formatter.dateFormat = Spelling.pattern
      guard let date = formatter.date(from: try decoder.keys.decode(String.self, forKey: "at")) else {
        throw CocoaError(.coderReadCorrupt)
      }
      at = date
    }
  }

  @Test func aStoredDateReadsInTheSpellingThatItsModelWants() async throws {
    let newYear = Date(timeIntervalSince1970: 1_704_067_200)
    let timed = try await stored(
      Dated<Milliseconds>.self, usually: ["at": "2024-01-01T00:00:00.123Z"], once: ["at": "2024-01-01T00:00:00.000Z"])
    #expect(timed?.at == newYear)
    #expect(try await stored(Dated<Day>.self, after: ["at": "2024-01-01"])?.at == newYear)
  }
}

extension [String: String?] {
  fileprivate func encodeKeys(to encoder: any Encoder) throws {
    for case (let key, let value?) in sorted(by: { $0.key < $1.key }) {
      try encoder.put(value, .init(stringLiteral: key))
    }
  }
}
