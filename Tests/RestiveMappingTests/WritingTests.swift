import Foundation
import RestiveMapping
import Testing

@Suite struct WritingTests {
  let stored = Crate.stored
  let bare = Crate(id: 1, label: "x")

  @Test(arguments: Crate.mappings()) func nilIsLeftOutUnlessAskedFor(mapping: Mapping<Crate>) throws {
    #expect(try mapping.text(bare) == #"{"id":1,"label":"x","keepers":[]}"#)
    #expect(
      try mapping.sendingNull().text(bare)
        == #"{"id":1,"label":"x","note":null,"weight":null,"owner":null,"keepers":[]}"#)
  }

  @Test func fieldsChooseWhatIsSent() throws {
    let cases: [(String, (Field<Crate>) -> Field<Crate>, String)] = [
      ("note", { $0.sendingNil(as: .null) }, #""label":"x","note":null"#),
      ("weight", { $0.sendingNil(as: 0) }, #""label":"x","weight":0"#),
      ("label", { $0.sending(as: "meta.title") }, #""meta":{"title":"x"}"#),
      ("label", { $0.sending { $0.label.uppercased() } }, #""label":"X""#),
    ]
    for (name, adjust, middle) in cases {
      for mapping in Crate.mappings(name, adjust) {
        #expect(try mapping.text(bare) == #"{"id":1,\#(middle),"keepers":[]}"#)
      }
    }
    for mapping in Crate.mappings("note", { $0.readOnly() }) { #expect(try mapping.encode(stored)["note"] == nil) }
  }

  @Test func aSendOnlyFieldIsComputedAndNeverRead() throws {
    let field = Field<Box<Int>>(sending: "meta.twice") { $0.value * 2 }
    let byFields = Mapping(Box(value: 0)) { [Field("meta.n", \.value), field] }
    for mapping in [byFields, .codable { [Field("meta.n", property: "value"), field] }] {
      #expect(try mapping.text(Box(value: 2)) == #"{"meta":{"n":2,"twice":4}}"#)
      #expect(try mapping.decode(#"{"meta":{"n":2,"twice":9}}"#).value == 2)
    }
  }

  @Test(arguments: Crate.mappings()) func aPatchHoldsOnlyWhatChanged(mapping: Mapping<Crate>) throws {
    func patch(_ change: (inout Crate) -> Void) throws -> String {
      try mapping.encode(stored.with(change), changedFrom: stored).description
    }
    #expect(try patch { $0.note = nil } == #"{"note":null}"#)
    #expect(try patch { $0.isStarred = false } == "{}")
    #expect(try patch { $0.owner?.email = nil } == #"{"owner":{"email":null}}"#)
    #expect(try patch { $0.owner?.id = 2 } == #"{"owner":{"id":2,"email":"a@x"}}"#)
    #expect(try patch { $0.keepers.append(Member(id: 2)) } == #"{"keepers":[{"id":1},{"id":2}]}"#)
  }

  @Test func aPatchClearsADottedKeyAndNotItsEnvelope() throws {
    for mapping in Crate.mappings("note", { $0.sending(as: "meta.note") }) {
      let cleared = stored.with { $0.note = nil }
      #expect(try mapping.encode(cleared, changedFrom: stored) == ["meta": ["note": .null]])
      #expect(try mapping.encode(cleared, changedFrom: cleared) == [:])
    }
  }

  @Test func anObjectCanBeSentAsItsIdAndClearedWithZero() throws {
    for mapping in Crate.mappings("owner", { $0.sending { $0.owner?.id }.sendingNil(as: 0) }) {
      #expect(try mapping.encode(stored)["owner"] == 1)
      #expect(try mapping.encode(stored.with { $0.owner = nil }, changedFrom: stored) == ["owner": 0])
      #expect(try mapping.decode(#"{"owner":{"id":7}}"#, onto: stored).owner == Member(id: 7))
    }
  }

  @Test func aKeyIsNeverWrittenTwice() throws {
    struct Twice: Encodable {
      let count: Int
      func encode(to encoder: any Encoder) throws {
        var keys = encoder.container(keyedBy: AnyCodingKey.self)
        for index in 0..<count { try keys.encode(index, forKey: AnyCodingKey(intValue: index)) }
        try keys.encode("last", forKey: AnyCodingKey(intValue: count - 1))
      }
    }
    for count in [1, 70] {
      let members = try #require(try JSONValue(encoding: Twice(count: count)).members)
      #expect(members.count == count && members.last?.value == "last")
    }
    let mapping = Mapping(Box(value: 0)) { [Field("a", \.value), Field("a", \.value)] }
    #expect(try mapping.text(Box(value: 1)) == #"{"a":1}"#)
  }

  /// Encodes itself by a closure.
  private struct Script: Encodable {
    let run: (any Encoder) throws -> Void
    func encode(to encoder: any Encoder) throws { try run(encoder) }
  }

  /// What a script writes between two other values, which it must leave alone.
  private func text(_ run: @escaping (any Encoder) throws -> Void) throws -> String {
    let neighbour = Script { try 0.encode(to: $0) }
    let text = try JSONValue(encoding: [neighbour, Script(run: run), neighbour]).description
    #expect(text.hasPrefix("[0,") && text.hasSuffix(",0]"))
    return String(text.dropFirst(3).dropLast(3))
  }

  private func key(_ name: String) -> AnyCodingKey { AnyCodingKey(stringValue: name) }

  @Test func containersMayBeFilledInAnyOrder() throws {
    let written = try text { encoder in
      var outer = encoder.container(keyedBy: AnyCodingKey.self)
      try outer.encode(["a\n"], forKey: key("first"))
      var list = outer.nestedUnkeyedContainer(forKey: key("list"))
      var inner = list.nestedContainer(keyedBy: AnyCodingKey.self)
      let parent = outer.superEncoder()
      try outer.encode(1.5, forKey: key("last"))
      try list.encode(list.count)
      try inner.encode(true, forKey: key("late"))
      try "b\"".encode(to: parent)
    }
    #expect(written == #"{"first":["a\n"],"list":[{"late":true},1],"super":"b\"","last":1.5}"#)
  }

  @Test func aValueThatFailsLeavesNoTrace() throws {
    let written = try text { encoder in
      var object = encoder.container(keyedBy: AnyCodingKey.self)
      try? object.encode([1, Double.nan], forKey: key("a"))
      try object.encode(1, forKey: key("b"))
      try? object.encode(["c": Double.nan], forKey: key("c"))
    }
    #expect(written == #"{"b":1}"#)
  }

  @Test func anEncoderMayBeUsedInsideItsOwnValueOrTooLate() throws {
    var kept: (any UnkeyedEncodingContainer)?
    let written = try text { encoder in
      var list = encoder.unkeyedContainer()
      try list.encode(Script { kept = $0.unkeyedContainer() })
      try kept?.encode("lost")
      try list.encode(
        Script { [list] inner in
          var (outer, own) = (list, inner.unkeyedContainer())
          try own.encode(1)
          try outer.encode("between")
          try own.encode(2)
        })
    }
    #expect(written == #"[[],"between",[1,2]]"#)
  }

  @Test func keysOfEveryLengthAreWrittenWhole() throws {
    let names = (0...40).map { String("abcdefghijklmnopqrstuvwxyz0123456789ABCDE".prefix($0)) } + ["q\"", "größe"]
    let written = try text { encoder in
      var object = encoder.container(keyedBy: AnyCodingKey.self)
      for name in names { try object.encode(0, forKey: key(name)) }
    }
    #expect(try json(written).members?.map(\.key) == names)
  }

  @Test func aWrittenValueIsATreeLikeAnyOther() throws {
    var written = try JSONValue(encoding: ["b": [1], "a": []])
    let copy = written
    written["c"] = "x"
    #expect(written.description == #"{"a":[],"b":[1],"c":"x"}"# && copy == ["b": [1], "a": []])
    let deep = (0..<600).reduce(JSONValue(7)) { inner, _ in [inner] }
    #expect(try (0..<600).reduce(JSONValue(encoding: deep)) { outer, _ in outer?[0] } == 7)
  }

  @Test func whatAModelThrowsGetsItsPlace() {
    struct Broken: Encodable {
      func encode(to encoder: any Encoder) throws { throw Refusal() }
    }
    #expect(
      expectFailure(.unencodable, at: "a[0]") { try JSONValue(encoding: ["a": [Broken()]]) }?.underlying is Refusal)
    expectFailure(.unencodable, at: "") { try JSONValue(encoding: Broken()) }
  }
}
