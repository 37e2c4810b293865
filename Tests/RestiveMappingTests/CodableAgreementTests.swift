import Foundation
import RestiveMapping
import Testing

// The oldest Apple systems that Restive runs on have no 128-bit integers.
#if os(Linux)
  private typealias Wide = Int128
#else
  private typealias Wide = Int64
#endif

private enum Event: Codable, Equatable {
  case idle
  case moved(deltaX: Double, deltaY: Float?)
  case typed(String, Int)
  indirect case batch(allEvents: [Event])

  static func make(_ random: inout SeededGenerator) -> Event {
    switch random.below(4) {
    case 0: .idle
    case 1: .moved(deltaX: random.double(), deltaY: random.maybe { Float($0.int()) / 7 })
    case 2: .typed(random.string(), random.int())
    default: .batch(allEvents: random.list(make))
    }
  }
}

/// Tries one kind after another, the most convertible first.
private enum Union: Codable, Equatable {
  case null
  case list([Union])
  case flag(Bool)
  case number(Int)
  case text(String)
  case member(Member)

  init(from decoder: any Decoder) throws {
    let value = try decoder.singleValueContainer()
    self =
      try value.decodeNil()
      ? .null
      : (try? .list(value.decode([Union].self))) ?? (try? .flag(value.decode(Bool.self)))
        ?? (try? .number(value.decode(Int.self))) ?? (try? .text(value.decode(String.self)))
        ?? .member(Member(from: decoder))
  }

  func encode(to encoder: any Encoder) throws {
    var value = encoder.singleValueContainer()
    switch self {
    case .null: try value.encodeNil()
    case .list(let part): try value.encode(part)
    case .flag(let part): try value.encode(part)
    case .number(let part): try value.encode(part)
    case .text(let part): try value.encode(part)
    case .member(let part): try value.encode(part)
    }
  }

  static func make(_ random: inout SeededGenerator) -> Union {
    let plain: [Union] = [.null, .flag(true), .number(1), .text("1"), .text("true"), .text(""), .member(Member(id: 3))]
    return random.below(5) == 0 ? .list(random.list(make)) : plain[random.below(plain.count)]
  }
}

@propertyWrapper private struct Wrapped<Value: Codable & Equatable & Sendable>: Codable, Equatable {
  var wrappedValue: Value

  init(wrappedValue: Value) { self.wrappedValue = wrappedValue }
  init(from decoder: any Decoder) throws { wrappedValue = try Value(from: decoder) }
  func encode(to encoder: any Encoder) throws { try wrappedValue.encode(to: encoder) }
}

// Unchecked invariant, here and below: nothing changes after `init`.
private class Animal: Codable, @unchecked Sendable {
  let legCount: Int
  init(legCount: Int) { self.legCount = legCount }
}

/// Shares its parent's object, and also keeps a copy of it in nested containers.
private final class Dog: Animal, Equatable, @unchecked Sendable {
  enum Keys: String, CodingKey { case petName, rows }
  let petName: String
  let wide: Wide

  init(legCount: Int, petName: String, wide: Wide) {
    (self.petName, self.wide) = (petName, wide)
    super.init(legCount: legCount)
  }

  required init(from decoder: any Decoder) throws {
    let keys = try decoder.container(keyedBy: Keys.self)
    petName = try keys.decode(String.self, forKey: .petName)
    var rows = try keys.nestedUnkeyedContainer(forKey: .rows)
    var row = try rows.nestedUnkeyedContainer()
    guard try row.decodeNil(), try !row.decodeNil() else { throw Refusal() }
    wide = try row.decode(Wide.self)
    let copy = try Animal(from: rows.nestedContainer(keyedBy: Keys.self).superDecoder())
    try super.init(from: decoder)
    guard copy.legCount == legCount, rows.isAtEnd else { throw Refusal() }
  }

  override func encode(to encoder: any Encoder) throws {
    var keys = encoder.container(keyedBy: Keys.self)
    var rows = keys.nestedUnkeyedContainer(forKey: .rows)
    var (row, last) = (rows.nestedUnkeyedContainer(), rows.nestedContainer(keyedBy: Keys.self))
    try keys.encode(petName, forKey: .petName)
    try row.encodeNil()
    try row.encode(wide)
    try super.encode(to: last.superEncoder())
    try super.encode(to: encoder)
  }

  static func == (a: Dog, b: Dog) -> Bool { (a.legCount, a.petName, a.wide) == (b.legCount, b.petName, b.wide) }
}

private struct Sample: Codable, Equatable {
  enum Color: String, Codable { case red, darkBlue }

  var someText: String, maybeText: String?, number: Int, small: Int8?, large: UInt64, wide: Wide.Magnitude?,
    real: Double
  var exact: Decimal, raw: Data, date: Date, range: Range<Int>, color: Color?, gaps: [Int?], grid: [[Bool]]
  var set: Set<Int>, byNumber: [Int: String], byColor: [Color: Int], events: [Event], unions: [Union], dog: Dog
  @Wrapped var wrapped: [String?]
  @Wrapped var wrappedCount: Int?
  var children: [Sample]

  static func make(_ random: inout SeededGenerator, depth: Int = 1) -> Sample {
    Sample(
      someText: random.string(), maybeText: random.maybe { $0.string() }, number: random.int(),
      small: random.maybe { Int8(truncatingIfNeeded: $0.next()) }, large: random.next(),
      wide: random.maybe { Wide.Magnitude($0.next()) << 60 }, real: random.double(),
      exact: Decimal(random.int()) / 1000,
      raw: Data(random.string().utf8), date: Date(timeIntervalSince1970: Double(random.below(1 << 32))),
      range: 0..<random.below(9), color: random.maybe { $0.bool() ? .red : .darkBlue },
      gaps: random.list { $0.maybe { $0.int() } }, grid: random.list { $0.list { $0.bool() } },
      set: Set(random.list { $0.int() }), byNumber: [random.int(): random.string()], byColor: [.red: random.int()],
      events: random.list(Event.make), unions: random.list(upTo: 6, Union.make),
      dog: Dog(legCount: random.int(), petName: random.string(), wide: Wide(random.int()) << 40),
      wrapped: random.list { $0.maybe { $0.string() } }, wrappedCount: random.maybe { $0.int() },
      children: random.list(upTo: depth * 2) { make(&$0, depth: 0) })
  }
}

@Suite struct CodableAgreementTests {
  private static func samples(seed: UInt64) -> [Sample] {
    var random = SeededGenerator(state: seed)
    return (0..<15).map { _ in Sample.make(&random) }
  }

  @Test(arguments: 1...4 as ClosedRange<UInt64>, [false, true])
  func eachCoderReadsWhatTheOtherWrote(seed: UInt64, isSnakeCase: Bool) throws {
    let (encoder, decoder) = (JSONEncoder(), JSONDecoder())
    (encoder.dateEncodingStrategy, decoder.dateDecodingStrategy) = (.iso8601, .iso8601)
    encoder.outputFormatting = seed % 2 == 0 ? [.prettyPrinted, .sortedKeys] : []
    if isSnakeCase {
      (encoder.keyEncodingStrategy, decoder.keyDecodingStrategy) = (.convertToSnakeCase, .convertFromSnakeCase)
    }
    let mapping = Mapping<Sample>.codable(keys: isSnakeCase ? .snakeCase : .asDeclared).list
    let samples = Self.samples(seed: seed)
    let (ours, theirs) = (try mapping.encode(samples).serialized(), try encoder.encode(samples))
    #expect(try mapping.decode(ours) == samples)
    #expect(try mapping.decode(theirs) == decoder.decode([Sample].self, from: theirs))
    #expect(try decoder.decode([Sample].self, from: ours) == samples)
  }

  @Test func anEmptyPayloadChangesNothingAndAWholeOneEverything() throws {
    let (mapping, samples) = (Mapping<Sample>.codable().sendingNull(), Self.samples(seed: 5))
    for (old, new) in zip(samples, samples.dropFirst()) {
      #expect(try mapping.decode("{}", onto: old) == old)
      #expect(try mapping.decode(mapping.text(new), onto: old) == new)
    }
  }

  @Test func storedTextGivesBackTheValue() throws {
    let stored = StoredJSON(links: nil)
    for sample in Self.samples(seed: 6) { #expect(try stored.read(stored.encode(sample)) == sample) }
  }

  @Test func overridesReachInheritedKeys() throws {
    let mapping = Mapping<Dog>.codable { [Field("name", property: "petName"), Field("legs", property: "legCount")] }
    let dog = Dog(legCount: 4, petName: "Rex", wide: 1)
    #expect(try mapping.text(dog) == #"{"rows":[[null,1],{"super":{"legCount":4}}],"name":"Rex","legs":4}"#)
    #expect(try mapping.decode(mapping.text(dog)) == dog)
  }

  @Test func anyValueSurvivesItsText() throws {
    var random = SeededGenerator(state: 7)
    for _ in 0..<500 {
      let (value, real, text) = (random.json(), random.double(), random.string())
      #expect(try JSONValue(parsing: value.serialized()) == value)
      #expect(try JSONValue(encoding: real).decode() == real)
      #expect(try URLFormStyle.decode(URLFormStyle().encode(["k": JSONValue(text)])) == ["k": JSONValue(text)])
    }
  }

  @Test func theFirstOfRepeatedKeysCounts() throws {
    var random = SeededGenerator(state: 9)
    for _ in 0..<200 {
      // Values that need coercion, and keys with escapes, take other ways to the same answer.
      let keys = ["id", "label", "note", "weight", "id", "label", #"n\u006fte"#, "weight", "ix", "other"]
      let members = keys.shuffled(using: &random).enumerated().map { index, key in
        random.bool() ? #""\#(key)":\#(index)"# : #""\#(key)":"\#(index)""#
      }
      let text = #"{"keepers":[],\#(members.joined(separator: ","))}"#
      let object = try json(text)
      let firsts = JSONValue(members: (object.members ?? []).filter { object[$0.key] == $0.value }).serialized()
      for mapping in Crate.mappings() {
        #expect(try mapping.decode(text) == mapping.decode(firsts), "\(text)")
        #expect(try mapping.decode(text, onto: Crate()) == mapping.decode(firsts), "\(text)")
      }
    }
  }

  @Test func fieldsAreFoundInAnyOrderAmongUnknownKeys() throws {
    var random = SeededGenerator(state: 8)
    let crates = (0..<100).map { id in
      Crate(
        id: id, label: random.string(), note: random.maybe { $0.string() }, weight: random.maybe { $0.double() },
        owner: random.maybe { Member(id: $0.int()) }, keepers: random.list { Member(id: $0.int(), email: $0.string()) })
    }
    for mapping in Crate.mappings() {
      let objects = try crates.map { crate in
        let strangers: [JSONValue.Member] = random.list { ($0.string() + "notes", $0.json()) }
        return JSONValue(members: try ((mapping.encode(crate).members ?? []) + strangers).shuffled(using: &random))
      }
      #expect(try mapping.decodeAll(JSONValue(objects).serialized()) == crates)
    }
  }
}
