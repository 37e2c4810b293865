import Foundation
import Restive
import RestiveTesting

/// A server with state, whose next answers can be lost.
final class TicketServer: Sendable {
  enum Mishap: Sendable { case none, requestLost, answerLost, busy }

  struct State {
    var tickets: [Int: JSONValue] = [:]
    var remarks: [(ticket: Int, text: String)] = []
    var nextID: Int = 100
    var answersByKey: [String: StubResponse] = [:]
    var mishaps: [Mishap] = []
  }

  let state: Locked<State> = Locked(State())

  init(_ server: LoopbackServer, honorsKeys: Bool = false) {
    for path: PathPattern in ["/tickets", "/tickets/:id", "/tickets/:id/:part"] {
      server.on(nil, path) { [state] request in
        try state.withLock { state in
          let mishap = state.mishaps.isEmpty ? .none : state.mishaps.removeFirst()
          if mishap == .requestLost { return .dropConnection }
          if mishap == .busy { return StubResponse(status: 503) }
          let key = honorsKeys ? request.headers["Idempotency-Key"] : nil
          let answer = try key.flatMap { state.answersByKey[$0] } ?? Self.answer(request, &state)
          if let key { state.answersByKey[key] = answer }
          return mishap == .answerLost ? .dropConnection : answer
        }
      }
    }
  }

  var titles: [String] {
    state.withLock { $0.tickets.sorted { $0.key < $1.key }.compactMap { $0.value["title"]?.string } }
  }

  func put(_ id: Int, title: String) {
    state.withLock { $0.tickets[id] = ["id": JSONValue(id), "title": JSONValue(title)] }
  }

  func expect(_ mishaps: Mishap...) { state.withLock { $0.mishaps = mishaps } }

  private static func answer(_ request: ReceivedRequest, _ state: inout State) throws -> StubResponse {
    let body = request.body.isEmpty ? [:] : try request.value()
    if let status = body["title"]?.string.flatMap({ Int($0) }) { return .json(#"{"code":"refused"}"#, status: status) }
    state.nextID += 1
    guard let id = request.arguments["id"].flatMap({ Int($0) }) else {
      if request.method == .get {
        return .json(JSONValue(state.tickets.sorted { $0.key < $1.key }.map(\.value)).description)
      }
      state.tickets[state.nextID] = body.merging(["id": JSONValue(state.nextID)])
      return .json("\(state.tickets[state.nextID]!)", status: 201)
    }
    guard let ticket = state.tickets[id] else { return StubResponse(status: 404) }
    if request.arguments["part"] == "remarks" {
      state.remarks.append((id, body["text"]?.string ?? ""))
      return .json("\(body.merging(["id": JSONValue(state.nextID)]))", status: 201)
    }
    state.tickets[id] = request.method == .delete ? nil : ticket.merging(body)
    return request.arguments["part"] == nil
      ? state.tickets[id].map { .json("\($0)") } ?? StubResponse(status: 204) : .json("[]")
  }
}

extension Fixture {
  /// Serves these tickets, and stores them.
  func serveTickets(_ ids: [Int] = [], honorsKeys: Bool = false) async throws -> TicketServer {
    let remote = TicketServer(server, honorsKeys: honorsKeys)
    for id in ids { remote.put(id, title: "t\(id)") }
    try await save(ids)
    return remote
  }

  var outbox: Outbox { manager.outbox }

  var states: [QueuedWrite.State] {
    get async throws { try await outbox.writes.map(\.state) }
  }
}

extension OutboxPolicy {
  static func manual(_ configure: (inout OutboxPolicy) -> Void) -> OutboxPolicy {
    OutboxPolicy {
      $0.sendsAutomatically = false
      configure(&$0)
    }
  }
}
