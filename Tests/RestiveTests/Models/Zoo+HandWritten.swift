import Foundation
import Restive

/// A key of any name.
struct AnyKey: CodingKey, ExpressibleByStringLiteral {
  let stringValue: String
  var intValue: Int? { nil }

  init(stringValue: String) { self.stringValue = stringValue }
  init(stringLiteral: String) { stringValue = stringLiteral }
  init?(intValue: Int) { nil }
}

extension Decoder {
  var keys: KeyedDecodingContainer<AnyKey> { get throws { try container(keyedBy: AnyKey.self) } }
}

extension Encoder {
  func put(_ value: some Encodable, _ key: AnyKey) throws {
    var keys = container(keyedBy: AnyKey.self)
    try keys.encode(value, forKey: key)
  }
}

extension Zoo {
  /// Any JSON value, read by trying each kind in turn.
  indirect enum Kind: Codable, Equatable {
    case null
    case flag(Bool)
    case whole(Int)
    case number(Double)
    case text(String)
    case list([Kind])
    case object([String: Kind])

    init(from decoder: any Decoder) throws {
      let value = try decoder.singleValueContainer()
      self =
        try value.decodeNil()
        ? .null
        : (try? .flag(value.decode(Bool.self))) ?? (try? .whole(value.decode(Int.self)))
          ?? (try? .number(value.decode(Double.self))) ?? (try? .list(value.decode([Kind].self)))
          ?? (try? .object(value.decode([String: Kind].self))) ?? .text(value.decode(String.self))
    }

    func encode(to encoder: any Encoder) throws {
      var value = encoder.singleValueContainer()
      switch self {
      case .null: try value.encodeNil()
      case .flag(let flag): try value.encode(flag)
      case .whole(let whole): try value.encode(whole)
      case .number(let number): try value.encode(number)
      case .text(let text): try value.encode(text)
      case .list(let list): try value.encode(list)
      case .object(let object): try value.encode(object)
      }
    }
  }

  struct Anything: Specimen {
    var value: Kind
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["value": make.anything()] }
  }

  struct SnakeDynamic: Specimen {
    var names: [String]
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      names = try keys.decodeIfPresent([String].self, forKey: "names") ?? keys.allKeys.map(\.stringValue).sorted()
    }
    static var isSnakeCase: Bool { true }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.some(of: ["first_name": 1, "iso_639_1": 1, "_lead_and_trail_": 1, "ALL_CAPS": 1, "camelCase": 1])
    }
  }

  struct Defaults: Specimen {
    var title: String, tags: [String], isOn: Bool
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      title = try keys.decodeIfPresent(String.self, forKey: "title") ?? "Untitled"
      tags = (try? keys.decode([String].self, forKey: "tags")) ?? []
      isOn =
        try keys.contains("isOn") && !keys.decodeNil(forKey: "isOn") ? keys.decode(Bool.self, forKey: "isOn") : true
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.some(of: ["title": make.text(), "tags": make.list { $0.text() }, "isOn": make.bool()])
    }
  }

  struct Flattened: Specimen {
    var city: String
    init(from decoder: any Decoder) throws {
      city = try decoder.keys.nestedContainer(keyedBy: AnyKey.self, forKey: "address").decode(
        String.self, forKey: "city")
    }
    func encode(to encoder: any Encoder) throws {
      var keys = encoder.container(keyedBy: AnyKey.self)
      var address = keys.nestedContainer(keyedBy: AnyKey.self, forKey: "address")
      try address.encode(city, forKey: "city")
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["address": ["city": make.text()]] }
  }

  struct Tuple: Specimen {
    var time: Int, code: String
    init(from decoder: any Decoder) throws {
      var list = try decoder.keys.nestedUnkeyedContainer(forKey: "point")
      (time, code) = (try list.decode(Int.self), try list.decode(String.self))
    }
    func encode(to encoder: any Encoder) throws { try encoder.put([Kind.whole(time), .text(code)], "point") }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["point": [make.int(), make.text()]] }
  }

  enum Tagged: Specimen {
    case plain(Scalars)
    case sparse(Optionals)
    init(from decoder: any Decoder) throws {
      let isPlain = try decoder.keys.decode(String.self, forKey: "type") == "plain"
      self = try isPlain ? .plain(Scalars(from: decoder)) : .sparse(Optionals(from: decoder))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .plain(let value): try value.encode(to: encoder)
      case .sparse(let value): try value.encode(to: encoder)
      }
      try encoder.put({ if case .plain = self { "plain" } else { "sparse" } }(), "type")
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      var payload = Scalars.payload(&make)
      payload["type"] = make.one(of: "plain", "sparse")
      return payload
    }
  }

  enum Untagged: Specimen {
    struct ByNumber: Codable, Equatable { var code: Int }
    struct ByText: Codable, Equatable { var code: String }
    case number(ByNumber)
    case text(ByText)
    init(from decoder: any Decoder) throws {
      let value = try decoder.singleValueContainer()
      self = try (try? .number(value.decode(ByNumber.self))) ?? .text(value.decode(ByText.self))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .number(let value): try value.encode(to: encoder)
      case .text(let value): try value.encode(to: encoder)
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["code": make.one(of: make.int(), make.text())] }
  }

  struct KeyedKinds: Specimen {
    var value: Kind
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      value =
        try (try? .whole(keys.decode(Int.self, forKey: "value")))
        ?? (try? .number(keys.decode(Double.self, forKey: "value")))
        ?? .text(keys.decode(String.self, forKey: "value"))
    }
    func encode(to encoder: any Encoder) throws {
      switch value {
      case .whole(let whole): try encoder.put(whole, "value")
      case .number(let number): try encoder.put(number, "value")
      case .text(let text): try encoder.put(text, "value")
      default: break
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["value": make.one(of: make.int(), make.double(), make.text(), make.text())]
    }
  }

  struct TextFirst: Specimen {
    var text: String?, number: Double?
    init(from decoder: any Decoder) throws {
      text = try? decoder.keys.decode(String.self, forKey: "value")
      if text == nil { number = try decoder.keys.decode(Double.self, forKey: "value") }
    }
    func encode(to encoder: any Encoder) throws {
      if let text { try encoder.put(text, "value") } else { try encoder.put(number, "value") }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["value": make.one(of: make.double(), make.text())] }
  }

  struct BothKinds: Specimen {
    var text: String?, whole: Int?
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      (text, whole) = (try? keys.decode(String.self, forKey: "value"), try? keys.decode(Int.self, forKey: "value"))
    }
    func encode(to encoder: any Encoder) throws {
      if let text { try encoder.put(text, "value") } else { try encoder.put(whole, "value") }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["value": make.one(of: make.int(), make.text())] }
  }

  struct ListKinds: Specimen {
    var values: [Kind] = []
    init(from decoder: any Decoder) throws {
      var list = try decoder.keys.nestedUnkeyedContainer(forKey: "values")
      while !list.isAtEnd {
        values.append(
          try (try? .flag(list.decode(Bool.self))) ?? (try? .whole(list.decode(Int.self)))
            ?? (try? .number(list.decode(Double.self))) ?? .text(list.decode(String.self)))
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["values": make.list { $0.one(of: $0.scalar(), 1) }]
    }
  }

  enum OneOrMany: Specimen {
    case many([String])
    case one(String)
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      self = try (try? .many(keys.decode([String].self, forKey: "to"))) ?? .one(keys.decode(String.self, forKey: "to"))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .many(let names): try encoder.put(names, "to")
      case .one(let name): try encoder.put(name, "to")
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["to": make.one(of: make.text(), make.list { $0.word() })]
    }
    // In a column, the text "[1]" is also a list.
    static var mayBeRefused: (nested: Bool, asRow: Bool) { (false, true) }
  }

  enum ListOfKinds: Specimen {
    case numbers([Int])
    case texts([String])
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      self =
        try (try? .numbers(keys.decode([Int].self, forKey: "ids"))) ?? .texts(keys.decode([String].self, forKey: "ids"))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .numbers(let ids): try encoder.put(ids, "ids")
      case .texts(let ids): try encoder.put(ids, "ids")
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["ids": make.one(of: make.list { $0.int() }, ["007", "7"], make.list { $0.text() })]
    }
  }

  struct Lossy: Specimen {
    struct Skipped: Decodable { init(from decoder: any Decoder) {} }
    var items: [Scalars] = []
    init(from decoder: any Decoder) throws {
      var list = try decoder.keys.nestedUnkeyedContainer(forKey: "items")
      while !list.isAtEnd {
        if let item = try? list.decode(Scalars.self) { items.append(item) } else { _ = try list.decode(Skipped.self) }
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["items": make.list { $0.one(of: Scalars.payload(&$0), ["count": "x"], 5) }]
    }
  }

  struct Supers: Specimen {
    var motto: String?
    init(from decoder: any Decoder) throws { motto = try String?(from: decoder.keys.superDecoder(forKey: "motto")) }
    func encode(to encoder: any Encoder) throws {
      var keys = encoder.container(keyedBy: AnyKey.self)
      try motto.encode(to: keys.superEncoder(forKey: "motto"))
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { make.some(of: ["motto": make.text()]) }
  }

  struct Subclassed: Specimen {
    var base: Scalars, extra: String
    init(from decoder: any Decoder) throws {
      (base, extra) = (
        try Scalars(from: decoder.keys.superDecoder()), try decoder.keys.decode(String.self, forKey: "extra")
      )
    }
    func encode(to encoder: any Encoder) throws {
      var keys = encoder.container(keyedBy: AnyKey.self)
      try keys.encode(extra, forKey: "extra")
      try base.encode(to: keys.superEncoder())
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["extra": make.text(), "super": Scalars.payload(&make)]
    }
  }

  struct AddedKey: Specimen {
    var whole: Scalars, kind: String
    init(from decoder: any Decoder) throws {
      whole = try decoder.singleValueContainer().decode(Scalars.self)
      kind = try decoder.keys.decode(String.self, forKey: "type")
    }
    func encode(to encoder: any Encoder) throws {
      var value = encoder.singleValueContainer()
      try value.encode(whole)
      try encoder.put(kind, "type")
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { Tagged.payload(&make) }
  }

  struct DateAsText: Specimen {
    var premiere: Date?
    init(from decoder: any Decoder) throws {
      let isBlank = (try? decoder.keys.decode(String.self, forKey: "premiere"))?.isEmpty ?? true
      premiere = isBlank ? nil : try decoder.keys.decode(Date.self, forKey: "premiere")
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      make.some(of: ["premiere": make.one(of: make.date(), "")])
    }
  }

  struct DateParsed: Specimen {
    var start: Date, end: Date?, count: Int
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      start = try Date(keys.decode(String.self, forKey: "start"), strategy: .iso8601)
      count = Int(try keys.decode(String.self, forKey: "count")) ?? -1
      end = try keys.decodeIfPresent(String.self, forKey: "end").flatMap { try? Date($0, strategy: .iso8601) }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue {
      ["start": make.date(), "end": make.one(of: make.date(), .null), "count": make.one(of: "7", "0")]
    }
  }

  struct NumberAsText: Specimen {
    var price: Double
    init(from decoder: any Decoder) throws {
      price = Double(try decoder.keys.decode(String.self, forKey: "price")) ?? -1
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["price": make.one(of: "19.99", "0", "7")] }
  }

  struct Trimmed: Specimen {
    var name: String?
    init(from decoder: any Decoder) throws {
      let given = try decoder.keys.decode(String?.self, forKey: "name")?.trimmingCharacters(in: .whitespaces)
      name = given?.isEmpty == false ? given?.lowercased() : nil
    }
    func encode(to encoder: any Encoder) throws { try encoder.put(name, "name") }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["name": make.one(of: make.text(), " Ann ", .null)] }
  }

  // MARK: Types that cannot keep some of their values

  struct Cents: Specimen {
    var price: Double
    init(from decoder: any Decoder) throws { price = try decoder.keys.decode(Double.self, forKey: "price") / 100 }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["price": make.int()] }
    static var mayBeRefused: (nested: Bool, asRow: Bool) { (true, true) }
  }

  struct Forgetful: Specimen {
    var name: String, createdBy: String?
    init(from decoder: any Decoder) throws {
      name = try decoder.keys.decode(String.self, forKey: "name")
      createdBy = try decoder.keys.decodeIfPresent(String.self, forKey: "created_by")
    }
    func encode(to encoder: any Encoder) throws { try encoder.put(name, "name") }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["name": make.word(), "created_by": make.word()] }
    static var mayBeRefused: (nested: Bool, asRow: Bool) { (true, true) }
  }

  enum FlagOrCount: Specimen {
    case count(Int)
    case flag(Bool)
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      self =
        try (try? .count(keys.decode(Int.self, forKey: "edited"))) ?? .flag(keys.decode(Bool.self, forKey: "edited"))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .count(let count): try encoder.put(count, "edited")
      case .flag(let flag): try encoder.put(flag, "edited")
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["edited": make.one(of: make.int(), make.bool())] }
    static var mayBeRefused: (nested: Bool, asRow: Bool) { (false, true) }
  }

  enum DateOrNumber: Specimen {
    case number(Double)
    case date(Date)
    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      self = try (try? .number(keys.decode(Double.self, forKey: "at"))) ?? .date(keys.decode(Date.self, forKey: "at"))
    }
    func encode(to encoder: any Encoder) throws {
      switch self {
      case .number(let number): try encoder.put(number, "at")
      case .date(let date): try encoder.put(date, "at")
      }
    }
    static func payload(_ make: inout PayloadMaker) -> JSONValue { ["at": make.one(of: make.double(), make.date())] }
    static var mayBeRefused: (nested: Bool, asRow: Bool) { (true, true) }
  }
}
