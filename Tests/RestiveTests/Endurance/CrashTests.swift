#if os(Linux) && compiler(>=6.3)
  import Foundation
  import Restive
  import RestiveTesting
  import Testing

  /// Runs a scenario in a child process, kills that with SIGKILL at a seeded point, and looks at what is left.
  /// There are 5 points for each scenario, or 50 when RESTIVE_LONG is set.
  @Suite struct CrashTests {
    enum Scenario: String, CaseIterable, Codable { case importing, syncing, migrating, flushing }

    @Test(arguments: Scenario.allCases)
    func whatSurvivesAKillIsWhole(scenario: Scenario) async throws {
      let points = ProcessInfo.processInfo.environment["RESTIVE_LONG"] == nil ? 5 : 50
      let steps = try #require(await run(scenario, killingAt: 0))
      var random = SeededGenerator(state: UInt64(scenario.rawValue.utf8.count))
      var kills = 0
      // The number of steps varies a little, so a late point may be missed. Only real kills count.
      for attempt in 0..<points * 2 where kills < points {
        let band = attempt % points
        let step = Int.random(in: steps * band / points..<steps * (band + 1) / points, using: &random) + 1
        if try await run(scenario, killingAt: step) == nil { kills += 1 }
      }
      #expect(kills == points)
    }

    /// Returns the number of steps taken if the child got to its end.
    private func run(_ scenario: Scenario, killingAt step: Int) async throws -> Int? {
      let (folder, fixture) = (try TemporaryFolder(), try Fixture())
      let remote = try await prepare(scenario, fixture, folder.storeFile)
      let (file, url) = (folder.storeFile, fixture.server.url)

      let result = await #expect(processExitsWith: .signal(SIGKILL), observing: [\.standardOutputContent]) {
        [scenario = scenario as Scenario, step = step as Int, file = file as URL, url = url as URL] in
        KillSwitch.arm(at: step)
        try await CrashTests.play(scenario, Fixture.manager(url, ObjectStore(at: file)))
        CrashTests.acknowledge("steps \(KillSwitch.stepsTaken)")
        KillSwitch.fire()
      }
      let lines = String(decoding: result?.standardOutputContent ?? [], as: UTF8.self).split(separator: "\n")
        .filter { $0.hasPrefix("done ") }.map { String($0.dropFirst(5)) }
      let steps = lines.last { $0.hasPrefix("steps ") }.flatMap { Int($0.dropFirst(6)) }

      #expect(integrityCheck(of: file) == "ok", "\(scenario) at step \(step)")
      let manager = try Fixture.manager(url, ObjectStore(at: file)) {
        OutboxPolicy.manual { $0.onDoubt = { try await OutboxSimulationTests.lookUp($0, $1, remote) } }
      }
      try await check(
        scenario, manager, remote, acknowledged: steps == nil ? lines : lines.dropLast(), "\(scenario) at step \(step)")
      return steps
    }

    private struct OldPrice: Storable {
      var id: Int
      var euros: Int
      static let table = StoreTable<OldPrice>("prices")
    }

    private struct Price: Storable, Equatable {
      var id: Int
      var cents: Int
      static let table = StoreTable<Price>("prices") { Indexed("cents", \.cents) }
        .migration(to: 1) { try $0.renameColumn("euros", to: "cents") }
        .migration(to: 2) { try $0.updateRows { try $0.set("cents", to: $0.value("cents", as: Int.self) * 100) } }
    }

    private func prepare(_ scenario: Scenario, _ fixture: Fixture, _ file: URL) async throws -> TicketServer {
      let remote = try await fixture.serveTickets()
      switch scenario {
      case .importing:
        fixture.server.on(.get, "/batches/:number") { request in
          let batch = Int(request.arguments["number"]!)!
          let padding = String(repeating: "x", count: 3000)
          let tickets = (0..<20).map {
            #"{"id":\#(batch * 100 + $0),"title":"\#(padding)","owner":{"id":\#(batch),"name":"n"}}"#
          }
          return .json("[\(tickets.joined(separator: ","))]", headers: ["ETag": "\(batch)"])
        }
      case .syncing:
        try await ObjectStore(at: file).save((1...30).map { Ticket(id: $0, title: "old") })
        fixture.servePages(of: 10) { _ in Array(11...50) }
      case .migrating: try await ObjectStore(at: file).save((1...200).map { OldPrice(id: $0, euros: $0) })
      case .flushing: break
      }
      return remote
    }

    private static func acknowledge(_ line: String) { FileHandle.standardOutput.write(Data("\ndone \(line)\n".utf8)) }

    private static func play(_ scenario: Scenario, _ manager: ObjectManager) async throws {
      switch scenario {
      case .importing:
        _ = try await manager.batch(Array(1...6), maxConcurrent: 3) { batch in
          try await manager.load([Ticket].self, from: "batches/\(batch)")
          acknowledge("\(batch)")
        }.values
      case .syncing: try await manager.sync(Ticket.self, from: "tickets")
      case .migrating: _ = try await manager.store?.count(Price.all)
      case .flushing:
        for number in 1...3 {
          let draft = try await manager.outbox.create(Ticket(title: "t\(number):"))
          acknowledge("t\(number):")
          try await manager.outbox.create(Remark(text: "t\(number):remark", ticket: draft))
          acknowledge("t\(number):remark")
          try await manager.outbox.update(draft) { $0.note = "t\(number):note" }
          acknowledge("t\(number):note")
          if number > 1 { try await manager.outbox.flush() }
        }
      }
    }

    private func check(
      _ scenario: Scenario, _ manager: ObjectManager, _ remote: TicketServer, acknowledged: [String], _ place: Comment
    ) async throws {
      let store = try #require(manager.store)
      switch scenario {
      case .importing:
        let batches = Dictionary(grouping: try await store.fetch(Ticket.all)) { $0.id / 100 }
        #expect(
          batches.allSatisfy { batch, tickets in tickets.count == 20 && tickets.allSatisfy { $0.owner?.id == batch } },
          place)
        #expect(try await Set(store.fetch(Person.all).map(\.id)) == Set(batches.keys), place)
        #expect(Set(acknowledged.compactMap { Int($0) }).isSubset(of: batches.keys), place)
      case .syncing:
        let tickets = try await store.fetch(Ticket.all)
        let pages = Dictionary(grouping: tickets.filter { $0.title != "old" }) { ($0.id - 1) / 10 }
        let orphans = tickets.count { $0.id <= 10 }
        #expect(pages.values.allSatisfy { $0.count == 10 }, place)
        #expect(orphans == 10 || (orphans == 0 && pages.count == 4), place)
        try await manager.sync(Ticket.self, from: "tickets")
        #expect(
          try await store.fetch(Ticket.all.sorted(by: \.id)) == (11...50).map { Ticket(id: $0, title: "t\($0)") }, place
        )
      case .migrating:
        #expect(
          try await store.fetch(Price.all.sorted(by: \.id)) == (1...200).map { Price(id: $0, cents: $0 * 100) }, place)
      case .flushing:
        try await manager.outbox.flush()
        let arrived =
          remote.titles
          + remote.state.withLock { $0.remarks.map(\.text) + $0.tickets.values.compactMap { $0["note"]?.string } }
        #expect(try await manager.outbox.writes == [], place)
        #expect(acknowledged.filter { !arrived.contains($0) } == [], place)
        #expect(Set(arrived).count == arrived.count, place)
        #expect(try await store.fetch(Ticket.all.sorted(by: \.id)).map(\.title) == remote.titles, place)
      }
    }
  }
#endif
