import Foundation
import RestiveMapping

let seeds: [String] = [
  #"{"id":7,"name":"a\n\u00f6\ud83d\ude00表","ratio":-1.5e3,"price":"0.10","is_on":"yes","kind":{"big":{"size":1}}}"#,
  #"{"id":"1","made_at":"2024-05-17T09:30:15Z","counts":{"a":[1,2]},"parts":[{"id":2},null,{"id":3,"parts":[]}]}"#,
  #"[{"id":1,"meta":{"tags":["x"]},"parts":[{"id":2.0,"ratio":3}]},true,false,null,[[]],{},"",18446744073709551616]"#,
  "\u{FEFF} {\r\n\t\"id\" : -0 }",
]

struct Record: Codable, Equatable, Sendable {
  enum Kind: Codable, Equatable {
    case small
    case big(size: UInt8)
  }

  var id: Int = 0
  var name: String?
  var ratio: Double?
  var price: Decimal?
  var isOn: Bool?
  var kind: Kind?
  var madeAt: Date?
  var counts: [String: Set<Int16>]?
  var parts: [Record]?

  static let byCodable: Mapping<Record> = .codable(keys: .snakeCase)

  static let byFields: Mapping<Record> = Mapping(Record(), keys: .snakeCase) {
    Field(\.id).required()
    [Field(\.name), Field(\.ratio), Field(\.price), Field(\.isOn), Field(\.kind), Field(\.madeAt), Field(\.counts)]
    Field("parts", \.parts, mapping: byFields.list)
  }

  static let byPaths: Mapping<Record> = Mapping(Record()) {
    Field("@parent.id", \.id).defaulting(to: 1)
    Field("meta.tags.@max", \.name)
    Field("parts.@avg.ratio", \.ratio)
    Field("parts.@sum.id", \.price)
    Field("parts.@distinctUnionOfObjects", \.parts, mapping: byPaths.list).assigning(.union)
  }
}

func check(_ input: Data) throws {
  guard let value = try unlessRefused({ try JSONValue(parsing: input) }) else {
    _ = try unlessRefused { try Record.byCodable.decode(input) }
    return
  }
  let text = value.serialized()
  let again = try JSONValue(parsing: text)
  require(
    again == value && again.hashValue == value.hashValue && again.serialized() == text, "a value survives its text")

  var results: [[Record]?] = []
  for mapping in [Record.byCodable, Record.byFields, Record.byPaths] {
    let strict = try unlessRefused { try mapping.decodeAll(input) }
    let tolerant = try unlessRefused { try mapping.decodeAll(input, options: MappingOptions(isTolerant: true)) }
    require(strict == nil || strict == tolerant, "tolerance changes nothing in a good payload")
    _ = try unlessRefused { try mapping.decode(input, onto: Record(id: 1, kind: .big(size: 2), parts: [Record()])) }
    _ = try unlessRefused { try mapping.list.encode(tolerant ?? []) }
    results.append(strict)
  }
  require(results[0] == results[1], "both kinds of mapping agree")
}
