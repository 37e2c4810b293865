import Foundation
import Restive
import RestiveTesting
import Testing

/// Mixes local edits, server edits, lost requests, lost answers and restarts, and checks that every accepted write
/// has reached the server exactly once. The app owns `title`, which starts with a unique tag; the server owns `note`.
@Suite struct OutboxSimulationTests {
  @Test(arguments: 1...12, [true, false])
  func storeAndServerAgreeInTheEnd(seed: UInt64, honorsKeys: Bool) async throws {
    var random = SeededGenerator(state: seed)
    let (folder, fixture) = (try TemporaryFolder(), try Fixture())
    let remote = try await fixture.serveTickets(honorsKeys: honorsKeys)
    func launch() throws -> ObjectManager {
      try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) {
        OutboxPolicy.manual {
          ($0.serverHonorsKeys, $0.maxAttempts) = (honorsKeys, 100)
          $0.onDoubt = { write, manager in try await Self.lookUp(write, manager, remote) }
        }
      }
    }
    var manager = try launch()
    var mine: [(reference: Reference<Ticket>, title: String)] = []
    var remarks: [String] = []
    var theirs: [Int: String] = [:]

    for step in 0..<60 {
      let index = mine.indices.randomElement(using: &random)
      switch (Int.random(in: 0..<12, using: &random), index) {
      case (0...1, _): mine.append((try await manager.outbox.create(Ticket(title: "mine\(step):")), "mine\(step):"))
      case (2...3, let index?):
        mine[index].title += "+\(step)"
        try await manager.outbox.update(mine[index].reference) { [title = mine[index].title] in $0.title = title }
      case (4, let index?) where index % 2 == 0 && !remarks.contains { $0.hasPrefix(Self.tag(mine[index].title)) }:
        try await manager.outbox.delete(mine.remove(at: index).reference)
      case (5, let index?):
        remarks.append("\(Self.tag(mine[index].title))remark\(step)")
        try await manager.outbox.create(Remark(text: remarks[remarks.count - 1], ticket: mine[index].reference))
      case (6, _):
        let id = Int.random(in: 1...4, using: &random)
        theirs[id] = Bool.random(using: &random) ? "theirs\(step)" : nil
        remote.state.withLock { state in
          state.tickets[id] = theirs[id].map { ["id": JSONValue(id), "title": JSONValue($0)] }
          for id in state.tickets.keys { state.tickets[id]?["note"] = "note\(step)" }
        }
      case (7, _): manager = try launch()
      case (8, _): _ = try? await manager.sync(Ticket.self, from: "tickets")
      default:
        let mishaps = (0..<3).map { _ in
          [TicketServer.Mishap.none, .none, .requestLost, .answerLost, .busy].randomElement(using: &random)!
        }
        remote.state.withLock { $0.mishaps = mishaps }
        _ = try? await manager.outbox.flush()
      }
    }
    remote.expect()
    try await manager.outbox.flush()
    try await manager.sync(Ticket.self, from: "tickets")

    let onServer = try remote.state.withLock {
      try $0.tickets.sorted { $0.key < $1.key }.map { try $0.value.decode(as: Ticket.self) }
    }
    let remarksOnServer = remote.state.withLock { state in
      state.remarks.map { (state.tickets[$0.ticket]?["title"]?.string ?? "", $0.text) }
    }
    #expect(try await manager.outbox.writes == [])
    #expect(try await manager.store?.fetch(Ticket.all.sorted(by: \.id)) == onServer)
    #expect(onServer.map(\.title).sorted() == (mine.map(\.title) + theirs.values).sorted())
    #expect(remarksOnServer.map(\.1).sorted() == remarks.sorted())
    #expect(remarksOnServer.allSatisfy { Self.tag($0.0) == Self.tag($0.1) })
  }

  static func tag(_ text: String) -> String { text.prefix { $0 != ":" } + ":" }

  static func lookUp(_ write: QueuedWrite, _ manager: ObjectManager, _ remote: TicketServer) async throws
    -> WriteResolution
  {
    if var remark = try await manager.outbox.object(of: write, as: Remark.self) {
      guard let position = remote.state.withLock({ $0.remarks.firstIndex { $0.text == remark.text } }) else {
        return .resend
      }
      remark.id = 10_000 + position
      return .taken(remark)
    }
    let draft = try await manager.outbox.object(of: write, as: Ticket.self)
    let found = try await manager.load([Ticket].self, from: "tickets").first {
      tag($0.title) == tag(draft?.title ?? "")
    }
    return found.map { .taken($0) } ?? .resend
  }
}
