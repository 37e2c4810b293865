import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct TypedReferenceTests {
  struct Owner: Storable {
    static let table: StoreTable<Owner> = StoreTable("owners")
    var id: Int
    var name: String
  }

  struct Pet: Codable { var owner: Reference<Owner>? }

  @Test(
    arguments: [
      (#"<owner type="integer">7</owner>"#, 7), (#"<owner type="integer"/>"#, nil), ("<owner/>", nil),
      (#"<owner id="7" name="Ann">9</owner>"#, 7),
    ] as [(String, Int?)])
  func aReferenceReadsTypedAndEmptyElements(element: String, id: Int?) throws {
    let value = try FormatRegistry.standard.decode(Data("<pet>\(element)</pet>".utf8), as: .xml)
    #expect(try #require(value["pet"]).decode(as: Pet.self).owner?.id == id)
  }
}
