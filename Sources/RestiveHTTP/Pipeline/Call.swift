/// One call of a client, from its first event to its last. Once made, it must be ended exactly once.
final class Call: Sendable {
  let client: RESTClient
  let snapshot: ClientSnapshot
  let request: RESTRequest
  let ticket: RequestTicket
  /// Where the body of a successful answer goes, if not into memory.
  let sink: (any BodySink)?
  private let endBackgroundWatch: (@Sendable () async -> Void)?

  init(_ request: RESTRequest, client: RESTClient, snapshot: ClientSnapshot, sink: (any BodySink)? = nil) async throws {
    self.client = client
    self.snapshot = snapshot
    self.request = request
    self.sink = sink
    ticket = RequestTicket(
      id: client.queue.makeID(), request: try snapshot.prepare(request), options: request.options,
      configuration: snapshot, owner: ObjectIdentifier(client))
    ticket.emit(.started)
    endBackgroundWatch = await snapshot.settings.lifecycle?.watch(ticket, policy: request.options.background)
  }

  /// Runs `body`, and ends the call with its outcome.
  func ending<T>(with body: () async throws -> T) async throws -> T {
    let value = try await endingOnFailure {
      let value = try await body()
      try ticket.beginCommit()
      return value
    }
    await end(error: nil)
    return value
  }

  /// Runs `body`, and ends the call only if it throws. A cancelled call throws `CancellationError`, whatever else
  /// went wrong.
  func endingOnFailure<T>(_ body: () async throws -> T) async throws -> T {
    do {
      return try await withTaskCancellationHandler(operation: body) { ticket.cancel() }
    } catch {
      let reported = ticket.settle(error)
      await end(error: reported)
      throw reported
    }
  }

  func end(error: (any Error)?) async {
    await client.queue.unlist(ticket)
    ticket.emit(.finished, error: error)
    await endBackgroundWatch?()
  }

  func response(accepting: (Int) -> Bool) async throws -> RESTResponse {
    try ticket.checkCancellation()
    let response = try await intercepted()
    ticket.enter(.processing)
    try ticket.checkCancellation()
    guard request.options.acceptedStatuses?.contains(response.status) ?? accepting(response.status) else {
      var error = ResponseError(response: response)
      error.hint = snapshot.hint(for: request, answeredBy: response)
      error.formats = snapshot.settings.formats
      throw error
    }
    return response
  }

  private func intercepted() async throws -> RESTResponse {
    // A plain request is listed by its first visit to the queue, and runs on the caller's own task.
    if snapshot.isPlain, client.channelTransport != nil {
      return try await Exchange.run(ticket.request, of: self, ticket: ticket, isListed: false)
    }
    try await client.queue.list(ticket)
    let chain = snapshot.settings.interceptors.reversed().reduce(network) { $1.wrapping($0, base: snapshot.base) }
    return try await ticket.cancellable { try await chain(self.ticket.request) }
  }

  @Sendable private func network(_ prepared: PreparedRequest) async throws -> RESTResponse {
    guard let key = SharedRequests.Key(prepared, call: self) else {
      return try await Exchange.run(prepared, of: self, ticket: ticket, isListed: true)
    }
    // The shared request has a ticket of its own, so that cancelling one caller leaves it to the others.
    let shared = RequestTicket(
      id: ticket.id, request: prepared, options: request.options, configuration: snapshot, owner: nil)
    return try await client.sharedRequests.response(for: key, caller: ticket) {
      defer { try? shared.beginCommit() }
      return try await Exchange.run(prepared, of: self, ticket: shared, isListed: true)
    }
  }
}

/// Takes the body of a successful answer in place of memory.
protocol BodySink: Sendable {
  /// Adds what the next attempt must ask for, such as the rest of a partial file.
  func prepare(_ request: PreparedRequest) async throws -> PreparedRequest
  /// Reads the body, and returns the answer that the caller gets.
  func receive(_ answer: TransportResponse, as response: RESTResponse) async throws -> RESTResponse
}
