// Accepting writes: each changes the store and joins the log in one transaction.
extension Outbox {
  /// Stores a new object, and queues its POST.
  ///
  /// The draft's id is a placeholder. The reference finds the object before and after the server has named it.
  @discardableResult
  public func create<Model: Storable>(_ draft: Model) async throws -> Reference<Model> {
    try requireRoute(.model(Model.self, relationship: nil), .post)
    return try await accept { intake in
      let (change, reference) = try intake.staging.stageCreate(draft)
      try intake.append(.create, making: change)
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

  /// Saves an edit screen: changes in the stored object what differs from `original`, and queues a PATCH of that.
  ///
  /// `original` is the copy that the screen was opened with. Under a precondition, what someone else has since done to
  /// the edited properties is a conflict, even if a refresh has brought it into the store. To save again, pass the copy
  /// that was last saved as the original.
  public func update<Model: Storable>(_ edited: Model, from original: Model) async throws {
    try await update({ try $0.reference(to: original) }, from: original, { $0 = edited })
  }

  /// Saves an edit screen as ``update(_:from:)`` does, to the object that `reference` stands for.
  ///
  /// Use it where two drafts may have had the same values, so that a copy does not tell which is meant.
  public func update<Model>(_ edited: Model, from original: Model, at reference: Reference<Model>) async throws {
    try await update({ _ in reference }, from: original, { $0 = edited })
  }

  /// Removes the stored object, and queues its DELETE. A draft that never left is dropped with all its writes.
  ///
  /// Under a precondition, `object` is what the user saw, so what someone else has changed since is a conflict. If you
  /// have only its id, pass a ``Reference``.
  ///
  /// - Throws: ``OutboxError`` if a write that would be dropped belongs to another account.
  public func delete<Model: Storable>(_ object: Model) async throws {
    try await delete(seen: object) { try $0.reference(to: object) }
  }

  /// Removes the object that a reference stands for, as ``delete(_:)-(Model)`` does, going by the stored version.
  public func delete<Model>(_ reference: Reference<Model>) async throws {
    try await delete(seen: Model?.none) { _ in reference }
  }

  /// Queues any request. Headers that hold credentials are not kept; the client's apply when it is sent.
  ///
  /// A file is read at the time of sending, so it must keep its place, on its own or beside the store, unless the
  /// policy ``OutboxPolicy/copiesFiles``. The outbox has its own rules for retries and for the background, and cannot
  /// keep closures, so the options `retry` and `background`, those for progress and `didFinish` hooks do not apply.
  ///
  /// - Throws: ``RouteError`` if the request has credentials, descriptors, or hooks that change what is stored.
  public func enqueue(_ request: RESTRequest) async throws {
    _ = try core.client.prepare(request)
    try await keeping(request) { request in try await self.accept { try $0.append(.request, request: request) } }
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
    _ = try core.client.prepare(request)
    try await keeping(request) { request in
      try await self.accept(lending: change) { intake, change in
        let staged = try intake.notingEdit(of: intake.row(of: reference)) {
          try intake.staging.stageUpdate(reference, change) ?? intake.staging.stageUse(of: reference)
        }
        try intake.append(.request, making: staged, relationship: relationship, request: request)
      }
    }
  }

  /// Gives `queue` the request as it is kept, with its files copied if the policy says so.
  func keeping(_ request: RESTRequest, _ queue: @Sendable (WriteIntake.Request) async throws -> Void) async throws {
    if let deadline = request.options.deadline, deadline <= .zero {
      throw RouteError(
        code: .invalidRequest,
        description:
          "\(Redaction.summary(request.method, request.path.text)): With a deadline of \(deadline), a queued request "
          + "could never be sent. Give a positive deadline, or none.")
    }
    let options = request.options.attachment == nil ? nil : try KeptOptions(of: request)
    try await files.queueing(RequestRecord(core.router.snapshot.spelled(request)), copying: policy.copiesFiles) {
      record, copies in
      try await queue(
        WriteIntake.Request(
          record: record, copies: copies, options: options, key: request.headers[self.policy.idempotencyHeader]))
    }
  }

  private typealias Finder<Model: Storable> = @Sendable (StoreTransaction) throws -> Reference<Model>

  private func update<Model>(
    _ find: @escaping Finder<Model>, from original: Model? = nil, _ change: @Sendable (inout Model) -> Void
  ) async throws {
    _ = try core.router.snapshot.updateRoute(for: Model.self, policy.updateMethod)
    try requireRouteToFetchVersion(of: Model.self)
    let composer = BodyComposer(api: core.router.snapshot, method: policy.updateMethod)
    try await accept(lending: change) { intake, change in
      let reference = try find(intake.transaction)
      try intake.queueUpdate(of: reference, from: original, change, composer)
      guard var saved = original else { return }
      change(&saved)
      try intake.staging.noteCopy(saved, of: reference)
    }
  }

  private func delete<Model>(seen copy: Model?, _ find: @escaping Finder<Model>) async throws {
    try await accept { [self] intake in
      let reference = try find(intake.transaction)
      let staging = intake.staging
      if let first = try intake.log.write(making: staging.firstChange(of: reference)), first.kind == .create {
        guard first.mayBeSent(as: intake.account) else { throw OutboxError.otherAccount }
        if first.state != .sending, !first.mayHaveArrived {
          guard try intake.log.discard(first).allSatisfy({ $0.mayBeSent(as: intake.account) }) else {
            throw OutboxError.otherAccount
          }
          return
        }
      }
      try requireRoute(.model(Model.self, relationship: nil), .delete)
      try requireRouteToFetchVersion(of: Model.self)
      guard intake.policy.precondition != nil else {
        return try intake.append(.delete, making: staging.stageDelete(reference))
      }
      let tag = try intake.seenTag(of: reference)
      let seen = try copy.map { try staging.seenVersion(of: $0, at: reference, isToBeDeleted: true) }
      let staged = try staging.stageDelete(reference)
      if let seen { try staging.rewind(staged.id, to: seen, in: .whole) }
      let owned = try staging.ownedRows(deletedBy: staged, as: seen)
      // The tag is that of the stored version. If the user saw an older one, sending the tag would delete changes
      // unseen.
      let hasSeenAll = try staging.disputes(of: staged.id, owning: owned).isEmpty
      try intake.append(.delete, making: staged, tag: hasSeenAll ? tag : nil, owned: owned)
    }
    try await files.sweep()
  }

  private nonisolated func requireRouteToFetchVersion(of type: any Storable.Type) throws {
    if policy.precondition != nil { try requireRoute(.model(type, relationship: nil), .get) }
  }

  /// A write that could never be sent is refused now, when the caller can still hear of it.
  private nonisolated func requireRoute(_ subject: RouteSubject, _ method: HTTPMethod) throws {
    _ = try core.router.snapshot.route(for: subject, method)
  }
}
