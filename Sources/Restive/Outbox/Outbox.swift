import Foundation

/// Writes that change the store at once, and wait there until the server has taken them.
///
/// When a method that queues a write returns, the change and the write are on disk together. Writes are sent in
/// order. One that fails holds back only later writes to the same object, those that need its draft, and
/// those that could destroy it.
/// An ``OutboxPolicy`` sets how they are sent. Every member needs the manager to have a store.
public actor Outbox {
  private struct WeakOwner {
    weak var object: (any AnyObject & Sendable)?
  }

  /// Set while the present task makes an attempt, which must not wait for itself to end.
  @TaskLocal private static var isInAttempt: Bool = false

  nonisolated let core: ManagerCore
  nonisolated let shown: ShownConflicts = ShownConflicts()
  nonisolated let retries: Locked<RetrySchedule> = Locked(RetrySchedule())
  private nonisolated let weakOwner: Locked<WeakOwner> = Locked(WeakOwner())
  /// Whether a write is on its way, or its outcome has yet to be recorded.
  private var isAttempting: Bool = false
  private var attemptWaiters: [CheckedContinuation<Void, Never>] = []
  /// The task that sends by itself. It exists only while there is something to send, and does not keep us alive.
  var sender: Task<Void, Never>?
  /// Whether a write was queued, sent back or given a backoff by a flush since the sender last looked.
  var hasNews: Bool = false
  /// Ends the sender's wait.
  var alarm: AsyncStream<Void>.Continuation?
  /// Stops following the client's account.
  var unsubscribe: (@Sendable () -> Void)?

  init(_ core: ManagerCore) { self.core = core }

  deinit {
    sender?.cancel()
    unsubscribe?()
  }

  /// The manager that handlers are given, which the outbox does not keep alive.
  nonisolated var owner: (any AnyObject & Sendable)? {
    get { weakOwner.withLock { $0.object } }
    set { weakOwner.withLock { $0.object = newValue } }
  }

  /// Ends the sender of a closed manager, and returns once the outcome of a write that was on its way is recorded.
  func stop() async {
    sender?.cancel()
    if isAttempting, !Self.isInAttempt { await withCheckedContinuation { attemptWaiters.append($0) } }
  }

  /// Runs one attempt of a write, up to the recording of its outcome.
  func attempting<Value: Sendable>(_ body: @Sendable () async throws -> Value) async throws -> Value {
    try core.requireOpen()
    isAttempting = true
    defer {
      isAttempting = false
      for waiter in exchange(&attemptWaiters, with: []) { waiter.resume() }
    }
    return try await Self.$isInAttempt.withValue(true, operation: body)
  }

  /// Sends what is waiting, in order, now, whatever the backoff.
  ///
  /// A write that the server refuses is kept with its error, and the rest go on.
  ///
  /// - Returns: The writes that are left: those that failed or are in doubt, and those that wait for them.
  /// - Throws: If a request gets no answer, or the server is not ready for any, as with a 401 or 503. That write and
  ///   the rest are kept. `CancellationError` if the app's background time runs out, or the store is suspended meanwhile.
  @discardableResult
  public func flush() async throws -> [QueuedWrite] {
    defer { scheduleRetry() }
    // The sender may be waiting for a later time than the retries that the flush leaves.
    if try await round(.flush).run() != nil { noteNews() }
    return try await writes
  }

  /// The number of writes that the server has not taken, whatever their state.
  public var pendingCount: Int {
    get async throws { try await read { try $0.count } }
  }

  /// The writes that the server has not taken, oldest first.
  public var writes: [QueuedWrite] {
    get async throws { try await read { [core] in try $0.described($0.all(), in: core) } }
  }

  /// Returns the present writes, and then a new list after each change.
  public nonisolated func observe() throws -> StoreObservation<[QueuedWrite]> {
    try store.observeRecords { [core, name = policy.name] transaction in
      let log = WriteLog(transaction: transaction, outbox: name)
      return try log.described(log.all(), in: core)
    }
  }

  /// Returns the object as a write would leave it, or `nil` if the write is gone or is about another type.
  public func object<Model: Storable>(of write: QueuedWrite, as type: Model.Type) async throws -> Model? {
    try await read { log in
      guard let write = try log.write(write.id), write.row?.table == Model.tableName else { return nil }
      return try write.change.map { try log.transaction.staging.versions(of: $0, as: type).after }
    }
  }

  /// Commits to disk, and lets the sender know.
  func accept<Value: Sendable>(_ body: @escaping @Sendable (WriteIntake) throws -> Value) async throws -> Value {
    let call = ObjectCall(core)
    _ = try store
    try call.requireCurrent()
    let value = try await call.writeStore(.durable) { try body(WriteIntake($0, call: call, of: self)) }
    noteNews()
    return value
  }

  /// As `accept`, for a body that calls the caller's non-escaping `change`, which is lent to it until the transaction
  /// is over.
  func accept<Model>(
    lending change: @Sendable (inout Model) -> Void,
    _ body: @escaping @Sendable (WriteIntake, (inout Model) -> Void) throws -> Void
  ) async throws {
    try await withoutActuallyEscaping(change) { change in
      // The store may let go of its job a moment after we resume, so the job must not be what holds the closure.
      let loan = Locked<(@Sendable (inout Model) -> Void)?>(change)
      defer { loan.withLock { $0 = nil } }
      try await accept { intake in try body(intake) { model in loan.withLock { $0?(&model) } } }
    }
  }

  func read<Value: Sendable>(_ body: @escaping @Sendable (WriteLog) throws -> Value) async throws -> Value {
    let name = policy.name
    return try await store.read { try body(WriteLog(transaction: $0, outbox: name)) }
  }

  nonisolated var policy: OutboxPolicy { core.router.snapshot.outboxPolicy }

  nonisolated var store: ObjectStore {
    get throws { try core.requireStore(for: "The outbox") }
  }

  nonisolated var files: QueuedFiles {
    get throws { QueuedFiles(store: try store) }
  }

  nonisolated func round(_ kind: OutboxRound.Kind) throws -> OutboxRound {
    try core.requireOpen()
    return OutboxRound(kind: kind, outbox: self, store: try store, policy: policy)
  }
}
