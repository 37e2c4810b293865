extension OutboxPolicy {
  /// Decides what becomes of a write. It may use the manager, and change or read the outbox, but not flush it.
  public typealias Handler = @Sendable (QueuedWrite, ObjectManager) async throws -> WriteResolution

  /// Asked about a write that the server may or may not have taken. Without it, the write waits for the app.
  public var onDoubt: Handler? {
    get { (doubtResolver as? HandlerResolver)?.handler }
    set { doubtResolver = newValue.map(HandlerResolver.init) }
  }

  /// Asked about a write in conflict, or one that was answered with 409 or 412. Without it, the write fails.
  public var onConflict: Handler? {
    get { (conflictResolver as? HandlerResolver)?.handler }
    set { conflictResolver = newValue.map(HandlerResolver.init) }
  }
}

private struct HandlerResolver: WriteResolver {
  let handler: OutboxPolicy.Handler

  func resolution(for write: QueuedWrite, in outbox: Outbox) async throws -> WriteResolution {
    // An app may keep the outbox and let go of its manager, which is only a front for the same parts.
    try await handler(write, outbox.owner as? ObjectManager ?? ObjectManager(outbox))
  }
}
