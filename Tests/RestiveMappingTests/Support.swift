import Foundation
import RestiveMapping
import Testing

extension Mapping {
  func decode(
    _ text: String, at keyPath: String? = nil, onto existing: Model? = nil, options: MappingOptions = MappingOptions()
  ) throws -> Model {
    try decode(Data(text.utf8), at: keyPath, onto: existing, options: options)
  }

  /// The model as text, which also shows the order of its keys.
  func text(_ model: Model) throws -> String { try encode(model).description }
}

func json(_ text: String) throws -> JSONValue { try JSONValue(parsing: Data(text.utf8)) }

func read<Value: Decodable & Sendable>(_ text: String, as type: Value.Type = Value.self) throws -> Value {
  try Mapping<Value>.byType.decode(text)
}

/// Expects `body` to throw this error, at this place if one is given, with these words in its description.
@discardableResult
func expectFailure(
  _ code: MappingError.Code?, at path: String? = nil, saying words: String...,
  sourceLocation: SourceLocation = #_sourceLocation, _ body: () throws -> Any
) -> MappingError? {
  let error = #expect(throws: MappingError.self, sourceLocation: sourceLocation) { try body() }
  guard let error else { return nil }
  if let code { #expect(error.code == code, "\(error)", sourceLocation: sourceLocation) }
  if let path { #expect(error.path == path, sourceLocation: sourceLocation) }
  for word in words { #expect(error.description.contains(word), sourceLocation: sourceLocation) }
  return error
}

/// One property under the key `value`, to be read by either kind of mapping.
struct Box<Value: Codable & Sendable & Equatable>: Codable, Equatable {
  var value: Value

  static func mappings(blank: Value) -> [Mapping<Box>] {
    [.codable(), Mapping(Box(value: blank)) { Field("value", \.value) }]
  }
}

struct Refusal: Error {}

/// Runs `body` on a thread with the stack that Apple's systems give the cooperative pool.
func onSmallStack(_ body: @escaping @Sendable () throws -> Bool) async throws -> Bool {
  try await withCheckedThrowingContinuation { continuation in
    let thread = Thread { continuation.resume(with: Result(catching: body)) }
    thread.stackSize = 512 << 10
    thread.start()
  }
}

/// SplitMix64.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    let mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    let again = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
    return again ^ (again >> 31)
  }

  mutating func below(_ limit: Int) -> Int { Int.random(in: 0..<limit, using: &self) }
  mutating func bool() -> Bool { below(2) == 0 }
  mutating func int() -> Int { Int(truncatingIfNeeded: next()) >> below(64) }

  mutating func double() -> Double {
    let value = bool() ? Double(bitPattern: next()) : Double(int()) / 1000
    return value.isFinite ? value : 0.5
  }

  mutating func string() -> String {
    let pieces = ["a", "Z", "7", " ", "\"", "\\", "/", "\n", "\u{0}", "\u{1F}", "ö", "表", "😀", "&=+%", "plain text "]
    return list(upTo: 9) { pieces[$0.below(pieces.count)] }.joined()
  }

  mutating func list<Element>(upTo limit: Int = 3, _ make: (inout Self) -> Element) -> [Element] {
    (0..<below(limit + 1)).map { _ in make(&self) }
  }

  mutating func maybe<Value>(_ make: (inout Self) -> Value) -> Value? { bool() ? make(&self) : nil }

  mutating func json(depth: Int = 4) -> JSONValue {
    switch below(depth == 0 ? 4 : 6) {
    case 0: .null
    case 1: JSONValue(bool())
    case 2: bool() ? JSONValue(int()) : JSONValue(floatLiteral: double())
    case 3: JSONValue(string())
    case 4: JSONValue(list { $0.json(depth: depth - 1) })
    default: JSONValue(members: (0..<below(4)).map { (string() + "\($0)", json(depth: depth - 1)) })
    }
  }
}
