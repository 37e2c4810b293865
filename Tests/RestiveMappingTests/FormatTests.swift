import Foundation
import RestiveMapping
import Testing

private func body(_ text: String, as type: MediaType, in encoding: String.Encoding = .utf8) throws -> JSONValue {
  try FormatRegistry.standard.decode(try #require(text.data(using: encoding)), as: type)
}

@Suite struct FormTests {
  @Test(arguments: [
    (#"{}"#, ""),
    (#"{"count": 3, "name": "oak"}"#, "count=3&name=oak"),
    (#"{"note": ""}"#, "note="),
    (#"{"note": "keep dry"}"#, "note=keep%20dry"),
    (#"{"sum": "1+1=2&more"}"#, "sum=1%2B1%3D2%26more"),
    (#"{"town": "Århus"}"#, "town=%C3%85rhus"),
    (#"{"full name": "x"}"#, "full%20name=x"),
    (#"{"code": "a-b_c.d~e"}"#, "code=a-b_c.d~e"),
    (#"{"delta": -4, "weight": 2.5}"#, "delta=-4&weight=2.5"),
    (#"{"sizes": ["s", "l", "m"]}"#, "sizes%5B%5D=s&sizes%5B%5D=l&sizes%5B%5D=m"),
    (#"{"crate": {"id": 7, "wood": "oak"}}"#, "crate%5Bid%5D=7&crate%5Bwood%5D=oak"),
    (
      #"{"rows": [{"n": 1, "q": 2}, {"n": 3, "q": 4}]}"#,
      "rows%5B%5D%5Bn%5D=1&rows%5B%5D%5Bq%5D=2&rows%5B%5D%5Bn%5D=3&rows%5B%5D%5Bq%5D=4"
    ),
    (#"{"team": "r&d + ops=100%"}"#, "team=r%26d%20%2B%20ops%3D100%25"), (#"{"a": null, "b": true}"#, "a=&b=true"),
  ])
  func parametersAreEscapedAndNested(parameters: String, expected: String) throws {
    #expect(try URLFormStyle().encode(json(parameters)) == expected)
  }

  @Test func listsAndBooleansHaveStyles() throws {
    let value: JSONValue = ["a": ["x,y", true]]
    #expect(try URLFormStyle(arrays: .repeated, booleans: .digits).encode(value) == "a=x%2Cy&a=1")
    #expect(try URLFormStyle(arrays: .commas).encode(value) == "a=x%2Cy,true")
    expectFailure(.unencodable) { try URLFormStyle().encode([1]) }
  }

  @Test(
    arguments: [
      ("a=1&a=2&k=&s=x+y%2B&flag\r\n", ["a": ["1", "2"], "k": "", "s": "x y+", "flag": ""]), ("", [:]),
      ("a[]=1&b[c]=2&b%5Bd%5D=3", ["a": ["1"], "b": ["c": "2", "d": "3"]]), ("p=100%&a[=1", ["p": "100%", "a[": "1"]),
      ("r[][n]=1&r[][q]=2&r[][n]=3", ["r": [["n": "1", "q": "2"], ["n": "3"]]]), ("\u{FEFF}a=b=c", ["a": "b=c"]),
    ] as [(String, JSONValue)])
  func formsAreRead(text: String, expected: JSONValue) throws {
    #expect(try body(text, as: .form) == expected)
  }

  @Test(arguments: ["a=1&a[b]=2", "a[b]=2&a=1", "a=%FF"])
  func contradictoryFormsAreRefused(text: String) {
    expectFailure(.malformed) { try URLFormStyle.decode(text) }
  }

  @Test func parametersKeepTheirOrderAndSortDictionaries() throws {
    let absent: Int? = nil
    var parameters: Parameters = ["z": 1, "gone": absent, "d": ["b": 1, "a": 2], "n": JSONValue.null]
    parameters["at"] = Date(timeIntervalSince1970: 0)
    #expect(
      try parameters.merging(["z": "later"]).json().description
        == #"{"z":"later","d":{"a":2,"b":1},"n":null,"at":"1970-01-01T00:00:00Z"}"#)
  }
}

@Suite struct RegistryTests {
  @Test func textIsReadInItsCharset() throws {
    let (text, city): (String, JSONValue) = (#"{"city":"Malmö"}"#, ["city": "Malmö"])
    #expect(try body("\u{FEFF}" + text, as: .json) == city)
    #expect(try body(text, as: "application/json; charset=ISO-8859-1", in: .isoLatin1) == city)
    #expect(try body("\u{FEFF}" + text, as: "application/json; charset=ISO-8859-1") == city)
    #expect(try body(text, as: "application/vnd.depot+json") == city)
    #expect(try body(text, as: #"Application/JSON ; Charset="UTF-8""#) == city)
    expectFailure(.malformed) { try body(text, as: "application/json; charset=utf-8", in: .isoLatin1) }
    expectFailure(.malformed) { try body(text, as: "application/json; charset=us-ascii") }
    expectFailure(.unsupportedFormat, saying: "klingon") { try body(text, as: "application/json; charset=klingon") }
  }

  @Test(
    arguments: [
      ("gb2312", [0xD6, 0xD0], "中"), ("GBK", [0xD6, 0xD0], "中"), ("gb18030", [0x81, 0x30, 0x8A, 0x31], "ä"),
      ("big5", [0xA4, 0xA4], "中"), ("euc-kr", [0xC7, 0xD1], "한"), ("shift_jis", [0x92, 0x86, 0x5C, 0x7E], #"中\~"#),
      ("iso-8859-15", [0xA4], "€"), ("koi8-r", [0xC1], "а"), ("utf8", [0xC3, 0xB6], "ö"),
      ("latin1", [0xF6], "ö"), ("latin-1", [0xF6], "ö"), ("iso8859-1", [0xF6], "ö"), ("iso_8859-1", [0xF6], "ö"),
      ("cp1252", [0x80], "€"), ("windows-1250", [0xA3], "Ł"), ("windows-1251", [0xE0], "а"),
      ("iso-8859-2", [0xA3], "Ł"),
      ("ascii", [0x41], "A"), ("utf-16", [0x00, 0xF6], "ö"), ("utf-16le", [0xF6, 0x00], "ö"), ("gbk", [], ""),
    ] as [(String, [UInt8], String)])
  func thePlatformsCharsetsAreRead(charset: String, bytes: [UInt8], text: String) throws {
    #expect(try MediaType("text/plain; charset=\(charset)").text(from: Data(bytes)) == text)
  }

  @Test(arguments: ["gbk", "big5", "euc-kr", "shift_jis"])
  func halfACharacterIsRefused(charset: String) {
    expectFailure(.malformed) { try MediaType("text/plain; charset=\(charset)").text(from: Data([0x41, 0xE0])) }
  }

  @Test func formatsAreAddedReplacedAndRemoved() throws {
    func format(_ name: String) -> PayloadFormat {
      PayloadFormat(decode: { _ in JSONValue(name) }, encode: { _ in Data(name.utf8) })
    }
    var registry = FormatRegistry.standard
    registry["text/*"] = format("any")
    registry["text/csv"] = format("csv")
    registry[.json] = format("own")
    registry[.form] = nil
    #expect(try registry.decode(Data(), as: "TEXT/CSV; header=present") == "csv")
    #expect(try registry.decode(Data(), as: "text/plain") == "any")
    #expect(try registry.encode(1, as: .json) == Data("own".utf8))
    expectFailure(.unsupportedFormat, saying: "x-www-form-urlencoded") { try registry.decode(Data(), as: .form) }
  }

  @Test func whatAFormatThrowsIsTheUnderlyingError() {
    var registry = FormatRegistry()
    registry["a/b"] = PayloadFormat(decode: { _ in throw Refusal() }, encode: { _ in Data() })
    #expect(expectFailure(.malformed) { try registry.decode(Data(), as: "a/b") }?.underlying is Refusal)
  }

  @Test(arguments: [MediaType.json, .form, .xml, .propertyList])
  func oneMappingServesEveryFormat(type: MediaType) throws {
    struct Crate: Codable, Equatable {
      var id = 9_007_199_254_740_993, name = "<ö & \"表\">", weight = 2.5, isDry = true, tags = ["lone"]
      var parts = [Box(value: 1), Box(value: 2)], made = Date(timeIntervalSince1970: 86_400), note: Int?
    }
    let data = try FormatRegistry.standard.encode(JSONValue(encoding: Box(value: Crate())), as: type)
    #expect(try FormatRegistry.standard.decode(data, as: type).decode() == Box(value: Crate()))
  }
}

@Suite struct XMLTests {
  @Test func attributesChildrenAndTextBecomeKeys() throws {
    let text = """
      <?xml version="1.0"?>
      <order id="7" xmlns="urn:x" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
        <item>a &amp; b</item> <item><![CDATA[<!ENTITY c>]]></item> <price unit="kr">5</price> <note xsi:nil="true"/>
      </order>
      """
    let order: JSONValue = [
      "id": "7", "item": ["a & b", "<!ENTITY c>"], "price": ["unit": "kr", "text": "5"], "note": .null,
    ]
    #expect(try body(text, as: "application/atom+xml") == ["order": order])
  }

  static let encodings: [(String, String.Encoding)] = [
    ("UTF-8", .utf8), ("ISO-8859-1", .isoLatin1), ("UTF-16", .utf16), ("UTF-16LE", .utf16LittleEndian),
    ("UTF-16BE", .utf16BigEndian), ("UTF-32LE", .utf32LittleEndian), ("UTF-32BE", .utf32BigEndian),
  ]

  @Test(arguments: encodings) func documentsNameTheirOwnEncoding(name: String, encoding: String.Encoding) throws {
    #expect(try body("<?xml version='1.0' encoding='\(name)'?><a>Malmö</a>", as: .xml, in: encoding) == ["a": "Malmö"])
  }

  @Test(arguments: encodings) func entitiesAreRefusedInAnyEncoding(name: String, encoding: String.Encoding) {
    let text = #"<?xml version="1.0" encoding="\#(name)"?><!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>"#
    expectFailure(.malformed, saying: "entities") { try body(text, as: .xml, in: encoding) }
  }

  @Test func entitiesCannotHideBehindADeclaration() {
    let hidden = #"<?xml version="1.0" encoding="UTF-7"?>+ADw-!DOCTYPE a [+ADw-!ENTITY e "x">]><a>&e;</a>"#
    expectFailure(nil) { try body(hidden, as: .xml) }
    expectFailure(.malformed) { try body(hidden, as: "text/xml; charset=utf-8") }
    expectFailure(.malformed) { try body(#"<?xml version="1.0"?>"# + hidden, as: .xml) }
  }

  @Test func anExternalDefinitionIsNotLoaded() throws {
    let file = FileManager.default.temporaryDirectory.appending(path: "\(UUID()).dtd")
    try Data(#"<!ENTITY e "leaked"><!ATTLIST a b CDATA "leaked">"#.utf8).write(to: file)
    defer { try? FileManager.default.removeItem(at: file) }
    #expect(try body(#"<!DOCTYPE a SYSTEM "\#(file)"><a>x</a>"#, as: .xml) == ["a": "x"])
    #expect((try? body(#"<!DOCTYPE a SYSTEM "\#(file)"><a>&e;</a>"#, as: .xml))?["a"] != "leaked")
  }

  @Test(arguments: ["", "text", "<a>", "<a></b>", "<a/><b/>", "<a>&nope;</a>", "<a b=1/>", "<a>\u{1}</a>"])
  func malformedDocumentsAreRefused(text: String) {
    expectFailure(.malformed, saying: ["", "<a>"].contains(text) ? "its end" : "line 1") { try body(text, as: .xml) }
  }

  @Test(arguments: [["a": 1, "b": 2], ["a b": 1], ["a": ["><x": 1]], ["a": "\u{1}"]] as [JSONValue])
  func whatXMLCannotHoldIsRefused(value: JSONValue) {
    expectFailure(.unencodable) { try FormatRegistry.standard.encode(value, as: .xml) }
  }
}

@Suite struct PropertyListTests {
  @Test(arguments: [PropertyListSerialization.PropertyListFormat.xml, .binary])
  func datesAndDataBecomeText(format: PropertyListSerialization.PropertyListFormat) throws {
    let list: [String: Any] = ["at": Date(timeIntervalSince1970: 0), "raw": Data([1]), "all": [1, true, 2.5, "1"]]
    let data = try PropertyListSerialization.data(fromPropertyList: list, format: format, options: 0)
    #expect(
      try FormatRegistry.standard.decode(data, as: .propertyList)
        == ["at": "1970-01-01T00:00:00Z", "raw": "AQ==", "all": [1, true, 2.5, "1"]])
  }

  @Test func aLongChainOfBinaryListsIsRefused() {
    func bytes(_ values: some Sequence<some FixedWidthInteger>) -> Data {
      Data(values.flatMap { withUnsafeBytes(of: $0.bigEndian, Array.init) })
    }
    let count: UInt32 = 2000
    let objects = Data((1..<count).flatMap { [0xA1] + bytes([$0]) } + [0x09])
    let trailer = bytes([0x0404, Int(count), 0, 8 + objects.count])
    let data = Data("bplist00".utf8) + objects + bytes((0..<count).map { 8 + 5 * $0 }) + trailer
    expectFailure(.tooDeep) { try FormatRegistry.standard.decode(data, as: .propertyList) }
  }

  /// Forty arrays, of which each holds the next twice; the last holds `last`.
  private static func doublingList(endingIn last: [UInt8]) -> Data {
    let objects = (1..<40).map { [0xA2, UInt8($0), UInt8($0)] } + [last]
    let offsets = objects.indices.map { UInt8(8 + 3 * $0) }
    let sizes = [0x0101, 40, 0, 8 + objects.joined().count].flatMap { withUnsafeBytes(of: $0.bigEndian, Array.init) }
    return Data("bplist00".utf8) + Data(objects.joined()) + offsets + sizes
  }

  @Test(.timeLimit(.minutes(10)), arguments: [[0x09], [0xA1, 0]] as [[UInt8]])
  func listsThatStandForEndlessValuesAreRefused(last: [UInt8]) {
    expectFailure(nil) { try FormatRegistry.standard.decode(Self.doublingList(endingIn: last), as: .propertyList) }
  }
}
