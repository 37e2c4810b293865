import Foundation
import Restive
import RestiveTesting

/// Each text is a list of marks, so that an edit adds its own to those that its user saw.
struct Card: Storable, Equatable {
  struct Place: Codable, Equatable {
    var city: String = ""
    var zip: String = ""
  }

  var id: Int
  var version: Int = 1
  var title: String = ""
  var place: Place = Place()

  static let table: StoreTable<Card> = StoreTable("cards")
  static let mapping: Mapping<Card> = .codable { Field(property: "version").readOnly() }
  static let texts: [WritableKeyPath<Card, String> & Sendable] = [\.title, \.place.city, \.place.zip]

  /// As the server gives it, with the version that the mapping does not send.
  var json: JSONValue { get throws { try JSONValue(encoding: self).merging(["version": JSONValue(version)]) } }
  var marks: Set<Substring> { Set(Self.texts.flatMap { self[keyPath: $0].split(separator: " ") }) }

  /// Adds the marks that only `other` has.
  mutating func merge(_ other: Card, at text: WritableKeyPath<Card, String>) {
    let own = Set(self[keyPath: text].split(separator: " "))
    for mark in other[keyPath: text].split(separator: " ") where !own.contains(mark) {
      self[keyPath: text] += " \(mark)"
    }
  }
}

/// Serves cards, and checks the versions that its precondition calls for and no others.
final class CardServer: Sendable {
  /// What befalls one request.
  struct Fate: Sendable {
    var losesRequest: Bool = false
    var losesAnswer: Bool = false
    var beforeActing: @Sendable () async throws -> Void = {}
    var beforeAnswering: @Sendable () async throws -> Void = {}
  }

  let cards: Locked<[Card]>
  /// For the next requests, in order.
  let fates: Locked<[Fate]> = Locked([])
  private let server: LoopbackServer
  private let precondition: WritePrecondition?

  init(ids: ClosedRange<Int>, precondition: WritePrecondition?) throws {
    server = try LoopbackServer()
    cards = Locked(ids.map { Card(id: $0) })
    self.precondition = precondition
    for path: PathPattern in ["/cards", "/cards/:id"] {
      server.on(nil, path) { [cards, fates] request in
        let fate = fates.withLock { $0.isEmpty ? Fate() : $0.removeFirst() }
        if fate.losesRequest { return .dropConnection }
        try await fate.beforeActing()
        let answer = try cards.withLock { try Self.answer(request, &$0, precondition) }
        try await fate.beforeAnswering()
        return fate.losesAnswer ? .dropConnection : answer
      }
    }
  }

  deinit { server.stop() }

  /// A client with a store of its own, which has seen every card.
  func client() async throws -> ObjectManager {
    let manager = try ObjectManager(baseURL: server.url, store: ObjectStore.inMemory()) {
      APIRoute(Card.self, "cards/\(\.id)")
      OutboxPolicy.manual { ($0.precondition, $0.maxAttempts) = (precondition, 1000) }
    }
    for card in cards.withLock({ $0 }) { try await manager.get(card) }
    return manager
  }

  private static func answer(_ request: ReceivedRequest, _ cards: inout [Card], _ precondition: WritePrecondition?)
    throws -> StubResponse
  {
    guard let index = cards.firstIndex(where: { "\($0.id)" == request.arguments["id"] }) else {
      return .json("\(JSONValue(try cards.map { try $0.json }))")
    }
    var tag: String { "\"\(cards[index].version)\"" }
    if request.method != .get, precondition == .entityTag, request.headers["If-Match"] != tag {
      return StubResponse(status: 412)
    }
    if request.method == .delete {
      cards.remove(at: index)
      return StubResponse(status: 204)
    }
    if request.method == .patch {
      let (patch, version) = (try request.value(), cards[index].version)
      if precondition == .field("version"), patch["version"]?.int != version { return StubResponse(status: 409) }
      cards[index] = try cards[index].json.merging(patch).decode(as: Card.self)
      cards[index].version = version + 1
    }
    var answer = StubResponse.json("\(try cards[index].json)")
    if precondition == .entityTag { answer.headers["ETag"] = tag }
    return answer
  }
}
