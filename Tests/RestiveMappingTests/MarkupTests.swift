import Foundation
import RestiveMapping
import Testing

/// What XML and forms leave open is read as the property's type asks.
@Suite struct MarkupTests {
  enum Size: String, Codable { case small, large }

  private func value(_ text: String, _ type: MediaType) throws -> JSONValue {
    try FormatRegistry.standard.decode(Data(text.utf8), as: type)
  }

  private func element<Value: Decodable>(_ xml: String, as _: Value.Type = Value.self) throws -> Value {
    try #require(try value("<root>\(xml)</root>", .xml)["root"]).decode(as: [String: Value].self).values.first
      ?? { throw Refusal() }()
  }

  @Test func aPlainPropertyReadsAnElementsTextWhateverItsAttributes() throws {
    struct Entry: Codable, Equatable {
      var id = 7, title = "Tides", size = Size.large, at = Date(timeIntervalSince1970: 0), tags = ["a", "b"]
      var key = UUID(uuidString: "00000000-0000-0000-0000-000000000001"),
        price: [String: String] = ["unit": "kr", "text": "5"]
    }
    let xml = """
      <entry><id type="integer">7</id><title xml:lang="en" text="no">Tides</title><size type="symbol">large</size>
      <at type="dateTime">1970-01-01T00:00:00Z</at><tags rel="x">a</tags><tags>b</tags>
      <key type="uuid">00000000-0000-0000-0000-000000000001</key><price unit="kr">5</price></entry>
      """
    #expect(try element(xml) == Entry())
    expectFailure(.typeMismatch, at: "id.text") { try element(#"<id type="integer">seven</id>"#, as: Int.self) }
  }

  @Test func fieldsAndMergesReadItToo() throws {
    let document = try FormatRegistry.standard.document(from: Data(#"<value type="a">large</value>"#.utf8), as: .xml)
    for mapping in Box.mappings(blank: Size.small) {
      for target in [nil, Box(value: Size.small)] {
        let job = MappingJob(document, options: MappingOptions()) { try $0.read(mapping, at: nil, onto: target) }
        #expect(try job.run(in: job.makePass(resolver: nil))?.value == .large)
      }
    }
  }

  @Test func anEmptyTypedElementIsEmptyText() throws {
    let xml = #"<a type="x"/>"#
    #expect(try element(xml, as: String.self) == "")
    #expect(try element(xml, as: Int?.self) == nil)
    #expect(try element(xml, as: Size?.self) == nil)
    #expect(try element(xml, as: UUID?.self) == nil)
    #expect(try element(xml, as: [String].self) == [])
    #expect(try element(#"<a type="string" nil="true"/>"#, as: String?.self) == nil)
  }

  @Test func whatHasMoreThanTextIsNoPlainValue() {
    for xml in [#"<a href="x"/>"#, "<a>one <b>two</b></a>", "<a><text>one</text></a>"] {
      expectFailure(.typeMismatch) { try element(xml, as: String.self) }
    }
    expectFailure(.typeMismatch) { try read(#"{"type": "integer", "text": "7"}"#, as: Int.self) }
  }

  @Test func nilIsKnownByItsNamespace() throws {
    let schema = "http://www.w3.org/2001/XMLSchema-instance"
    #expect(try value(#"<a xmlns:i="\#(schema)"><b i:nil="true"/></a>"#, .xml) == ["a": ["b": .null]])
    #expect(try value(#"<a xmlns:p3="\#(schema)" p3:nil="1"/>"#, .xml) == ["a": .null])
    #expect(try element(#"<a xmlns:i="\#(schema)" i:nil="false">7</a>"#) == 7)
    let rebound = #"<a xmlns:i="\#(schema)"><b xmlns:i="urn:other" i:nil="true"/></a>"#
    #expect(try value(rebound, .xml) == ["a": ["b": ["i:nil": "true"]]])
  }

  @Test func indexesInAFormMakeAList() throws {
    struct Line: Codable, Equatable { var n: Int }
    for form in ["value[0]=a&value[1]=b", "value[1]=b&value[0]=a", "value[10]=b&value[9]=a"] {
      #expect(try value(form, .form).decode() == Box(value: ["a", "b"]))
    }
    #expect(try value("value[0][n]=1&value[1][n]=2", .form).decode() == Box(value: [Line(n: 1), Line(n: 2)]))
    #expect(try value("value[0][0]=1&value[1][0]=2", .form).decode() == Box(value: [[1], [2]]))
    #expect(try value("a[0]=x&0=y&b[01]=z", .form) == ["a": ["x"], "0": "y", "b": ["01": "z"]])
  }

  @Test func theyStillMakeADictionary() throws {
    #expect(try value("value[0]=a&value[1]=b", .form).decode() == Box(value: [0: "a", 1: "b"]))
    #expect(try value("value[4000000000]=a", .form).decode() == Box(value: ["4000000000": "a"]))
    expectFailure(.typeMismatch) { try read(#"["a"]"#, as: [Int: String].self) }
    expectFailure(.typeMismatch) { try read(#"{"0": "a"}"#, as: [String].self) }
  }
}
