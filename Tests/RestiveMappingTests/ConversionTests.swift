import Foundation
import RestiveMapping
import Testing

/// Checks that both kinds of mapping convert each input alike. `nil` stands for an error.
private func check<Value: Codable & Equatable & Sendable>(
  blank: Value, _ cases: [(String, Value?)], sourceLocation: SourceLocation = #_sourceLocation
) {
  for mapping in Box.mappings(blank: blank) {
    for (input, expected) in cases {
      let text = #"{"value":\#(input)}"#
      if let expected {
        #expect((try? mapping.decode(text).value) == .some(expected), "\(input)", sourceLocation: sourceLocation)
      } else {
        expectFailure(nil, at: "value", sourceLocation: sourceLocation) { try mapping.decode(text) }
      }
    }
  }
}

@Suite struct ConversionTests {
  @Test func integersAreExact() {
    check(
      blank: 0,
      [
        (#""42""#, 42), (#""-17""#, -17), (#"7.0"#, 7), (#""9007199254740993""#, 9_007_199_254_740_993), (#"7.5"#, nil),
        (#""12kg""#, nil), (#""9223372036854775808""#, nil), (#"{"n": 1}"#, nil),
        ("9223372036854775807", Int.max), ("-9223372036854775808", Int.min), ("-9223372036854775809", nil),
        ("9007199254740993.0", 9_007_199_254_740_993), ("1e3", 1000), ("1200e-2", 12), ("1e-1", nil), ("1e19", nil),
        ("1e999999999999", nil), (#"" +7 ""#, 7), (#""""#, nil), (#""-""#, nil), (#""0x10""#, nil), ("true", nil),
        ("null", nil), ("[1]", nil), (#""\u0037""#, 7),
      ])
    check(blank: UInt8(0), [("255", 255), ("256", nil), ("-1", nil), ("-0", 0)])
    check(blank: Int64(0), [("9007199254740993", 9_007_199_254_740_993)])
    check(blank: UInt64(0), [("18446744073709551615", UInt64.max), ("18446744073709551616", nil)])
    if #available(macOS 15, iOS 18, tvOS 18, watchOS 11, visionOS 2, *) {
      check(blank: Int128(0), [("-170141183460469231731687303715884105728", Int128.min)])
    }
  }

  @Test func fractionsAreNearestOrExact() {
    check(
      blank: 0.0,
      [
        (#""2.75""#, 2.75), (#"3"#, 3), (#""heavy""#, nil), ("0.1", 0.1),
        ("1.7976931348623157e308", Double.greatestFiniteMagnitude),
        ("5e-324", Double.leastNonzeroMagnitude), ("1e309", nil), (#""NaN""#, nil), (#""inf""#, nil), (#"".5""#, 0.5),
      ])
    check(blank: Float(0), [("0.1", 0.1), ("1e39", nil)])
    check(
      blank: Decimal(0),
      [
        (#""19.99""#, Decimal(string: "19.99")), (#"0.1"#, Decimal(string: "0.1")), (#""cheap""#, nil),
        ("12345678901234567890.123456789012345678", Decimal(string: "12345678901234567890.123456789012345678")),
        ("-1.5e3", -1500), ("0." + String(repeating: "7", count: 45), nil), ("1e400", nil),
      ])
  }

  @Test func booleansAreReadInTheirUsualSpellings() {
    check(
      blank: false,
      [
        (#""true""#, true), (#""NO""#, false), (#""y""#, true), (#"1"#, true), (#""0""#, false), (#""maybe""#, nil),
        (#""T""#, true), (#""Yes""#, true), (#""f""#, false), (#""N""#, false),
        (#""FALSE""#, false), ("0", false), ("2", nil), ("null", nil),
      ])
  }

  @Test func scalarsBecomeText() {
    check(
      blank: "",
      [
        (#"404"#, "404"), (#"true"#, "true"), (#""007""#, "007"), ("false", "false"), ("1.50", "1.50"), ("{}", nil),
        ("null", nil),
      ])
  }

  @Test func textBecomesURLsDataAndIdentifiers() {
    check(
      blank: URL(filePath: "/"),
      [
        (#""https://depot.example/a%20b?x=1""#, URL(string: "https://depot.example/a%20b?x=1")), (#"12"#, nil),
        (#""""#, nil),
      ])
    check(blank: Data(), [(#""AQID""#, Data([1, 2, 3])), (#""*""#, nil)])
    let id = UUID()
    check(blank: UUID(), [("\"\(id.uuidString.lowercased())\"", id), (#""7""#, nil)])
  }

  @Test func emptyTextIsNilForOptionalsOtherThanText() {
    check(blank: Date?.some(.now), [(#""""#, .some(nil)), ("null", .some(nil))])
    check(blank: Int?.some(1), [(#""""#, .some(nil)), (#""4""#, 4), (#""x""#, nil)])
    check(blank: Double?.some(1), [(#""""#, .some(nil))])
    check(blank: UInt16?.some(1), [(#""""#, .some(nil))])
    check(blank: String?.none, [(#""""#, "")])
  }

  @Test func collectionsTakeLoneValuesAndNull() {
    check(blank: [9], [("3", [3]), ("null", []), ("[]", []), (#"["1",2]"#, [1, 2])])
    check(blank: Set([9]), [("[1,2,1]", [1, 2]), ("3", [3])])
    check(blank: [Int?](), [("[1,null]", [1, nil])])
    check(blank: [Box<Int>](), [(#"[null,{"value":1}]"#, [Box(value: 1)]), (#"{"value":1}"#, [Box(value: 1)])])
    check(blank: [1: "x"], [(#"{"7":"a","7":"b"}"#, [7: "a"]), ("[]", [:]), ("3", nil)])
    check(blank: [String: Box<Int>](), [(#"{"a":null,"b":{"value":1}}"#, ["b": Box(value: 1)])])
    expectFailure(.typeMismatch, at: "[1]") { try read("[1,null]", as: [Int].self) }
  }

  @Test func rawValuesBecomeEnums() {
    enum Level: Int, Codable {
      case low = 1
      case high
    }
    enum State: String, Codable, OpenEnum {
      case open, unknown
      static var fallback: State { .unknown }
    }
    check(blank: Level.low, [("2", .high), (#""2""#, .high), ("3", nil), ("null", nil)])
    check(blank: State.open, [(#""open""#, .open), (#""merged""#, .unknown), ("7", .unknown), ("{}", nil)])
  }

  @Test func valuesThatJSONCannotSpellAreRefusedWithTheirPlace() {
    for mapping in Box.mappings(blank: [0.0]) {
      expectFailure(.unencodable, at: "value[1]") { try mapping.encode(Box(value: [1, .nan])) }
    }
    expectFailure(.unencodable) { try JSONValue(encoding: Decimal.nan) }
    expectFailure(.unencodable) { try JSONValue(encoding: Date(timeIntervalSince1970: .infinity)) }
  }

  @Test func transformsWorkBothWaysAndOnOptionalsAndLists() throws {
    struct Order: Codable, Equatable {
      var price: Double = 0
      var tip: Double?
      var extras: [Double] = []
    }
    let cents = Transform<Double>(from: Int.self) { cents in
      guard cents >= 0 else { throw Refusal() }
      return Double(cents) / 100
    } encode: {
      Int($0 * 100)
    }
    let mappings: [Mapping<Order>] = [
      Mapping(Order()) {
        Field("price", \.price, using: cents)
        Field("tip", \.tip, using: cents)
        Field("extras", \.extras, using: cents)
      },
      .codable { ["price", "tip", "extras"].map { Field(property: $0, using: cents) } },
    ]
    let (text, order) = (#"{"price":250,"tip":50,"extras":[100]}"#, Order(price: 2.5, tip: 0.5, extras: [1]))
    for mapping in mappings {
      #expect(try mapping.decode(text) == order)
      #expect(try mapping.text(order) == text)
      #expect(try mapping.decode(#"{"tip":null}"#, onto: order) == Order(price: 2.5, extras: [1]))
      let error = expectFailure(.invalidValue, at: "extras[0]") { try mapping.decode(#"{"price":1,"extras":[-1]}"#) }
      #expect(error?.underlying is Refusal)
    }
  }

  @Test func aCheckboxIsOnOrOff() {
    check(blank: false, [(#""on""#, true), (#""OFF""#, false)])
  }

  @Test func emptyTextIsNilForAnOptionalThatHasNoValueForIt() throws {
    enum Size: String, Codable { case small }
    enum Level: Int, Codable { case low }
    enum Answer: String, Codable { case blank = "" }
    check(blank: UUID?.some(UUID()), [(#""""#, .some(nil)), (#""x""#, nil)])
    check(blank: Size?.some(.small), [(#""""#, .some(nil)), (#""huge""#, nil)])
    check(blank: Level?.some(.low), [(#""""#, .some(nil))])
    check(blank: Answer?.none, [(#""""#, .blank)])
    check(blank: Size.small, [(#""""#, nil)])
    check(blank: [Size?](), [(#"["", "small"]"#, [nil, .small])])
    expectFailure(nil, at: "[0]") { try read(#"[""]"#, as: [UUID].self) }
    #expect(try Mapping<Box<Size?>>.codable().decode(#"{"value":""}"#, onto: Box(value: .small)).value == nil)
  }
}

@Suite struct DateTests {
  @Test(
    arguments: [
      (#""1970-01-01T00:00:00Z""#, 0),
      (#""2024-05-17T09:30:15Z""#, 1_715_938_215),
      (#""2024-05-17T09:30:15.125Z""#, 1715938215.125),
      (#""2024-05-17T11:30:15+02:00""#, 1_715_938_215),
      (#""2024-05-17T04:30:15-0500""#, 1_715_938_215),
      (#""2024-05-17T09:30Z""#, 1_715_938_200),
      (#""2024-05-17T09:30:15""#, 1_715_938_215),
      (#""2024-02-29""#, 1_709_164_800),
      (#""1965-11-03T12:00:00Z""#, -131_284_800),
      (#"1715938215"#, 1_715_938_215),
      (#""1715938215""#, 1_715_938_215),
      (#""Fri, 17 May 2024 09:30:15 GMT""#, 1_715_938_215),
      (#""/Date(1715938215000+0200)/""#, 1_715_938_215),
      (#""2031-03-09T08:15:30Z""#, 1_930_810_530), (#""2031-03-09T08:15:30.5Z""#, 1930810530.5),
      (#""2031-03-09T10:15:30.250000+02:00""#, 1930810530.25), (#""2024-05-17 09:30:15 +0000""#, 1_715_938_215),
      (#""2024-05-17t09:30:15,5z""#, 1715938215.5), (#""20240517T093015Z""#, 1_715_938_215),
      (#""2024-05-17T10:30:15+01""#, 1_715_938_215), (#""2024-05-17T09:30:15.125000000000000Z""#, 1715938215.125),
      (#""0001-01-01T00:00:00Z""#, -62_135_596_800), (#""2016-12-31T23:59:60Z""#, 1_483_228_800),
      (#""Friday, 17-May-24 09:30:15 GMT""#, 1_715_938_215), (#""Fri May 17 09:30:15 2024""#, 1_715_938_215),
      (#""2024/06/01""#, 1_717_200_000), (#""2024/05/17 09:30:15""#, 1_715_938_215), (#""1 Jun 2024""#, 1_717_200_000),
      (#""JUNE 1, 2024""#, 1_717_200_000), (#""01-Jun-2024""#, 1_717_200_000),
      (#""May 17, 2024 09:30:15""#, 1_715_938_215),
      (#""Fri May 17 11:30:15 +0200 2024""#, 1_715_938_215), (#""\/Date(-1000)\/""#, -1),
      ("1715938215.5", 1715938215.5),
      (#"" 2024-02-29 ""#, 1_709_164_800), (#""2000-02-29""#, 951_782_400),
      (#""20240601""#, 1_717_200_000), (#""202406010800""#, 1_717_228_800), (#""20240601080001""#, 1_717_228_801),
      (#""99991231""#, 253_402_214_400), (#""31536000""#, 31_536_000), (#""0""#, 0), ("2024", 2024),
      (#""2024-06-01T10:00+02:00[Europe/Paris]""#, 1_717_228_800),
      (#""2024-06-01T10:00[Europe/Paris]""#, 1_717_228_800),
      (#""2024-06-01T08:00:00Z[!Asia/Tokyo][u-ca=japanese]""#, 1_717_228_800),
      (#""2024-06-01T08:00[UTC]""#, 1_717_228_800),
      (#""2024-06-01T10:00+02:00[Mars/Olympus]""#, 1_717_228_800), (#""2024-06-01T10:00[+02:00]""#, 1_717_228_800),
      (#""Sat, 01 Jun 2024 04:00:00 EDT""#, 1_717_228_800), (#""Sat, 01 Jun 2024 00:00 PST""#, 1_717_228_800),
      (#""1 Jun 24 02:00 CST""#, 1_717_228_800), (#""Sat, 1 Jun 2024 10:00:00 +0200 (CEST)""#, 1_717_228_800),
    ] as [(String, Double)])
  func usualSpellingsAreRead(input: String, seconds: Double) {
    check(blank: Date(), [(input, Date(timeIntervalSince1970: seconds))])
  }

  @Test(arguments: [
    "04/05/2017", "2023-02-29", "soon", "", "1900-02-29", "2024-13-01", "2024-04-31", "2024-00-10", "2024-05-17T25:00Z",
    "2024-05-17T09:60Z", "2024-05-17T09:30:15+25:00", "2024-05-17T09:30:15Zx", "2024-05-17T", "1715938215000",
    "01.06.2024", "1 Jun 24", "31 June 2024", "1 Ju 2024", "2024/13/01", "June 1, 2024 9:30 pm",
    "Fri, 31 Feb 2024 09:30:15 GMT", "/Date()/", "/Date(9223372036854775807)/", "1e300", "May", "1 - - -",
    "2024", "2024.06", "20240601.0", "202406", "2024153", "20241301", "01062024", "202406012500",
    "2024-06-01T10:00[Mars/Olympus]",
    "2024-06-01T10:00+05:00[!Europe/Paris]", "2024-03-31T02:30[Europe/Paris]", "2024-06-01T10:00Z[",
    "2024-06-01T10:00Z[]",
    "2024-06-01T10:00Z[!x=y]", "Sat, 01 Jun 2024 04:00:00 A", "Sat, 01 Jun 2024 04:00:00 IST",
    "Sat Jun 01 08:00:00 CST 2024", "9999-12-31T24:00:00-23:59",
  ])
  func impossibleAndAmbiguousDatesAreErrors(text: String) {
    check(blank: Date(), [("\"\(text)\"", nil)])
  }

  @Test(
    arguments: [
      (0, "1970-01-01T00:00:00Z"), (1715938215.125, "2024-05-17T09:30:15.125Z"), (-0.25, "1969-12-31T23:59:59.750Z"),
      (1715938215.000123, "2024-05-17T09:30:15.000123Z"), (59.9999999, "1970-01-01T00:01:00Z"),
      (-62_135_596_800, "0001-01-01T00:00:00Z"), (253_402_300_799, "9999-12-31T23:59:59Z"),
    ] as [(Double, String)])
  func datesAreWrittenInUTC(seconds: Double, text: String) throws {
    #expect(try JSONValue(encoding: Date(timeIntervalSince1970: seconds)).string == text)
  }

  @Test func aNumberThatSpellsADayIsNoTimestamp() {
    check(blank: Date(), [("20240601", nil), ("20240601.0", nil), ("202406010800", nil)])
  }

  @Test(arguments: [
    ("9999-12-31T23:59:59.9999999Z", "9999-12-31T23:59:59.999999Z"),
    ("9999-12-31T23:59:59.999999", "9999-12-31T23:59:59.999999Z"),
    ("9999-12-31T23:59:59-08:00", "9999-12-31T23:59:59-08:00"),
    ("9999-12-31T23:59:59.9999999-23:59", "9999-12-31T23:59:59.999999-23:59"),
    ("0000-01-01T00:00:00+01:30", "0000-01-01T00:00:00+01:30"),
  ])
  func theFirstAndLastDatesCanBeSentBack(text: String, written: String) throws {
    let date = try JSONValue(text).decode(as: Date.self)
    #expect(try JSONValue(encoding: date).string == written)
    #expect(try JSONValue(written).decode() == date)
  }

  @Test func theLastDateStaysInItsYearInEverySpelling() throws {
    let never = Box(value: try JSONValue("9999-12-31T23:59:59.9999999Z").decode(as: Date.self))
    #expect(try Mapping.codable().dates(.epochMilliseconds).text(never) == #"{"value":253402300799999}"#)
    #expect(try Mapping.codable().dates(.formatted("yyyy-MM-dd")).text(never) == #"{"value":"9999-12-31"}"#)
  }

  @Test(
    arguments: [
      ("2023-09-03", "yyyy-MM-dd", "America/Santiago", "2023-09-03T04:00:00Z"),
      ("04/11/2018", "dd/MM/yyyy", "America/Sao_Paulo", "2018-11-04T03:00:00Z"),
      ("2024-01-10 08:30:00.25", "yyyy-MM-dd HH:mm:ss", "Asia/Tokyo", "2024-01-09T23:30:00.250Z"),
      ("1 Jun 2024", "HH:mm dd/MM/yyyy", "Asia/Tokyo", "2024-05-31T15:00:00Z"),
      ("2024-01-10T08:30:00+01:00", "dd/MM/yyyy", "Asia/Tokyo", "2024-01-10T07:30:00Z"),
      ("2024-03-10 02:30", "yyyy-MM-dd HH:mm", "America/New_York", nil),
      ("2011-12-30", "yyyy-MM-dd", "Pacific/Apia", nil),
      ("01/06/24", "dd/MM/yyyy", "UTC", nil),
    ] as [(String, String, String, String?)])
  func aGivenZoneAlwaysApplies(text: String, pattern: String, zone: String, expected: String?) throws {
    let mapping = Mapping<Box<Date>>.codable().dates(
      .formatted(pattern, timeZone: try #require(TimeZone(identifier: zone))))
    let date = try? mapping.decode(#"{"value":"\#(text)"}"#).value
    #expect(try date.map { try JSONValue(encoding: $0).string } == expected.map(Optional.some))
  }

  @Test func theCalendarAgreesWithFoundations() throws {
    var random = SeededGenerator(state: 1)
    for _ in 0..<500 {
      // From 1653 on, after Foundation's calendar has left the Julian one.
      let date = Date(timeIntervalSince1970: Double(random.below(260_000_000_000) - 10_000_000_000))
      #expect(try JSONValue(encoding: date).string == date.ISO8601Format())
      #expect(try JSONValue(date.ISO8601Format()).decode() == date)
    }
  }

  @Test func otherSpellingsAreOptIn() throws {
    let date = Box(value: Date(timeIntervalSince1970: 1_491_343_200))
    let zone = try #require(TimeZone(secondsFromGMT: 7200))
    for mapping in Box.mappings(blank: Date()) {
      let spellings: [(Transform<Date>, String)] = [
        (.epochMilliseconds, "1491343200000"), (.epochSeconds, "1491343200"),
        (.formatted("MM/dd/yyyy", timeZone: zone), #""04/05/2017""#),
      ]
      for (transform, text) in spellings {
        #expect(try mapping.dates(transform).decode(#"{"value":\#(text)}"#) == date)
        #expect(try mapping.dates(transform).text(date) == #"{"value":\#(text)}"#)
      }
      #expect(try mapping.dates(.formatted("MM/dd/yyyy")).decode(#"{"value":"2017-04-04T22:00Z"}"#) == date)
    }
  }

  @Test func aWrongDateInAPatternOfDigitsIsNoCountOfSeconds() {
    let mapping = Mapping<Box<Date>>.codable().dates(.formatted("yyyyMMddHH"))
    #expect(throws: MappingError.self) { try mapping.decode(#"{"value":"2024063125"}"#) }
  }

  @Test func aFieldsTransformOutranksTheMappings() throws {
    let mapping = Mapping<Box<Date>>.codable { Field(property: "value", using: .epochSeconds) }
      .dates(.epochMilliseconds)
    #expect(try mapping.decode(#"{"value":5}"#).value == Date(timeIntervalSince1970: 5))
  }
}
