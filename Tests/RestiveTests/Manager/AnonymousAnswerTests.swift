import Foundation
import Restive
import RestiveTesting
import Testing

/// What is kept of an answer to a request without credentials does not stand for the signed-in one.
@Suite struct AnonymousAnswerTests {
  let fixture: Fixture
  let anonymous: RequestOptions = RequestOptions { $0.authentication = .anonymous }

  init() throws {
    fixture = try Fixture()
    fixture.manager.client.configuration.authentication = .bearer("secret")
    fixture.server.on(.get, "/board") { request in
      guard request.headers["If-None-Match"] == nil else { return StubResponse(status: 304) }
      return .json(ticketList(request.headers["Authorization"] == nil ? [1] : [1, 2]), headers: ["ETag": "7"])
    }
  }

  @Test func eachHasItsOwnResource() async throws {
    for _ in 1...2 {
      for (options, count) in [(anonymous, 1), (RequestOptions(), 2)] {
        let resource = RESTResource<[Ticket]>("board", freshFor: .seconds(3600), options: options)
        #expect(try await fixture.manager.load(resource).count == count)
      }
    }
    #expect(fixture.server.requests.count == 2)
  }

  @Test func eachHasItsOwnValidator() async throws {
    for _ in 1...2 {
      #expect(try await fixture.manager.load([Ticket].self, from: "board", options: anonymous).count == 1)
      #expect(try await fixture.manager.load([Ticket].self, from: "board").count == 2)
    }
    #expect(fixture.server.requests.map { $0.headers["If-None-Match"] } == [nil, nil, "7", "7"])
  }

  @Test func eachHasItsOwnMark() async throws {
    for var options in [anonymous, RequestOptions(), anonymous] {
      options.sync.delta = .header("ETag", parameter: "since")
      _ = try await fixture.manager.sync(Ticket.self, from: "board", options: options)
    }
    #expect(fixture.server.requests.map(\.target) == ["/board", "/board", "/board?since=7"])
  }
}
