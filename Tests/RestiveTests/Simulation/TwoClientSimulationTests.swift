import Foundation
import Restive
import RestiveTesting
import Testing

/// Two clients edit the same cards offline, refresh, lose requests and answers, and resolve conflicts in every way.
///
/// Each edit adds a unique mark to a text. In the end the server must have every mark, but for those that an app was
/// shown in a conflict and decided against.
@Suite struct TwoClientSimulationTests {
  static let preconditions: [WritePrecondition] = [.entityTag, .field("version"), .refetch]
  static let seeds: ClosedRange<UInt64> = 1...(ProcessInfo.processInfo.environment["RESTIVE_LONG"] == nil ? 6 : 150)

  @Test(arguments: preconditions) func noEditIsLostUnlessTheAppChoseSo(precondition: WritePrecondition) async throws {
    var choices: Set<Run.Choice> = []
    for seed in Self.seeds {
      var run = try await Run(seed: seed, precondition: precondition)
      #expect(try await run.lostMarks() == [], "seed \(seed)")
      choices.formUnion(run.choices)
    }
    #expect(choices == Set(Run.Choice.allCases))
  }

  @Test func withoutAPreconditionTheCheckFindsLostEdits() async throws {
    var run = try await Run(seed: 1, precondition: nil)
    #expect(try await run.lostMarks() != [])
    #expect(run.choices == [])
  }

  struct Run {
    enum Choice: CaseIterable { case mine, theirs, merge }

    private(set) var choices: Set<Choice> = []
    private var random: SeededGenerator
    private var givenUp: Set<Substring> = []
    private let made: Log<Substring> = Log()
    private let server: CardServer
    private let clients: [ObjectManager]
    /// A look cannot see what is written between it and the request that follows.
    private let flushesMayOverlap: Bool

    init(seed: UInt64, precondition: WritePrecondition?) async throws {
      random = SeededGenerator(state: seed)
      server = try CardServer(ids: 1...2, precondition: precondition)
      clients = [try await server.client(), try await server.client()]
      flushesMayOverlap = precondition != .refetch
    }

    /// Plays the run to its end, at which both clients must agree with the server.
    mutating func lostMarks() async throws -> Set<Substring> {
      for _ in 0..<60 {
        let pair = clients.shuffled(using: &random)
        switch Int.random(in: 0..<10, using: &random) {
        case 0...2: try await edit(by: pair[0])()
        case 3: try await pair[0].sync(Card.self, from: "cards")
        case 4: try await pair[0].get(Card(id: .random(in: 1...2, using: &random)))
        case 5...6: try await resolveConflicts(of: pair[0])
        default:
          let fates = (0..<4).map { _ in fate(for: pair[0], other: pair[1]) }
          server.fates.withLock { $0 = fates }
          try await Self.flushThroughLosses(pair[0])
          server.fates.withLock { $0 = [] }
        }
      }
      for client in clients {
        for _ in made.values where try await !client.outbox.flush().isEmpty { try await resolveConflicts(of: client) }
        #expect(try await client.outbox.flush() == [])
      }
      let cards = server.cards.withLock { $0 }
      for client in clients {
        try await client.sync(Card.self, from: "cards")
        #expect(try await client.store?.fetch(Card.all.sorted(by: \.id)) == cards)
      }
      return Set(made.values).subtracting(cards.flatMap(\.marks)).subtracting(givenUp)
    }

    /// An edit of one or two texts of a card, to be made now or while a request is on its way.
    private mutating func edit(by client: ObjectManager) -> @Sendable () async throws -> Void {
      let card = Card(id: .random(in: 1...2, using: &random))
      let texts = Card.texts.shuffled(using: &random).prefix(.random(in: 1...2, using: &random))
      return { [made] in
        try await client.outbox.update(card) { card in
          for text in texts {
            let mark: Substring = "m\(made.values.count)"
            made.append(mark)
            card[keyPath: text] += " \(mark)"
          }
        }
      }
    }

    private mutating func fate(for client: ObjectManager, other: ObjectManager) -> CardServer.Fate {
      let overtake: @Sendable () async throws -> Void = { [fates = server.fates] in
        // The other's requests take no fates, which would have it wait for the flush that waits for it.
        let later = fates.withLock { exchange(&$0, with: []) }
        try await other.outbox.flush()
        fates.withLock { $0 = later }
      }
      var fate = CardServer.Fate()
      switch Int.random(in: 0..<10, using: &random) {
      case 0: fate.losesRequest = true
      case 1...2: fate.losesAnswer = true
      case 3: fate.beforeAnswering = edit(by: client)
      case 4 where flushesMayOverlap: fate.beforeActing = overtake
      case 5 where flushesMayOverlap: fate.beforeAnswering = overtake
      default: break
      }
      return fate
    }

    private static func flushThroughLosses(_ client: ObjectManager) async throws {
      do { try await client.outbox.flush() } catch is TransportError {}
    }

    private mutating func resolveConflicts(of client: ObjectManager) async throws {
      for write in try await client.outbox.writes where write.state == .failed {
        let conflict = try #require(await client.outbox.conflict(of: write, as: Card.self), "\(write)")
        // The world goes on while the user thinks.
        if Bool.random(using: &random) {
          for other in clients where other !== client { try await other.outbox.flush() }
          try await client.sync(Card.self, from: "cards")
        }
        let choice = Choice.allCases.shuffled(using: &random)[0]
        choices.insert(choice)
        switch choice {
        case .mine:
          givenUp.formUnion(conflict.theirs.marks.subtracting(conflict.mine.marks))
          try await client.outbox.resolve(write, .resend)
        case .theirs:
          givenUp.formUnion(conflict.mine.marks.subtracting(conflict.theirs.marks))
          try await client.outbox.resolve(write, .discard)
        case .merge:
          try await client.outbox.amend(write, as: Card.self) { card in
            for text in Card.texts { card.merge(conflict.theirs, at: text) }
          }
        }
      }
    }
  }
}
