/// Goes through the outbox, in order. Only one round runs at a time, also across stores and processes on one file.
struct OutboxRound: Sendable {
  enum Kind: Sendable {
    /// Gives each write one turn, whatever its backoff.
    case flush
    /// Passes a write over until its backoff ends, which may be while the round is still running.
    case automatic
  }

  let kind: Kind
  let outbox: Outbox
  let store: ObjectStore
  let policy: OutboxPolicy

  /// Returns when the first of the writes that are left is due to be tried again; `nil` if none is.
  func run() async throws -> Deadline? {
    guard !WriteTurn.isInHandler else {
      throw OutboxError(.flushInHandler, "A handler cannot flush the outbox. Return .resend instead.")
    }
    // A round holds a lock, so the app must not be suspended during one.
    let interruption = Interruption()
    let giveBack = await outbox.core.client.configuration.lifecycle?.borrowTime(orElse: interruption.trigger).value
    let result = await Result(awaiting: {
      try await interruption.run { try await runWithLock(interruption) }
    })
    await giveBack?()
    return try result.get()
  }

  private func runWithLock(_ interruption: Interruption) async throws -> Deadline? {
    let result = await Result(awaiting: {
      try await store.exclusively("outbox", onSuspension: interruption.trigger) {
        var finished: Set<Int64> = []
        var nextRetry: Deadline?
        // A write that is taken may free an earlier one that needs its draft, so the list is gone through again.
        while try await pass(skipping: &finished, nextRetry: &nextRetry) {}
        return nextRetry
      }
    })
    await QueuedFiles(store: store).sweep()
    return try result.get()
  }

  /// Gives each write that is free to go its turn, and returns whether any has left the outbox.
  ///
  /// `finished` holds the writes that get no further turn in this round.
  private func pass(skipping finished: inout Set<Int64>, nextRetry: inout Deadline?) async throws -> Bool {
    let held = Locked(HeldWrites())
    var hasProgressed = false
    let writes = try await outbox.read { try $0.all() }
    outbox.shown.forget(allBut: writes)
    outbox.retries.withLock { $0.forget(allBut: writes) }
    // This pass meets every write that is still waiting out a backoff.
    if kind == .automatic { nextRetry = nil }
    for var write in writes {
      var isInLine = true
      if kind == .automatic, let due = outbox.retries.withLock({ [write] in $0.backoff(of: write) }) {
        nextRetry = due.orEarlier(nextRetry)
      } else if write.state != .failed, !finished.contains(write.id), try await !mustWait(write, for: held) {
        switch try await WriteTurn(of: write.id, in: outbox).take() {
        case .gone:
          // A retry that has become due does not wait for the rest of the list, which may be long.
          if kind == .automatic, let nextRetry, nextRetry.timeLeft <= .zero { return true }
          hasProgressed = true
          continue
        case .waitsForAnother: isInLine = false
        case .stays(let left, let triesAgain):
          write = left
          if kind == .flush || !triesAgain { finished.insert(left.id) }
          if triesAgain {
            nextRetry = startBackoff(of: left).orEarlier(nextRetry)
          } else {
            outbox.retries.withLock { $0.forget(left) }
          }
        }
      }
      // Under strict order, a write that stays stops the pass. One that only waits for a draft does not, since that
      // draft's create comes later in the list.
      if policy.keepsStrictOrder, isInLine, held.withLock({ !$0.share(anObjectWith: write) }),
        write.isSignedIn(to: outbox.core.client)
      {
        break
      }
      held.withLock { [write] in $0.add(write) }
    }
    return hasProgressed
  }

  private func startBackoff(of write: QueuedWrite) -> Deadline {
    let clock = outbox.core.client.configuration.clock
    return outbox.retries.withLock { $0.noteFailure(of: write, policy, on: clock) }
  }

  private func mustWait(_ write: QueuedWrite, for held: Locked<HeldWrites>) async throws -> Bool {
    if held.withLock({ $0.share(anObjectWith: write) }) { return true }
    guard held.withLock({ $0.mayBeEndangered(by: write) }) else { return false }
    return try await outbox.read { log in
      try held.withLock { try $0.areEndangered(by: write, in: log, outbox.core) }
    }
  }
}
