// Accepting writes: each changes the store and joins the log in one transaction.
extension Outbox {
  /// Stores a new object, and queues its POST.
  ///
  /// The draft's id is a placeholder. The reference finds the object before and after the server has named it.
  @discardableResult
  public func create<Model: Storable>(_ draft: Model) async throws -> Reference<Model> {
    try requireRoute(.model(Model.self, relationship: nil), .post)
    return try await accept { log in
      let (change, reference) = try log.transaction.staging.stageCreate(draft)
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
      let staged = try log.transaction.staging.stageUpdate(reference, change)
      let row = try log.transaction.finder.key(of: reference).map { QueuedWrite.Row(table: Model.tableName, key: $0) }
      try log.append(.request, about: row, change: staged?.id, relationship: relationship, request: request)
    }
  }

  private typealias Finder<Model: Storable> = @Sendable (StoreTransaction) throws -> Reference<Model>

  private func update<Model>(_ find: @escaping Finder<Model>, _ change: @Sendable (inout Model) -> Void) async throws {
    try requireRoute(.model(Model.self, relationship: nil), policy.updateMethod)
    let composer = BodyComposer(api: pipeline.router.snapshot, method: policy.updateMethod)
    try await accept(lending: change) { log, change in
      guard let staged = try log.transaction.staging.stageUpdate(find(log.transaction), change) else { return }
      let (before, after) = try log.transaction.staging.versions(of: staged.id, as: Model.self)
      try composer.requireSendable(after, changedFrom: before)
      try log.append(.update, about: QueuedWrite.Row(staged), change: staged.id)
    }
  }

  private func delete<Model>(_ find: @escaping Finder<Model>) async throws {
    try await accept { [self] log in
      let reference = try find(log.transaction)
      let first = try log.transaction.staging.changes(of: reference).first.flatMap {
        try log.writes(about: QueuedWrite.Row($0)).first
      }
      if let first, first.kind == .create, first.state != .sending, !first.mayHaveArrived {
        return try log.discard(first)
      }
      try requireRoute(.model(Model.self, relationship: nil), .delete)
      let staged = try log.transaction.staging.stageDelete(reference)
      try log.append(.delete, about: QueuedWrite.Row(staged), change: staged.id)
    }
  }

  /// A write that could never be sent is refused now, when the caller can still hear of it.
  private nonisolated func requireRoute(_ subject: RouteSubject, _ method: HTTPMethod) throws {
    _ = try pipeline.router.snapshot.route(for: subject, method)
  }
}

extension BodyComposer {
  /// Refuses an edit of the server's properties that no request would carry, and that the next refresh would undo.
  fileprivate func requireSendable<Model: Storable>(_ edited: Model, changedFrom original: Model) throws {
    // What refers to a draft cannot be written yet, and is checked when it is sent.
    guard case .success(nil) = Result(catching: { try changes(of: edited, from: original) }) else { return }
    guard let keys = try? Imports.remoteChanges(of: edited, from: original).parts?.keys.sorted(), !keys.isEmpty else {
      return
    }
    throw OutboxError(
      .cannotSend,
      "The edit changes \(keys.joined(separator: ", ")), which a \(method) of \(Model.self) does not send. Add it to "
        + "the request descriptor or mapping, make it local-only, or queue the request that changes it with enqueue.")
  }
}
