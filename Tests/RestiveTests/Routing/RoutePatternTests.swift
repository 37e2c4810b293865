import Foundation
import Restive
import Testing

@Suite struct RoutePatternTests {
  enum Wood: String, Codable { case darkOak = "dark oak" }
  struct Yard: Sendable { var code: String }
  struct Crate: Sendable {
    var id: Int = 42
    var tag: String = "x"
    var yard: Yard? = Yard(code: "N4")
    var wood: Wood = .darkOak
    var packed: Date = Date(timeIntervalSince1970: 0)
    var label: String { "crate-\(id)" }
  }

  func path(_ pattern: RoutePattern<Crate>, _ crate: Crate = Crate()) throws -> String {
    try pattern.path(for: crate).description
  }

  @Test func keysAreFilledByName() throws {
    #expect(try path("/crates") == "/crates")
    #expect(try path("/crates/:id") == "/crates/42")
    #expect(try path("yards/:tag/crates/:id/", Crate(tag: "north")) == "yards/north/crates/42/")
    #expect(try path("/yards/:yard.code/crates/:id") == "/yards/N4/crates/42")
    #expect(try path("/crates/:id\\.json") == "/crates/42.json")
    #expect(try path(":wood/:packed") == "dark%20oak/1970-01-01T00%3A00%3A00Z")
  }

  @Test func keyPathsReachNestedAndComputedProperties() throws {
    #expect(try path("yards/\(\.yard?.code)/\(\.label).json?id=:id") == "yards/N4/crate-42.json?id=42")
    #expect(try path("\("a/b")/\(raw: "c/d")/\(\.id)") == "a%2Fb/c/d/42")
  }

  @Test(arguments: [
    ("dry goods", "dry%20goods"), ("in/out?#", "in%2Fout%3F%23"), ("crème", "cr%C3%A8me"), ("a-b_c.d~e", "a-b_c.d~e"),
    ("q3/50% off?", "q3%2F50%25%20off%3F"), ("nuts&bolts", "nuts%26bolts"),
  ])
  func aValueStaysOneSegmentOrQueryValue(value: String, escaped: String) throws {
    #expect(try path("/tags/:tag", Crate(tag: value)) == "/tags/\(escaped)")
    #expect(try path("/find?q=\(\.tag)", Crate(tag: value)) == "/find?q=\(escaped)")
  }

  @Test func nilAndUnknownKeysThrow() {
    for pattern: RoutePattern<Crate> in ["/:yard.code", "/\(\.yard?.code)", "/:name", "/:label"] {
      #expect(#expect(throws: RouteError.self) { try path(pattern, Crate(yard: nil)) }?.code == .missingPathValue)
    }
  }

  @Test(arguments: ["", ".", ".."])
  func aValueCannotAddressAnotherResource(value: String) {
    #expect(
      #expect(throws: RouteError.self) { try path("/tags/\(\.tag)", Crate(tag: value)) }?.code == .invalidPathValue)
  }
}
