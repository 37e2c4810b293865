import Foundation

/// A queued write made into a request, from the store as it stands at the time of sending.
struct WriteAttempt: Sendable {
  let write: QueuedWrite
  let isSafeToRepeat: Bool
  private var request: RESTRequest
  /// What the answer is mapped onto, for a create or an update.
  private var target: (any Storable)?

  /// `nil` if there is nothing to send: the update changed only what the server never sees.
  init?(_ write: QueuedWrite, _ log: WriteLog, _ pipeline: Pipeline, _ policy: OutboxPolicy) throws {
    self.write = write
    let builder = pipeline.builder(in: log.transaction)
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
      if write.kind == .create || write.kind == .update {
        target = after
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
    if let change = write.change { return try transaction.versions(of: change, as: type) }
    if let object = try transaction.fetch(type, keys: [row.key]).first { return (object, object) }
    // A later write may have hidden the object by deleting it.
    guard let later = try transaction.changes(table: row.table, key: row.key).first else {
      throw OutboxError(.cannotSend, "The \(type) that this request is about is no longer stored. Discard the write.")
    }
    let object = try transaction.versions(of: later.id, as: type).before
    return (object, object)
  }

  /// Sends the request and, if the server takes it, stores the answer and removes the write in one transaction.
  /// Returns the error otherwise.
  func send(on trip: Trip, in round: OutboxRound) async -> (any Error)? {
    do {
      if let target { try await send(onto: target, trip, round) } else { try await send(onto: Void?.none, trip, round) }
      return nil
    } catch {
      return error
    }
  }

  private func send(onto target: some Storable, _ trip: Trip, _ round: OutboxRound) async throws {
    try await send(onto: Optional(target), trip, round)
  }

  private func send<Value: Sendable>(onto target: Value?, _ trip: Trip, _ round: OutboxRound) async throws {
    var request = request
    request.options.witness = trip
    let pipeline = round.manager.pipeline
    let context = pipeline.context(for: request.options)
    let gone: Set<Int> = request.method != .delete ? [] : write.mayHaveArrived ? [404, 410] : [410]
    _ = try await pipeline.reporting(request, context) {
      try await pipeline.exchange(request, context, alsoAccepting: gone) { delivery in
        // A 303 says that the server acted. A 301 or 302 may as well lead to a sign-in page.
        if request.method != .get, let status = trip.record.diversion, status != 303 {
          throw OutboxError(
            .outcomeUnknown,
            "\(delivery.response.request) was redirected by a \(status). Look the write up, and resolve it.")
        }
        do {
          let answer =
            write.kind == .delete || !delivery.response.isSuccess ? nil : try await delivery.map(onto: target)
          return try await settle(delivery, with: answer, round)
        } catch is MappingError
          where write.kind != .create && (!trip.record.wasRedirected || trip.record.diversion == 303)
        {
          // The server took it, and only a create cannot do without the answer.
          return try await settle(delivery, with: Answer<Value>?.none, round)
        }
      }
    }
  }

  private func settle<Value>(_ delivery: Delivery, with answer: Answer<Value>?, _ round: OutboxRound) async throws
    -> MappedResponse<Void>
  {
    let describesTarget =
      target != nil && answer?.entities != nil && answer?.plan.valuePaths != []
    if write.kind == .create, let target,
      try await !Self.knowsID(of: target, answered: describesTarget ? answer : nil, delivery)
    {
      throw OutboxError(
        .outcomeUnknown,
        "\(delivery.response) without the new object, so its id is unknown. Look it up, and resolve the write.")
    }
    return try await delivery.commit(to: round.store) { transaction in
      var imported: ImportResult<Reading<Value>>?
      if let change = write.change, describesTarget, let entities = answer?.entities {
        imported = try transaction.settle(change, with: entities)
      } else {
        if let change = write.change { try transaction.settle(change) }
        imported = try answer?.entities.map { try transaction.apply($0) }
      }
      try round.log(transaction).remove(write)
      return try answer?.outcome(imported).with(()) ?? MappedResponse(value: (), response: delivery.response)
    }
  }

  /// Whether a created object will have the server's id, rather than keep a placeholder.
  private static func knowsID<Model: Storable>(of draft: Model, answered: (any Sendable)?, _ delivery: Delivery)
    async throws -> Bool
  {
    // Only a UUID is surely the app's own choice.
    if Model.ID.self == UUID.self { return true }
    guard let answer = answered as? Answer<Model> else { return false }
    // With no value of its own, the answer has objects that only the store can complete, and the store checks its id.
    if answer.reading?.value?.id != draft.id { return true }
    // The id may have come from the draft. It is the server's if the answer gives it without the draft's help.
    return try await delivery.map(onto: Model?.none).reading?.value?.id == draft.id
  }
}
