import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Counts the work that an observer does, and never its time.
@Suite(.timeLimit(.minutes(10))) struct ObservationCostTests {
  /// Counts its own decoding and encoding, and is equal to any other with its id.
  struct Note: Storable, Equatable {
    static let table: StoreTable<Note> = StoreTable("notes")
    static let tally: CodingUserInfoKey? = CodingUserInfoKey(rawValue: "tally")
    var id: Int
    var folder: Int
    var text: String = ""
    var author: User

    init(id: Int, folder: Int = 1, text: String = "", author: User = .ann) {
      (self.id, self.folder, self.text, self.author) = (id, folder, text, author)
    }

    init(from decoder: any Decoder) throws {
      let values = try decoder.container(keyedBy: CodingKeys.self)
      (id, folder) = try (values.decode(Int.self, forKey: .id), values.decode(Int.self, forKey: .folder))
      (text, author) = try (values.decode(String.self, forKey: .text), values.decode(User.self, forKey: .author))
      (Self.tally.flatMap { decoder.userInfo[$0] } as? Locked<Set<Int>>)?.withLock { [id] in _ = $0.insert(id) }
    }

    static func == (left: Note, right: Note) -> Bool { left.id == right.id }
  }

  let sandbox: Sandbox
  let decoded: Locked<Set<Int>> = Locked([])

  init() throws { sandbox = try Sandbox() }

  private func open(isInMemory: Bool = false) async throws -> ObjectStore {
    let key = try #require(Note.tally)
    let configure: @Sendable (inout ObjectStore.Configuration) -> Void = { [decoded] in $0.userInfo[key] = decoded }
    let store = try isInMemory ? ObjectStore.inMemory(configure: configure) : sandbox.open(configure: configure)
    try await store.save((1...400).map { Note(id: $0, folder: $0 % 2, author: $0 == 9 ? .bob : .ann) })
    return store
  }

  private func takeDecoded() -> Set<Int> { decoded.withLock { exchange(&$0, with: []) } }

  @Test(arguments: [true, false]) func onlyWrittenRowsAndTheirHoldersAreDecodedAgain(isInMemory: Bool) async throws {
    let store = try await open(isInMemory: isInMemory)
    var results = store.observe(Note.filter(\.folder == 1).sorted(by: \.text)).makeAsyncIterator()
    #expect(try await results.next()?.count == 200)
    _ = takeDecoded()

    try await store.save(Note(id: 5, text: "edited"))
    #expect(try await results.next()?.last?.text == "edited")
    #expect(takeDecoded() == [5])

    try await store.save(User(id: 2, name: "Robert"))
    #expect(try await results.next()?.first { $0.id == 9 }?.author.name == "Robert")
    #expect(takeDecoded() == [9])
  }

  @Test func objectsAreKeptThroughMoreCommitsThanTheStoreHasARecordOf() async throws {
    let store = try await open()
    var results = store.observe(Note.all).makeAsyncIterator()
    _ = try await results.next()
    for id in 1...1100 { try await store.save(Label(id: id, name: "unrelated")) }
    _ = takeDecoded()

    try await store.save(Note(id: 401))
    #expect(try await results.next()?.count == 401)
    #expect(takeDecoded() == [401])
  }

  @Test func aWriteThatCannotChangeAResultDoesNotRunItsRead() async throws {
    let store = try await open()
    let runs = Locked(0)
    let (counts, didCount) = AsyncStream.makeStream(of: Int.self)
    let observation = store.observe(reading: { read in
      runs.withLock { $0 += 1 }
      _ = try read.fetch(Note.filter(\.folder == 1).limit(2))
      _ = try read.find(Note.self, id: 999)
      return try read.count(Note.filter(\.author == .bob))
    })
    let observer = Task { for try await count in observation { didCount.yield(count) } }
    defer { observer.cancel() }
    var results = counts.makeAsyncIterator()
    #expect(await results.next() == 1)

    for number in 1...20 {
      try await store.save(Note(id: 400 + number, folder: 0))
      try await store.save(Note(id: 101, text: "off the page \(number)"))
      try await store.save(User(id: 2 + number, name: "Someone else"))
      try await store.delete(Note(id: 2 * number))
    }
    try await store.save(Note(id: 100, folder: 0, author: .bob))
    #expect(await results.next() == 2)
    #expect(runs.withLock { $0 } == 2)
  }

  @Test func aResultNeverMixesKeptObjectsWithAnotherStoresCommit() async throws {
    let store = try await open()
    var results = store.observe(Note.all.limit(2)).makeAsyncIterator()
    _ = try await results.next()

    try await sandbox.open().save(Note(id: 1, text: "theirs"))
    try await store.save(Note(id: 2, text: "ours"))
    #expect(try await results.next()?.map(\.text) == ["theirs", "ours"])
  }

  @Test func aSynchronousReadGivesTheLastCommit() async throws {
    for store in [try sandbox.open(), try ObjectStore.inMemory()] {
      #expect(try store.readNow { try $0.count(Label.all) } == 0)
      try await store.save(Label.bug)
      #expect(try store.readNow { try $0.find(Label.self, id: 1) } == .bug)
      #expect(throws: Refusal.self) { try store.readNow { _ -> Int in throw Refusal() } }
      await expectFailure(.busy) { try await store.transaction { _ in try store.readNow { try $0.count(User.all) } } }
      try await store.close()
      await expectFailure(.closed) { try store.readNow { try $0.count(Label.all) } }
    }
  }
}
