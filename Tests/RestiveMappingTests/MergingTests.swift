import Foundation
import RestiveMapping
import Testing

struct Member: Codable, Hashable {
  var id: Int = 0
  var email: String?
}

struct Crate: Codable, Equatable {
  var id: Int = 0
  var label: String = ""
  var note: String?
  var weight: Double?
  var owner: Member?
  var keepers: [Member] = []
  var isStarred: Bool = false

  static let stored: Crate = Crate(
    id: 4, label: "oak", note: "dry", weight: 2, owner: Member(id: 1, email: "a@x"), keepers: [Member(id: 1)],
    isStarred: true)

  /// The same mapping in both kinds, with `adjust` applied to the field of one property.
  static func mappings(_ name: String = "", _ adjust: (Field<Crate>) -> Field<Crate> = { $0 }) -> [Mapping<Crate>] {
    let fields: [(String, Field<Crate>)] = [
      ("id", Field(\.id)), ("label", Field(\.label)), ("note", Field(\.note)), ("weight", Field(\.weight)),
      ("owner", Field(\.owner)), ("keepers", Field(\.keepers)),
    ]
    return [
      Mapping(Crate()) { fields.map { $0.0 == name ? adjust($0.1) : $0.1 } },
      .codable {
        Field(localOnly: "isStarred", startingAt: false)
        if !name.isEmpty { adjust(Field(property: name)) }
      },
    ]
  }

  func with(_ change: (inout Crate) -> Void) -> Crate {
    var copy = self
    change(&copy)
    return copy
  }
}

@Suite struct MergingTests {
  let stored = Crate.stored

  @Test(arguments: Crate.mappings()) func absentKeepsAndNullClears(mapping: Mapping<Crate>) throws {
    #expect(try mapping.decode(#"{"id":4,"note":null}"#, onto: stored) == stored.with { $0.note = nil })
    #expect(try mapping.decode(#"{"other":1,"isStarred":false}"#, onto: stored) == stored)
    #expect(try mapping.decode(#"{"weight":"3.5"}"#, onto: stored).weight == 3.5)
    #expect(try mapping.decode(#"{"keepers":null}"#, onto: stored).keepers.isEmpty)
    #expect(try mapping.decode(#"{"keepers":[]}"#, onto: stored).keepers.isEmpty)
    #expect(try mapping.decode(#"{"id":5}"#, onto: stored) == stored.with { $0.id = 5 })
    expectFailure(.typeMismatch, at: "label") { try mapping.decode(#"{"label":null}"#, onto: stored) }
  }

  @Test(arguments: Crate.mappings()) func aNestedObjectMergesOnlyWithItself(mapping: Mapping<Crate>) throws {
    #expect(try mapping.decode(#"{"owner":{"id":1}}"#, onto: stored) == stored)
    #expect(try mapping.decode(#"{"owner":{"email":"b"}}"#, onto: stored).owner == Member(id: 1, email: "b"))
    #expect(try mapping.decode(#"{"owner":{"id":2}}"#, onto: stored).owner == Member(id: 2))
  }

  @Test(arguments: Crate.mappings()) func aServersObjectCanTakeTheLocalProperties(mapping: Mapping<Crate>) throws {
    let remote = Crate(id: 9, label: "ash", weight: 1)
    let merged = try mapping.validating { _ in }.merging(remote, keepingLocalPropertiesOf: stored)
    #expect(merged == remote.with { $0.isStarred = true })
  }

  @Test func aWideObjectMerges() throws {
    struct Wide: Codable, Equatable {
      var values: [Int]
      init(values: [Int]) { self.values = values }
      init(from decoder: any Decoder) throws {
        let keys = try decoder.container(keyedBy: AnyCodingKey.self)
        values = try (0..<50).map { try keys.decode(Int.self, forKey: AnyCodingKey(intValue: $0)) }
      }
      func encode(to encoder: any Encoder) throws {
        var keys = encoder.container(keyedBy: AnyCodingKey.self)
        for (index, value) in values.enumerated() { try keys.encode(value, forKey: AnyCodingKey(intValue: index)) }
      }
    }
    #expect(try Mapping.codable().decode(#"{"49":0}"#, onto: Wide(values: Array(0..<50))).values == Array(0..<49) + [0])
  }

  @Test func absentKeysCanReset() throws {
    for mapping in Crate.mappings("note", { $0.resettingWhenAbsent() }) {
      #expect(try mapping.decode("{}", onto: stored) == stored.with { $0.note = nil })
    }
    for mapping in Crate.mappings() {
      let merged = try mapping.resettingWhenAbsent().decode(#"{"id":4,"label":"x","keepers":[]}"#, onto: stored)
      #expect(merged == Crate(id: 4, label: "x", isStarred: true))
    }
  }

  @Test func defaultsServeWhereThereIsNothingToKeep() throws {
    for mapping in Crate.mappings("label", { $0.defaulting(to: "new") }) {
      #expect(try mapping.decode(#"{"id":1,"keepers":[]}"#) == Crate(id: 1, label: "new"))
      #expect(try mapping.decode("{}", onto: stored).label == "oak")
      #expect(try mapping.decode(#"{"label":null}"#, onto: stored).label == "new")
    }
    for mapping in Crate.mappings("weight", { $0.defaulting(to: 9) }) {
      #expect(try mapping.decode(#"{"id":1,"label":"","keepers":[]}"#).weight == 9)
      #expect(try mapping.decode(#"{"id":1,"label":"","keepers":[],"weight":null}"#).weight == nil)
    }
  }

  @Test func aRequiredKeyMayComeFromTheExistingValue() throws {
    for mapping in Crate.mappings("note", { $0.required() }) {
      expectFailure(.missingKey, at: "note") { try mapping.decode(#"{"id":1,"label":"","keepers":[]}"#) }
      #expect(try mapping.decode("{}", onto: stored) == stored)
    }
  }

  @Test func aUnionAddsMembersAndUpdatesThoseItHas() throws {
    let added = #"{"keepers":[{"id":2},{"id":1,"email":"e"}]}"#
    for mapping in Crate.mappings("keepers", { $0.assigning(.union) }) {
      #expect(try mapping.decode(added, onto: stored).keepers == [Member(id: 1, email: "e"), Member(id: 2)])
    }
    for mapping in Crate.mappings("owner", { $0.assigning(.union) }) {
      expectFailure(.invalidMapping, at: "owner") { try mapping.decode(#"{"owner":{"id":1}}"#, onto: stored) }
    }
  }

  @Test(arguments: Crate.mappings()) func theStartingValueCanBeLookedUp(mapping: Mapping<Crate>) throws {
    let cached = mapping.starting { $0["id"] == 4 ? .stored : nil }
    let crates = try cached.list.decode(#"[{"id":4,"label":"ash"},{"id":5,"label":"elm","keepers":[]}]"#)
    #expect(crates == [stored.with { $0.label = "ash" }, Crate(id: 5, label: "elm")])
  }

  @Test func handWrittenInitializersSeeWhatIsKept() throws {
    struct Manual: Codable, Equatable {
      enum Keys: String, CodingKey { case a, b, c, inner, list, point }
      var a = 1, b: String? = "b", c = 3, list = [4], point = 5

      init(a: Int = 1, b: String? = "b", c: Int = 3) { (self.a, self.b, self.c) = (a, b, c) }

      init(from decoder: any Decoder) throws {
        let keys = try decoder.container(keyedBy: Keys.self)
        a = keys.contains(.a) ? try keys.decode(Int.self, forKey: .a) : -1
        b = try keys.decodeNil(forKey: .b) ? nil : keys.decode(String.self, forKey: .b)
        c = try keys.nestedContainer(keyedBy: Keys.self, forKey: .inner).decodeIfPresent(Int.self, forKey: .c) ?? -1
        var elements = try keys.nestedUnkeyedContainer(forKey: .list)
        list = [try elements.decode(Int.self)]
        point = try keys.decode(Int.self, forKey: .point)
      }

      func encode(to encoder: any Encoder) throws {
        var keys = encoder.container(keyedBy: Keys.self)
        try keys.encode(a, forKey: .a)
        try keys.encode(b, forKey: .b)
        var inner = keys.nestedContainer(keyedBy: Keys.self, forKey: .inner)
        try inner.encode(c, forKey: .c)
        var elements = keys.nestedUnkeyedContainer(forKey: .list)
        try elements.encode(contentsOf: list)
        try keys.encode(String(point), forKey: .point)
      }
    }
    let mapping = Mapping<Manual>.codable()
    #expect(try mapping.decode("{}", onto: Manual()) == Manual())
    #expect(try mapping.decode(#"{"inner":{}}"#, onto: Manual(b: nil)) == Manual(b: nil))
    #expect(try mapping.decode(#"{"a":7,"b":null,"inner":{"c":8}}"#, onto: Manual()) == Manual(a: 7, b: nil, c: 8))
  }

  @Test func keptPropertiesAreNeverConverted() throws {
    struct Opaque: Codable, Equatable {
      init() {}
      init(from decoder: any Decoder) throws { throw Refusal() }
      func encode(to encoder: any Encoder) throws { throw Refusal() }
    }
    struct Holder: Codable, Equatable { let id: Int, opaque: Opaque, some: Opaque?, at: Date, ratio: Double }
    let holder = Holder(id: 1, opaque: Opaque(), some: Opaque(), at: .distantFuture + 0.123_456_7, ratio: .infinity)
    #expect(try Mapping.codable().decode(#"{"id":1}"#, onto: holder) == holder)
  }

  @Test func anEnumTakesThePayloadsCase() throws {
    enum Status: Codable, Equatable {
      case open(by: String, rank: Int)
      case closed(reason: String)
    }
    let (mapping, open) = (Mapping<Status>.codable(), Status.open(by: "ann", rank: 1))
    #expect(try mapping.decode(#"{"open":{"rank":2}}"#, onto: open) == .open(by: "ann", rank: 2))
    #expect(try mapping.decode(#"{"closed":{"reason":"r"}}"#, onto: open) == .closed(reason: "r"))
  }
}

@Suite struct UnionTests {
  struct Guest: Codable, Equatable {
    var id: Int?
    var name: String
  }

  struct Member: Codable, Equatable, Identifiable {
    var id: Int?
    var name: String
  }

  @Test func membersWithNoIDAreNotTheSameMember() throws {
    func union<Value>(onto present: [Value]) throws -> [Value] where Value: Codable & Equatable & Sendable {
      try Mapping<Box<[Value]>>.codable { Field(property: "value").assigning(.union) }
        .decode(#"{"value": [{"name": "Bo"}, {"name": "Cy"}, {"id": 1, "name": "Di"}]}"#, onto: Box(value: present))
        .value
    }
    #expect(try union(onto: [Guest(name: "Ann"), Guest(id: 1, name: "D")]).map(\.name) == ["Ann", "Di", "Bo", "Cy"])
    #expect(try union(onto: [Member(name: "Ann"), Member(name: "Bo")]).map(\.name) == ["Ann", "Bo", "Cy", "Di"])
  }
}
