import Foundation
import RestiveMapping

/// An HTTP client with a base URL, a queue and policies that behave the same on every platform.
///
///     let client = RESTClient(baseURL: URL(string: "https://example.com/api/v1")) {
///       $0.authentication = .bearer(token)
///       $0.retry = .standard
///     }
///     let response = try await client.get("users/\(name)", parameters: ["page": 2])
///
/// A call throws ``RouteError`` if it cannot be built, ``TransportError`` if it gets no whole answer,
/// ``ResponseError`` for a status that is not accepted, and `CancellationError` if it is cancelled. Releasing the
/// client closes its connections.
public final class RESTClient: Sendable {
  private static let installed: Locked<RESTClient?> = Locked(nil)

  /// The client that the app has installed for use from anywhere. None is installed implicitly.
  public static var shared: RESTClient? {
    get { installed.withLock { $0 } }
    set { _ = installed.withLock { exchange(&$0, with: newValue) } }
  }

  /// The queue that every request passes through.
  public let queue: RequestQueue
  /// The network status, which also shows failures to connect to the base URL's host.
  public let reachability: Reachability

  let transport: any Transport
  let channelTransport: (any ChannelTransport)?
  let sharedRequests: Flights<SharedRequestKey, RESTResponse> = Flights()
  /// How many requests that may have changed the server have ended.
  let writesEnded: Locked<Int> = Locked(0)
  /// The configuration's account, and then each change of it.
  package let accounts: Broadcast<String?>
  private let current: Locked<ClientSnapshot>

  /// Creates a client, changing any of the default settings in `configure`.
  ///
  /// The other parameters are those of ``init(configuration:transport:queue:network:)``.
  public convenience init(
    baseURL: URL?, transport: (any Transport)? = nil, queue: RequestQueue? = nil, network: NetworkMonitor = .system,
    configure: (inout Configuration) -> Void = { _ in }
  ) {
    var configuration = Configuration(baseURL: baseURL)
    configure(&configuration)
    self.init(configuration: configuration, transport: transport, queue: queue, network: network)
  }

  /// Creates a client from settings, such as those of another client or of a saved file.
  ///
  /// - Parameters:
  ///   - configuration: The settings, which can be changed later.
  ///   - transport: What carries the requests: unless given, libcurl on Linux and URLSession elsewhere.
  ///   - queue: A queue to use in place of a new one. It keeps its own limit.
  ///   - network: The monitor behind ``reachability``.
  public init(
    configuration: Configuration, transport: (any Transport)? = nil, queue: RequestQueue? = nil,
    network: NetworkMonitor = .system
  ) {
    #if os(Linux)
      self.transport = transport ?? CurlTransport()
    #else
      self.transport = transport ?? URLSessionTransport()
    #endif
    channelTransport = self.transport as? any ChannelTransport
    self.queue = queue ?? RequestQueue(maxConcurrentRequests: configuration.maxConcurrentRequests)
    reachability = Reachability(monitor: network)
    accounts = Broadcast(configuration.account)
    current = Locked(ClientSnapshot(configuration))
    baseDidChange()
  }

  /// The settings. A change applies to calls that begin after it; those under way, waiting ones included, keep the
  /// URL, headers and credentials that they began with. A new rate limit holds for them too.
  ///
  /// To change several settings as one, or from several tasks, use ``configure(_:)``.
  public var configuration: Configuration {
    get {
      var settings = snapshot.settings
      settings.maxConcurrentRequests = queue.maxConcurrentRequests
      return settings
    }
    set { configure { $0 = newValue } }
  }

  /// Changes settings atomically, such as the base URL together with its credentials.
  ///
  /// `change` must not use the client.
  public func configure(_ change: (inout Configuration) -> Void) {
    let (old, new) = current.withLock { snapshot in
      var settings = snapshot.settings
      settings.maxConcurrentRequests = queue.maxConcurrentRequests
      change(&settings)
      queue.maxConcurrentRequests = settings.maxConcurrentRequests
      return (exchange(&snapshot, with: ClientSnapshot(settings)), snapshot)
    }
    if old.base?.origin != new.base?.origin { baseDidChange() }
    if old.settings.rateLimit != new.settings.rateLimit { Task { [queue] in await queue.advance() } }
    if old.settings.account != new.settings.account { accounts.send(new.settings.account) }
  }

  /// What paths are resolved against, as it was given.
  public var baseURL: URL? {
    get { snapshot.settings.baseURL }
    set { configure { $0.baseURL = newValue } }
  }

  /// The same object until the configuration changes, so that what is derived from it can be cached by identity.
  package var snapshot: ClientSnapshot { current.withLock { $0 } }

  /// Returns the URL that a path and parameters stand for, without sending anything.
  public func url(for path: RequestPath, query: Parameters = [:]) throws -> URL {
    try snapshot.location(of: RESTRequest(.get, path, query: query)).url
  }

  /// Returns a request as interceptors would see it, without sending it.
  public func prepare(_ request: RESTRequest) throws -> PreparedRequest { try snapshot.prepare(request) }

  /// Cancels this client's calls that match all the given conditions, and returns their number.
  ///
  /// The pattern is relative to the base URL, and the query plays no part. Each such call throws
  /// `CancellationError`, whether it was waiting, on the network or being mapped, and stores nothing. The requests of
  /// a renewal of credentials go on, unless `tag` names them.
  @discardableResult
  public func cancelAll(method: HTTPMethod? = nil, matching pattern: PathPattern? = nil, tag: String? = nil) async
    -> Int
  {
    await queue.cancel(RequestFilter(client: ObjectIdentifier(self), method: method, pattern: pattern, tag: tag))
  }

  private func baseDidChange() {
    let isLoopback = snapshot.base?.origin.isLoopback ?? false
    reachability.host.update { $0 = Reachability.Host(isLoopback: isLoopback) }
  }
}
