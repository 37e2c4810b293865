import Foundation

// The app's decisions about writes that are queued already.
extension Outbox {
  /// Decides what becomes of a write: sends it again, discards it, or records that the server took it.
  ///
  /// - Throws: ``OutboxError`` if the write is gone, or is on its way.
  public func resolve(_ write: QueuedWrite, _ resolution: WriteResolution) async throws {
    let stamp = ObjectCall(pipeline).makeStamp()
    try await accept { try $0.resolve($0.idle(write), resolution, stamp: stamp, restarting: true) }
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
      try log.transaction.staging.amend(staged, as: type, change)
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
