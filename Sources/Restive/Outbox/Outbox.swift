import Foundation

/// Writes that change the store at once, and wait there until the server has taken them.
///
/// When a method that queues a write returns, the change and the write are on disk together. Writes are sent in
/// order. One that fails holds back only later writes to the same object, and those that need its draft.
/// An ``OutboxPolicy`` sets how they are sent. Every member needs the manager to have a store.
public actor Outbox {
  let pipeline: Pipeline
  /// The task that sends by itself. It exists only while there is something to send, and does not keep us alive.
  var sender: Task<Void, Never>?
  /// Whether a write was queued or sent back since the sender last looked.
  var hasNews: Bool = false
  /// Ends the sender's wait.
  var alarm: AsyncStream<Void>.Continuation?

  init(_ pipeline: Pipeline) { self.pipeline = pipeline }

  deinit { sender?.cancel() }

  /// Stores a new object, and queues its POST.
  ///
  /// The draft's id is a placeholder. The reference finds the object before and after the server has named it.
  @discardableResult
  public func create<Model: Storable>(_ draft: Model) async throws -> Reference<Model> {
    try requireRoute(.model(Model.self, relationship: nil), .post)
    return try await accept { log in
      let (change, reference) = try log.transaction.stageCreate(draft)
      try log.append(.create, about: QueuedWrite.Row(change), change: change.id)
      return reference
    }
  }

  /// Changes the stored object, and queues a PATCH of the difference. `change` is given the stored version.
  public func update<Model: Storable>(_ object: Model, _ change: @Sendable (inout Model) -> Void) async throws {
    try await update({ try $0.reference(to: object) }, change)
  }

  /// Changes the object that a reference stands for, which may be a draft, and queues a PATCH of the difference.
  public func update<Model>(_ reference: Reference<Model>, _ change: @Sendable (inout Model) -> Void) async throws {
    try await update({ _ in reference }, change)
  }

  /// Removes the stored object, and queues its DELETE. A draft that never left is dropped with all its writes.
  public func delete<Model: Storable>(_ object: Model) async throws {
    try await delete { try $0.reference(to: object) }
  }

  /// Removes the object that a reference stands for, as ``delete(_:)-(Model)`` does.
  public func delete<Model>(_ reference: Reference<Model>) async throws {
    try await delete { _ in reference }
  }

  /// Queues any request. Headers that hold credentials are not kept; the client's apply when it is sent.
  ///
  /// A file is read at the time of sending, so it must stay where it is until then.
  public func enqueue(_ request: RESTRequest) async throws {
    _ = try pipeline.client.prepare(request)
    try await accept { _ = try $0.append(.request, request: request) }
  }

  /// Queues a request to a relationship of an object. Its path is built when it is sent, so it works for a draft.
  ///
  /// - Parameters:
  ///   - method: The method, which picks the route.
  ///   - relationship: The name of the route, such as "labels".
  ///   - reference: The object.
  ///   - body: What to send.
  ///   - options: The headers, timeout and the like.
  ///   - change: What the request will do to the object, to be shown in the store meanwhile.
  public func enqueue<Model>(
    _ method: HTTPMethod, relationship: String, of reference: Reference<Model>, body: RequestBody? = nil,
    options: RequestOptions = .init(), change: @Sendable (inout Model) -> Void = { _ in }
  ) async throws {
    try requireRoute(.model(Model.self, relationship: relationship), method)
    let request = RESTRequest(method, "", body: body, options: options)
    _ = try pipeline.client.prepare(request)
    try await accept(lending: change) { log, change in
      let staged = try log.transaction.stageUpdate(reference, change)
      let row = try log.transaction.key(of: reference).map { QueuedWrite.Row(table: Model.tableName, key: $0) }
      try log.append(.request, about: row, change: staged?.id, relationship: relationship, request: request)
    }
  }

  /// Sends what is waiting, in order, now, whatever the backoff.
  ///
  /// A write that the server refuses is kept with its error, and the rest go on.
  ///
  /// - Returns: The writes that are left: those that failed or are in doubt, and those that wait for them.
  /// - Throws: If a request gets no answer, or the server is not ready for any (401, 408, 429, 503). That write and
  ///   the rest are kept.
  @discardableResult
  public func flush() async throws -> [QueuedWrite] {
    defer { scheduleRetry() }
    try await round().run()
    return try await writes
  }

  /// The number of writes that the server has not taken, whatever their state.
  public var pendingCount: Int {
    get async throws { try await read { try $0.count } }
  }

  /// The writes that the server has not taken, oldest first.
  public var writes: [QueuedWrite] {
    get async throws { try await read { try $0.all() } }
  }

  /// Returns the present writes, and then a new list after each change.
  public nonisolated func observe() throws -> some AsyncSequence<[QueuedWrite], any Error> & Sendable {
    let name = policy.name
    return try store.observe { try WriteLog(transaction: $0, outbox: name).all() }
  }

  /// Returns the object as a write would leave it, or `nil` if the write is gone or is about another type.
  public func object<Model: Storable>(of write: QueuedWrite, as type: Model.Type) async throws -> Model? {
    try await read { log in
      guard let write = try log.write(write.id), let row = write.row, row.table == Model.tableName else { return nil }
      return try write.change.map { try log.transaction.versions(of: $0, as: type).after }
        ?? log.transaction.fetch(type, keys: [row.key]).first
    }
  }

  /// Decides what becomes of a write: sends it again, discards it, or records that the server took it.
  ///
  /// - Throws: ``OutboxError`` if the write is gone, or is on its way.
  public func resolve(_ write: QueuedWrite, _ resolution: WriteResolution) async throws {
    try await accept { try $0.resolve($0.idle(write), resolution, restarting: true) }
  }

  /// Changes what a create or update will send, and the stored object with it. A failed write waits again.
  public func amend<Model: Storable>(
    _ write: QueuedWrite, as type: Model.Type, _ change: @Sendable (inout Model) -> Void
  ) async throws {
    try await accept(lending: change) { log, change in
      let write = try log.idle(write)
      guard let staged = write.change, write.kind != .delete, write.row?.table == Model.tableName else {
        throw OutboxError(.cannotAmend, "This write is no create or update of \(type). Discard it, and queue another.")
      }
      try log.transaction.amend(staged, as: type, change)
      try log.renew(write)
    }
  }

  /// Replaces the body of a queued request. A failed write waits again.
  public func amend(_ write: QueuedWrite, body: RequestBody?) async throws {
    try await accept { log in
      let write = try log.idle(write)
      guard var request = try log.request(of: write) else {
        throw OutboxError(.cannotAmend, "This write makes its body from an object. Amend that, with amend(_:as:_:).")
      }
      request.body = body
      try log.replaceRequest(of: write, with: request)
      try log.renew(write)
    }
  }

  // MARK: Accepting writes

  private typealias Finder<Model: Storable> = @Sendable (StoreTransaction) throws -> Reference<Model>

  private func update<Model>(_ find: @escaping Finder<Model>, _ change: @Sendable (inout Model) -> Void) async throws {
    try requireRoute(.model(Model.self, relationship: nil), policy.updateMethod)
    let composer = BodyComposer(api: pipeline.router.snapshot, method: policy.updateMethod)
    try await accept(lending: change) { log, change in
      guard let staged = try log.transaction.stageUpdate(find(log.transaction), change) else { return }
      let (before, after) = try log.transaction.versions(of: staged.id, as: Model.self)
      try composer.requireSendable(after, changedFrom: before)
      try log.append(.update, about: QueuedWrite.Row(staged), change: staged.id)
    }
  }

  private func delete<Model>(_ find: @escaping Finder<Model>) async throws {
    try await accept { [self] log in
      let reference = try find(log.transaction)
      let first = try log.transaction.changes(of: reference).first.flatMap {
        try log.writes(about: QueuedWrite.Row($0)).first
      }
      if let first, first.kind == .create, first.state != .sending, !first.mayHaveArrived {
        return try log.discard(first)
      }
      try requireRoute(.model(Model.self, relationship: nil), .delete)
      let staged = try log.transaction.stageDelete(reference)
      try log.append(.delete, about: QueuedWrite.Row(staged), change: staged.id)
    }
  }

  /// Commits to disk, and lets the sender know.
  private func accept<Value: Sendable>(_ body: @escaping @Sendable (WriteLog) throws -> Value) async throws -> Value {
    let name = policy.name
    let value = try await store.write(.durable) { try body(WriteLog(transaction: $0, outbox: name)) }
    noteNews()
    return value
  }

  /// As `accept`, with a closure of the caller's that is used only until the transaction is over.
  private func accept<Model>(
    lending change: @Sendable (inout Model) -> Void,
    _ body: @escaping @Sendable (WriteLog, (inout Model) -> Void) throws -> Void
  ) async throws {
    try await withoutActuallyEscaping(change) { change in
      // The store may let go of its job a moment after we resume, so the job must not be what holds the closure.
      let loan = Locked<(@Sendable (inout Model) -> Void)?>(change)
      defer { loan.withLock { $0 = nil } }
      try await accept { log in try body(log) { model in loan.withLock { $0?(&model) } } }
    }
  }

  private func read<Value: Sendable>(_ body: @escaping @Sendable (WriteLog) throws -> Value) async throws -> Value {
    let name = policy.name
    return try await store.read { try body(WriteLog(transaction: $0, outbox: name)) }
  }

  /// A write that could never be sent is refused now, when the caller can still hear of it.
  private nonisolated func requireRoute(_ subject: RouteSubject, _ method: HTTPMethod) throws {
    _ = try pipeline.router.snapshot.route(for: subject, method)
  }

  nonisolated var policy: OutboxPolicy { pipeline.router.snapshot.outboxPolicy }

  nonisolated var store: ObjectStore {
    get throws { try pipeline.requireStore(for: "The outbox") }
  }

  nonisolated func round() throws -> OutboxRound {
    OutboxRound(manager: ObjectManager(pipeline, outbox: self), store: try store, policy: policy)
  }
}

extension BodyComposer {
  /// Refuses an edit of the server's properties that no request would carry, and that the next refresh would undo.
  fileprivate func requireSendable<Model: Storable>(_ edited: Model, changedFrom original: Model) throws {
    // What refers to a draft cannot be written yet, and is checked when it is sent.
    guard case .success(nil) = Result(catching: { try changes(of: edited, from: original) }) else { return }
    let remote = try Model.mapping.merging(edited, keepingLocalPropertiesOf: original)
    guard let keys = try? StoredJSON(links: nil).changedKeys(of: remote, from: original), !keys.isEmpty else { return }
    throw OutboxError(
      .cannotSend,
      "The edit changes \(keys.joined(separator: ", ")), which a \(method) of \(Model.self) does not send. Add it to "
        + "the request descriptor or mapping, make it local-only, or queue the request that changes it with enqueue.")
  }
}

extension WriteLog {
  /// The write as it stands now, provided that the app may still change it.
  fileprivate func idle(_ write: QueuedWrite) throws -> QueuedWrite {
    guard let write = try self.write(write.id) else {
      throw OutboxError(.noSuchWrite, "The write has been sent or discarded. Read the outbox's writes again.")
    }
    guard write.state != .sending else {
      throw OutboxError(.isBeingSent, "The write is on its way to the server. Flush the outbox, and look again.")
    }
    return write
  }

  /// Other content is another request, and gets another key.
  fileprivate func renew(_ write: QueuedWrite) throws {
    var write = write
    guard !write.mayHaveArrived || write.kind == .update else {
      throw OutboxError(
        .cannotAmend, "The server may have this write already. Resolve it, or queue an update after it.")
    }
    write.idempotencyKey = UUID().uuidString
    if write.state == .failed { write.state = .waiting }
    try update(write)
  }
}
