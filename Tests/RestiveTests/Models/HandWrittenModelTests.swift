import Foundation
import Restive
import RestiveTesting
import Testing

/// Hand-written conformances where they meet conversions, merges, tolerance and the store.
@Suite struct HandWrittenModelTests {
  private struct Parcel: Storable, Equatable {
    static let table: StoreTable<Parcel> = StoreTable("parcels")
    var id: Int
    var sender: Sender?
    var code: Zoo.Kind
    var weight: Int

    init(from decoder: any Decoder) throws {
      let keys = try decoder.keys
      sender = try keys.decodeIfPresent(Sender.self, forKey: "sender")
      id = try keys.decode(Int.self, forKey: "id")
      code = try (try? .whole(keys.decode(Int.self, forKey: "code"))) ?? .text(keys.decode(String.self, forKey: "code"))
      weight = (try? keys.decode(Int.self, forKey: "weight")) ?? -1
    }
  }

  private struct Sender: Storable, Equatable {
    static let table: StoreTable<Sender> = StoreTable("senders")
    var id: Int
    var tags: [String]
  }

  private struct Page: Codable, Mappable {
    var parcels: [Parcel]
    var total: Int
  }

  private static let parcels: JSONValue = [
    ["id": "1", "code": "00501", "weight": "12", "sender": ["id": "9", "tags": "lone"]],
    ["id": 2, "code": 501, "weight": "heavy", "sender": ["id": 9, "tags": ["lone"]]],
    ["id": "3", "code": "7", "weight": 3],
  ]

  @Test func conversionsStayBesideATypeThatTriesKinds() async throws {
    let store = try ObjectStore.inMemory()
    let page = try await store.importJSON(
      Page.self, from: (["parcels": Self.parcels, "total": "3"] as JSONValue).serialized())
    #expect(page.total == 3 && page.parcels.map(\.id) == [1, 2, 3] && page.parcels.map(\.weight) == [12, -1, 3])
    #expect(page.parcels.map(\.code) == [.text("00501"), .whole(501), .text("7")])
    #expect(page.parcels[0].sender == Sender(id: 9, tags: ["lone"]))
    #expect(try await store.fetch(Parcel.all) == page.parcels)

    try await store.importJSON(Parcel.self, from: Data(#"{"id": "2", "code": "0042", "weight": "5"}"#.utf8))
    let merged = try await store.find(Parcel.self, id: 2)
    #expect(merged?.code == .text("0042") && merged?.weight == 5 && merged?.sender?.id == 9)
  }

  @Test func aSecondReadingSkipsAndReportsNothingTwice() throws {
    let events = Locked<[String]>([])
    let options = MappingOptions(isTolerant: true) { event in
      if [.skippedElement, .mappedObject].contains(event.kind) {
        events.withLock { $0.append("\(event.kind) \(event.path)") }
      }
    }
    let payload: JSONValue = ["parcels": JSONValue([["id": "x"]] + (Self.parcels.array ?? [])), "total": "3"]
    #expect(try Page.mapping.decode(payload.serialized(), options: options).parcels.map(\.id) == [1, 2, 3])
    let heard = events.withLock { $0 }
    #expect(heard.count == Set(heard).count && heard.count { $0.contains("skipped") } == 1)
  }

  @Test func aLossyListKeepsTheElementsThatConvert() throws {
    let body = #"{"items": [{"count": "7", "ratio": 1, "flag": "y", "name": 5}, {"count": "x"}]}"#
    let lossy = try Mapping<Zoo.Lossy>.codable().decode(Data(body.utf8))
    #expect(lossy.items == [Zoo.Scalars(count: 7, ratio: 1, flag: true, name: "5")])
  }

  @Test func aConvertingInitializerIsRefusedByNameHoweverLateItShows() async throws {
    struct Product: Storable {
      static let table: StoreTable<Product> = StoreTable("products")
      var id: Int
      var price: Double
      init(from decoder: any Decoder) throws {
        id = try decoder.keys.decode(Int.self, forKey: "id")
        price = try decoder.keys.decode(Double.self, forKey: "price") / 100
      }
    }
    let store = try ObjectStore.inMemory()
    let body = JSONValue((1...300).map { ["id": JSONValue($0), "price": $0 == 299 ? 1999 : 0] })
    let error = await #expect(throws: StoreError.self) {
      try await store.importJSON([Product].self, from: body.serialized())
    }
    #expect(error?.code == .invalidModel && error?.description.contains(#""price""#) == true)
    #expect(error?.description.contains("Transform") == true && error?.description.contains("19.99") == false)
    #expect(try await store.count(Product.all) == 0)
  }

  @Test func everySavedObjectIsTried() async throws {
    struct Review: Storable {
      static let table: StoreTable<Review> = StoreTable("reviews")
      var id: Int
      var stars: Int
      init(id: Int, stars: Int) { (self.id, self.stars) = (id, stars) }
      init(from decoder: any Decoder) throws {
        id = try decoder.keys.decode(Int.self, forKey: "id")
        stars = min(try decoder.keys.decode(Int.self, forKey: "stars"), 5)
      }
    }
    let store = try ObjectStore.inMemory()
    try await store.save((1...40).map { Review(id: $0, stars: 3) })
    let error = await #expect(throws: StoreError.self) { try await store.save(Review(id: 41, stars: 6)) }
    #expect(error?.code == .invalidModel && error?.description.contains(#""stars""#) == true)
  }

  @Test func aSaveMayBeTrimmedOrGivenADefault() async throws {
    struct Tag: Storable, Equatable {
      static let table: StoreTable<Tag> = StoreTable("tags")
      var id: Int = 1
      var name: String = " Swift "
      var color: String?
      var aliases: [String] = ["b", "a", "b"]
      init() {}
      init(from decoder: any Decoder) throws {
        name = try decoder.keys.decode(String.self, forKey: "name").trimmingCharacters(in: .whitespaces).lowercased()
        color = try decoder.keys.decodeIfPresent(String.self, forKey: "color") ?? "grey"
        aliases = try decoder.keys.decode(Set<String>.self, forKey: "aliases").sorted()
      }
    }
    let store = try ObjectStore.inMemory()
    try await store.save(Tag())
    let tag = try #require(await store.find(Tag.self, id: 1))
    #expect(tag.name == "swift" && tag.color == "grey" && tag.aliases == ["a", "b"])
  }

  private struct Greeting: Storable, Equatable {
    struct Part: Codable, Equatable {
      var language: String
      init(from decoder: any Decoder) throws { language = try Greeting.language(in: decoder.userInfo) }
      func encode(to encoder: any Encoder) throws {
        try encoder.put(Greeting.language(in: encoder.userInfo), "language")
      }
    }
    static let table: StoreTable<Greeting> = StoreTable("greetings")
    static let key: CodingUserInfoKey? = CodingUserInfoKey(rawValue: "language")
    var id: Int
    var part: Part

    static func language(in userInfo: [CodingUserInfoKey: Any]) throws -> String {
      guard let language = key.flatMap({ userInfo[$0] }) as? String else { throw CancellationError() }
      return language
    }
  }

  @Test func userInfoReachesModelsOnTheWireAndInTheStore() async throws {
    let (key, stub) = (try #require(Greeting.key), StubTransport())
    stub.on(nil, "/greeting", reply: .json(#"{"id": 1, "part": {}}"#))
    let store = try ObjectStore.inMemory { $0.userInfo = [key: "sv"] }
    let manager = try ObjectManager(
      client: RESTClient(baseURL: URL(string: "https://example.com"), transport: stub), store: store
    ) {
      APIConventions { $0.userInfo = [key: "sv"] }
    }
    let greeting = try await manager.load(Greeting.self, from: "greeting")
    #expect(try await store.fetch(Greeting.all) == [greeting] && greeting.part.language == "sv")
    #expect(try manager.router.body(for: greeting)["part"] == ["language": "sv"])

    var options = MappingOptions()
    options.userInfo = [key: "fi"]
    let body = Data(#"{"id": 1, "part": {}}"#.utf8)
    #expect(try Greeting.mapping.decode(body, onto: greeting, options: options).part.language == "fi")
    #expect(try Greeting.mapping.encode(greeting, userInfo: [key: "da"])["part"] == ["language": "da"])
  }

  @Test func aTypeThatIsOnlyDecodableHasAMapping() throws {
    struct Plain: Decodable, Mappable { let id: Int }
    struct Receipt: Decodable, Mappable {
      static let mapping: Mapping<Receipt> = .codable(keys: .snakeCase) { Field("shop.name", property: "shop") }
      let lineCount: Int
      let shop: String
      let plain: Plain
    }
    let receipt = try Receipt.mapping.decode(
      Data(#"{"line_count": 2, "shop": {"name": "A"}, "plain": {"id": 3}}"#.utf8))
    #expect(receipt.lineCount == 2 && receipt.shop == "A" && receipt.plain.id == 3)
    #expect(#expect(throws: MappingError.self) { try Receipt.mapping.encode(receipt) }?.code == .invalidMapping)
  }

  @Test func dataAndNonFiniteNumbersFollowTheirRules() throws {
    struct Sample: Codable, Equatable {
      var bytes: Data = Data([0xFB, 0xFF])
      var limits: [Double] = [-.infinity, 1.5]
      var top: Float? = .infinity
    }
    let written: JSONValue = ["bytes": "-_8", "limits": ["-Infinity", 1.5], "top": "Infinity"]
    let blank = Sample(bytes: Data(), limits: [], top: nil)
    let fields = Mapping(blank) {
      Field(\.bytes)
      Field(\.limits)
      Field(\.top)
    }
    for mapping in [Mapping<Sample>.codable(), fields] {
      let ruled = mapping.data(.base64URL).nonFiniteNumbers(.text())
      #expect(try ruled.encode(Sample()) == written && ruled.decode(written.serialized()) == Sample())
      #expect(try mapping.data(.byteList).encode(Sample(limits: [], top: nil))["bytes"] == [251, 255])
      #expect(throws: MappingError.self) { try mapping.encode(Sample()) }
    }
    let nan = try Mapping<[Double]>.codable().nonFiniteNumbers(.text(nan: "n/a")).decode(Data(#"["n/a", "2"]"#.utf8))
    #expect(nan[0].isNaN && nan[1] == 2)
  }

  @Test func outputCanBeSortedAndPretty() throws {
    let value: JSONValue = ["b": [1, ["z": .null, "a": []]], "a": "é"]
    #expect(value.serialized([]) == value.serialized())
    var formats = FormatRegistry.standard
    formats["application/json"] = .json(layout: .sortedKeys)
    #expect(
      try String(decoding: formats.encode(value, as: .json), as: UTF8.self) == #"{"a":"é","b":[1,{"a":[],"z":null}]}"#)
    let pretty = String(
      decoding: JSONValue(members: [("b", [1, 2]), ("a", [:])]).serialized(.prettyPrinted), as: UTF8.self)
    #expect(pretty == "{\n  \"b\": [\n    1,\n    2\n  ],\n  \"a\": {}\n}")
  }

  @Test func anOverrideAndAFieldReadEverySnakeCaseSpelling() throws {
    struct Quote: Codable, Equatable {
      var change24H: Int = 0
      var pageSize: Int = 0
    }
    let fields = Mapping(Quote(), keys: .snakeCase) {
      Field(\.change24H)
      Field(\.pageSize)
    }
    for mapping in [fields, .codable(keys: .snakeCase) { Field(property: "change24H").defaulting(to: 9) }] {
      #expect(try mapping.decode(Data(#"{"change_24h": 3, "pageSize": 20}"#.utf8)) == Quote(change24H: 3, pageSize: 20))
    }
  }
}
