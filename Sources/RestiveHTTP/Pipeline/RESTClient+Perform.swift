extension RESTClient {
  /// Takes a request through interceptors, queue and network, checks its status, and hands the answer to `process`.
  ///
  /// The place in the queue is free by then, but the call stays listed and can be cancelled until `process` calls
  /// `beginCommit()` on the ticket, or returns. The request's own `acceptedStatuses` win over `accepting`.
  package func perform<T: Sendable>(
    _ request: RESTRequest, using snapshot: ClientSnapshot? = nil,
    accepting: (Int) -> Bool = { (200..<300).contains($0) },
    then process: (RESTResponse, RequestTicket) async throws -> T
  ) async throws -> T {
    let call = try await Call(request, client: self, snapshot: snapshot ?? self.snapshot)
    return try await call.ending { try await process(call.response(accepting: accepting), call.ticket) }
  }
}
