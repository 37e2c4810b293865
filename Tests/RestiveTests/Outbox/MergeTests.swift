import Foundation
import Restive
import Testing

/// How far the app's decision about a conflict reaches.
@Suite(.onEachTransport) struct MergeTests {
  /// Queues these edits after one that makes the city "a", and returns that one in conflict with the city "x".
  func conflict(_ precondition: WritePrecondition, before edits: (Outbox) async throws -> Void) async throws
    -> (server: CardServer, client: ObjectManager, write: QueuedWrite)
  {
    let server = try CardServer(ids: 1...1, precondition: precondition)
    let client = try await server.client()
    try await client.outbox.update(Card(id: 1)) { $0.place.city = "a" }
    try await edits(client.outbox)
    server.cards.withLock { $0 = [Card(id: 1, version: 2, place: Card.Place(city: "x"))] }
    return (server, client, try #require(await client.outbox.flush().first))
  }

  @Test(arguments: TwoClientSimulationTests.preconditions)
  func aLaterEditDoesNotOverwriteAMergeUnasked(precondition: WritePrecondition) async throws {
    let (server, client, first) = try await conflict(precondition) { outbox in
      for city in ["ab", "abc", "abcd"] { try await outbox.update(Card(id: 1)) { $0.place.city = city } }
    }
    try await client.outbox.amend(first, as: Card.self) { $0.place.city = "ax" }

    for (mine, resolution) in [("ab", WriteResolution.discard), ("abc", .resend)] {
      let write = try #require(await client.outbox.flush().first)
      let conflict = try #require(await client.outbox.conflict(of: write, as: Card.self))
      #expect([conflict.base, conflict.mine, conflict.theirs].map(\.place.city) == ["a", mine, "ax"])
      try await client.outbox.resolve(write, resolution)
    }
    #expect(try await client.outbox.flush() == [])
    #expect(server.cards.withLock { $0.map(\.place.city) } == ["abcd"])
  }

  @Test(arguments: TwoClientSimulationTests.preconditions)
  func anEditOfASiblingOrOfTheMergeItselfIsNoConflict(precondition: WritePrecondition) async throws {
    let (server, client, first) = try await conflict(precondition) { outbox in
      try await outbox.update(Card(id: 1)) { $0.place.zip = "z" }
    }
    try await client.outbox.amend(first, as: Card.self) { $0.place.city = "ax" }
    try await client.outbox.update(Card(id: 1)) { $0.place.city += "b" }

    #expect(try await client.outbox.flush() == [])
    #expect(server.cards.withLock { $0.map(\.place) } == [Card.Place(city: "axb", zip: "z")])
  }

  @Test(arguments: TwoClientSimulationTests.preconditions, [true, false])
  func aDecisionCoversOnlyWhatTheAppWasShown(precondition: WritePrecondition, merges: Bool) async throws {
    let (server, client, write) = try await conflict(precondition) { _ in }
    #expect(try await client.outbox.conflict(of: write, as: Card.self)?.theirs.place.city == "x")
    server.cards.withLock { $0 = [Card(id: 1, version: 3, place: Card.Place(city: "xy"))] }
    try await client.get(Card(id: 1))
    if merges {
      try await client.outbox.amend(write, as: Card.self) { $0.place.city = "ax" }
    } else {
      try await client.outbox.resolve(write, .resend)
    }

    try await client.outbox.flush()
    let conflict = try #require(await client.outbox.conflict(of: write, as: Card.self))
    #expect([conflict.base, conflict.mine, conflict.theirs].map(\.place.city) == ["x", merges ? "ax" : "a", "xy"])
    #expect(server.cards.withLock { $0.map(\.place.city) } == ["xy"])
  }

  @Test func aLaterDeleteDoesNotDestroyAMergeUnasked() async throws {
    let (server, client, first) = try await conflict(.entityTag) { try await $0.delete(Card(id: 1)) }
    try await client.outbox.amend(first, as: Card.self) { $0.place.city = "ax" }

    let left = try await client.outbox.flush()
    #expect(left.map(\.kind) == [.delete] && left.allSatisfy(\.hasConflict))
    #expect(server.cards.withLock { $0.map(\.place.city) } == ["ax"])
  }
}
