import Foundation
import Restive
import Testing

/// Foundation and Restive on the same models and seeded payloads, and each value through a store.
@Suite struct ZooTests {
  @Test func theZooIsLarge() { #expect(Set(Zoo.all.map(ObjectIdentifier.init)).count >= 40) }

  @Test(arguments: Zoo.all.indices) func foundationAgreesAndTheStoreKeepsOrRefuses(position: Int) async throws {
    let specimen = Zoo.all[position]
    try await check(specimen, seed: UInt64(position))
  }

  private func check<Value: Specimen>(_: Value.Type, seed: UInt64) async throws {
    let (decoder, encoder) = (JSONDecoder(), JSONEncoder())
    (decoder.dateDecodingStrategy, encoder.dateEncodingStrategy) = (.iso8601, .iso8601)
    if Value.isSnakeCase { decoder.keyDecodingStrategy = .convertFromSnakeCase }
    let mapping = Mapping<Value>.codable(keys: Value.isSnakeCase ? .snakeCase : .asDeclared)
    var make = PayloadMaker(random: SeededGenerator(state: seed))
    let cases = (0..<30).map { _ in Value.payload(&make) }.compactMap { payload in
      (try? decoder.decode(Value.self, from: payload.serialized())).map { (payload: payload, value: $0) }
    }
    try #require(cases.count >= 5, "Too few payloads fit \(Value.self).")

    let store = try ObjectStore.inMemory()
    var refusals = (nested: false, asRow: false)
    for (payload, value) in cases {
      #expect(try mapping.decode(payload.serialized()) == value, "\(Value.self) from \(payload)")
      #expect(try Mapping<Value>.codable().encode(value) == JSONValue(parsing: encoder.encode(value)), "\(value)")
      if try await !keeps(Holder(value: value), in: store) { refusals.nested = true }
      if try await !keeps(Row(value: value), in: store) { refusals.asRow = true }
    }
    #expect(!refusals.nested || Value.mayBeRefused.nested, "\(Value.self)")
    #expect(!refusals.asRow || Value.mayBeRefused.asRow, "\(Value.self)")
    // What one element has shown of the type must not change how the next is read.
    #expect(try mapping.decodeAll(JSONValue(cases.map(\.payload)).serialized()) == cases.map(\.value), "\(Value.self)")
  }

  private func keeps<Model: Storable & Equatable>(_ model: Model, in store: ObjectStore) async throws -> Bool {
    do {
      try await store.save(model)
    } catch let error as StoreError where error.code == .invalidModel {
      return false
    }
    #expect(try await store.fetch(Model.all) == [model])
    return true
  }

  private struct Holder<Value: Specimen>: Storable, Equatable {
    static var table: StoreTable<Self> { StoreTable("holders") }
    var id: Int = 1
    var value: Value
  }

  /// The value's own keys are the columns.
  private struct Row<Value: Specimen>: Storable, Equatable {
    static var table: StoreTable<Self> { StoreTable("rows").identified(by: Indexed("rowNumber", \.id)) }
    var id: Int { 1 }
    var value: Value

    init(value: Value) { self.value = value }
    init(from decoder: any Decoder) throws { value = try Value(from: decoder) }
    func encode(to encoder: any Encoder) throws {
      try value.encode(to: encoder)
      try encoder.put(id, "rowNumber")
    }
  }
}
