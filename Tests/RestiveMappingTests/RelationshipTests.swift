import Foundation
import RestiveMapping
import Testing

@Suite struct RelationshipTests {
  struct Folder: Mappable, Equatable {
    var name: String = ""
    var parentName: String?
    var children: [Folder] = []

    static let mapping: Mapping<Folder> = Mapping(Folder()) {
      Field("title", \.name)
      Field("@parent.title", \.parentName)
      Field(\.children)
    }
  }

  @Test func aModelCanReferToItself() throws {
    let text = #"{"title":"a","children":[{"title":"b","children":[]}]}"#
    let folder = Folder(name: "a", children: [Folder(name: "b", parentName: "a")])
    #expect(try Folder.mapping.decode(text) == folder)
    #expect(try Folder.mapping.text(folder) == text)
  }

  @Test func aSourceThatLeadsBackToItselfIsRefused() {
    struct Loop: Mappable {
      var all: [Loop] = []
      static var mapping: Mapping<Loop> { Mapping(Loop()) { Field("@root", \.all) } }
      static var fresh: Mapping<Loop> { Mapping(Loop()) { Field("", \.all, mapping: Loop.fresh) } }
    }
    expectFailure(.invalidMapping, saying: "leads back") { try Loop.mapping.decode("{}") }
    expectFailure(.invalidMapping, saying: "leads back") { try Loop.fresh.decode("{}") }
  }

  @Test func aNestedMappableIsReadByItsOwnMappingInsideCodable() throws {
    struct Tag: Codable, Mappable, Hashable {
      var text = ""
      static let mapping: Mapping<Tag> = Mapping(Tag()) { Field("label.en", \.text) }
    }
    struct Post: Codable, Equatable { var one: Tag, some: Tag?, set: Set<Tag>, named: [String: [Tag]] }
    let (tag, wire) = (Tag(text: "x"), #"{"label":{"en":"x"}}"#)
    let post = Post(one: tag, some: tag, set: [tag], named: ["k": [tag]])
    let text = #"{"one":\#(wire),"some":\#(wire),"set":[\#(wire)],"named":{"k":[\#(wire)]}}"#
    #expect(try read(text) == post)
    #expect(try JSONValue(encoding: post).description == text)
  }

  struct Address: Codable, Equatable { var street: String, city: String }
  struct Shop: Codable, Equatable { var name: String, address: Address? }
  static let address: Mapping<Address> = Mapping(Address(street: "", city: "")) {
    Field(\.street).required()
    Field(\.city)
  }

  @Test(arguments: [
    Mapping(Shop(name: "", address: nil)) {
      Field(\.name)
      Field("", \.address, mapping: address)
    },
    .codable { Field("", property: "address") },
  ])
  func aRelationshipWithNoSourceReadsTheSameObject(mapping: Mapping<Shop>) throws {
    let (text, shop) = (
      #"{"name":"n","street":"s","city":"c"}"#, Shop(name: "n", address: Address(street: "s", city: "c"))
    )
    #expect(try mapping.decode(text) == shop)
    #expect(try mapping.text(shop) == text)
    #expect(try mapping.decode(#"{"name":"n"}"#).address == nil)
    #expect(try mapping.decode(#"{"name":"n"}"#, onto: shop) == shop)
    #expect(try mapping.decode(#"{"city":"d"}"#, onto: shop).address == Address(street: "s", city: "d"))
    expectFailure(.missingKey, at: "street") { try mapping.decode(#"{"name":"n","city":"c"}"#) }
  }

  @Test func observersOfAPropertyRun() throws {
    struct Watched {
      var count = 0 { didSet { doubled = 2 * count } }
      var doubled = 0
      var inner = Box(value: "")
    }
    let mapping = Mapping(Watched()) {
      Field("count", \.count)
      Field("text", \.inner.value)
    }
    let watched = try mapping.decode(#"{"count":2,"text":"x"}"#)
    #expect(watched.doubled == 4 && watched.inner.value == "x")
  }
}

@Suite struct DynamicMappingTests {
  enum Shape: Equatable, Mappable {
    case circle(Int)
    case square(Int)

    static let circles: Mapping<Shape> = Mapping(Box(value: 0)) { Field("radius", \.value) }
      .embedded {
        .circle($0.value)
      } extract: {
        if case .circle(let size) = $0 { Box(value: size) } else { nil }
      }
    static let squares: Mapping<Shape> = Mapping(Box(value: 0)) { Field("side", \.value) }
      .embedded {
        .square($0.value)
      } extract: {
        if case .square(let size) = $0 { Box(value: size) } else { nil }
      }
    static let mapping: Mapping<Shape> = .dynamic(on: "meta.kind", ["circle": circles, 4: squares, "circle": squares])
  }

  @Test func aDiscriminatorChoosesBothWays() throws {
    let text = #"[{"meta":{"kind":"circle"},"radius":1},{"meta":{"kind":4},"side":2}]"#
    #expect(try [Shape].mapping.decode(text) == [.circle(1), .square(2)])
    #expect(try [Shape].mapping.text([.circle(1), .square(2)]) == text)
  }

  @Test func noChoiceSkipsAnElementButFailsATarget() throws {
    let odd = #"{"meta":{"kind":"blob"}}"#
    #expect(try [Shape].mapping.decode(#"[\#(odd),{},{"meta":{"kind":"4"}}]"#) == [.square(0)])
    #expect(try [String: Shape].mapping.decode(#"{"a":\#(odd)}"#).isEmpty)
    #expect(try Shape?.mapping.decode(odd) == nil)
    expectFailure(.noMatch) { try Shape.mapping.decode(odd, onto: .circle(1)) }
    #expect(try Mapping.dynamic(on: "kind", [:], otherwise: Shape.squares).decode(odd) == .square(0))
  }

  @Test func aMergeKeepsTheValueOfTheSameCaseOnly() throws {
    #expect(try Shape.mapping.decode(#"{"meta":{"kind":"circle"}}"#, onto: .circle(3)) == .circle(3))
    #expect(try Shape.mapping.decode(#"{"meta":{"kind":4}}"#, onto: .circle(3)) == .square(0))
  }

  @Test func closuresChoose() throws {
    let mapping = Mapping<Shape>.dynamic {
      $0["radius"] != nil ? Shape.circles : $0["side"] != nil ? Shape.squares : nil
    } writing: {
      $0 == .circle(1) ? Shape.circles : nil
    }
    #expect(try mapping.list.decode(#"[{"side":2},{},{"radius":1}]"#) == [.square(2), .circle(1)])
    #expect(try mapping.text(.circle(1)) == #"{"radius":1}"#)
    expectFailure(.noMatch, at: "[1]") { try mapping.list.encode([.circle(1), .square(1)]) }
  }
}
