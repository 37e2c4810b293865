import Foundation
import RestiveMapping

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// One request as a URLSession task: its body file, its end, and what its result means.
final class SessionTransfer: Sendable {
  private struct State {
    var task: URLSessionTask?
    var bodyFile: URL?
    var hasEnded: Bool = false
    var isComplete: Bool = false
    var hasTimedOut: Bool = false
    var hasHead: Bool = false
    /// Whether the whole answer is so short that the reader is woken only at its end.
    var isShort: Bool = false
    var isSuspended: Bool = false
    /// Whether the task's metrics show that it never had a connection.
    var neverConnected: Bool = false
  }

  /// How long a stopped task may take to tell whether it had left. After that, it may have.
  private static let patience: DispatchTimeInterval = .seconds(2)

  #if canImport(FoundationNetworking)
    /// Foundation on Linux traps if a connection ends while it is sending a file.
    private static let canUploadFiles: Bool = false
  #else
    private static let canUploadFiles: Bool = true
  #endif

  let channel: TransferChannel
  private let queue: DispatchQueue
  private let state: Locked<State> = Locked(State())

  init(channel: TransferChannel, queue: DispatchQueue) {
    self.channel = channel
    self.queue = queue
  }

  deinit {
    if let file = state.withLock({ $0.bodyFile }) { try? FileManager.default.removeItem(at: file) }
  }

  /// Whether ``makeTask(in:)`` reads or writes files, and so must not run on the caller's thread.
  var copiesBody: Bool {
    guard let body = channel.request.body, body.onlyData == nil else { return false }
    return body.file == nil || !Self.canUploadFiles
  }

  func makeTask(in session: URLSession) throws -> URLSessionTask {
    var request = URLRequest(url: channel.request.url)
    request.httpMethod = channel.request.method.rawValue
    // The session delegate's timer comes first.
    request.timeoutInterval = min(channel.options.timeout / .seconds(1) + 60, 1_000_000)
    for field in channel.request.headers { request.addValue(field.value, forHTTPHeaderField: field.name) }
    if SessionSettings.avoidsReuse(for: channel) { request.setValue("close", forHTTPHeaderField: "Connection") }
    do {
      if let body = channel.request.body, body.onlyData == nil, Self.canUploadFiles {
        return session.uploadTask(with: request, fromFile: try body.file ?? spool(body))
      }
      request.httpBody = try channel.request.body.map { try $0.onlyData ?? $0.data() }
      return session.dataTask(with: request)
    } catch {
      throw channel.failure(.fileAccess, "The body could not be copied for sending", sent: false, underlying: error)
    }
  }

  /// URLSession streams a body of known length only from one file.
  private func spool(_ body: PreparedBody) throws -> URL {
    let file = FileManager.default.temporaryDirectory.appending(path: "restive-upload-\(UUID())")
    state.withLock { $0.bodyFile = file }
    _ = FileManager.default.createFile(atPath: file.path, contents: nil, attributes: [.posixPermissions: 0o600])
    var reader = body.makeReader()
    let handle = try FileHandle(forWritingTo: file)
    while let piece = try reader.read(upToCount: 1 << 20) {
      try releasingTemporaries { try handle.write(contentsOf: piece) }
    }
    return file
  }

  func start(_ task: URLSessionTask) {
    // Whether a request that only reads has left is not worth a wait to the caller that cancels it.
    if !channel.request.method.isSafe { channel.leaveArrivalOpen() }
    guard channel.beginSending() else {
      channel.settle(mayHaveArrived: false)
      return task.cancel()
    }
    task.resume()
    // Only now can others reach the task, so that none cancels it before it has been resumed.
    let mustStop = state.withLock {
      if !$0.hasEnded { $0.task = task }
      return $0.hasEnded && !$0.isComplete
    }
    if mustStop { stop(task) }
  }

  @Sendable func obey(_ demand: TransferChannel.Demand) {
    guard demand == .resume else { return end(with: .failure(CancellationError())) }
    queue.async { self.applyBackPressure() }
  }

  func receive(_ response: URLResponse) {
    guard let response = response as? HTTPURLResponse else {
      return end(with: .failure(channel.failure(.malformedResponse, "The answer is not HTTP", sent: true)))
    }
    var headers = HTTPHeaders()
    for (name, value) in response.allHeaderFields {
      guard let name = name.base as? String, let value = value as? String else { continue }
      // URLSession joins repeated fields with commas, which a cookie's date also holds.
      let values = name.equalsIgnoringCase("Set-Cookie") ? value.split(separator: #/,\s*(?=[^\s;,=]+=)/#) : [value[...]]
      for value in values { headers.add(String(value), for: name) }
    }
    guard headers.reduce(0, { $0 + $1.name.utf8.count + $1.value.utf8.count }) <= TransferChannel.maxHeaderBytes else {
      return end(with: .failure(channel.oversizedHeadFailure()))
    }
    let room = Int64(min(channel.options.maxBufferedBytes ?? -1, 16 << 10))
    let length = headers["Content-Length"].flatMap { Int64($0) }
    let isShort = length.map { $0 <= room } == true && headers["Transfer-Encoding"] == nil
    state.withLock {
      $0.hasHead = true
      $0.isShort = isShort
    }
    channel.receive(status: response.statusCode, headers: headers)
    if !isShort { channel.flush() }
  }

  func receive(_ data: Data) {
    channel.receive(data)
    let isFull = channel.pauseIfFull()
    #if canImport(FoundationNetworking)
      // Here a suspended task would start its request again, so the only way to hold a server back is to hang up.
      if let limit = channel.options.maxBufferedBytes, isFull {
        end(
          with: .failure(channel.failure(.responseTooLarge, "The body is past the limit of \(limit) bytes", sent: true))
        )
      }
    #else
      if isFull { queue.async { self.applyBackPressure() } }
    #endif
    if isFull || !state.withLock({ $0.isShort }) { channel.flush() }
  }

  /// Runs `body` unless the task is being cancelled. No cancellation begins meanwhile.
  func unlessStopped(_ body: () -> Void) { state.withLock { if !$0.hasEnded { body() } } }

  func noteNeverConnected() { state.withLock { $0.neverConnected = true } }

  func complete(_ task: URLSessionTask, error: (any Error)?) {
    let seen = state.withLock {
      $0.task = nil
      $0.hasEnded = true
      $0.isComplete = true
      return $0
    }
    guard let error else { return conclude(.success(()), sent: true) }
    let failure = SessionFailure(error)
    var isUnsent = failure.precedesSending || seen.neverConnected
    #if canImport(FoundationNetworking)
      // There are no metrics here. But a body is counted as soon as a connection is there to take it.
      let wasStopped = (error as? URLError)?.code == .cancelled
      if wasStopped, channel.request.body?.length ?? 0 > 0 { isUnsent = true }
    #endif
    let sent = !isUnsent || seen.hasHead || task.countOfBytesSent > 0
    let reported =
      seen.hasTimedOut
      ? channel.timeoutFailure(sent: sent)
      : channel.failure(failure.code, failure.reason, sent: sent, underlying: failure.underlying)
    conclude(.failure(reported), sent: sent)
  }

  func end(with outcome: Result<Void, any Error>) {
    let task = takeTask()
    channel.finish(outcome)
    if let task { stop(task) }
  }

  /// Stops the task. The error waits for its completion, which tells whether the request had left.
  func timeOut() {
    state.withLock { $0.hasTimedOut = true }
    if let task = takeTask() { stop(task) }
  }

  /// How long until the timeout, or `nil` once the transfer has ended.
  func timeLeft(at now: ContinuousClock.Instant) -> Duration? {
    state.withLock { $0.hasEnded } ? nil : channel.timeLeft(at: now)
  }

  private func takeTask() -> URLSessionTask? {
    state.withLock {
      $0.hasEnded = true
      return $0.task.take()
    }
  }

  private func stop(_ task: URLSessionTask) {
    queue.async { task.cancel() }
    DispatchQueue.global().asyncAfter(deadline: .now() + Self.patience) { [weak channel] in
      guard let channel else { return }
      channel.settle(mayHaveArrived: true)
      channel.finish(.failure(channel.timeoutFailure(sent: true)))
    }
  }

  private func conclude(_ outcome: Result<Void, any Error>, sent: Bool) {
    channel.settle(mayHaveArrived: sent)
    channel.finish(outcome)
  }

  /// Runs on the queue, so that suspending and resuming alternate.
  private func applyBackPressure() {
    let isFull = channel.pauseIfFull()
    let task = state.withLock { exchange(&$0.isSuspended, with: isFull) == isFull ? nil : $0.task }
    if isFull { task?.suspend() } else { task?.resume() }
  }
}
