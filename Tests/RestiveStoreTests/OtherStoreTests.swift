import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// Two stores on one file, which hear of each other just as two processes do.
@Suite(.timeLimit(.minutes(10))) struct OtherStoreTests {
  let sandbox: Sandbox
  let store: ObjectStore
  let other: ObjectStore

  init() throws {
    sandbox = try Sandbox()
    store = try sandbox.open()
    other = try sandbox.open()
  }

  @Test func anObserverHearsOfCommitsAndOfAReset() async throws {
    var results = store.observe(Label.all).makeAsyncIterator()
    #expect(try await results.next() == [])

    try await other.save(Label.bug)
    #expect(try await results.next() == [.bug])
    try await other.reset()
    #expect(try await results.next() == [])
  }

  @Test func aStoreDoesNotTakeItsOwnCommitsForAnothers() async throws {
    let runs = Locked(0)
    try await store.reset()
    try await store.migrate(Label.self, User.self)
    var results = store.observe(reading: { read in
      runs.withLock { $0 += 1 }
      return try read.count(Label.all)
    }).makeAsyncIterator()
    #expect(try await results.next() == 0)
    try await store.save(Label.bug)
    #expect(try await results.next() == 1)

    let writer = Task { [store] in
      try await store.save(User.ann)
      // The watcher asks before each look, so the stream ends after two of them.
      let questions = Locked(0)
      let isWanted: @Sendable () -> Bool = { questions.withLock { exchange(&$0, with: $0 + 1) < 2 } }
      let heard = await store.otherCommits(while: isWanted).reduce(0) { count, _ in count + 1 }
      try await store.save(Label.idea)
      return heard
    }
    #expect(try await results.next() == 2)
    #expect(try await writer.value == 0)
    #expect(runs.withLock { $0 } == 3)
  }

  @Test(arguments: [true, false]) func watchingEndsWithTheStore(byClosing: Bool) async throws {
    var watched: ObjectStore? = try sandbox.open()
    var commits = try #require(watched).otherCommits { true }.makeAsyncIterator()
    try await other.save(Label.bug)
    #expect(await commits.next() != nil)

    if byClosing { try await watched?.close() } else { watched = nil }
    var later = 0
    while await commits.next() != nil { later += 1 }
    #expect(later <= 1)
  }
}
