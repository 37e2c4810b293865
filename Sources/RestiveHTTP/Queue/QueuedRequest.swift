/// A call that has begun and can still be cancelled.
public struct QueuedRequest: Sendable, Identifiable {
  /// How far a call has got. More states may be added.
  public struct State: Hashable, Sendable, CustomStringConvertible {
    /// The state's name.
    public let description: String

    /// Waiting for a place in the queue, for its next attempt, or for new credentials.
    public static let waiting: State = State(description: "waiting")
    /// On the network.
    public static let running: State = State(description: "running")
    /// Answered, and being mapped or read as a stream.
    public static let processing: State = State(description: "processing")
  }

  /// The id that the call's events carry.
  public let id: Int
  /// What is being sent.
  public let request: PreparedRequest
  /// The tags from its options.
  public let tags: Set<String>
  /// The priority from its options.
  public let priority: RequestPriority
  /// How far it has got.
  public let state: State
}

/// How busy a queue is, as for an activity indicator.
public struct QueueActivity: Sendable, Hashable {
  /// The requests that wait for a place.
  public let waiting: Int
  /// The requests on the network.
  public let running: Int
  /// All calls that have not ended, those being mapped or between attempts included.
  public let unfinished: Int

  /// Whether any call has not ended.
  public var isBusy: Bool { unfinished > 0 }
}

/// Picks calls by any of their client, group, method, path and tag.
struct RequestFilter: Sendable {
  var client: ObjectIdentifier?
  var group: ObjectIdentifier?
  var method: HTTPMethod?
  var pattern: PathPattern?
  var tag: String?

  /// Spares the requests of a renewal, which may have spent a refresh token, unless their tag or group is named.
  func cancelled(among tickets: some Sequence<RequestTicket>) -> [RequestTicket] {
    apply(to: tickets).filter { tag != nil || group != nil || $0.call.renewal == nil }
  }

  func apply(to tickets: some Sequence<RequestTicket>) -> [RequestTicket] {
    var matchers: [AbsoluteURL?: URLMatcher] = [:]
    return tickets.filter { ticket in
      guard client == nil || client == ObjectIdentifier(ticket.call.client), group == nil || group == ticket.call.group,
        method == nil || method == ticket.request.method,
        tag.map(ticket.tags.contains) ?? true
      else { return false }
      guard let pattern else { return true }
      let base = ticket.call.snapshot.base
      let matcher = matchers[base] ?? URLMatcher(pattern, base: base)
      matchers[base] = matcher
      return matcher.match(ticket.request.location) != nil
    }
  }
}
