import Foundation
import Restive
import RestiveTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct ChangedConventionsTests {
  static let changes: [APIConventions] = [
    APIConventions { $0.keys = .snakeCase }, APIConventions { $0.dates = .epochMilliseconds },
    APIConventions { $0.envelope = APIEnvelope(lists: "items") },
  ]

  @Test(arguments: changes) func shortcutsHoldOnlyUnderTheirOwnConventions(changed: APIConventions) async throws {
    let fixture = try Fixture()
    fixture.server.on(.get, "/list") {
      $0.headers["If-None-Match"] == nil
        ? .json(ticketList([1]), headers: ["ETag": #""1""#]) : StubResponse(status: 304)
    }
    for (conventions, isKnown) in [(APIConventions(), false), (changed, false), (changed, true)] {
      let manager = try Fixture.manager(fixture.server.url, fixture.store) { conventions }
      _ = try await manager.load([Ticket].self, from: "list")
      #expect((fixture.server.requests.last?.headers["If-None-Match"] != nil) == isKnown)
      try await manager.sync(Ticket.self, from: "list", options: RequestOptions { $0.sync.sinceParameter = "since" })
      #expect((fixture.server.requests.last?.query["since"] != nil) == isKnown)
      #expect(try await (manager.info(for: RESTResource<[Ticket]>("list")) != nil) == isKnown)
      _ = try await manager.load(RESTResource<[Ticket]>("list"))
    }
  }
}
