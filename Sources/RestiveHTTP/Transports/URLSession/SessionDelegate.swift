import Foundation
import RestiveMapping

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// Hands a session's callbacks to the transfer that each is about.
final class SessionDelegate: NSObject, URLSessionDataDelegate, Sendable {
  let queue: DispatchQueue = DispatchQueue(label: "restive.session.callbacks")
  private let settings: SessionSettings
  private let transfers: Locked<[Int: SessionTransfer]> = Locked([:])

  init(settings: SessionSettings) { self.settings = settings }

  func add(_ transfer: SessionTransfer, for task: URLSessionTask) {
    transfers.withLock { $0[task.taskIdentifier] = transfer }
  }

  private func transfer(for task: URLSessionTask) -> SessionTransfer? { transfers.withLock { $0[task.taskIdentifier] } }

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
    transfer(for: task)?.receive(response)
    completionHandler(nil)
  }

  func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
    transfers.withLock { $0.removeValue(forKey: task.taskIdentifier) }?.complete(task, error: error)
  }

  func urlSession(
    _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
    completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
  ) {
    #if canImport(Security)
      do {
        let credential = try settings.credential(for: challenge.protectionSpace)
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
