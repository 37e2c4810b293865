import Foundation
import Restive
import RestiveTesting

struct Doc: Storable, Equatable {
  struct Place: Codable, Equatable {
    var city: String = "c"
    var zip: String = "z"
  }

  struct Part: Storable, Equatable {
    var id: Int = 0
    var text: String
    var isOpen: Bool = false

    static let table: StoreTable<Part> = StoreTable("parts")
    static let mapping: Mapping<Part> = .codable { Field(localOnly: "isOpen", startingAt: false) }
  }

  var id: Int = 0
  var title: String = "t"
  var place: Place = Place()
  var parts: [Part] = []
  var likes: Int = 0
  var version: Int = 1
  var updatedAt: Int = 100

  static let table: StoreTable<Doc> = StoreTable<Doc>("docs").owning("parts")
  static let mapping: Mapping<Doc> = .codable {
    Field(property: "likes").readOnly()
    Field(property: "version").readOnly()
  }
}

/// A client that has loaded a document, and a server that moves its version and its timestamp with each write.
final class DocServer: Sendable {
  enum Answer: Sendable, CaseIterable { case full, blank, lost }

  static let preconditions: [WritePrecondition] = [.entityTag, .field("version"), .refetch]

  let fixture: Fixture
  /// `nil` once it is deleted.
  let doc: Locked<JSONValue?> = Locked([
    "id": 1, "title": "t", "place": ["city": "c", "zip": "z"], "parts": [["id": 5, "text": "p"]], "likes": 0,
    "version": 1, "updatedAt": 100,
  ])
  /// For the next writes, in order. Later ones are answered in full.
  let answers: Locked<[Answer]> = Locked([])

  init(_ precondition: WritePrecondition, combinesEdits: Bool = false) async throws {
    fixture = try Fixture {
      APIRoute(Doc.self, "docs/:id")
      APIRoute(Doc.self, relationship: "title", "docs/:id/title", method: .put)
      APIRoute(Doc.Part.self, "parts/:id")
      OutboxPolicy.manual { ($0.precondition, $0.combinesEdits) = (precondition, combinesEdits) }
    }
    for path: PathPattern in ["/docs/1", "/docs/1/title"] {
      fixture.server.on(nil, path) { [doc, answers] request in
        try doc.withLock { try Self.answer(request, &$0, precondition, answers) }
      }
    }
    fixture.server.on(nil, "/parts/5") { [doc] request in
      try doc.withLock { doc in
        if request.method == .patch { doc?["parts"] = [try request.value().merging(["id": 5])] }
        return .json("\(doc?["parts"]?[0] ?? .null)")
      }
    }
    try await refresh()
  }

  var outbox: Outbox { fixture.outbox }
  var stored: Doc { get async throws { try await fixture.store.fetch(Doc.all)[0] } }
  var isDeleted: Bool { doc.withLock { $0 == nil } }
  var title: String? { doc.withLock { $0?["title"]?.string } }

  func refresh() async throws { try await fixture.manager.get(Doc(id: 1)) }

  func changeElsewhere(_ patch: JSONValue) { doc.withLock { $0 = $0.map { Self.applying(patch, to: $0) } } }

  /// Sends all that can be sent, and returns the properties in conflict of each write that is left.
  func conflicts() async throws -> [[String]] {
    try await outbox.flush()
    var conflicts: [[String]] = []
    for write in try await outbox.flush() {
      conflicts.append(try await outbox.conflict(of: write, as: Doc.self)?.properties ?? [])
    }
    return conflicts
  }

  private static func applying(_ patch: JSONValue, to doc: JSONValue) -> JSONValue {
    let version = (doc["version"]?.int ?? 0) + 1
    return doc.merging(patch).merging(["version": JSONValue(version), "updatedAt": JSONValue(version * 100)])
  }

  private static func answer(
    _ request: ReceivedRequest, _ doc: inout JSONValue?, _ precondition: WritePrecondition, _ answers: Locked<[Answer]>
  ) throws -> StubResponse {
    guard let old = doc else { return StubResponse(status: 404) }
    var tag: String { "\"\(doc?["version"] ?? .null)\"" }
    if let expected = request.headers["If-Match"], expected != tag { return StubResponse(status: 412) }
    var answer = Answer.full
    if request.method == .delete {
      doc = nil
      return StubResponse(status: 204)
    } else if request.method != .get {
      let patch = try request.value()
      if let expected = patch["version"], expected != old["version"] { return StubResponse(status: 409) }
      doc = applying(patch, to: old)
      answer = answers.withLock { $0.isEmpty ? .full : $0.removeFirst() }
    }
    guard answer != .lost else { return StubResponse(status: 504) }
    var response = answer == .full ? StubResponse.json("\(doc ?? .null)") : StubResponse(status: 204)
    if precondition == .entityTag { response.headers["ETag"] = tag }
    return response
  }
}
