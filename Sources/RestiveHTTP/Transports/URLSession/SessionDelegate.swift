import Foundation
import RestiveMapping

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// Hands a session's callbacks to the transfer that each is about, and keeps their timeouts with one timer.
final class SessionDelegate: NSObject, URLSessionDataDelegate, Sendable {
  private struct State {
    var transfers: [Int: SessionTransfer] = [:]
    /// When the timeouts are next looked at.
    var nextCheck: ContinuousClock.Instant?
  }

  let queue: DispatchQueue = DispatchQueue(label: "restive.session.callbacks")
  private let settings: SessionSettings
  private let state: Locked<State> = Locked(State())

  init(settings: SessionSettings) { self.settings = settings }

  func add(_ transfer: SessionTransfer, for task: URLSessionTask, in session: URLSession) {
    transfer.channel.restartTimeout()
    state.withLock { $0.transfers[task.taskIdentifier] = transfer }
    checkTimeouts(of: session, in: transfer.channel.options.timeout)
  }

  private func transfer(for task: URLSessionTask) -> SessionTransfer? {
    state.withLock { $0.transfers[task.taskIdentifier] }
  }

  /// Sets the timer, unless it goes off by then anyway.
  private func checkTimeouts(of session: URLSession, in delay: Duration) {
    let delay = min(max(delay, .zero), .seconds(3600))
    let time = ContinuousClock.now + delay
    let isSooner = state.withLock {
      guard $0.nextCheck.map({ time < $0 }) ?? true else { return false }
      $0.nextCheck = time
      return true
    }
    guard isSooner else { return }
    queue.asyncAfter(deadline: .now() + delay / .seconds(1)) { [weak self, weak session] in
      if let session { self?.checkTimeouts(of: session, dueAt: time) }
    }
  }

  private func checkTimeouts(of session: URLSession, dueAt time: ContinuousClock.Instant) {
    let transfers: [SessionTransfer] = state.withLock {
      guard $0.nextCheck == time else { return [] }
      $0.nextCheck = nil
      return Array($0.transfers.values)
    }
    let times = transfers.compactMap { transfer in transfer.timeLeft(at: .now).map { (transfer, left: $0) } }
    // A connection may have gone silent. After this, requests are made on new ones.
    if times.contains(where: { $0.left <= .zero }) { session.flush {} }
    for (transfer, left) in times where left <= .zero { transfer.timeOut() }
    if let soonest = times.map(\.left).filter({ $0 > .zero }).min() { checkTimeouts(of: session, in: soonest) }
  }

  func urlSession(
    _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
    completionHandler: @escaping @Sendable (URLSession.ResponseDisposition) -> Void
  ) {
    transfer(for: dataTask)?.receive(response)
    completionHandler(.allow)
  }

  func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
    transfer(for: dataTask)?.receive(data)
  }

  func urlSession(
    _ session: URLSession, task: URLSessionTask, didSendBodyData bytesSent: Int64, totalBytesSent: Int64,
    totalBytesExpectedToSend: Int64
  ) {
    transfer(for: task)?.channel.didSend(totalBytes: totalBytesSent)
  }

  func urlSession(
    _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
    newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
  ) {
    #if canImport(FoundationNetworking)
      // Here Foundation traps if it gets the answer after the task was cancelled.
      transfer(for: task)?.unlessStopped { completionHandler(nil) }
    #else
      completionHandler(nil)
    #endif
    transfer(for: task)?.receive(response)
  }

  /// Comes before the task's completion. Foundation on Linux never calls it.
  func urlSession(_ session: URLSession, task: URLSessionTask, didFinishCollecting metrics: URLSessionTaskMetrics) {
    let tries = metrics.transactionMetrics
    let hadConnection = tries.contains { $0.isReusedConnection || $0.connectEndDate ?? $0.requestStartDate != nil }
    if !tries.isEmpty, !hadConnection { transfer(for: task)?.noteNeverConnected() }
  }

  func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
    state.withLock { $0.transfers.removeValue(forKey: task.taskIdentifier) }?.complete(task, error: error)
  }

  func urlSession(
    _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
    completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
  ) {
    #if canImport(Security)
      do {
        let credential =
          try settings.proxy?.credential(for: challenge) ?? settings.credential(for: challenge.protectionSpace)
        completionHandler(credential == nil ? .performDefaultHandling : .useCredential, credential)
      } catch {
        if let transfer = transfer(for: task) {
          transfer.end(with: .failure(transfer.channel.failure(.secureConnectionFailed, "\(error)", sent: false)))
        }
        completionHandler(.cancelAuthenticationChallenge, nil)
      }
    #else
      // Here the whole 401 has been delivered by now, and a challenge that gets no credential would never end.
      transfer(for: task)?.end(with: .success(()))
      completionHandler(.cancelAuthenticationChallenge, nil)
    #endif
  }
}
