import Foundation
import Restive
import RestiveTesting
import Testing

/// A version field may be named as the model or as the server spells it.
@Suite(.onEachTransport) struct VersionFieldTests {
  struct Sheet: Storable {
    var id: Int = 1
    var name: String = "a"
    var lockVersion: Int = 2
    var revision: Int = 3
    var serial: Int = 4
    var editCount: Int = 5

    static let table: StoreTable<Sheet> = StoreTable("sheets")
    static let mapping: Mapping<Sheet> = .codable {
      Field(property: "lockVersion").readOnly()
      Field("_rev", property: "revision").readOnly()
      Field("meta.seq", property: "serial")
    }
  }

  @Test(arguments: [
    (["lockVersion", "lock_version"], #""lock_version":2"#), (["revision", "_rev"], #""_rev":3"#),
    (["serial", "meta.seq"], #""meta":{"seq":4}"#), (["editCount", "edit_count"], #""edit_count":5"#),
  ])
  func theWiresKeyIsSent(names: [String], member: String) async throws {
    for name in names {
      let fixture = try Fixture {
        APIRoute(Sheet.self, "sheets/:id")
        APIConventions { $0.keys = .snakeCase }
        OutboxPolicy.manual { $0.precondition = .field(name) }
      }
      try await fixture.store.save(Sheet())
      try await fixture.outbox.update(Sheet()) { $0.name = "b" }
      try await fixture.outbox.flush()

      #expect(fixture.sent == [#"PATCH /sheets/1 {"name":"b",\#(member)}"#], "\(name)")
    }
  }
}
