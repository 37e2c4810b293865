import Foundation
import RestiveMapping
import RestiveStore
import Testing

struct ImportTests {
  let store: ObjectStore

  init() throws { store = try .inMemory() }

  @Test func nestedEntitiesAreStoredOnceAndARepeatWritesNothing() async throws {
    let json = "[\(ticketJSON(2, "b", labels: [.bug, .idea])),\(ticketJSON(1, "a", labels: [.bug]))]"
    let first = try await store.receive([Ticket].self, json)
    let written = try await store.rowsWritten
    let second = try await store.receive([Ticket].self, json)

    #expect(
      first.summary.inserted(Ticket.self) == 2 && first.summary.inserted(User.self) == 1
        && first.summary.inserted(Label.self) == 2)
    #expect(second.summary.inserted(Ticket.self) + second.summary.updated(Ticket.self) == 0)
    #expect(try await store.rowsWritten == written)
    #expect(second.summary.seen(Label.self).count == 2)
    #expect(
      try await store.read { try $0.finder.fetch(Ticket.self, keys: second.summary.keys(Ticket.self)) } == first.value)
  }

  @Test func absentKeepsAndNullClears() async throws {
    try await store.save(Ticket(id: 4, title: "oak", note: "dry", labels: [.bug], isStarred: true))
    let result = try await store.receive(Ticket.self, #"{"id":"4","note":null,"author":{"id":1,"name":"Anne"}}"#)

    let expected = Ticket(
      id: 4, title: "oak", author: User(id: 1, name: "Anne", email: User.ann.email), labels: [.bug], isStarred: true)
    #expect(result.value == expected)
    #expect(try await store.fetch(Ticket.all) == [expected])
    #expect(result.summary.updated(Ticket.self) == 1)
  }

  @Test func localOnlyPropertiesSurviveARefreshThatWritesNothing() async throws {
    try await store.save(Ticket(id: 1, title: "a", isStarred: true))
    let written = try await store.rowsWritten

    #expect(try await store.receive([Ticket].self, "[\(ticketJSON(1, "a"))]").value?.first?.isStarred == true)
    #expect(try await store.rowsWritten == written)
  }

  @Test func occurrencesInOnePayloadAreMerged() async throws {
    let result = try await store.receive(
      [User].self, #"[{"id":1,"name":"A","email":"e"},{"id":1,"name":"B"},{"id":1,"email":"f"}]"#)

    #expect(result.value == Array(repeating: User(id: 1, name: "B", email: "f"), count: 3))
    #expect(try await store.count(User.all) == 1)
  }

  @Test func theLastOccurrenceWinsEvenIfItRepeatsAnEarlierOne() async throws {
    struct Board: Storable {
      static let table: StoreTable<Board> = StoreTable("boards")
      var id: Int
      var ticket: Ticket
    }
    let (first, second) = (ticketJSON(1, "a", labels: [.bug]), ticketJSON(2, "b", labels: [Label(id: 1, name: "fly")]))
    let boards = [first, second, first].enumerated().map { #"{"id":\#($0),"ticket":\#($1)}"# }
    try await store.receive([Board].self, "[\(boards.joined(separator: ","))]")

    #expect(try await store.fetch(Label.all) == [.bug])
  }

  @Test func theTargetIsTheBaseOnlyWhenNoRowIsStored() async throws {
    let target = Ticket(id: 0, title: "mine", note: "mine", isStarred: true)
    let created = try await store.receive(Ticket.self, #"{"id":5}"#, onto: target).value
    #expect(created == Ticket(id: 5, title: "mine", note: "mine", isStarred: true))

    try await store.save(Ticket(id: 5, title: "newer", note: "newer"))
    let refreshed = try await store.receive(Ticket.self, #"{"title":"server"}"#, onto: created).value
    #expect(refreshed == Ticket(id: 5, title: "server", note: "newer"))
  }

  @Test func aPartialPayloadWithNoStoredRowOrNoIDFails() async throws {
    struct Bird: Storable {
      static let table: StoreTable<Bird> = StoreTable("birds")
      static let mapping: Mapping<Bird> = Mapping(Bird()) { Field("id", \.id) }
      var id: Int = 0
    }
    let partial = await #expect(throws: MappingError.self) {
      try await store.receive([User].self, #"[{"id":1,"name":"A"},{"id":2}]"#)
    }
    let nameless = await #expect(throws: MappingError.self) { try await store.receive([Bird].self, #"[{"id":0},{}]"#) }

    #expect(partial?.code == .missingKey)
    #expect(nameless?.code == .missingIdentity)
    #expect(try await store.count(User.all) + store.count(Bird.all) == 0)
  }

  @Test func largeIDsKeepEveryDigit() async throws {
    let ids = [9_007_199_254_740_992, 9_007_199_254_740_993, Int.max]
    try await store.receive([Label].self, "[\(ids.map { #"{"id":\#($0),"name":"x"}"# }.joined(separator: ","))]")

    #expect(try await store.ids(Label.all) == ids)
    #expect(try await store.find(Label.self, id: ids[1])?.id == ids[1])
  }

  @Test func datesKeepTheirFractions() async throws {
    struct Event: Storable {
      static let table: StoreTable<Event> = StoreTable("events")
      var id: Int
      var time: Date
    }
    try await store.receive(
      [Event].self,
      #"[{"id":1,"time":"2031-03-09T08:15:30Z"},{"id":2,"time":"2031-03-09T10:15:30.250000+02:00"}]"#)

    let times = try await store.fetch(Event.all).map(\.time)
    #expect(times[1].timeIntervalSince(times[0]) == 0.25)
  }

  @Test func aSkippedElementStoresNothingButCountsAsSeen() async throws {
    try await store.save(Ticket(id: 2, title: "kept", isStarred: true))
    try await store.save(Ticket(id: 3, title: "c", isStarred: true))
    let bad = #"{"id":2,"title":"x","author":{"id":9,"name":"New"},"labels":[],"note":{}}"#
    let json = "[\(ticketJSON(1, "a")),\(bad),\(ticketJSON(3, "c"))]"

    await #expect(throws: MappingError.self) { try await store.receive([Ticket].self, json) }
    #expect(try await store.ids(Ticket.all) == [2, 3])

    let result = try await store.receive([Ticket].self, json, tolerant: true)
    #expect(result.value?.map(\.id) == [1, 3])
    #expect(result.skipped.count == 1 && !result.summary.hasUnidentifiedSkips)
    #expect(result.summary.seen(Ticket.self).count == 3)
    #expect(try await store.ids(User.all) == [1])
    #expect(try await store.receive([Ticket].self, #"[{"id":"x"}]"#, tolerant: true).summary.hasUnidentifiedSkips)
  }

  @Test func plainPayloadsNeedNoStore() throws {
    struct Version: Mappable, Codable { var number: Int }
    let prepared = try store.prepare(Version.self, #"{"number":3}"#)

    #expect(!prepared.holdsEntities)
    #expect(prepared.value?.number == 3)
  }

  @Test func aPayloadCanBeMappedAgainstStoredRowsWithoutCommitting() async throws {
    try await store.save(User.ann)
    let prepared = try store.prepare(User.self, #"{"id":1,"name":"Anne"}"#)
    let value = try await store.write(.rollsBack) {
      try $0.imports.apply(prepared.plan(in: $0), stamp: store.stamp()).value
    }

    #expect(value == User(id: 1, name: "Anne", email: User.ann.email))
    #expect(try await store.fetch(User.all) == [.ann])
  }

  @Test func assignmentPoliciesDecideWhatHappensToFormerMembers() async throws {
    func receive(_ policy: AssignmentPolicy, _ json: String) async throws -> [Int] {
      let mapping = Mapping(Ticket(id: 0, title: "")) {
        Field("id", \.id)
        Field("labels", \.labels).assigning(policy)
      }
      return try await store.importJSON(Ticket.self, from: Data(json.utf8), mapping: mapping).labels.map(\.id)
    }
    try await store.save(Ticket(id: 1, title: "a", labels: [.bug]))

    #expect(try await receive(.set, #"{"id":1,"labels":[{"id":2,"name":"b"}]}"#) == [2])
    #expect(try await receive(.union, #"{"id":1,"labels":[{"id":3,"name":"c"},{"id":2,"name":"b"}]}"#) == [2, 3])
    #expect(try await store.ids(Label.all) == [1, 2, 3])
    #expect(try await receive(.replace, #"{"id":1,"labels":[{"id":3,"name":"c"},{"id":4,"name":"d"}]}"#) == [3, 4])
    #expect(try await store.ids(Label.all) == [1, 3, 4])
  }

  @Test func aLateResponseUndoesNoLaterWrite() async throws {
    try await store.save([
      Label(id: 1, name: "0"), Label(id: 2, name: "0"), Label(id: 3, name: "0"), Label(id: 4, name: "0"),
    ])
    let (early, late) = (store.stamp(), store.stamp())
    try await store.save(Label(id: 1, name: "local"))
    try await store.delete(Label(id: 2, name: "0"))
    try await store.receive(Label.self, #"{"id":3,"name":"0"}"#, stamp: late)

    let all = "[" + (1...4).map { #"{"id":\#($0),"name":"old"}"# }.joined(separator: ",") + "]"
    let result = try await store.receive([Label].self, all, stamp: early)
    #expect(try await store.fetch(Label.all).map(\.name) == ["local", "0", "old"])
    #expect(result.value?.map(\.name) == ["local", "0", "old"])

    try await store.receive([Label].self, all, stamp: store.stamp())
    #expect(try await store.fetch(Label.all).map(\.name) == ["old", "old", "old", "old"])
  }

  @Test func aLateResponseDropsItsLinkToADeletedObject() async throws {
    try await store.save(Label.bug)
    let stamp = store.stamp()
    try await store.delete(Label.bug)
    let result = try await store.receive(Ticket.self, ticketJSON(1, "a", labels: [.bug, .idea]), stamp: stamp)

    #expect(result.value?.labels == [.idea])
    #expect(try await store.fetch(Label.all) == [.idea])
  }

  @Test func orphansGoUnlessSomethingKeepsThem() async throws {
    try await store.save((1...6).map { User(id: $0, name: $0 == 6 ? "outside" : "inside") })
    try await store.save(Ticket(id: 1, title: "holds user 1", assignee: .bob))
    try await store.write { _ = try $0.staging.stageUpdate(Reference<User>(id: 3)) { $0.email = "unsent" } }
    let stamp = store.stamp()
    let seen = try await store.receive([User].self, #"[{"id":4,"name":"inside"}]"#, stamp: stamp).summary.seen(
      User.self)
    try await store.save(User(id: 7, name: "inside"))

    let scope = User.filter(\.name == "inside")
    #expect(try await store.read { try $0.imports.orphans(in: scope, seen: seen, since: stamp) }.count == 3)
    #expect(try await store.write { try $0.imports.deleteOrphans(in: scope, seen: seen, since: stamp).deleted } == 2)
    #expect(try await store.ids(User.all) == [1, 3, 4, 6, 7])
    #expect(try await store.find(Ticket.self, id: 1)?.assignee == nil)
  }

  @Test func aBigRefreshHitsNoLimit() async throws {
    func list(_ count: Int, changing: Bool) -> String {
      "["
        + (1...count).map { #"{"id":\#($0),"name":"\#(changing && $0 % 2 == 0 ? "new" : "old")"}"# }.joined(
          separator: ",") + "]"
    }
    try await store.receive([Label].self, list(40_000, changing: false))
    let prepared = try store.prepare([Label].self, list(36_000, changing: true))
    let counts = try await store.write { transaction in
      let result = try transaction.imports.apply(
        prepared.plan(in: transaction), stamp: store.stamp(), returnsValue: false)
      return [
        result.summary.updated(Label.self),
        try transaction.imports.deleteOrphans(
          in: Label.all, seen: result.summary.seen(Label.self), since: store.stamp()
        ).deleted,
      ]
    }

    #expect(counts == [18_000, 4_000])
    #expect(try await store.count(Label.filter(.value(\.id, in: 1...40_000))) == 36_000)
  }

  @Test func aValidatorIsUsableOnlyWhileItsObjectsAreStored() async throws {
    let imported = try await store.receive([Label].self, #"[{"id":2,"name":"b"},{"id":1,"name":"a"}]"#).summary
    try await store.keepValidator(for: "/labels", of: Label.self, imported)
    let written = try await store.rowsWritten
    try await store.keepValidator(for: "/labels", of: Label.self, imported)

    #expect(try await store.rowsWritten == written)
    let keys = try #require(try await store.validator(for: "/labels", of: Label.self)).keys
    #expect(try await store.read { try $0.finder.fetch(Label.self, keys: keys) }.map(\.id) == [2, 1])

    try await store.delete(Label.bug)
    try await store.save(Label(id: 9, name: "takes no old key"))
    #expect(try await store.validator(for: "/labels", of: Label.self) == nil)
  }

  @Test func onlyTheLatestValidatorsAreKept() async throws {
    let kept = try await store.write { transaction in
      let validators = transaction.validators
      for page in 0...10_000 { try validators.keep(etag: "e", lastModified: nil, for: "/\(page)", of: Label.self, nil) }
      return try [0, 1, 10_000].map { try validators.validator(for: "/\($0)", of: Label.self) != nil }
    }
    #expect(kept == [false, true, true])
  }

  @Test(arguments: [255, 256, 257])
  func aSkipInALargePayloadTakesItsNestedEntitiesAlong(position: Int) async throws {
    let bad = #"{"id":0,"title":"x","author":{"id":9,"name":"New"},"assignee":3,"labels":[]}"#
    var elements = (1...600).map { ticketJSON($0, "t") }
    elements.insert(bad, at: position - 2)
    let result = try await store.receive([Ticket].self, "[\(elements.joined(separator: ","))]", tolerant: true)

    #expect(result.skipped.count == 1)
    #expect(try await store.fetch(Ticket.all) == result.value)
    #expect(try await store.ids(User.all) == [1])
  }
}
