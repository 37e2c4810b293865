import Foundation
import RestiveMapping

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// One request as a URLSession task: its body file, its timer, and what its result means.
final class SessionTransfer: Sendable {
  private struct State {
    var session: URLSession?
    var task: URLSessionTask?
    var timer: DispatchWorkItem?
    var bodyFile: URL?
    var hasEnded: Bool = false
    var isSuspended: Bool = false
  }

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

  func makeTask(in session: URLSession) throws -> URLSessionTask {
    state.withLock { $0.session = session }
    var request = URLRequest(url: channel.request.url)
    request.httpMethod = channel.request.method.rawValue
    // The transfer's own timer comes first.
    request.timeoutInterval = min(channel.options.timeout / .seconds(1) + 60, 1_000_000)
    for field in channel.request.headers { request.addValue(field.value, forHTTPHeaderField: field.name) }
    if SessionSettings.avoidsReuse(for: channel) { request.setValue("close", forHTTPHeaderField: "Connection") }
    do {
      if let body = channel.request.body, body.smallData == nil, Self.canUploadFiles {
        return session.uploadTask(with: request, fromFile: try body.file ?? spool(body))
      }
      request.httpBody = try channel.request.body?.data()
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
    var (reader, handle) = (body.makeReader(), try FileHandle(forWritingTo: file))
    while let piece = try reader.read(upToCount: 1 << 20) { try handle.write(contentsOf: piece) }
    return file
  }

  func start(_ task: URLSessionTask) {
    queue.async { [self] in
      let hasEnded = state.withLock {
        if !$0.hasEnded { $0.task = task }
        return $0.hasEnded
      }
      guard !hasEnded else { return task.cancel() }
      channel.restartTimeout()
      task.resume()
      checkDeadline()
    }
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
    for case (let name as String, let value as String) in response.allHeaderFields {
      // URLSession joins repeated fields with commas, which a cookie's date also holds.
      let values = name.equalsIgnoringCase("Set-Cookie") ? value.split(separator: #/,\s*(?=[^\s;,=]+=)/#) : [value[...]]
      for value in values { headers.add(String(value), for: name) }
    }
    guard headers.reduce(0, { $0 + $1.name.utf8.count + $1.value.utf8.count }) <= TransferChannel.maxHeaderBytes else {
      return end(with: .failure(channel.oversizedHeadFailure()))
    }
    channel.receive(status: response.statusCode, headers: headers)
    channel.flush()
  }

  func receive(_ data: Data) {
    data.withUnsafeBytes(channel.receive)
    #if canImport(FoundationNetworking)
      // Here a suspended task would start its request again, so the only way to hold a server back is to hang up.
      if let limit = channel.options.maxBufferedBytes, channel.pauseIfFull() {
        end(
          with: .failure(channel.failure(.responseTooLarge, "The body is past the limit of \(limit) bytes", sent: true))
        )
      }
    #else
      if channel.pauseIfFull() { queue.async { self.applyBackPressure() } }
    #endif
    channel.flush()
  }

  func complete(_ task: URLSessionTask, error: (any Error)?) {
    state.withLock { $0.task = nil }
    guard let error else { return end(with: .success(())) }
    var code = Self.code(for: (error as? URLError)?.code)
    let isUnsent = (code == .cannotConnect || code == .secureConnectionFailed) && task.countOfBytesSent == 0
    if code == .secureConnectionFailed, Self.isHangup(error) { code = .connectionLost }
    // URLSession's error holds the whole URL, so only its code is passed on.
    let underlying = (error as? URLError).map { URLError($0.code) }
    let reason = "URLSession failed with code \((error as NSError).code) (\(code))"
    end(with: .failure(channel.failure(code, reason, sent: !isUnsent, underlying: underlying)))
  }

  func end(with outcome: Result<Void, any Error>) {
    let task = state.withLock {
      $0.hasEnded = true
      $0.timer.take()?.cancel()
      return $0.task.take()
    }
    channel.finish(outcome)
    if let task { queue.async { task.cancel() } }
  }

  /// Runs on the queue, so that suspending and resuming alternate.
  private func applyBackPressure() {
    let isFull = channel.pauseIfFull()
    let task = state.withLock { exchange(&$0.isSuspended, with: isFull) == isFull ? nil : $0.task }
    if isFull { task?.suspend() } else { task?.resume() }
  }

  private func checkDeadline() {
    let left = channel.timeLeft(at: .now)
    guard left > .zero else {
      // The connection may have gone silent. After this, requests are made on new ones.
      state.withLock { $0.hasEnded ? nil : $0.session }?.flush {}
      return end(with: .failure(channel.timeoutFailure(sent: true)))
    }
    state.withLock {
      guard !$0.hasEnded else { return }
      let timer = DispatchWorkItem { [weak self] in self?.checkDeadline() }
      $0.timer = timer
      queue.asyncAfter(deadline: .now() + left / .seconds(1), execute: timer)
    }
  }

  /// Whether a handshake ended with `errSSLClosedGraceful`, `errSSLClosedAbort` or `errSSLClosedNoNotify`.
  private static func isHangup(_ error: any Error) -> Bool {
    [-9805, -9806, -9816].contains((error as NSError).userInfo["_kCFStreamErrorCodeKey"] as? Int ?? 0)
  }

  private static func code(for code: URLError.Code?) -> TransportError.Code {
    switch code {
    case .cannotFindHost?, .cannotConnectToHost?, .dnsLookupFailed?, .notConnectedToInternet?, .dataNotAllowed?,
      .internationalRoamingOff?:
      .cannotConnect
    case .timedOut?: .timedOut
    case .secureConnectionFailed?, .serverCertificateUntrusted?, .serverCertificateHasBadDate?,
      .serverCertificateHasUnknownRoot?, .serverCertificateNotYetValid?, .clientCertificateRejected?,
      .clientCertificateRequired?, .appTransportSecurityRequiresSecureConnection?:
      .secureConnectionFailed
    case .cannotParseResponse?, .cannotDecodeRawData?, .cannotDecodeContentData?: .malformedResponse
    // On Linux, the last two are how a closed or reset connection is reported.
    case .networkConnectionLost?, .badServerResponse?, .unknown?: .connectionLost
    default: .other
    }
  }
}
