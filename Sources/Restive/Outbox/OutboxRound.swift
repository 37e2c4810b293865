import Foundation

/// One pass over the outbox, in order. Only one runs at a time, also across stores and processes on one file.
struct OutboxRound: Sendable {
  @TaskLocal private static var isInHandler: Bool = false

  let outbox: Outbox
  let store: ObjectStore
  let policy: OutboxPolicy

  /// Returns the writes that a later round could send without the app's help. Those in `resting` are passed over.
  @discardableResult
  func run(resting: Set<Int64> = []) async throws -> Set<Int64> {
    guard !Self.isInHandler else {
      throw OutboxError(.flushInHandler, "A handler cannot flush the outbox. Return .resend instead.")
    }
    return try await store.exclusively("outbox") {
      var (unavailing, later) = (resting, resting)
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
              later.insert(write.id)
            }
          }
          heldBack.insert(subject)
        }
      }
      return later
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
      let call = ObjectCall(outbox.pipeline)
      try call.requireCurrent()
      switch try await call.writeStore([], { try claim(id, log($0), call) }) {
      case .gone: return .gone
      case .needsDraft: return .needsDraft
      case .failed: return .stuck
      case .inDoubt(let write):
        guard let handler = policy.doubtResolver else { return .stuck }
        guard !exchange(&hasAskedAboutDoubt, with: true) else { return .tryLater }
        if let end = try await ask(handler, about: write) { return end }
      case .ready(let attempt):
        guard let (verdict, error, write) = try await outbox.attempting({ try await make(attempt, in: call) }) else {
          continue
        }
        if verdict.stopsTheRound { throw error }
        if verdict == .conflict, let handler = policy.conflictResolver, write.attempts < policy.maxAttempts {
          if let end = try await ask(handler, about: write) { return end }
        } else if write.state == .waiting {
          return .tryLater
        }
      }
    }
  }

  /// Returns `nil` if the server took the write, or the app changed it meanwhile.
  private func make(_ attempt: WriteAttempt, in call: ObjectCall) async throws -> (Verdict, any Error, QueuedWrite)? {
    let trip = Trip(attempt.write, log: policy.name, in: call)
    guard let error = await attempt.send(on: trip, in: call), !trip.record.wasSuperseded else { return nil }
    let verdict = Verdict(on: error, trip.record, isSafeToRepeat: attempt.isSafeToRepeat)
    if let write = try await record(verdict, error, trip) { return (verdict, error, write) }
    if verdict.stopsTheRound { throw error }
    return nil
  }

  /// Returns `nil` if the handler moved the write on.
  private func ask(_ handler: any WriteResolver, about write: QueuedWrite) async throws -> Progress? {
    let call = ObjectCall(outbox.pipeline)
    let decision = await Self.$isInHandler.withValue(true) {
      await Result(awaiting: { try await handler.resolution(for: write, in: outbox) })
    }
    if case .failure(let error) = decision, error is TransportError || error is CancellationError { throw error }
    let stamp = call.makeStamp()
    return try await call.writeStore(.durable) { transaction in
      let log = log(transaction)
      guard var current = try log.write(write.id) else { return nil }
      switch decision {
      case .failure(let error):
        current.failure = QueuedWrite.Failure(error)
        try log.update(current)
        return .tryLater
      case .success(let resolution):
        try log.resolve(current, resolution, stamp: stamp, restarting: false)
        guard var resolved = try log.write(write.id) else { return nil }
        guard resolved.state == .waiting, resolved.attempts >= policy.maxAttempts else {
          return resolved.state == write.state ? .stuck : nil
        }
        resolved.state = .failed
        try log.update(resolved)
        return .stuck
      }
    }
  }

  private enum Claim: Sendable {
    case gone, needsDraft, failed
    case inDoubt(QueuedWrite)
    case ready(WriteAttempt)
  }

  /// Builds a write's request, or settles why there is none.
  private func claim(_ id: Int64, _ log: WriteLog, _ call: ObjectCall) throws -> Claim {
    guard var write = try log.write(id) else { return .gone }
    if write.state == .inDoubt { return .inDoubt(write) }
    guard write.state == .waiting || write.state == .sending else { return .failed }
    if let change = write.change, try !log.transaction.staging.drafts(neededBy: change).isEmpty { return .needsDraft }

    func stop(_ state: QueuedWrite.State, _ error: any Error) throws -> Claim {
      (write.state, write.failure) = (state, QueuedWrite.Failure(error))
      try log.update(write)
      return state == .inDoubt ? .inDoubt(write) : .failed
    }
    // No other round is running, so this mark is from one that was cut short.
    let wasCutShort = write.state == .sending
    write.mayHaveArrived = write.mayHaveArrived || wasCutShort

    let attempt: WriteAttempt
    do {
      guard let built = try WriteAttempt(write, log, call, policy) else {
        try log.resolve(write, .taken, stamp: call.makeStamp(), restarting: false)
        return .gone
      }
      attempt = built
    } catch let error where !Self.isAboutTheStoreItself(error) {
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
    if wasCutShort { try log.update(write) }
    return .ready(attempt)
  }

  /// Such an error says nothing against the write, and would stop the others too.
  private static func isAboutTheStoreItself(_ error: any Error) -> Bool {
    guard let error = error as? StoreError else { return error is CancellationError }
    return [.busy, .diskFull, .readOnly, .corrupt, .database, .fileRemoved].contains(error.code)
  }

  /// Returns `nil` if the app has changed the write meanwhile, which it may until the request leaves.
  private func record(_ verdict: Verdict, _ error: any Error, _ trip: Trip) async throws -> QueuedWrite? {
    var write = trip.write
    write.failure = QueuedWrite.Failure(error)
    verdict.apply(to: &write, maxAttempts: policy.maxAttempts)
    // In a task of its own, so that what is known is recorded even when the flush has been cancelled.
    return try await Task { [write] in
      try await store.write { transaction in
        guard let current = try log(transaction).write(write.id), current.state == .sending || current == trip.write
        else { return nil }
        try log(transaction).update(write)
        return write
      }
    }.value
  }
}
