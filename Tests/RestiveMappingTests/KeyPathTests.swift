import Foundation
import RestiveMapping
import Testing

/// What a source gives, by a field and by an override alike.
private func source<Value: Codable & Equatable & Sendable>(
  _ path: String, in text: String, at keyPath: String? = nil, options: MappingOptions = MappingOptions(),
  sourceLocation: SourceLocation = #_sourceLocation
) throws -> Value? {
  let byField = Mapping(Box<Value?>(value: nil)) { Field(path, \.value) }
  let byOverride = Mapping<Box<Value?>>.codable { Field(path, property: "value") }
  let value = try byField.decode(text, at: keyPath, options: options)
  #expect(try byOverride.decode(text, at: keyPath, options: options) == value, sourceLocation: sourceLocation)
  return value.value
}

@Suite struct KeyPathTests {
  let order = """
    {"id": 7, "data": {"token": "t"}, "a.b": 1, "@odata.count": 2, "@type": "Order", "none": [], "nothing": null,
     "lines": [{"n": 2, "price": "0.1", "tags": ["a", "b"], "at": "2024-05-17T09:00+02:00", "name": "oak"},
               {"n": 10, "price": 0.2, "tags": ["b"], "at": "2024-05-17T08:00Z", "name": "ash"}, {"n": 2}]}
    """

  @Test(
    arguments: [
      ("data.token", "t"), ("a.b", 1), (#"a\.b"#, 1), ("@odata.count", 2), ("@type", "Order"), ("lines.1.name", "ash"),
      ("lines.name", ["oak", "ash"]), ("lines.@count", 3), ("none.@count", 0), ("nothing.@count", 0),
      ("lines.@sum.price", 0.3), ("lines.price.@sum", 0.3), ("none.@sum.n", 0), ("lines.@avg.price", 0.15),
      ("lines.@min.n", 2), ("lines.@max.n", 10), ("lines.@min.name", "ash"), ("lines.@max.at", "2024-05-17T08:00Z"),
      ("lines.@unionOfObjects.n", [2, 10, 2]), ("lines.@distinctUnionOfObjects.n", [2, 10]),
      ("lines.@unionOfArrays.tags", ["a", "b", "b"]), ("lines.@distinctUnionOfArrays.tags", ["a", "b"]),
    ] as [(String, JSONValue)])
  func sourcesFindTheirValues(path: String, expected: JSONValue) throws {
    #expect(try source(path, in: order) == expected)
  }

  @Test(arguments: [
    "gone", "gone.x", "nothing.x", "gone.@count", "none.@avg.n", "none.@max.n", "lines.3.n", "@parent.id",
  ])
  func sourcesThatLeadNowhereGiveNil(path: String) throws {
    #expect(try source(path, in: order) == Int?.none)
  }

  @Test func collectedValuesConvert() throws {
    #expect(try source("lines.n", in: order) == ["2", "10", "2"])
    #expect(try source("lines.n", in: order) == Set([2, 10]))
    #expect(try source("lines.@count", in: order) == "3")
  }

  @Test func aPathIntoAScalarIsAnError() {
    expectFailure(.typeMismatch, at: "id", saying: "the number 7") { try source("id.x", in: order) as Int? as Any }
    expectFailure(nil, at: "lines[0].name") { try source("lines.@sum.name", in: order) as Int? as Any }
  }

  @Test func surroundingsAreSources() throws {
    let text = #"{"id": 1, "shelf": {"id": 2, "items": [{"id": 3}, {"id": 4, "lid": {}}]}}"#
    #expect(try source("@parent.id", in: text, at: "shelf.items.1") == 2)
    #expect(try source("@parent.@parent.id", in: text, at: "shelf.items.1") == 1)
    #expect(try source("@root.shelf.id", in: text, at: "shelf.items.1.lid") == 2)
    #expect(try source("@key", in: text, at: "shelf") == "shelf")
    #expect(try source("@metadata.mapping.collectionIndex", in: text, at: "shelf.items.1") == 1)
    #expect(try source("@metadata.mapping.collectionIndex", in: text, at: "shelf.items.1.lid") == Int?.none)
  }

  @Test func metadataIsReadInAnyLetterCase() throws {
    var options = MappingOptions(metadata: ["HTTP": ["ETag": "mine"]])
    options.implicitMetadata = { ["HTTP": ["ETag": "theirs", "Age": "5"]] }
    #expect(try source("@metadata.http.etag", in: "{}", options: options) == "mine")
    #expect(try source("@metadata.HTTP.Age", in: "{}", options: options) == 5)
  }

  @Test func otherSourcesAreTriedWhenTheFirstIsAbsent() throws {
    let options = MappingOptions(metadata: ["note": "last"])
    for mapping in Crate.mappings("note", { $0.orReading("old.memo").orReading("@metadata.note") }) {
      let cases: [(String, String?)] = [
        (#","note":"first","old":{"memo":"second"}"#, "first"), (#","old":{"memo":"second"}"#, "second"), ("", "last"),
        (#","note":null"#, nil),
      ]
      for (members, note) in cases {
        let text = #"{"id":1,"label":"","keepers":[]\#(members)}"#
        #expect(try mapping.decode(text, options: options).note == note)
        #expect(try mapping.decode(text, onto: .stored, options: options).note == note)
      }
      #expect(try mapping.decode("{}", onto: .stored) == .stored)
      #expect(try mapping.text(Crate(note: "n")) == #"{"id":0,"label":"","note":"n","keepers":[]}"#)
    }
  }

  @Test func readOnlySourcesAreLeftOutOfTheInverse() throws {
    let mapping = Mapping(Box(value: 1)) {
      ["a.@count", "@parent.id", "@root.id", "@metadata.x", "data.n", #"data.x\.y"#].map { Field($0, \.value) }
    }
    #expect(try mapping.text(Box(value: 2)) == #"{"data":{"n":2,"x.y":2}}"#)
  }

  @Test func aCallCanStartAtAKeyPath() throws {
    let mapping = Mapping(Box(value: 0)) { Field("n", \.value) }
    #expect(try mapping.decodeAll(Data(order.utf8), at: "lines").map(\.value) == [2, 10, 2])
    #expect(try mapping.decodeAll(Data(order.utf8), at: "lines.1").map(\.value) == [10])
    #expect(try mapping.decodeAll(Data(order.utf8), at: "nothing").isEmpty)
    expectFailure(.missingKey, at: "data.gone") { try mapping.decode(order, at: "data.gone") }
  }

  @Test func keyedObjectsGiveOneModelForEachKeyAndInvert() throws {
    struct Person: Codable, Equatable { var name = "", age = 0 }
    let mappings: [Mapping<Person>] = [
      Mapping(Person()) {
        Field("@key", \.name)
        Field(\.age)
      },
      .codable { Field("@key", property: "name") },
    ]
    let (text, people) = (
      #"{"bo":{"age":5},"ann":{"age":3}}"#, [Person(name: "bo", age: 5), Person(name: "ann", age: 3)]
    )
    for mapping in mappings {
      #expect(try mapping.keyedList.decode(text) == people)
      #expect(try mapping.keyedList.text(people) == text)
    }
    expectFailure(.invalidMapping, saying: "@key") { try Mapping<Person>.codable().keyedList.encode(people) }
  }

  @Test(arguments: [
    ("createdAt", "created_at"), ("htmlURL", "html_url"), ("URLSession", "url_session"), ("labelIDs", "label_ids"),
    ("line2", "line2"), ("line2", "line_2"), ("id", "id"),
  ])
  func snakeCaseSpellsNames(name: String, key: String) throws {
    let mapping = Mapping(Box(value: 0), keys: .snakeCase) { Field(name, \.value) }
    #expect(try mapping.decode(#"{"\#(key)":1}"#).value == 1)
  }

  @Test func aKeyStyleReachesNestedTypesButNotDictionaries() throws {
    enum Action: Codable, Equatable { case openURL(tabIndex: Int) }
    struct Outer: Codable, Equatable { var lastAction = Action.openURL(tabIndex: 1), byName = ["keptAsIs": 1] }
    let styles: [(KeyStyle, String)] = [
      (.snakeCase, #"{"last_action":{"open_url":{"tab_index":1}},"by_name":{"keptAsIs":1}}"#),
      (
        .custom { $0.prefix(1).uppercased() + $0.dropFirst() },
        #"{"LastAction":{"OpenURL":{"TabIndex":1}},"ByName":{"keptAsIs":1}}"#
      ),
    ]
    for (style, text) in styles {
      #expect(try Mapping.codable(keys: style).decode(text) == Outer())
      #expect(try Mapping.codable(keys: style).text(Outer()) == text)
    }
  }
}
