import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct FaultTests {
  @Test func anAnswerThatIsCutAtAnyByteLeavesTheStoreAsBeforeOrAsAfter() async throws {
    let fixture = try Fixture()
    let answer = StubResponse.json(ticketList([2, 3]))
    var failures = 0
    for cut in stride(from: 0, to: 260, by: 3) {
      try await fixture.store.delete(Ticket.all)
      try await fixture.save([1])
      fixture.server.on(
        .get, "/tickets", reply: answer.failing(cut % 2 == 0 ? .close(afterBytes: cut) : .reset(afterBytes: cut)))
      do {
        try await fixture.manager.load([Ticket].self, from: "tickets")
        #expect(try await fixture.ids == [2, 3])
      } catch is TransportError {
        failures += 1
        #expect(try await fixture.ids == [1])
      }
    }
    #expect(failures >= answer.body.count / 3)
  }

  @Test(arguments: [NetworkFault.wrongLength(missingBytes: 1), .brokenChunks, .brokenGzip, .endless])
  func aBrokenBodyStoresAndDeletesNothing(fault: NetworkFault) async throws {
    let fixture = try Fixture()
    try await fixture.save([1])
    fixture.manager.client.configure { $0.maxResponseBytes = 1 << 16 }
    fixture.server.on(.get, "/tickets", reply: StubResponse.json(ticketList([2])).failing(fault))
    await #expect(throws: TransportError.self) { try await fixture.manager.sync(Ticket.self, from: "tickets") }
    #expect(try await fixture.ids == [1])
  }

  @Test func aFullDiskFailsTheCallAndKeepsEveryAcceptedWrite() async throws {
    let (folder, fixture) = (try TemporaryFolder(), try Fixture())
    let remote = try await fixture.serveTickets()
    fixture.server.on(.get, "/many", reply: .json(ticketList(1000...30_000)))
    var accepted: [String] = []
    do {
      let manager = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile) { $0.maxBytes = 200_000 })
      let tooBig = await #expect(throws: StoreError.self) { try await manager.load([Ticket].self, from: "many") }
      #expect(tooBig?.code == .diskFull)

      let full = await #expect(throws: StoreError.self) {
        for number in 0..<100 {
          try await manager.outbox.create(Ticket(title: "t\(number):", note: String(repeating: "x", count: 9000)))
          accepted.append("t\(number):")
        }
      }
      #expect(full?.code == .diskFull && !accepted.isEmpty)
      _ = try? await manager.outbox.flush()
    }
    let manager = try Fixture.manager(fixture.server.url, ObjectStore(at: folder.storeFile)) {
      OutboxPolicy.manual { $0.onDoubt = { try await OutboxSimulationTests.lookUp($0, $1, remote) } }
    }
    try await manager.outbox.flush()

    #expect(remote.titles == accepted)
    #expect(try await manager.store?.fetch(Ticket.all.sorted(by: \.id)).map(\.title) == accepted)
  }
}
