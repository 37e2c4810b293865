import BenchmarkModels
import Foundation
import RestiveMapping

extension JSONDecoder {
  /// Set up for the generated payloads.
  static func baseline(keys: KeyDecodingStrategy = .useDefaultKeys) -> JSONDecoder {
    let decoder = JSONDecoder()
    decoder.dateDecodingStrategy = .iso8601
    decoder.keyDecodingStrategy = keys
    return decoder
  }
}

extension Workload {
  static let mapping: [Workload] = [
    decoding("Codable: tickets", target: 5, Mapping<KeyedTicket>.codable().list, input: tickets),
    decoding("Codable: twitter", target: 4, Mapping<Search>.codable(), input: twitter),
    decoding("Codable: products", target: 4, Mapping<Product>.codable().list, input: products),
    decoding("Codable, snake case: tickets", target: 9, [Ticket].mapping, convertsKeys: true, input: tickets),
    decoding("Fields: tickets", target: 8, KeyedTicket.fields.list, input: tickets),
    decoding("Fields: twitter", target: 6, Search.fields, input: twitter),
    decoding("Fields: products", target: 6, Product.fields.list, input: products),
    decoding("Codable: 1 KB payloads", target: nil, Mapping<KeyedTicket>.codable().list, input: smallPayloads),
    decoding("Fields: 1 KB payloads", target: nil, KeyedTicket.fields.list, input: smallPayloads),
    decoding("Codable: 160,000 doubles", target: 8, Mapping<Series>.codable(), input: doubles),
    encoding("Encode Codable: tickets", target: 6, Mapping<KeyedTicket>.codable().list, input: tickets),
    encoding("Encode fields: tickets", target: 6, KeyedTicket.fields.list, input: tickets),
    encoding("Encode Codable: 1 KB payloads", target: nil, Mapping<KeyedTicket>.codable().list, input: smallPayloads),
    encoding("Encode Codable: 160,000 doubles", target: 11, Mapping<Series>.codable(), input: doubles),
  ]

  private static func tickets(_ settings: Settings) -> [Data] { [Payloads.tickets(0..<settings.scaled(10_000))] }
  private static func products(_ settings: Settings) -> [Data] { [Payloads.products(0..<settings.scaled(10_000))] }

  private static func doubles(_ settings: Settings) throws -> [Data] {
    [try JSONEncoder().encode(Series(count: settings.scaled(160_000)))]
  }

  private static func twitter(_ settings: Settings) throws -> [Data] {
    Array(repeating: try settings.corpusFile("twitter.json"), count: settings.scaled(10))
  }

  private static func smallPayloads(_ settings: Settings) -> [Data] {
    (0..<settings.scaled(2000)).map { Payloads.tickets(2 * $0..<2 * $0 + 2) }
  }

  private static func decoding<Model: Decodable & Equatable>(
    _ name: String, target: Double?, _ mapping: Mapping<Model>, convertsKeys: Bool = false,
    input: @escaping @Sendable (Settings) throws -> [Data]
  ) -> Workload {
    Workload(name: name, baseline: convertsKeys ? ".convertFromSnakeCase" : "JSONDecoder", target: target) { settings in
      let payloads = try input(settings)
      let decoder = JSONDecoder.baseline(keys: convertsKeys ? .convertFromSnakeCase : .useDefaultKeys)
      return try await settings.compare(
        restive: { try await $0.time { try payloads.map { try mapping.decode($0) } } },
        baseline: { try await $0.time { try payloads.map { try decoder.decode(Model.self, from: $0) } } }, agree: ==)
    }
  }

  private static func encoding<Model: Codable & Equatable>(
    _ name: String, target: Double?, _ mapping: Mapping<Model>, input: @escaping @Sendable (Settings) throws -> [Data]
  ) -> Workload {
    Workload(name: name, baseline: "JSONEncoder", target: target) { settings in
      let (decoder, encoder) = (JSONDecoder.baseline(), JSONEncoder())
      encoder.dateEncodingStrategy = .iso8601
      func read(_ payloads: [Data]) throws -> [Model] { try payloads.map { try decoder.decode(Model.self, from: $0) } }
      let models = try read(input(settings))
      return try await settings.compare(
        restive: { try await $0.time { try models.map { try mapping.encode($0).serialized() } } },
        baseline: { try await $0.time { try models.map(encoder.encode) } },
        agree: { try read($0) == models && read($1) == models })
    }
  }
}
