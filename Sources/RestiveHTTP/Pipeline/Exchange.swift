import Foundation

/// Gets a final answer to one request: queues each attempt, follows redirects, renews credentials and retries.
///
/// After a redirect it is the new request that is repeated, so a POST answered by 303 is never sent twice.
struct Exchange: Sendable {
  private enum Step: Sendable {
    case answered(RESTResponse, Credential?)
    case failed(TransportError)
    /// The app entered the background.
    case interrupted
  }

  let call: Call
  let ticket: RequestTicket
  let isListed: Bool

  private var settings: RESTClient.Configuration { call.snapshot.settings }
  private var options: RequestOptions { call.request.options }
  /// Kept within what clocks can add without overflow.
  private var timeout: Duration { min(max(options.timeout ?? settings.timeout, .zero), .seconds(1_000_000_000)) }

  func run(_ original: PreparedRequest) async throws -> RESTResponse {
    var request = original
    var redirects = RedirectChain(limit: settings.maxRedirects)
    var (failures, hasRenewed, mayHaveReachedServer) = (0, false, false)
    while true {
      var (response, failure): (RESTResponse?, TransportError?)
      switch try await attempt(request, isRedirected: redirects.count > 0) {
      case .interrupted:
        mayHaveReachedServer = true
        continue
      case .failed(let error):
        failure = error
        failure?.mayHaveReachedServer = mayHaveReachedServer || error.mayHaveReachedServer
        mayHaveReachedServer = mayHaveReachedServer || error.mayHaveReachedServer
      case .answered(let answer, let credential):
        if answer.status == 401, !hasRenewed, try await renew(credential, refused: answer, mayHaveReachedServer) {
          hasRenewed = true
          continue
        }
        mayHaveReachedServer = true
        if let next = try redirects.follow(answer) {
          request = next
          continue
        }
        response = answer
        response?.request = original
      }
      failures += 1
      guard let delay = delay(afterFailures: failures, of: request, response: response, error: failure) else {
        if let response { return response }
        throw failure ?? CancellationError()
      }
      ticket.emit(.retrying, request: request, error: failure)
      try await ticket.cancellable { try await settings.clock.sleep(for: delay) }
    }
  }

  private func isSafeToRepeat(_ request: PreparedRequest) -> Bool {
    request.method == .get || options.isSafeToRepeat ?? request.method.isIdempotent
  }

  private func delay(
    afterFailures count: Int, of request: PreparedRequest, response: RESTResponse?, error: TransportError?
  )
    -> Duration?
  {
    let policy = options.retry ?? settings.retry
    guard count < policy.maxAttempts,
      error?.isTransient ?? response.map({ policy.statuses.contains($0.status) }) ?? false,
      isSafeToRepeat(request) || error?.mayHaveReachedServer == false
    else { return nil }
    return policy.delay(afterFailures: count, response: response)
  }

  private func renew(_ credential: Credential?, refused: RESTResponse, _ mayHaveReachedServer: Bool) async throws
    -> Bool
  {
    guard let renew = credential?.renew else { return false }
    do {
      return try await ticket.cancellable { try await renew(AuthenticationChallenge(refused), timeout) }
    } catch {
      try Task.checkCancellation()
      // The error's text is left out, as it comes from code that handles secrets.
      throw TransportError(
        .authenticationFailed, request: refused.request,
        reason: "The server answered 401, and getting new credentials failed with \(type(of: error))",
        mayHaveReachedServer: mayHaveReachedServer, underlying: error)
    }
  }

  // MARK: One attempt

  private func attempt(_ request: PreparedRequest, isRedirected: Bool) async throws -> Step {
    guard options.background == .requeue, let lifecycle = settings.lifecycle else {
      return try await queued(request, isRedirected: isRedirected)
    }
    try await lifecycle.wait(untilInBackground: false)
    guard isSafeToRepeat(request) else { return try await queued(request, isRedirected: isRedirected) }
    return try await withThrowingTaskGroup(of: Step.self) { group in
      group.addTask { try await queued(request, isRedirected: isRedirected) }
      group.addTask {
        try await lifecycle.wait(untilInBackground: true)
        return .interrupted
      }
      defer { group.cancelAll() }
      return try await group.next() ?? .interrupted
    }
  }

  private func queued(_ request: PreparedRequest, isRedirected: Bool) async throws -> Step {
    let arrival = ticket.now
    try await call.client.queue.enter(ticket, listing: !isListed, isUrgent: isRedirected)
    ticket.record(\.queue, since: arrival)
    ticket.enter(.running)
    let start = ticket.now
    let outcome = await Result(awaiting: { try await transfer(request) })
    ticket.record(\.network, since: start)
    ticket.enter(.waiting)
    await call.client.queue.leave()
    do {
      return try outcome.get()
    } catch let error as TransportError {
      if !error.mayHaveReachedServer, error.isTransient { noteHost(of: request, isUnreachable: true) }
      return .failed(error)
    }
  }

  private func transfer(_ request: PreparedRequest) async throws -> Step {
    try ticket.checkCancellation()
    let credential = try credential(for: request)
    var wire = outgoing(request, credential: credential)
    if let sink = call.sink { wire = try await sink.prepare(wire) }
    try wire.validate()
    ticket.emit(.sending, request: wire)
    let answer: TransportResponse
    if let channel = call.client.channelTransport?.open(wire, options: transportOptions(for: request)) {
      ticket.onCancel(channel.cancel)
      answer = try await channel.response()
    } else {
      answer = try await call.client.transport.send(wire, options: transportOptions(for: request))
    }
    ticket.emit(.answered, request: wire, status: answer.status)
    noteHost(of: request, isUnreachable: false)
    for cookie in answer.headers.values(for: "Set-Cookie") { settings.cookies?.store(cookie, from: request.location) }
    var response = RESTResponse(status: answer.status, headers: answer.headers, request: request)
    if let sink = call.sink, response.isSuccess {
      try await sink.receive(answer, to: request)
    } else {
      response.body = try await collect(answer, to: request)
    }
    return .answered(response, credential)
  }

  private func credential(for request: PreparedRequest) throws(RouteError) -> Credential? {
    guard let authentication = options.authentication ?? settings.authentication,
      request.headers["Authorization"] == nil
    else { return nil }
    let home = options.authentication == nil ? call.snapshot.base?.origin : ticket.request.location.origin
    do {
      return try authentication.credential(for: request.location.origin, home: home)
    } catch {
      throw RouteError(error, method: request.method, url: request.location.text)
    }
  }

  private func outgoing(_ request: PreparedRequest, credential: Credential?) -> PreparedRequest {
    var wire = request
    // The transport frames the body, and a second opinion would let a server read it differently.
    wire.headers["Content-Length"] = nil
    wire.headers["Transfer-Encoding"] = nil
    if let value = credential?.value { wire.headers.add(value, for: "Authorization") }
    if let cookies = settings.cookies?.header(for: request.location) {
      wire.headers["Cookie"] = (request.headers.values(for: "Cookie") + [cookies]).joined(separator: "; ")
    }

    return wire
  }

  private func transportOptions(for request: PreparedRequest) -> TransportOptions {
    var transport = TransportOptions()
    transport.timeout = timeout
    transport.maxBufferedBytes = call.sink == nil ? settings.maxResponseBytes : nil
    transport.isSafeToRepeat = isSafeToRepeat(request)
    transport.trust = settings.trust
    transport.proxy = settings.proxy
    transport.onUploadProgress = options.onUploadProgress
    if request.location.origin == (call.snapshot.base ?? ticket.request.location).origin {
      transport.clientCertificate = settings.clientCertificate
    }
    return transport
  }

  private func collect(_ answer: TransportResponse, to request: PreparedRequest) async throws -> Data {
    let limit = settings.maxResponseBytes
    func check(_ length: Int64) throws {
      guard length > limit else { return }
      throw TransportError(
        .responseTooLarge, request: request, reason: "The body is past maxResponseBytes, which is \(limit)")
    }
    let expected = answer.expectedLength(for: request.method)
    try check(expected ?? 0)
    let report = (200..<300).contains(answer.status) ? options.onDownloadProgress : nil
    var body = Data()
    while let piece = try await answer.body.next() {
      try check(Int64(body.count + piece.count))
      if body.isEmpty { body = piece } else { body += piece }
      report?(TransferProgress(completedBytes: Int64(body.count), totalBytes: expected))
    }
    return body
  }

  private func noteHost(of request: PreparedRequest, isUnreachable: Bool) {
    guard request.location.origin == call.client.snapshot.base?.origin else { return }
    call.client.reachability.host.update { $0.isUnreachable = isUnreachable }
  }
}

extension Result where Failure == any Error {
  package init(awaiting body: () async throws -> Success) async {
    do { self = .success(try await body()) } catch { self = .failure(error) }
  }
}
