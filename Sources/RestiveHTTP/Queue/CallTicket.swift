import RestiveMapping

/// One call of the app's, from its first line to its last. It may make many requests, as a batch or a sync does.
///
/// It keeps the settings that the call began with, and hears of each `cancelAll` since then. A request that the call
/// makes later is cancelled as if it had been waiting all along.
package final class CallTicket: Sendable {
  private struct State {
    var hasEnded: Bool = false
    var wantsRenewalSince: ContinuousClock.Instant
  }

  @TaskLocal private static var batch: CallTicket?

  package let client: RESTClient
  package let snapshot: ClientSnapshot
  /// Names the calls that are cancelled together when their manager closes.
  let group: ObjectIdentifier?
  /// Whatever else the call began with, which the module above this one keeps for the items of a batch.
  package let attachment: (any Sendable)?
  /// How often the cookie jar had been emptied.
  let cookieSession: Int?

  private let lastCancellation: Cancellation
  private let run: RenewalRun? = RenewalRun.current
  private let state: Locked<State>

  /// Begins a call. Inside an item of a batch, it counts as begun with the batch.
  package init(client: RESTClient, group: ObjectIdentifier? = nil, attachment: (any Sendable)? = nil) {
    let batch = Self.runningBatch
    self.client = client
    self.group = group
    self.attachment = attachment
    state = Locked(State(wantsRenewalSince: batch?.wantsRenewalSince ?? .now))
    if let batch, batch.client === client {
      snapshot = batch.snapshot
      cookieSession = batch.cookieSession
    } else {
      snapshot = client.snapshot
      cookieSession = snapshot.settings.cookies?.session
    }
    lastCancellation =
      batch.flatMap { $0.client.queue === client.queue ? $0.lastCancellation : nil } ?? client.queue.lastCancellation
  }

  /// The renewal of credentials that made this call, for as long as that runs.
  var renewal: RenewalRun? { run?.isRunning == true ? run : nil }

  /// When the call began, or was last told that a renewal had failed.
  var wantsRenewalSince: ContinuousClock.Instant { state.withLock { $0.wantsRenewalSince } }

  func noteFailedRenewal() { state.withLock { $0.wantsRenewalSince = .now } }

  /// Equal for calls that may share a request. They have the same settings, so none goes with another's credentials,
  /// and no write to the server has ended between them, which the earlier one might not show. A renewal's calls share
  /// nothing with others, which may be waiting for it.
  package struct Circumstances: Hashable, Sendable {
    fileprivate let snapshot: ObjectIdentifier
    fileprivate let cookieSession: Int?
    fileprivate let lastCancellation: ObjectIdentifier
    fileprivate let writesEnded: Int
    fileprivate let renewal: ObjectIdentifier?
  }

  package var circumstances: Circumstances {
    Circumstances(
      snapshot: ObjectIdentifier(snapshot), cookieSession: cookieSession,
      lastCancellation: ObjectIdentifier(lastCancellation), writesEnded: client.writesEnded.withLock { $0 },
      renewal: renewal.map(ObjectIdentifier.init))
  }

  /// The batch that the present task works on. A task that an item started and that outlives the batch has none.
  package static var runningBatch: CallTicket? { batch.flatMap { $0.state.withLock { $0.hasEnded } ? nil : $0 } }

  /// Runs the items of a batch as parts of this call.
  func runBatch<Value>(_ body: () async -> Value) async -> Value {
    defer { state.withLock { $0.hasEnded = true } }
    return await Self.$batch.withValue(self, operation: body)
  }

  /// Starts work that belongs to no batch, whichever task starts it.
  static func outsideBatch<Value>(_ body: () -> Value) -> Value { $batch.withValue(nil, operation: body) }

  /// Whether a `cancelAll` since the call began matches this request of it.
  package func isCancelled(_ ticket: RequestTicket) -> Bool {
    sequence(first: lastCancellation, next: \.next).dropFirst().contains {
      !$0.filter.cancelled(among: CollectionOfOne(ticket)).isEmpty
    }
  }
}

/// One `cancelAll` of a queue. Each leads to the next, so those that no call can still meet are freed by themselves.
final class Cancellation: Sendable {
  let filter: RequestFilter
  private let successor: Locked<Cancellation?> = Locked(nil)

  init(_ filter: RequestFilter = RequestFilter()) { self.filter = filter }

  deinit {
    // In a loop, since freeing a long chain by recursion would overflow the stack.
    var rest = successor.withLock { $0.take() }
    while isKnownUniquelyReferenced(&rest) { rest = rest?.successor.withLock { $0.take() } }
  }

  var next: Cancellation? { successor.withLock { $0 } }

  /// Returns the new end of the chain.
  func appending(_ filter: RequestFilter) -> Cancellation {
    let next = Cancellation(filter)
    successor.withLock { $0 = next }
    return next
  }
}
