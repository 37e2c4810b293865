import Foundation
import RestiveMapping

/// One sending of a request: a place in the queue, credentials and cookies, the transport, and the body.
struct Attempt: Sendable {
  /// Indirect, so that the many calls that may be waiting do not each reserve room for it.
  indirect enum Outcome: Sendable {
    case answered(RESTResponse, Credential.Renewal?)
    case failed(TransportError)
    /// The app entered the background.
    case interrupted
  }

  var request: PreparedRequest
  let open: OpenRequest
  let ticket: RequestTicket
  let isListed: Bool
  /// The jar's session that the request belongs to. If the jar has been emptied since, as by a sign-out, the request
  /// neither carries nor keeps cookies.
  var cookieSession: Int?
  var priority: RequestPriority

  var isSafeToRepeat: Bool {
    guard let isMarkedSafe = open.request.options.isSafeToRepeat else { return request.method.isIdempotent }
    // `isSafeToRepeat = false` is about the caller's POST, and not about the GET that a redirect has made of it.
    return isMarkedSafe || (request.method == .get && open.request.method != .get)
  }

  /// A renewal's request has as long as the renewal, since giving up on it can spend a refresh token.
  var timeout: Duration {
    let usual = open.snapshot.settings.timeout
    return (open.request.options.timeout ?? open.call.renewal.map { max($0.limit, usual) } ?? usual).clamped
  }

  var policy: RetryPolicy { open.request.options.retry ?? open.snapshot.settings.retry }

  /// How long an answer's `Retry-After` pauses its origin. A request whose own policy would not wait that long still
  /// pauses the others, if the client's policy would.
  func pauseOfOrigin(after response: RESTResponse) -> Duration? {
    policy.pauseOfOrigin(after: response) ?? open.snapshot.settings.retry.pauseOfOrigin(after: response)
  }

  func run() async throws -> Outcome {
    guard let lifecycle = open.snapshot.settings.lifecycle, open.request.options.background == .requeue else {
      return try await queued()
    }
    return try await whileActive(lifecycle)
  }

  private func whileActive(_ lifecycle: AppLifecycle) async throws -> Outcome {
    try await lifecycle.wait(untilInBackground: false)
    guard isSafeToRepeat else { return try await queued() }
    return try await withThrowingTaskGroup(of: Outcome.self) { group in
      group.addTask { try await queued() }
      group.addTask {
        try await lifecycle.wait(untilInBackground: true)
        return .interrupted
      }
      defer { group.cancelAll() }
      return try await group.next() ?? .interrupted
    }
  }

  private func queued() async throws -> Outcome {
    let queuedAt = ticket.now
    let claim = Claim(
      origin: request.location.origin, priority: open.call.isPartOfRenewal ? .first : priority,
      isLong: open.sink?.isLong == true || request.body?.length ?? 0 > Claim.largestShortBody, call: open.call)
    let place = try await open.client.queue.enter(ticket, with: claim, isListed: isListed)
    ticket.record(\.queue, since: queuedAt)
    ticket.enter(.running)
    let start = ticket.now
    let result = await Result(awaiting: { try await transfer(from: place) })
    ticket.record(\.network, since: start)
    ticket.enter(.waiting)
    await open.client.queue.leave(place)
    return try outcome(of: result)
  }

  /// Tells the queue what the status and headers say of the origin, whatever then becomes of the body.
  private func report(_ response: RESTResponse, at place: Place) async {
    if let pause = pauseOfOrigin(after: response) {
      await open.client.queue.note(.pause(pause), at: place)
    } else if place.isWatched, response.status != 429 {
      await open.client.queue.note(.taken, at: place)
    }
  }

  private func outcome(of result: Result<Outcome, any Error>) throws -> Outcome {
    guard case .failure(let error as TransportError) = result else { return try result.get() }
    if !error.mayHaveReachedServer, error.isTransient { noteHost(isUnreachable: true) }
    return .failed(error)
  }

  private func transfer(from place: Place) async throws -> Outcome {
    try ticket.checkCancellation()
    try Task.checkCancellation()
    let credentials = try OutgoingCredentials(
      for: request, askedAt: ticket.request.location, options: open.request.options, open.snapshot, cookieSession)
    var wire = outgoing(with: credentials)
    if let sink = open.sink { wire = try await sink.prepare(wire) }
    try wire.validate()
    if let gate = open.gate {
      // An interceptor that sends a request again has often given it new credentials.
      let mayBeReissued = ticket.attempts > 0 && !open.snapshot.settings.interceptors.isEmpty
      if mayBeReissued || credentials != open.firstCredentials { try await gate.requireSameAccount() }
      try await gate.willSend()
    }
    let departure = ticket.depart(as: wire)
    let incoming = try await send(wire)
    ticket.emit(.answered, request: wire, status: incoming.status)
    noteHost(isUnreachable: false)
    var response = RESTResponse(status: incoming.status, headers: incoming.headers, request: request)
    response.departure = departure
    response.sentHeaders = wire.headers
    await report(response, at: place)
    try await keepCookies(of: incoming)
    if let sink = open.sink, response.isSuccess {
      response = try await sink.receive(incoming, as: response)
    } else {
      response.body = try await collect(incoming)
    }
    return .answered(response, credentials.authorization?.renew)
  }

  private func send(_ wire: PreparedRequest) async throws -> TransportResponse {
    let channel = open.client.channelTransport?.open(wire, options: transportOptions)
    do {
      let incoming: TransportResponse
      if let channel {
        ticket.onCancel(channel.cancel)
        incoming = try await channel.response()
      } else {
        incoming = try await open.client.transport.send(wire, options: transportOptions)
      }
      if incoming.status == 401 { ticket.noteAttemptWithoutEffect() }
      return incoming
    } catch {
      var mayHaveArrived = (error as? TransportError)?.mayHaveReachedServer
      if mayHaveArrived == nil { mayHaveArrived = await channel?.mayHaveArrived() }
      if mayHaveArrived == false { ticket.noteAttemptWithoutEffect() }
      throw error
    }
  }

  private func keepCookies(of incoming: TransportResponse) async throws {
    let cookies = incoming.headers.values(for: "Set-Cookie")
    guard let jar = open.snapshot.settings.cookies, !cookies.isEmpty else { return }
    try await open.gate?.requireSameAccount()
    for cookie in cookies { jar.store(cookie, from: request.location, in: cookieSession) }
  }

  private func outgoing(with credentials: OutgoingCredentials) -> PreparedRequest {
    var wire = request
    // The transport frames the body. With a length of the caller's beside that, a server could read it differently.
    wire.headers["Content-Length"] = nil
    wire.headers["Transfer-Encoding"] = nil
    if let value = credentials.authorization?.value { wire.headers.add(value, for: "Authorization") }
    if let cookies = credentials.cookies {
      wire.headers["Cookie"] = (request.headers.values(for: "Cookie") + [cookies]).joined(separator: "; ")
    }
    return wire
  }

  private var transportOptions: TransportOptions {
    var options = TransportOptions()
    options.timeout = timeout
    options.connectTimeout = open.snapshot.settings.connectTimeout
    // A renewal's longer timeout is for a request that has left. Until it is connected, no refresh token is at stake.
    if open.call.isPartOfRenewal {
      options.connectTimeout = options.connectTimeout ?? open.request.options.timeout ?? open.snapshot.settings.timeout
    }
    options.maxBufferedBytes = open.sink == nil ? open.snapshot.settings.maxResponseBytes : nil
    options.isSafeToRepeat = isSafeToRepeat
    options.trust = open.snapshot.settings.trust
    options.proxy = open.snapshot.settings.proxy
    options.onUploadProgress = open.request.options.onUploadProgress
    if request.location.origin == open.snapshot.home(of: open.request.options, at: ticket.request.location) {
      options.clientCertificate = open.snapshot.settings.clientCertificate
    }
    return options
  }

  private func collect(_ incoming: TransportResponse) async throws -> Data {
    let expected = incoming.expectedLength(for: request.method)
    try checkSize(expected ?? 0)
    let report = (200..<300).contains(incoming.status) ? open.request.options.onDownloadProgress : nil
    var body = Data()
    while let piece = try await incoming.body.next() {
      try checkSize(Int64(body.count + piece.count))
      if body.isEmpty {
        body = piece
        // The server may state any length, so at most 16 MiB are reserved on its word.
        if let expected, expected > piece.count { body.reserveCapacity(Int(min(expected, 16 << 20))) }
      } else {
        body.append(piece)
      }
      report?(TransferProgress(completedBytes: Int64(body.count), totalBytes: expected))
    }
    if let report, let last = TransferProgress(endingAt: Int64(body.count), expected: expected) { report(last) }
    return body
  }

  private func checkSize(_ length: Int64) throws {
    let limit = open.snapshot.settings.maxResponseBytes
    guard length > limit else { return }
    throw TransportError(
      .responseTooLarge, request: request, reason: "The body is past maxResponseBytes, which is \(limit)")
  }

  private func noteHost(isUnreachable: Bool) {
    guard request.location.origin == open.client.snapshot.base?.origin else { return }
    open.client.reachability.host.update { $0.isUnreachable = isUnreachable }
  }
}
