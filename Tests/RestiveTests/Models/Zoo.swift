import Foundation
import Restive

/// A shape of model, with payloads that `JSONDecoder` may or may not read as it.
protocol Specimen: Codable, Equatable, Sendable {
  static func payload(_ make: inout PayloadMaker) -> JSONValue
  /// Whether its keys are in snake case.
  static var isSnakeCase: Bool { get }
  /// Whether a store may refuse some of its values as a nested value, and as the columns of a row.
  static var mayBeRefused: (nested: Bool, asRow: Bool) { get }
}

extension Specimen {
  static var isSnakeCase: Bool { false }
  static var mayBeRefused: (nested: Bool, asRow: Bool) { (false, false) }
}

/// Seeded JSON values, with a liking for text that looks like something else.
struct PayloadMaker {
  var random: SeededGenerator

  mutating func one(of values: JSONValue...) -> JSONValue { values[Int(random.next() % UInt64(values.count))] }
  mutating func int() -> JSONValue { one(of: 0, 1, 2, -7, 1999, 9_007_199_254_740_993) }
  mutating func small() -> JSONValue { one(of: 0, 1, 5, 100) }
  mutating func double() -> JSONValue { one(of: 0.5, -1.25, 19.99, 1e-7, 3) }
  mutating func bool() -> JSONValue { one(of: true, false) }
  mutating func word() -> JSONValue { one(of: "a", "Ann", "日本", "x y") }
  mutating func date() -> JSONValue { one(of: "2024-06-01T12:00:00Z", "1970-01-01T00:00:00Z", "2001-01-01T00:00:00Z") }

  mutating func text() -> JSONValue {
    one(of: "", "007", "7", "1.10", "true", "y", "null", "nan", "[1]", "{}", "\"q\"", "é\n", "1e3", "-0", " 5")
  }

  mutating func scalar() -> JSONValue {
    [one(of: 2, -7, 1999), double(), bool(), text(), text()][Int(random.next() % 5)]
  }

  mutating func list(_ element: (inout PayloadMaker) -> JSONValue) -> JSONValue {
    JSONValue((0..<random.next() % 4).map { _ in element(&self) })
  }

  mutating func anything(depth: Int = 3) -> JSONValue {
    switch depth == 0 ? 0 : random.next() % 4 {
    case 1: list { $0.anything(depth: depth - 1) }
    case 2: ["a": anything(depth: depth - 1), "b": anything(depth: depth - 1)]
    default: one(of: scalar(), scalar(), .null)
    }
  }

  /// An object that may lack any of these members, or have `null` for it.
  mutating func some(of object: JSONValue) -> JSONValue {
    JSONValue(members: (object.members ?? []).compactMap { [nil, ($0.key, .null), $0, $0][Int(random.next() % 4)] })
  }
}

enum Zoo {
  static let all: [any Specimen.Type] = [
    Scalars.self, Widths.self, Optionals.self, Texts.self, Dates.self, Foundations.self, Lists.self, Grids.self,
    Sets.self, Dictionaries.self, NumberKeys.self, RawEnums.self, CaseEnum.self, Nested.self, Tree.self, Generic.self,
    Renamed.self, Wrapped.self, Ranges.self, SnakeKeys.self, SnakeNumbers.self, SnakeDynamic.self, Defaults.self,
    Flattened.self, Tuple.self, Tagged.self, Untagged.self, KeyedKinds.self, TextFirst.self, BothKinds.self,
    ListKinds.self, OneOrMany.self, ListOfKinds.self, Anything.self, Lossy.self, Supers.self, Subclassed.self,
    AddedKey.self, DateAsText.self, DateParsed.self, NumberAsText.self, Trimmed.self, Cents.self, Forgetful.self,
    FlagOrCount.self, DateOrNumber.self,
  ]
}

// MARK: Synthesized conformances

extension Zoo {
  struct Scalars: Specimen {
    var count: Int, ratio: Double, flag: Bool, name: String
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["count": make.int(), "ratio": make.double(), "flag": make.bool(), "name": make.text()]
    }
  }

  struct Widths: Specimen {
    var byte: UInt8, short: Int16?, huge: UInt64, single: Float
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      [
        "byte": make.small(), "short": make.int(), "huge": make.one(of: 1, JSONValue(UInt64.max)),
        "single": make.double(),
      ]
    }
  }

  struct Optionals: Specimen {
    var count: Int?, name: String?, flags: [Bool]?
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.some(of: ["count": make.int(), "name": make.text(), "flags": make.list { $0.bool() }])
    }
  }

  struct Texts: Specimen {
    struct Code: Codable, Equatable, RawRepresentable { var rawValue: String }
    var code: Code, codes: [Code]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["code": make.text(), "codes": make.list { $0.text() }]
    }
  }

  struct Dates: Specimen {
    var start: Date, others: [Date]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["start": make.date(), "others": make.list { $0.date() }]
    }
  }

  struct Foundations: Specimen {
    var link: URL, token: UUID, bytes: Data, price: Decimal
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      [
        "link": make.one(of: "https://example.com/a?b=c", "a/b"), "token": "E621E1F8-C36C-495A-93FC-0C247A3E6E5F",
        "bytes": make.one(of: "", "AAEC"), "price": make.one(of: 0, 0.25, -100, 19.5),
      ]
    }
  }

  struct Lists: Specimen {
    var names: [String], gaps: [Int?]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["names": make.list { $0.text() }, "gaps": make.list { $0.one(of: 1, .null) }]
    }
  }

  struct Grids: Specimen {
    var rows: [[Double]]
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["rows": make.list { $0.list { $0.double() } }] }
  }

  struct Sets: Specimen {
    var tags: Set<String>
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["tags": make.one(of: [], [make.text()], ["a", "a"])]
    }
  }

  struct Dictionaries: Specimen {
    var byName: [String: [String]]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["byName": ["a_b": make.list { $0.text() }, "": make.list { $0.word() }]]
    }
  }

  struct NumberKeys: Specimen {
    var byNumber: [Int: String]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["byNumber": ["1": make.text(), "-2": make.text()]]
    }
  }

  struct RawEnums: Specimen {
    enum Level: Int, Codable { case low, high }
    enum Code: String, Codable {
      case seven = "7"
      case bond = "007"
    }
    var level: Level, code: Code?
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["level": make.one(of: 0, 1), "code": make.one(of: "7", "007", .null)]
    }
  }

  enum CaseEnum: Specimen {
    case none
    case text(String)
    case pair(left: Int, right: String?)
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.one(of: ["none": [:]], ["text": ["_0": make.text()]], ["pair": ["left": make.int(), "right": make.text()]])
    }
  }

  struct Nested: Specimen {
    var inner: Scalars, others: [Optionals]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["inner": Scalars.payload(&make), "others": make.list(Optionals.payload)]
    }
  }

  struct Tree: Specimen {
    var name: String, children: [Tree]
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      [
        "name": make.text(),
        "children": make.list { ["name": $0.text(), "children": [["name": $0.text(), "children": []]]] },
      ]
    }
  }

  struct Generic: Specimen {
    struct Box<Value: Codable & Equatable & Sendable>: Codable, Equatable { var value: Value }
    var text: Box<String>, list: Box<[Int]>
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["text": ["value": make.text()], "list": ["value": make.list { $0.int() }]]
    }
  }

  struct Renamed: Specimen {
    enum CodingKeys: String, CodingKey {
      case kind = "@type"
      case dotted = "a.b"
    }
    var kind: String, dotted: Int
    var transient: Int = 3
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["@type": make.text(), "a.b": make.int()] }
  }

  struct Wrapped: Specimen {
    @propertyWrapper struct Nullable: Codable, Equatable {
      var wrappedValue: String?
      init(from decoder: any Decoder) throws { wrappedValue = try decoder.singleValueContainer().decode(String?.self) }
      func encode(to encoder: any Encoder) throws { try wrappedValue.encode(to: encoder) }
    }
    @Nullable var note: String?
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["note": make.one(of: make.text(), .null)] }
  }

  struct Ranges: Specimen {
    var span: ClosedRange<Int>
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["span": [make.small(), make.small()]] }
  }

  struct SnakeKeys: Specimen {
    var pageSize: Int?, htmlUrl: String?
    static var isSnakeCase: Bool { true }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      let keys = [
        make.one(of: "page_size", "pageSize", "PAGE_SIZE", "page__size", "pagesize"),
        make.one(of: "html_url", "HTML_URL", "htmlURL"),
      ]
      return JSONValue(members: zip(keys, [make.int(), make.word()]).map { ($0.string ?? "", $1) })
    }
  }

  struct SnakeNumbers: Specimen {
    var iso6391: String?, change24H: Int?, address1Line2: String?
    static var isSnakeCase: Bool { true }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.some(of: ["iso_639_1": make.word(), "change_24h": make.int(), "address1_line_2": make.word()])
    }
  }
}
