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

  @Test func whatAModelThrowsGetsItsPlace() {
    struct Broken: Encodable {
      func encode(to encoder: any Encoder) throws { throw Refusal() }
    }
    #expect(
      expectFailure(.unencodable, at: "a[0]") { try JSONValue(encoding: ["a": [Broken()]]) }?.underlying is Refusal)
    expectFailure(.unencodable, at: "") { try JSONValue(encoding: Broken()) }
  }
}
