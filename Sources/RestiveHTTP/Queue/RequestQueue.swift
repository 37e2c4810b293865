import RestiveMapping
import Synchronization

/// Decides which requests run and which wait. Every client has one, and several clients can share one.
///
/// A request holds its place only while it is on the network: not between attempts, while credentials are renewed,
/// or while its answer is mapped. It stays listed, and can be cancelled, until its result is committed.
public actor RequestQueue {
  /// Whether waiting requests are kept from starting.
  public private(set) var isSuspended: Bool

  private let limit: Atomic<Int>
  private let lastID: Atomic<Int> = Atomic(0)
  private let activities: Broadcast<QueueActivity> = Broadcast(QueueActivity(waiting: 0, running: 0, unfinished: 0))
  private var tickets: [Int: RequestTicket] = [:]
  private var line: WaitingLine<CheckedContinuation<Void, any Error>> = WaitingLine()
  private var running: Int = 0
  private let cancellations: Locked<Cancellation> = Locked(Cancellation())
  private let reachability: Reachability?
  private var onlineWatch: Task<Void, Never>?

  /// Creates a queue.
  ///
  /// - Parameters:
  ///   - maxConcurrentRequests: How many requests may be on the network at once; at least one.
  ///   - isSuspended: Whether to let the queue fill until ``resume()`` is called.
  ///   - network: A monitor to consult. While it reports being offline, requests wait here instead of failing.
  public init(
    maxConcurrentRequests: Int = 8, isSuspended: Bool = false, heldWhileOffline network: NetworkMonitor? = nil
  ) {
    limit = Atomic(max(maxConcurrentRequests, 1))
    self.isSuspended = isSuspended
    reachability = network.map { Reachability(monitor: $0) }
  }

  /// How many requests may be on the network at once; at least one. Lowering it lets running requests finish.
  public nonisolated var maxConcurrentRequests: Int {
    get { limit.load(ordering: .relaxed) }
    set {
      if limit.exchange(max(newValue, 1), ordering: .relaxed) < newValue { Task { await advance() } }
    }
  }

  /// The present activity, then each change. A reader that falls far behind skips ahead.
  public nonisolated var activity: AsyncStream<QueueActivity> { activities.stream() }

  /// Keeps waiting requests from starting. Running ones go on, and any can still be cancelled.
  public func suspend() { isSuspended = true }

  /// Lets waiting requests start again.
  public func resume() {
    isSuspended = false
    advance()
  }

  /// Lists the calls that match all the given conditions, oldest first.
  ///
  /// The pattern is relative to each request's base URL, and the query plays no part.
  public func requests(method: HTTPMethod? = nil, matching pattern: PathPattern? = nil, tag: String? = nil)
    -> [QueuedRequest]
  {
    RequestFilter(method: method, pattern: pattern, tag: tag).apply(to: tickets.values).compactMap(\.listing)
      .sorted { $0.id < $1.id }
  }

  /// Cancels the calls that ``requests(method:matching:tag:)`` lists, of every client, and returns their number.
  /// Each of them throws `CancellationError`.
  @discardableResult
  public func cancelAll(method: HTTPMethod? = nil, matching pattern: PathPattern? = nil, tag: String? = nil) -> Int {
    cancel(RequestFilter(method: method, pattern: pattern, tag: tag))
  }

  /// Cancels the calls whose tickets name this group.
  package func cancelAll(in group: ObjectIdentifier) { _ = cancel(RequestFilter(group: group)) }

  func cancel(_ filter: RequestFilter) -> Int {
    cancellations.withLock { $0 = $0.appending(filter) }
    return filter.apply(to: tickets.values).count { $0.cancel() }
  }

  nonisolated var lastCancellation: Cancellation { cancellations.withLock { $0 } }

  // MARK: The way of a call

  nonisolated func makeID() -> Int { lastID.add(1, ordering: .relaxed).newValue }

  func list(_ ticket: RequestTicket) throws {
    try enroll(ticket)
    publish()
  }

  func unlist(_ ticket: RequestTicket) {
    tickets[ticket.id] = nil
    publish()
  }

  /// Waits for a place on the network. Unless this throws, ``leave()`` must follow.
  ///
  /// An urgent request, such as the next step of a redirect, has waited its turn before and goes to the front.
  func enter(_ ticket: RequestTicket, listing: Bool, isUrgent: Bool) async throws {
    if listing, tickets[ticket.id] == nil { try enroll(ticket) }
    if line.isEmpty, hasRoom {
      running += 1
      return publish()
    }
    // The task that withdraws cannot run before this call has suspended, and so finds it in the line.
    let id = makeID()
    let withdraw: @Sendable () -> Void = { Task { await self.withdraw(id) } }
    let handler = ticket.onCancel(withdraw)
    defer { ticket.removeHandler(handler) }
    try await withTaskCancellationHandler(
      operation: {
        try await withCheckedThrowingContinuation {
          line.append($0, id: id, priority: isUrgent ? RequestPriority(rawValue: .max) : ticket.priority)
          advance()
        }
      }, onCancel: withdraw)
  }

  func leave() {
    running -= 1
    advance()
  }

  private func enroll(_ ticket: RequestTicket) throws {
    if ticket.call.isCancelled(ticket) { ticket.cancel() }
    try ticket.checkCancellation()
    tickets[ticket.id] = ticket
  }

  private var isOffline: Bool { reachability?.current.link == .offline }
  private var hasRoom: Bool { !isSuspended && running < maxConcurrentRequests && !isOffline }

  private func withdraw(_ id: Int) {
    line.remove(id: id)?.resume(throwing: CancellationError())
    advance()
  }

  private func advance() {
    while hasRoom, let next = line.popFirst() {
      running += 1
      next.resume()
    }
    if line.isEmpty {
      onlineWatch.take()?.cancel()
    } else if onlineWatch == nil, let reachability {
      onlineWatch = Task {
        for await _ in reachability { advance() }
      }
    }
    publish()
  }

  private func publish() {
    activities.update { $0 = QueueActivity(waiting: line.count, running: running, unfinished: tickets.count) }
  }
}
