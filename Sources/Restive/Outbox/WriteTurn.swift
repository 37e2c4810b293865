import Foundation

/// One write's turn in a round, which takes it as far as it can go now.
///
/// Each step fetches the object's version, sends the write or asks a handler. Before each, `nextStep` works out from
/// the store which of these is due.
struct WriteTurn: Sendable {
  enum End: Sendable {
    /// It was taken or discarded.
    case gone
    /// It needs a draft, an earlier write or its account.
    case waitsForAnother
    case stays(QueuedWrite, triesAgain: Bool)
  }

  private enum Step: Sendable {
    case end(End)
    case fetchVersion(VersionFetch)
    case send(OutgoingWrite)
    case askAboutDoubt(QueuedWrite)
    case askAboutConflict(QueuedWrite)
  }

  @TaskLocal static var isInHandler: Bool = false
  /// An object that others keep changing is left for a later round after so many merges.
  private static let maxMerges: Int = 5

  private let id: Int64
  private let outbox: Outbox
  /// Whether the last step fetched the object, so that the store has it as the server does.
  private var hasJustFetched: Bool = false
  /// The version that the server has just refused.
  private var outdated: VersionCheck.Version?
  private var merges: Int = 0
  private var hasAskedAboutDoubt: Bool = false

  init(of id: Int64, in outbox: Outbox) {
    self.id = id
    self.outbox = outbox
  }

  func take() async throws -> End {
    var turn = self
    while true {
      if let end = try await turn.step() { return end }
    }
  }

  /// Returns `nil` if the turn goes on.
  private mutating func step() async throws -> End? {
    let call = ObjectCall(outbox.core)
    try call.requireCurrent()
    let step = try await call.writeStore { [self] in try nextStep(WriteIntake($0, call: call, of: outbox)) }
    if hasJustFetched { outdated = nil }
    hasJustFetched = false
    switch step {
    case .end(let end): return end
    case .fetchVersion(let fetch): return try await perform(fetch, call)
    case .send(let outgoing): return try await send(outgoing, call)
    case .askAboutConflict(let write): return try await askAboutConflict(write, call)
    case .askAboutDoubt(let write):
      guard let handler = call.api.outboxPolicy.doubtResolver else { return .stays(write, triesAgain: false) }
      guard !exchange(&hasAskedAboutDoubt, with: true) else { return .stays(write, triesAgain: true) }
      return try await ask(handler, about: write)
    }
  }

  // MARK: What comes next

  private func nextStep(_ intake: WriteIntake) throws -> Step {
    let log = intake.log
    guard let write = try log.write(id) else { return .end(.gone) }
    guard write.mayBeSent(as: intake.account) else { return .end(.waitsForAnother) }
    let isDraft = try log.isAboutDraft(write)
    // A refresh has brought the draft's own UUID, so its create has arrived.
    if write.kind == .create, !isDraft, write.mayHaveArrived || write.state == .sending {
      try intake.resolve(write, .taken, restarting: false)
      return .end(.gone)
    }
    if write.state == .inDoubt { return .askAboutDoubt(write) }
    guard write.state == .waiting || write.state == .sending else { return .end(.stays(write, triesAgain: false)) }
    guard write.kind == .create || !isDraft, try log.write(before: write) == nil,
      try write.change.map(intake.staging.drafts(neededBy:))?.isEmpty != false
    else { return .end(.waitsForAnother) }
    do {
      return try nextStep(for: write, intake)
    } catch let error as RouteError where error.code == .noRoute {
      return try passOver(write, because: error, log)
    } catch let error where !Self.isAboutTheStoreItself(error) {
      if write.state == .sending { return .askAboutDoubt(try log.note(.wasCutShort(canRepeat: false), of: write)) }
      return .end(.stays(try log.note(.stopped(QueuedWrite.Failure(error)), of: write), triesAgain: false))
    }
  }

  /// For a write that waits for nothing.
  private func nextStep(for write: QueuedWrite, _ intake: WriteIntake) throws -> Step {
    let log = intake.log
    let call = intake.call
    let subject = try WriteSubject(of: write, in: log, api: call.api)
    if let subject, let misfit = try log.misfit(of: subject.type, for: write) {
      return try passOver(write, because: misfit, log)
    }
    let check = try subject.flatMap { try VersionCheck(of: $0, in: log, api: call.api) }
    guard let outgoing = try OutgoingWrite(write, about: subject, version: check?.version, in: log, call, outbox.files)
    else {
      try intake.resolve(write, .taken, restarting: false)
      return .end(.gone)
    }
    // Only one round runs at a time, so a write in the state `sending` was left by a round that never ended, as in a
    // crash.
    guard write.state != .sending else {
      try log.note(.wasCutShort(canRepeat: outgoing.isSafeToRepeat, patch: outgoing.patch), of: write)
      return try nextStep(intake)
    }
    if let limit = intake.policy.maxAge, .seconds(outbox.core.now().timeIntervalSince(write.date)) > limit {
      throw OutboxError(.cannotSend, "The write waited longer than maxAge (\(limit)). Resend or discard it.")
    }
    guard let check, let subject else { return .send(outgoing) }

    let disputes = try check.disputes()
    // A conflict is reported only against what the server has now.
    guard hasJustFetched || (check.version != nil && outdated == nil && disputes.isEmpty) else {
      return .fetchVersion(try VersionFetch(of: subject, call.builder(following: ReferenceReader(log.transaction))))
    }
    guard disputes.isEmpty else {
      let error = OutboxError(
        .conflict,
        "Someone else has changed \(disputes.paths.joined(separator: ", ")) of this \(subject.type). Resend, discard or "
          + "amend the write.")
      let refusal = outdated == nil ? nil : write.failure
      let failure = QueuedWrite.Failure(description: "\(error)", status: refusal?.status, body: refusal?.body)
      return .askAboutConflict(try log.note(.wasDisputed(failure), of: write))
    }
    // The server refused the very version that it has now, so its 409 or 412 is about something else.
    if let outdated, outdated == check.version, let failure = write.failure {
      return .askAboutConflict(
        try log.note(.ended(.conflict, failure, maxAttempts: intake.policy.maxAttempts), of: write))
    }
    return merges > Self.maxMerges ? .end(.stays(write, triesAgain: true)) : .send(outgoing)
  }

  private func passOver(_ write: QueuedWrite, because error: any Error, _ log: WriteLog) throws -> Step {
    .end(.stays(try log.note(.wasPassedOver(QueuedWrite.Failure(error)), of: write), triesAgain: false))
  }

  /// Such an error says nothing against the write, and would stop the others too.
  private static func isAboutTheStoreItself(_ error: any Error) -> Bool {
    guard let error = error as? StoreError else { return error is CancellationError }
    return [.busy, .diskFull, .readOnly, .corrupt, .database, .fileRemoved, .suspended].contains(error.code)
  }

  // MARK: The steps

  private mutating func perform(_ fetch: VersionFetch, _ call: ObjectCall) async throws -> End? {
    guard case .failure(let error) = await Result(awaiting: { try await fetch.send(in: call) }) else {
      hasJustFetched = true
      return nil
    }
    guard fetch.write.isSignedIn(to: call.core.client) else { return .waitsForAnother }
    let isLocal = error is CancellationError || Self.isAboutTheStoreItself(error)
    let verdict = Verdict(on: error, WriteAttempt.Course(hasLeft: !isLocal), isSafeToRepeat: true)
    let event = WriteEvent.couldNotFetchVersion(verdict, .init(error), maxAttempts: call.api.outboxPolicy.maxAttempts)
    let write = try await record(event, of: fetch.write, call)
    if verdict.stopsTheRound { throw error }
    return write.map { .stays($0, triesAgain: $0.state == .waiting) }
  }

  private mutating func send(_ outgoing: OutgoingWrite, _ call: ObjectCall) async throws -> End? {
    let failure = try await outbox.attempting { [self] () -> (Verdict, any Error, QueuedWrite?)? in
      let attempt = WriteAttempt(outgoing.write, in: call)
      guard case .failure(let error) = await Result(awaiting: { try await outgoing.send(as: attempt, in: call) }),
        !attempt.course.wasSuperseded
      else { return nil }
      let verdict = Verdict(on: error, attempt.course, isSafeToRepeat: outgoing.isSafeToRepeat)
      let event: WriteEvent =
        verdict == .conflict && outgoing.version != nil
        ? .wasOutdated(.init(error), newKey: UUID().uuidString)
        : .ended(verdict, .init(error), maxAttempts: call.api.outboxPolicy.maxAttempts, patch: outgoing.patch)
      return (verdict, error, try await record(event, of: outgoing.write, call))
    }
    guard let (verdict, error, write) = failure else { return nil }
    if verdict.stopsTheRound { throw error }
    guard let write, write.state != .inDoubt else { return nil }
    guard verdict == .conflict else { return .stays(write, triesAgain: write.state == .waiting) }
    guard let version = outgoing.version else { return try await askAboutConflict(write, call) }
    outdated = version
    merges += 1
    return nil
  }

  /// Returns `nil` if the app has changed the write meanwhile, which it may until the request leaves.
  private func record(_ event: WriteEvent, of write: QueuedWrite, _ call: ObjectCall) async throws -> QueuedWrite? {
    let store = try outbox.store
    // In a task of its own, so that what is known is recorded even when the flush has been cancelled.
    return try await Task {
      try await store.write { transaction in
        let log = call.log(in: transaction)
        guard let current = try log.write(write.id), current == write || current == write.after(.left) else {
          return nil
        }
        return try log.note(event, of: current)
      }
    }.value
  }

  private func askAboutConflict(_ write: QueuedWrite, _ call: ObjectCall) async throws -> End? {
    let policy = call.api.outboxPolicy
    guard let handler = policy.conflictResolver, write.attempts < policy.maxAttempts else {
      return .stays(write, triesAgain: false)
    }
    return try await ask(handler, about: write)
  }

  /// Returns `nil` if the handler moved the write on.
  private func ask(_ handler: any WriteResolver, about write: QueuedWrite) async throws -> End? {
    let call = ObjectCall(outbox.core)
    let shown = try await call.readStore { call.log(in: $0).described([write], in: call.core)[0] }
    let decision = await Self.$isInHandler.withValue(true) {
      await Result(awaiting: { try await handler.resolution(for: shown, in: outbox) })
    }
    if case .failure(let error) = decision, error is TransportError || error is CancellationError { throw error }
    return try await call.writeStore(.durable) { transaction in
      let intake = try WriteIntake(transaction, call: call, of: outbox)
      guard let current = try intake.log.write(id) else { return nil }
      switch decision {
      case .failure(let error):
        return .stays(try intake.log.note(.handlerThrew(.init(error)), of: current), triesAgain: true)
      case .success(let resolution):
        do {
          try transaction.atomically { try intake.resolve(current, resolution, restarting: false) }
        } catch let error as OutboxError {
          return .stays(try intake.log.note(.handlerThrew(.init(error)), of: current), triesAgain: false)
        }
        guard let resolved = try intake.log.write(id) else { return nil }
        if resolved.state == .waiting, resolved.attempts >= intake.policy.maxAttempts {
          return .stays(try intake.log.note(.stopped(nil), of: resolved), triesAgain: false)
        }
        return resolved.state == write.state ? .stays(resolved, triesAgain: false) : nil
      }
    }
  }
}
