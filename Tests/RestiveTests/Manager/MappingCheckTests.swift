import Foundation
import Restive
import RestiveTesting
import Testing

@Suite struct MappingCheckTests {
  typealias Failure = MappingCheck<Ticket>.Failure

  @Test func aCheckTellsNotMappedFromAWrongValue() throws {
    let payload = Data(#"{"id":4,"title":"a","subject":"a","owner":{"id":1,"name":"n"}}"#.utf8)
    let check = try MappingCheck(Ticket.mapping, payload: payload)

    try check.expect("title", mapsTo: \.title, as: "a")
    try check.expect("owner.name", mapsTo: \.owner?.name) { $0 == "n" }
    try check.expect("owner", mapsTo: \.owner)
    #expect(#expect(throws: Failure.self) { try check.expect("title", mapsTo: \.title, as: "b") }?.code == .wrongValue)
    #expect(#expect(throws: Failure.self) { try check.expect("subject", mapsTo: \.title, as: "a") }?.code == .notMapped)
    #expect(#expect(throws: Failure.self) { try check.expect("note", mapsTo: \.note) }?.code == .notInPayload)
  }

  @Test func fixturesServeAStubTransport() async throws {
    let folder = try TemporaryFolder()
    try Data("\u{FEFF}[\r\n{\"id\": 1, \"title\": \"a\"}\r\n]\r\n".utf8).write(
      to: folder.url.appending(path: "tickets.json"))
    let stub = StubTransport()
    stub.on(.get, "/tickets", reply: try Fixtures(folder: folder.url).response("tickets.json"))
    let manager = try ObjectManager(
      client: RESTClient(baseURL: URL(string: "https://tracker.example"), transport: stub))

    #expect(try await manager.load([Ticket].self, from: "tickets") == [Ticket(id: 1, title: "a")])
  }

  @Test func fixturesAreSoughtBesideTheTest() {
    #expect(Fixtures().folder.pathComponents.suffix(2) == ["Manager", "Fixtures"])
  }
}
