import Foundation

/// One trip to the server: a place in the queue, credentials and cookies, the transport, and the body.
struct Attempt: Sendable {
  /// Indirect, so that the many calls that may be waiting do not each reserve room for it.
  indirect enum Outcome: Sendable {
    case answered(RESTResponse, Credential.Renewal?)
    case failed(TransportError)
    /// The app entered the background.
    case interrupted
  }

  var request: PreparedRequest
  let call: Call
  let ticket: RequestTicket
  let isListed: Bool
  var isRedirected: Bool = false

  var isSafeToRepeat: Bool {
    guard let isMarkedSafe = call.request.options.isSafeToRepeat else { return request.method.isIdempotent }
    // The mark is about the caller's request, and not the GET that a redirect has made of it.
    return isMarkedSafe || (request.method == .get && call.request.method != .get)
  }

  /// Kept within what clocks can add without overflow.
  var timeout: Duration {
    min(max(call.request.options.timeout ?? call.snapshot.settings.timeout, .zero), .seconds(1_000_000_000))
  }

  func run() async throws -> Outcome {
    guard let lifecycle = call.snapshot.settings.lifecycle, call.request.options.background == .requeue else {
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
    let arrival = ticket.now
    try await call.client.queue.enter(ticket, listing: !isListed, isUrgent: isRedirected)
    ticket.record(\.queue, since: arrival)
    ticket.enter(.running)
    let start = ticket.now
    let result = await Result(awaiting: transfer)
    ticket.record(\.network, since: start)
    ticket.enter(.waiting)
    await call.client.queue.leave()
    return try outcome(of: result)
  }

  private func outcome(of result: Result<Outcome, any Error>) throws -> Outcome {
    guard case .failure(let error as TransportError) = result else { return try result.get() }
    if !error.mayHaveReachedServer, error.isTransient { noteHost(isUnreachable: true) }
    return .failed(error)
  }

  private func transfer() async throws -> Outcome {
    try ticket.checkCancellation()
    let credential = try credential()
    var wire = outgoing(with: credential)
    if let sink = call.sink { wire = try await sink.prepare(wire) }
    try wire.validate()
    try await call.request.options.witness?.willSend()
    ticket.emit(.sending, request: wire)
    let answer: TransportResponse
    if let channel = call.client.channelTransport?.open(wire, options: transportOptions) {
      ticket.onCancel(channel.cancel)
      answer = try await channel.response()
    } else {
      answer = try await call.client.transport.send(wire, options: transportOptions)
    }
    ticket.emit(.answered, request: wire, status: answer.status)
    noteHost(isUnreachable: false)
    for cookie in answer.headers.values(for: "Set-Cookie") {
      call.snapshot.settings.cookies?.store(cookie, from: request.location)
    }
    var response = RESTResponse(status: answer.status, headers: answer.headers, request: request)
    if let sink = call.sink, response.isSuccess {
      response = try await sink.receive(answer, as: response)
    } else {
      response.body = try await collect(answer)
    }
    return .answered(response, credential?.renew)
  }

  private func credential() throws(RouteError) -> Credential? {
    let own = call.request.options.authentication
    guard let authentication = own ?? call.snapshot.settings.authentication, request.headers["Authorization"] == nil
    else { return nil }
    do {
      return try authentication.credential(
        for: request.location.origin, home: (own == nil ? call.snapshot.base : ticket.request.location)?.origin)
    } catch {
      throw RouteError(error, method: request.method, url: request.location.text)
    }
  }

  private func outgoing(with credential: Credential?) -> PreparedRequest {
    var wire = request
    // The transport frames the body, and a second opinion would let a server read it differently.
    wire.headers["Content-Length"] = nil
    wire.headers["Transfer-Encoding"] = nil
    if let value = credential?.value { wire.headers.add(value, for: "Authorization") }
    if let cookies = call.snapshot.settings.cookies?.header(for: request.location) {
      wire.headers["Cookie"] = (request.headers.values(for: "Cookie") + [cookies]).joined(separator: "; ")
    }
    return wire
  }

  private var transportOptions: TransportOptions {
    var options = TransportOptions()
    options.timeout = timeout
    options.maxBufferedBytes = call.sink == nil ? call.snapshot.settings.maxResponseBytes : nil
    options.isSafeToRepeat = isSafeToRepeat
    options.trust = call.snapshot.settings.trust
    options.proxy = call.snapshot.settings.proxy
    options.onUploadProgress = call.request.options.onUploadProgress
    if request.location.origin == call.snapshot.home(of: call.request.options, at: ticket.request.location) {
      options.clientCertificate = call.snapshot.settings.clientCertificate
    }
    return options
  }

  private func collect(_ answer: TransportResponse) async throws -> Data {
    let expected = answer.expectedLength(for: request.method)
    try checkSize(expected ?? 0)
    let report = (200..<300).contains(answer.status) ? call.request.options.onDownloadProgress : nil
    var body = Data()
    while let piece = try await answer.body.next() {
      try checkSize(Int64(body.count + piece.count))
      if body.isEmpty {
        body = piece
        // A stated length is only a claim, so it buys a bounded amount of room.
        if let expected, expected > piece.count { body.reserveCapacity(Int(min(expected, 16 << 20))) }
      } else {
        body.append(piece)
      }
      report?(TransferProgress(completedBytes: Int64(body.count), totalBytes: expected))
    }
    return body
  }

  private func checkSize(_ length: Int64) throws {
    let limit = call.snapshot.settings.maxResponseBytes
    guard length > limit else { return }
    throw TransportError(
      .responseTooLarge, request: request, reason: "The body is past maxResponseBytes, which is \(limit)")
  }

  private func noteHost(isUnreachable: Bool) {
    guard request.location.origin == call.client.snapshot.base?.origin else { return }
    call.client.reachability.host.update { $0.isUnreachable = isUnreachable }
  }
}

extension Result where Failure == any Error {
  package init(awaiting body: () async throws -> Success) async {
    do { self = .success(try await body()) } catch { self = .failure(error) }
  }
}
