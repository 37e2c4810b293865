import Foundation
import RestiveMapping
import Testing

@Suite struct NumberTests {
  /// Seeded values for each test: 5,000, or a million when RESTIVE_LONG is set.
  private static let count: Int = ProcessInfo.processInfo.environment["RESTIVE_LONG"] == nil ? 5000 : 1_000_000

  private static let edges: [String] = [
    "0", "-0", "-0.0", "0e30", "0e-30", "0e-25", "1e22", "1e23", "1e27", "1e28", "1e-27", "1e-28", "9007199254740993",
    "9007199254740993.001", "9007199254740995", "9999999999999999999", "18446744073709551615", "18446744073709551616",
    "0.000000009999999999999999999", "9999999999999999999e27", "16777217", "16777217.000000001", "3.4028235e38",
    "3.4028235677973366e38", "3.4028235677973367e38", "1.4e-45", "7e-46", "4.9e-324", "2.4703282292062327e-324",
    "2.4703282292062328e-324", "2.2250738585072011e-308", "1.7976931348623158e308", "1.7976931348623159e308",
    "1.00000000000000011102230246251565404236316680908203125",
    "1.00000000000000011102230246251565404236316680908203126",
  ]

  @Test func textIsReadAsTheCLibraryReadsIt() {
    var random = SeededGenerator(state: 20)
    let (doubles, floats) = (Mapping<Double>.codable(), Mapping<Float>.codable())
    let wrong = (Self.edges + (0..<Self.count).map { _ in random.numberText() }).filter { text in
      let (double, float) = (strtod(text, nil), strtof(text, nil))
      return (try? doubles.decode(text))?.bitPattern != (double.isFinite ? double.bitPattern : nil)
        || (try? floats.decode(text))?.bitPattern != (float.isFinite ? float.bitPattern : nil)
    }
    #expect(wrong.prefix(10) == [])
  }

  @Test func aDoubleIsWrittenAsTheStandardLibraryDescribesIt() throws {
    var random = SeededGenerator(state: 21)
    let powers = (-20...60).flatMap { [pow(2, Double($0)), pow(10, Double($0))] }.flatMap {
      [$0.nextDown, $0, $0.nextUp]
    }
    let numbers = powers + [0, -0.0] + (0..<Self.count).map { _ in random.everydayDouble() }
    let written = try #require(try JSONValue(encoding: numbers).array).map(\.description)
    let wrong = zip(numbers, written).filter { $0.description != $1 && $0.description != $1 + ".0" }
    #expect(written.count == numbers.count && wrong.prefix(10).map(\.1) == [])
  }
}

extension SeededGenerator {
  fileprivate mutating func numberText() -> String {
    switch below(6) {
    case 0: "\(double())"
    case 1: "\(Double(bitPattern: next() >> (12 + below(52))))"
    case 2: "\(Double.random(in: -1...1, using: &self) * pow(10, Double(below(40) - 20)))"
    case 3: "\(next() >> below(64))e\(below(70) - 35)"
    case 4: "\(below(3)).\(String(repeating: "0", count: below(12)))\(next() >> below(64))"
    default: nearHalfway(bits: bool() ? 53 : 24)
    }
  }

  fileprivate mutating func everydayDouble() -> Double {
    switch below(4) {
    case 0: double()
    case 1: Double(int()) / pow(10, Double(below(22)))
    // These have few binary places, so that their last decimal digit may be a tie.
    case 2: Double(int()) / pow(2, Double(below(66)))
    default: Double(sign: .plus, exponent: below(72) - 16, significand: .random(in: 1..<2, using: &self))
    }
  }

  /// A number halfway between two neighbours with so many bits, or one in its last digit to either side.
  private mutating func nearHalfway(bits: Int) -> String {
    let odd = next() >> (63 - bits) | 1 << bits | 1
    let places = below((63 - bits) * 3 / 7)
    let digits = (0..<places).reduce(odd) { digits, _ in digits * 5 }
    return "\((digits << below(digits.leadingZeroBitCount)) - 1 + UInt64(below(3)))e-\(places)"
  }
}
