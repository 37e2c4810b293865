import Foundation

/// One pass over the outbox, in order. Only one runs at a time, also across stores and processes on one file.
struct OutboxRound: Sendable {
  @TaskLocal private static var isInHandler: Bool = false

  let manager: ObjectManager
  let store: ObjectStore
  let policy: OutboxPolicy

  /// Returns whether no write is left that a later round could send without the app's help.
  func run() async throws -> Bool {
    guard !Self.isInHandler else {
      throw OutboxError(.flushInHandler, "A handler cannot flush the outbox. Return .resend instead.")
    }
    return try await store.exclusively("outbox") {
      var unavailing: Set<Int64> = []
      var isSettled = true
      var hasProgressed = true
      // A write that is taken may free an earlier one that needs its draft, so the list is gone through again.
      while exchange(&hasProgressed, with: false) {
        var heldBack: Set<Subject> = []
        for write in try await store.read({ try log($0).all() }) {
          let subject = try await subject(of: write)
          if !heldBack.contains(subject), !unavailing.contains(write.id) {
            switch try await advance(write.id) {
            case .gone:
              hasProgressed = true
              continue
            case .needsDraft: break
            case .stuck: unavailing.insert(write.id)
            case .tryLater:
              unavailing.insert(write.id)
              isSettled = false
            }
          }
          heldBack.insert(subject)
        }
      }
      return isSettled
    }
  }

  func log(_ transaction: StoreTransaction) -> WriteLog { WriteLog(transaction: transaction, outbox: policy.name) }

  /// What two writes must have in common for their order to matter.
  private enum Subject: Hashable {
    case row(QueuedWrite.Row)
    case path(RequestPath?)
  }

  private func subject(of write: QueuedWrite) async throws -> Subject {
    if let row = write.row { return .row(row) }
    return .path(try await store.read { try? log($0).request(of: write)?.path })
  }

  private enum Progress { case gone, needsDraft, stuck, tryLater }

  /// Takes one write as far as it goes now. Each turn of the loop is an attempt, or a handler's decision.
  private func advance(_ id: Int64) async throws -> Progress {
    var hasAskedAboutDoubt = false
    while true {
      switch try await store.write(.durable, { try claim(id, log($0)) }) {
      case .gone: return .gone
      case .needsDraft: return .needsDraft
      case .failed: return .stuck
      case .inDoubt(let write):
        guard let handler = policy.onDoubt else { return .stuck }
        guard !exchange(&hasAskedAboutDoubt, with: true) else { return .tryLater }
        guard try await ask(handler, about: write) else { return .stuck }
      case .ready(let attempt):
        guard let error = await attempt.send(in: self) else { return .gone }
        let verdict = Verdict(on: error, attempt)
        let write = try await record(verdict, error, attempt.write)
        if verdict.stopsTheRound { throw error }
        if verdict == .conflict, let handler = policy.onConflict, write.attempts < policy.maxAttempts {
          guard try await ask(handler, about: write) else { return .stuck }
        } else if write.state == .waiting {
          return .tryLater
        }
      }
    }
  }

  /// Returns whether the handler moved the write on.
  private func ask(_ handler: OutboxPolicy.Handler, about write: QueuedWrite) async throws -> Bool {
    let resolution = try await Self.$isInHandler.withValue(true) { try await handler(write, manager) }
    return try await store.write(.durable) { transaction in
      guard let current = try log(transaction).write(write.id) else { return true }
      try log(transaction).resolve(current, resolution, restarting: false)
      return try log(transaction).write(write.id)?.state != write.state
    }
  }

  private enum Claim: Sendable {
    case gone, needsDraft, failed
    case inDoubt(QueuedWrite)
    case ready(WriteAttempt)
  }

  /// Builds a write's request and marks it as being sent. That mark is on disk before the request leaves, so a
  /// crash cannot make a write that may have arrived look like one that has not.
  private func claim(_ id: Int64, _ log: WriteLog) throws -> Claim {
    guard var write = try log.write(id) else { return .gone }
    if write.state == .inDoubt { return .inDoubt(write) }
    guard write.state == .waiting || write.state == .sending else { return .failed }
    if let change = write.change, try !log.transaction.drafts(neededBy: change).isEmpty { return .needsDraft }

    func stop(_ state: QueuedWrite.State, _ error: any Error) throws -> Claim {
      (write.state, write.failure) = (state, QueuedWrite.Failure(error))
      try log.update(write)
      return state == .inDoubt ? .inDoubt(write) : .failed
    }
    // No other round is running, so this mark is from one that was cut short.
    let wasCutShort = write.state == .sending
    write.mayHaveArrived = write.mayHaveArrived || wasCutShort

    var attempt: WriteAttempt
    do {
      guard let built = try WriteAttempt(write, log, manager.pipeline, policy) else {
        try log.resolve(write, .taken, restarting: false)
        return .gone
      }
      attempt = built
    } catch let error where !(error is StoreError) {
      return try stop(wasCutShort ? .inDoubt : .failed, error)
    }
    if wasCutShort, !attempt.isSafeToRepeat {
      return try stop(
        .inDoubt,
        OutboxError(.outcomeUnknown, "Sending was cut short. Look the write up on the server, and resolve it."))
    }
    if let limit = policy.maxAge, .seconds(Date().timeIntervalSince(write.date)) > limit {
      return try stop(
        .failed, OutboxError(.cannotSend, "The write waited longer than maxAge (\(limit)). Resend or discard it."))
    }
    attempt.write.state = .sending
    try log.update(attempt.write)
    return .ready(attempt)
  }

  private func record(_ verdict: Verdict, _ error: any Error, _ write: QueuedWrite) async throws -> QueuedWrite {
    var write = write
    write.failure = QueuedWrite.Failure(error)
    verdict.apply(to: &write, maxAttempts: policy.maxAttempts)
    // In a task of its own, so that what is known is recorded even when the flush has been cancelled.
    try await Task { [write] in try await store.write { try log($0).update(write) } }.value
    return write
  }
}
