import RestiveMapping

/// Lets identical GETs that overlap share one request, which is cancelled when its last caller is.
final class SharedRequests: Sendable {
  struct Key: Hashable, Sendable {
    private let location: AbsoluteURL
    private let headers: HTTPHeaders
    /// Requests made under different settings, such as another user's credentials, are not identical.
    private let snapshot: ObjectIdentifier
    private let cookieSession: Int?
    private let timeout: Duration?
    private let retry: RetryPolicy?
    private let sharingKey: Int

    /// Fails for a request that must not be shared.
    init?(_ request: PreparedRequest, of open: OpenRequest) {
      let options = open.request.options
      guard open.snapshot.settings.sharesIdenticalRequests, request.method == .get, open.sink == nil,
        options.authentication == nil, options.onDownloadProgress == nil,
        options.background != .requeue, options.isSafeToRepeat != false, !options.isForeign,
        let sharingKey = open.gate == nil ? 0 : open.gate?.sharingKey
      else { return nil }
      location = request.location
      headers = request.headers
      snapshot = ObjectIdentifier(open.snapshot)
      cookieSession = open.call.cookieSession
      timeout = options.timeout
      retry = options.retry
      self.sharingKey = sharingKey
    }
  }

  private struct Flight {
    let outcome: Broadcast<Result<RESTResponse, any Error>>
    let task: Task<Void, Never>
    var callers: Int = 0
  }

  private let flights: Locked<[Key: Flight]> = Locked([:])

  func response(for key: Key, caller: RequestTicket, load: @escaping @Sendable () async throws -> RESTResponse)
    async throws -> RESTResponse
  {
    let outcome = flights.withLock {
      var flight = $0[key] ?? start(key, load: load)
      flight.callers += 1
      $0[key] = flight
      return flight.outcome
    }
    caller.enter(.running)
    for await result in outcome.stream() { return try result.get() }
    flights.withLock { flights -> Flight? in
      guard flights[key]?.outcome === outcome else { return nil }
      flights[key]?.callers -= 1
      return flights[key]?.callers == 0 ? flights.removeValue(forKey: key) : nil
    }?.task.cancel()
    throw CancellationError()
  }

  private func start(_ key: Key, load: @escaping @Sendable () async throws -> RESTResponse) -> Flight {
    let outcome = Broadcast<Result<RESTResponse, any Error>>(replaying: [])
    let task = Task {
      let result = await Result(awaiting: load)
      flights.withLock { if $0[key]?.outcome === outcome { $0[key] = nil } }
      outcome.send(result)
    }
    return Flight(outcome: outcome, task: task)
  }
}
