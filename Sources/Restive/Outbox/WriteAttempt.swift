import Foundation

/// A queued write made into a request, from the store as it stands at the time of sending.
struct WriteAttempt: Sendable {
  let write: QueuedWrite
  let isSafeToRepeat: Bool
  private var request: RESTRequest
  /// What the answer is mapped onto, unless the write is a request.
  private var target: (any Storable)?
  private var effect: StoreStamp.Effect = .unknown

  /// `nil` if there is nothing to send: the update changed only what the server never sees.
  init?(_ write: QueuedWrite, _ log: WriteLog, _ call: ObjectCall, _ policy: OutboxPolicy) throws {
    self.write = write
    let builder = call.builder(following: ReferenceReader(log.transaction))
    let recorded = try log.request(of: write)
    if let row = write.row {
      guard let type = builder.api.storedTypes[row.table] else {
        throw OutboxError(
          .cannotSend, "No route has a type whose table is \"\(row.table)\". Declare one, then resend the write.")
      }
      let (before, after) = try Self.versions(of: write, row, as: type, log.transaction)
      let method = recorded?.method ?? [.create: .post, .update: policy.updateMethod][write.kind] ?? .delete
      request = try builder.request(
        method, for: .model(type, relationship: write.relationship), object: before,
        options: recorded?.options ?? RequestOptions())
      request.body = recorded?.body
      if write.kind != .request { target = after }
      if write.kind == .create || write.kind == .update, let change = write.change {
        effect = try log.transaction.staging.effect(of: change, as: type)
        let composer = BodyComposer(api: builder.api, method: method)
        let changes = write.kind == .update ? try composer.changes(of: after, from: before) : nil
        guard write.kind == .create || changes != nil else { return nil }
        try builder.fill(&request, parameters: [:]) { try method == .patch ? changes : $0.body(of: after) }
      }
    } else if let recorded {
      request = recorded
    } else {
      throw OutboxError(.cannotSend, "The write is of a kind that this version does not know. Update the app.")
    }
    isSafeToRepeat =
      policy.serverHonorsKeys || write.kind == .update || request.options.isSafeToRepeat ?? request.method.isIdempotent
    request.headers[policy.idempotencyHeader] = write.idempotencyKey
    // Repeats are the outbox's own business, because it must know of each.
    request.options.retry = .never
    if request.method == .delete { request.options.isSafeToRepeat = false }
  }

  private static func versions<Model: Storable>(
    of write: QueuedWrite, _ row: QueuedWrite.Row, as type: Model.Type, _ transaction: StoreTransaction
  ) throws -> (before: any Storable, after: any Storable) {
    if let change = write.change { return try transaction.staging.versions(of: change, as: type) }
    if let object = try transaction.finder.fetch(type, keys: [row.key]).first { return (object, object) }
    // A later write may have hidden the object by deleting it.
    guard let later = try transaction.staging.changes(table: row.table, key: row.key).first else {
      throw OutboxError(.cannotSend, "The \(type) that this request is about is no longer stored. Discard the write.")
    }
    let object = try transaction.staging.versions(of: later.id, as: type).before
    return (object, object)
  }

  /// Sends the request and, if the server takes it, stores the answer and removes the write in one transaction.
  /// Returns the error otherwise.
  func send(on trip: Trip, in call: ObjectCall) async -> (any Error)? {
    do {
      if let target { try await send(onto: target, trip, call) } else { try await send(onto: Void?.none, trip, call) }
      return nil
    } catch {
      return error
    }
  }

  private func send(onto target: some Storable, _ trip: Trip, _ call: ObjectCall) async throws {
    try await send(onto: Optional(target), trip, call)
  }

  private func send<Value: Sendable>(onto target: Value?, _ trip: Trip, _ call: ObjectCall) async throws {
    let gone: Set<Int> = request.method != .delete ? [] : write.mayHaveArrived ? [404, 410] : [410]
    _ = try await call.track(request, leavingIf: trip.mayLeave) { tracked in
      let sent = await Result(awaiting: { try await call.send(tracked, effect: effect, alsoAccepting: gone) })
      trip.noteRedirects(of: tracked)
      let (arrival, record) = (try sent.get(), trip.record)
      // A 303 says that the server acted. A 301 or 302 may as well lead to a sign-in page.
      if request.method != .get, let status = record.diversion, status != 303 {
        throw OutboxError(
          .outcomeUnknown,
          "\(arrival.response.request) was redirected by a \(status). Look the write up, and resolve it.")
      }
      func steps(for answer: Answer<Value>) -> [any CommitStep] {
        [Settlement(write: write, log: trip.log, isDescribed: describesTarget(answer))]
      }
      let purpose: ReadingPurpose = write.kind == .delete ? .descriptorsOnly : .value
      // The server took it, and only a create cannot do without the answer.
      guard write.kind == .create || (!record.redirects.isEmpty && record.diversion != 303) else {
        return try await call.commit(ifReadable: arrival, onto: target, for: purpose, steps).with(())
      }
      let answer = try await call.read(arrival, onto: target, for: purpose)
      if write.kind == .create, let draft = self.target,
        try await !Self.knowsID(of: draft, answered: describesTarget(answer) ? answer : nil, arrival, call)
      {
        throw OutboxError(
          .outcomeUnknown,
          "\(arrival.response) without the new object, so its id is unknown. Look it up, and resolve the write.")
      }
      return try await call.commit(answer, steps(for: answer)).with(())
    }
  }

  private func describesTarget<Value>(_ answer: Answer<Value>) -> Bool {
    target != nil && answer.entities != nil && answer.plan.valuePaths != []
  }

  /// Whether a created object will have the server's id, rather than keep a placeholder.
  private static func knowsID<Model: Storable>(
    of draft: Model, answered: (any Sendable)?, _ arrival: Arrival, _ call: ObjectCall
  )
    async throws -> Bool
  {
    // Only a UUID is surely the app's own choice.
    if Model.ID.self == UUID.self { return true }
    guard let answer = answered as? Answer<Model> else { return false }
    // With no value of its own, the answer has objects that only the store can complete, and the store checks its id.
    if answer.reading?.value?.id != draft.id { return true }
    // The id may have come from the draft. It is the server's if the answer gives it without the draft's help.
    return try await call.read(arrival, onto: Model?.none).reading?.value?.id == draft.id
  }
}

/// Takes a write that the server has taken out of the log, and makes its change the server's.
private struct Settlement: CommitStep {
  let write: QueuedWrite
  let log: String
  /// Whether the answer has the write's own object.
  let isDescribed: Bool

  /// A draft needs its id before the answer can land on it. A deleted object must go after the answer's echo of it.
  var phase: Commit.Phase { write.kind == .delete ? .afterImport : .beforeImport }

  func run(in commit: Commit) throws {
    let log = WriteLog(transaction: commit.transaction, outbox: log)
    guard try log.write(write.id) != nil else { return }
    if let change = write.change {
      try commit.transaction.staging.settle(
        change, describedBy: isDescribed ? commit.payload : nil, stamp: commit.stamp)
    }
    try log.remove(write)
  }
}
