import Foundation
import RestiveMapping

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// The transport on Apple platforms: URLSession, with its cache, cookies, credentials and redirects turned off.
///
/// On Linux it is of use for tests only, as Foundation can do less there: a custom trust policy, a client certificate
/// and a proxy setting are refused, uploads are held in memory, and a stream does not hold the server back. It also
/// differs there on unusual answers:
///
/// - Foundation stops the program on an answer that is cut inside its headers.
/// - An interim 103, a 302 without `Location` and a body with broken chunks do not end as they do with libcurl.
public final class URLSessionTransport: Transport, ChannelTransport {
  private let sessions: Locked<[SessionSettings: (session: URLSession, delegate: SessionDelegate)]> = Locked([:])
  private let configure: @Sendable (URLSessionConfiguration) -> Void
  /// Stops and pauses tasks away from the callbacks of URLSession, where that can deadlock.
  private let queue: DispatchQueue = DispatchQueue(label: "restive.session")

  /// Creates a transport. `configure` can change what only URLSession knows, such as `allowsCellularAccess`.
  public init(configure: @escaping @Sendable (URLSessionConfiguration) -> Void = { _ in }) {
    self.configure = configure
  }

  deinit {
    for (session, _) in sessions.withLock({ $0.values }) { session.finishTasksAndInvalidate() }
  }

  /// Sends the request, and returns once the status and headers have arrived.
  public func send(_ request: PreparedRequest, options: TransportOptions) async throws -> TransportResponse {
    try request.validate()
    return try await open(request, options: options).response()
  }

  func start(_ channel: TransferChannel) {
    let transfer = SessionTransfer(channel: channel, queue: queue)
    channel.setControl(transfer.obey)
    channel.noteUnsent()
    if transfer.copiesBody { DispatchQueue.global().async { self.start(transfer) } } else { start(transfer) }
  }

  private func start(_ transfer: SessionTransfer) {
    do {
      let (session, delegate) = try session(for: transfer.channel)
      let task = try transfer.makeTask(in: session)
      delegate.add(transfer, for: task, in: session)
      transfer.start(task)
    } catch {
      transfer.end(with: .failure(error))
    }
  }

  private func session(for channel: TransferChannel) throws -> (session: URLSession, delegate: SessionDelegate) {
    let settings = try SessionSettings(channel)
    return sessions.withLock { sessions in
      if let known = sessions[settings] { return known }
      let configuration = URLSessionConfiguration.ephemeral
      configuration.urlCache = nil
      configuration.requestCachePolicy = .reloadIgnoringLocalCacheData
      configuration.httpCookieStorage = nil
      configuration.httpShouldSetCookies = false
      configuration.urlCredentialStorage = nil
      // The queue sets the limit.
      configuration.httpMaximumConnectionsPerHost = 128
      #if canImport(Network)
        settings.proxy?.apply(to: configuration)
      #endif
      configure(configuration)
      let delegate = SessionDelegate(settings: settings)
      // On a queue of their own, callbacks keep up with the network however busy the app's tasks are.
      let callbacks = OperationQueue()
      callbacks.maxConcurrentOperationCount = 1
      callbacks.underlyingQueue = delegate.queue
      let made = (URLSession(configuration: configuration, delegate: delegate, delegateQueue: callbacks), delegate)
      sessions[settings] = made
      return made
    }
  }
}
