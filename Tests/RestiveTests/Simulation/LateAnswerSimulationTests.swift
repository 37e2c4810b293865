import Foundation
import Restive
import RestiveTesting
import Testing

/// Two stores on one file read, write, follow events and reset, while the answers come back in a seeded order. After every step the
/// store must show, for each property, the value from the latest request that has been answered, and the stored
/// list must be what the server last gave for it, less the deleted rows.
@Suite(.timeLimit(.minutes(10))) struct LateAnswerSimulationTests {
  @Test(arguments: 1...16 as ClosedRange<UInt64>)
  func theStoreAlwaysShowsTheNewestKnowledge(seed: UInt64) async throws {
    var simulation = try LateAnswerSimulation(seed: seed)
    for step in 0..<250 {
      try await simulation.step()
      try #require(
        try await simulation.stored == simulation.expected, "step \(step) of \(simulation.history.suffix(25))")
      try #require(
        try await simulation.storedList == simulation.expectedList, "step \(step) of \(simulation.history.suffix(25))")
    }
    try await simulation.deliverAll()
    try #require(try await simulation.stored == simulation.expected)
  }
}

/// The app edits `title` through the outbox and `state` directly. Other people edit `label` and `body`, and change them
/// back. Lists leave out `body`, and an ETag is a digest of the body. Odd ids have queued edits, and even ones get deleted.
private struct LateAnswerSimulation {
  struct Card: Storable {
    var id: Int
    var title: String?, state: String?, label: String?, body: String?
    var isStarred: Bool = false
    static let table = StoreTable<Card>("cards")
    static let mapping = Mapping<Card>.codable { Field(localOnly: "isStarred", startingAt: false) }
  }

  typealias Cards = [Int: [String: String]]

  enum Event: Sendable {
    case request(ReceivedRequest, CheckedContinuation<StubResponse, Never>)
    case callEnded
  }

  /// An answer that the server has made, and what it will tell the store.
  struct HeldAnswer {
    let request: ReceivedRequest
    let caller: CheckedContinuation<StubResponse, Never>
    let time: Int
    var response: StubResponse = StubResponse(status: 404)
    var shown: Cards = [:]
    var gone: Set<Int> = []
    var page: Page?
  }

  /// A page of the cards with the label "A" or none yet, newest first; or all the pages that the store should have.
  struct Page {
    /// When the request for the first page left.
    var time: Int
    var number: Int
    var ids: [Int]
  }

  private(set) var history: [String] = []
  private var random: SeededGenerator
  private let folder: TemporaryFolder
  private let managers: [ObjectManager]
  private var events: AsyncStream<Event>.Iterator
  private let report: AsyncStream<Event>.Continuation

  private var truth: Cards = [:]
  private var lastID: Int = 0
  private var clock: Int = 0
  private var held: [HeldAnswer] = []

  private var known: [Int: [String: (time: Int, value: String)]] = [:]
  private var gone: Set<Int> = []
  private var queued: [(id: Int, title: String)] = []
  private var lastReset: Int = 0
  private var list: Page?

  init(seed: UInt64) throws {
    random = SeededGenerator(state: seed)
    let (folder, stubs, (events, report)) = (try TemporaryFolder(), StubTransport(), AsyncStream<Event>.makeStream())
    for pattern: PathPattern in ["/cards", "/cards/:id", "/board", "/events/:id"] {
      stubs.on(nil, pattern) { request in await withCheckedContinuation { report.yield(.request(request, $0)) } }
    }
    managers = try (0..<2).map { _ in
      let client = RESTClient(baseURL: URL(string: "https://example.com"), transport: stubs) {
        $0.maxConcurrentRequests = 100
      }
      return try ObjectManager(client: client, store: ObjectStore(at: folder.storeFile)) {
        APIRoute(Card.self, "cards/\(\.id)")
        CollectionScope("cards") { _ in Card.all }
        OutboxPolicy { $0.sendsAutomatically = false }
      }
    }
    self.folder = folder
    self.events = events.makeAsyncIterator()
    self.report = report
    for _ in 0..<3 { addCard() }
  }

  var stored: Cards {
    get async throws {
      let cards = try await managers[0].store?.fetch(Card.all) ?? []
      return Dictionary(
        uniqueKeysWithValues: cards.map {
          ($0.id, ["title": $0.title, "state": $0.state, "label": $0.label, "body": $0.body].compactMapValues(\.self))
        })
    }
  }

  var expected: Cards {
    var cards = known.filter { !gone.contains($0.key) }.mapValues { $0.mapValues(\.value) }
    for (id, title) in queued { cards[id]?["title"] = title }
    return cards
  }

  var storedList: [Int]? {
    get async throws { try await managers[0].stored(RESTResource<[Card]>("board"))?.map(\.id) }
  }

  var expectedList: [Int]? { list?.ids.filter { !gone.contains($0) } }

  mutating func step() async throws {
    let manager = managers[roll(2)]
    let value = ["A", "B"][roll(2)]
    let id = expected.keys.sorted().randomElement(using: &random)
    // Its own tag keeps a load from joining another, which would neither end nor make a request.
    let board = RESTResource<[Card]>("board", options: RequestOptions(tags: ["\(history.count)"]))
    switch (roll(32), id) {
    case (0...1, _), (2...5, nil): await start("list") { try await manager.load([Card].self, from: "cards") }
    case (2...5, let id?): await start("get \(id)") { try await manager.get(Card(id: id)) }
    case (6...7, let id?) where expected[id]?["state"] != value && !isWriting("state", of: id):
      await start("patch \(id) \(value)") { try await manager.patch(Card(id: id, state: value), from: Card(id: id)) }
    case (8, let id?) where id % 2 == 0 && roll(2) == 0:
      await start("delete \(id)") { try await manager.delete(Card(id: id)) }
    case (9, let id?) where id % 2 == 1 && expected[id]?["title"] != value:
      history.append("queue \(id) \(value)")
      try await manager.outbox.update(Reference<Card>(id: id)) { $0.title = value }
      queued.append((id, value))
    case (10, _) where !isWriting("title", of: nil): await start("flush") { try await manager.outbox.flush() }
    case (11, let id?):
      try await manager.store?.transaction { transaction in
        guard var card = try transaction.find(Card.self, id: id), id % 2 == 0 else { return }
        card.isStarred.toggle()
        try transaction.save(card)
      }
    case (12...13, let id?): truth[id]?["label"] = value
    case (14, let id?): truth[id]?["body"] = value
    case (15, let id?): if id % 2 == 0, roll(2) == 0 { truth[id] = nil } else if truth.count < 5 { addCard() }
    case (16, _) where roll(4) == 0:
      history.append("reset")
      try await manager.store?.reset()
      (known, gone, queued, lastReset, list) = ([:], [], [], clock, nil)
    case (17...18, _): await start("board") { try await manager.load(board) }
    case (19...20, _): await start("more") { try await manager.loadMore(board) }
    case (21, let id?):
      await start("event \(id)") {
        let once = StreamStyle.serverSent.with { $0.reconnection = .never }
        try await manager.follow(Card.self, from: "events/\(id)", deletingOn: "delete", using: once)
      }
      // An event is as new as its arrival, so it overtakes all that is held.
      await deliver(held.removeLast())
    default: if !held.isEmpty { await deliver(held.remove(at: roll(held.count))) }
    }
  }

  mutating func deliverAll() async throws { while let answer = held.popLast() { await deliver(answer) } }

  private mutating func roll(_ count: Int) -> Int { Int.random(in: 0..<count, using: &random) }

  private mutating func addCard() {
    lastID += 1
    truth[lastID] = ["title": "new", "state": "new", "label": "new", "body": "new"]
  }

  /// Two writes of one property that are on their way together have no order that a client could know.
  private func isWriting(_ property: String, of id: Int?) -> Bool {
    held.contains {
      $0.request.text.contains(property) && (id == nil || $0.request.arguments["id"] == id.map(String.init))
    }
  }

  private mutating func start(_ name: String, _ call: @escaping @Sendable () async throws -> some Sendable) async {
    history.append("\(name) at \(clock + 1)")
    Task { [report] in
      _ = try? await call()
      report.yield(.callEnded)
    }
    await settle()
  }

  /// Waits until the one call that can move has ended or has made a request. Returns whether it ended.
  @discardableResult
  private mutating func settle() async -> Bool {
    guard case .request(let request, let caller) = await events.next() else { return true }
    clock += 1
    var answer = HeldAnswer(request: request, caller: caller, time: clock)
    serve(&answer)
    held.append(answer)
    return false
  }

  private mutating func deliver(_ answer: HeldAnswer) async {
    history.append("answer \(answer.time): \(answer.response.status) \(answer.shown)")
    answer.caller.resume(returning: answer.response)
    let hasEnded = await settle()
    // A 304 that is of no use tells nothing, and its request is made again.
    guard answer.time > lastReset, hasEnded || answer.response.status != 304 else { return }
    if answer.request.text.contains("title") { queued.removeFirst() }
    gone.formUnion(answer.gone)
    if let page = answer.page, page.number == 1 {
      if page.time > list?.time ?? 0 { list = page }
    } else if let page = answer.page, let old = list, page.time == old.time, page.number == old.number + 1 {
      list = Page(time: old.time, number: page.number, ids: old.ids + page.ids.filter { !old.ids.contains($0) })
    }
    for (id, properties) in answer.shown {
      for (name, value) in properties where known[id]?[name]?.time ?? 0 < answer.time {
        known[id, default: [:]][name] = (answer.time, value)
      }
    }
  }

  private mutating func serve(_ answer: inout HeldAnswer) {
    func json(_ id: Int, _ card: [String: String]) -> JSONValue {
      JSONValue(members: [("id", JSONValue(id))] + card.sorted { $0.key < $1.key }.map { ($0, JSONValue($1)) })
    }
    let request = answer.request
    func tagged(_ body: JSONValue) -> StubResponse {
      let tag = "\"\(body.description.hashValue)\""
      return request.headers["If-None-Match"] == tag
        ? StubResponse(status: 304) : .json(body.description, headers: ["ETag": tag])
    }
    guard request.path != "/board" else {
      let (all, number) = (
        truth.filter { $1["label"] != "B" }.keys.sorted(by: >), Int(request.query["page"] ?? "") ?? 1
      )
      let ids = Array(all.dropFirst(2 * number - 2).prefix(2))
      answer.page = Page(time: number == 1 ? answer.time : list?.time ?? 0, number: number, ids: ids)
      answer.shown = truth.filter { ids.contains($0.key) }
      answer.response = tagged(JSONValue(ids.map { json($0, truth[$0] ?? [:]) }))
      if all.count > 2 * number { answer.response.headers["Link"] = #"<?page=\#(number + 1)>; rel="next""# }
      return
    }
    guard let id = request.arguments["id"].flatMap({ Int($0) }) else {
      answer.shown = truth.mapValues { $0.filter { $0.key != "body" } }
      answer.gone = Set(1...lastID).subtracting(truth.keys)
      answer.response = tagged(JSONValue(answer.shown.sorted { $0.key < $1.key }.map(json)))
      return
    }
    guard !request.path.hasPrefix("/events") else {
      answer.shown = truth.filter { $0.key == id }
      answer.gone = truth[id] == nil ? [id] : []
      answer.response = .events(truth[id].map { "data: \(json(id, $0))\n\n" } ?? "event: delete\ndata: \(id)\n\n")
      return
    }
    guard var card = truth[id] else { return }
    if request.method == .delete {
      truth[id] = nil
      answer.gone = [id]
      answer.response = StubResponse(status: 204)
    } else if let change = (try? request.value())?.members?.first, let value = change.value.string {
      card[change.key] = value
      truth[id] = card
      let isBlank = roll(2) == 0
      answer.shown = [id: isBlank ? [change.key: value] : card]
      answer.response = isBlank ? StubResponse(status: 204) : .json(json(id, card).description)
    } else {
      answer.shown = [id: card]
      answer.response = tagged(json(id, card))
    }
  }
}
