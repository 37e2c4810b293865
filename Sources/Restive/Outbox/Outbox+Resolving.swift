// The app's decisions about writes that are queued already.
extension Outbox {
  /// Decides what becomes of a write: sends it again, discards it, or records that the server took it.
  ///
  /// - Throws: ``OutboxError`` if the write is gone or on its way, or if a write would be dropped or changed while
  ///   another account than its own is signed in.
  public func resolve(_ write: QueuedWrite, _ resolution: WriteResolution) async throws {
    try await accept { try $0.resolve($0.idle(write), resolution, restarting: true) }
    try await files.sweep()
  }

  /// Changes what a create or update will send, and the stored object with it. A failed write waits again.
  ///
  /// In a conflict this is the merge: `change` is given mine, and what it leaves goes over theirs. A later write
  /// that would overwrite a merged property has a conflict in its turn.
  public func amend<Model: Storable>(
    _ write: QueuedWrite, as type: Model.Type, _ change: @Sendable (inout Model) -> Void
  ) async throws {
    try await accept(lending: change) { intake, change in
      try intake.amend(intake.idle(write), as: type, change)
      self.endBackoff(of: write)
    }
  }

  /// Replaces the body of a queued request. A failed write waits again.
  public func amend(_ write: QueuedWrite, body: RequestBody?) async throws {
    var request = try await read { log in
      guard write.kind == .request else {
        throw OutboxError(.cannotAmend, "This write makes its body from an object. Amend that, with amend(_:as:_:).")
      }
      guard let record = try log.record(of: write) else { throw OutboxError.noSuchWrite }
      return try record.request()
    }
    request.body = body
    try await keeping(request) { request in
      try await self.accept { intake in
        try intake.replaceRequest(of: intake.idle(write), with: request)
        self.endBackoff(of: write)
      }
    }
    try await files.sweep()
  }

  /// A write that the app has corrected goes at once, as a new one does.
  private nonisolated func endBackoff(of write: QueuedWrite) { retries.withLock { $0.forget(write) } }
}
