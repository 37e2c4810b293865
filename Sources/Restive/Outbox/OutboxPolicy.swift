/// How a manager's ``Outbox`` sends its writes. Add one to the API, so that it holds from the moment of launch.
///
///     OutboxPolicy {
///       $0.onDoubt = { write, manager in ... }
///     }
public struct OutboxPolicy: APIComponent {
  /// Whether writes go out by themselves: at launch, when queued, after a backoff and when the network returns.
  /// If not, only ``Outbox/flush()`` sends them. On unless set.
  public var sendsAutomatically: Bool = true
  /// Whether the server is known to recognise a repeat by its idempotency key, so that any write may be resent.
  public var serverHonorsKeys: Bool = false
  /// The header that carries the key.
  public var idempotencyHeader: String = "Idempotency-Key"
  /// The method of an update: PATCH sends the changed fields, and any other the whole object.
  public var updateMethod: HTTPMethod = .patch
  /// How often a write may reach the server without being taken before it fails. Being offline does not count.
  public var maxAttempts: Int = 10
  /// How long a write may wait before it fails unsent; no limit if `nil`.
  public var maxAge: Duration?
  /// The wait after a write or a whole round fails. It doubles with each further failure, up to five minutes.
  public var initialDelay: Duration = .seconds(1)
  /// Keeps apart the writes of managers that share a store but talk to different servers.
  public var name: String = "default"
  /// How an update or delete makes sure that it overwrites nobody's work. Without one, the last write wins.
  public var precondition: WritePrecondition?
  /// Whether a write that is held up holds back all later ones, and not only those that depend on it. Off unless set.
  public var keepsStrictOrder: Bool = false
  /// Whether an edit joins the object's last queued update, so that both go as one request. Off unless set.
  public var combinesEdits: Bool = false
  /// Whether the outbox keeps its own copy of each file in a queued request, until the write ends. Off unless set.
  public var copiesFiles: Bool = false
  var doubtResolver: (any WriteResolver)?
  var conflictResolver: (any WriteResolver)?

  /// Makes a policy, changing any of the defaults in `configure`.
  public init(_ configure: (inout OutboxPolicy) -> Void = { _ in }) { configure(&self) }
}

extension OutboxPolicy: APISetting {}

extension APISnapshot {
  var outboxPolicy: OutboxPolicy { setting(OutboxPolicy.self) ?? OutboxPolicy() }
}

/// The app's code that decides about a write.
protocol WriteResolver: Sendable {
  func resolution(for write: QueuedWrite, in outbox: Outbox) async throws -> WriteResolution
}
