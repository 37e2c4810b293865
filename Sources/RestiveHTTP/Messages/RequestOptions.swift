/// What one call can change. An option left `nil` is taken from the client's configuration.
///
///     try await client.get("reports", options: .init(timeout: .seconds(5), tags: ["dashboard"]))
public struct RequestOptions: Sendable {
  /// Headers that replace the client's of the same name.
  public var headers: HTTPHeaders = [:]
  /// How long the server may take; see ``RESTClient/Configuration-swift.struct/timeout``.
  public var timeout: Duration?
  /// How long the request may take in all; see ``RESTClient/Configuration-swift.struct/deadline``.
  public var deadline: Duration?
  /// When to try again.
  public var retry: RetryPolicy?
  /// Whether sending the request twice does no harm. Unless set, this holds for idempotent methods only.
  public var isSafeToRepeat: Bool?
  /// Its place among waiting requests.
  public var priority: RequestPriority = .normal
  /// Names, such as that of a screen, by which requests can be listed and cancelled.
  public var tags: Set<String> = []
  /// The statuses that do not throw ``ResponseError``. Unless set, these are 200 to 299.
  public var acceptedStatuses: Set<Int>?
  /// Credentials for this request's own origin, in place of the client's, or ``Authentication/anonymous``.
  public var authentication: Authentication?
  /// What happens when the app enters the background.
  public var background: BackgroundPolicy = .ignore
  /// Called as the body is sent, on no particular thread. It must return quickly.
  public var onUploadProgress: (@Sendable (TransferProgress) -> Void)?
  /// Called as the response's body arrives, on no particular thread. It must return quickly.
  public var onDownloadProgress: (@Sendable (TransferProgress) -> Void)?

  /// Whether a server, and not the caller, chose the origin.
  package private(set) var isForeign: Bool = false

  /// The options of the module above this one, which keeps them in a class of its own.
  package var attachment: (any AnyObject & Sendable)?

  /// Creates options that change nothing.
  public init() {}

  /// Creates options from the most common ones.
  public init(
    headers: HTTPHeaders = [:], timeout: Duration? = nil, retry: RetryPolicy? = nil,
    priority: RequestPriority = .normal, tags: Set<String> = []
  ) {
    self.headers = headers
    self.timeout = timeout
    self.retry = retry
    self.priority = priority
    self.tags = tags
  }

  /// Creates options and changes any of them: `RequestOptions { $0.isSafeToRepeat = true }`.
  public init(_ configure: (inout RequestOptions) -> Void) { configure(&self) }

  /// The options to use when a server, and not the caller, has pointed at another origin.
  package var withoutCredentials: RequestOptions {
    var options = self
    options.headers = headers.forAnotherOrigin
    options.isForeign = true
    if authentication?.isAnonymous != true { options.authentication = nil }
    return options
  }
}

/// The order in which waiting requests start: higher first, and equals as they came.
public struct RequestPriority: Sendable, Hashable, Comparable, Codable, RawRepresentable {
  /// The rank. ``normal`` is 0.
  public let rawValue: Int

  /// Creates a priority of any rank.
  public init(rawValue: Int) { self.rawValue = rawValue }

  /// For work that nobody waits for.
  public static let low: RequestPriority = RequestPriority(rawValue: -100)
  /// The default.
  public static let normal: RequestPriority = RequestPriority(rawValue: 0)
  /// For work that the user waits for.
  public static let high: RequestPriority = RequestPriority(rawValue: 100)

  /// For the requests of a renewal, which others wait for.
  static let first: RequestPriority = RequestPriority(rawValue: .max)

  /// For a request that has waited its turn before, and the further ahead the more trips it has made.
  static func ahead(after trips: Int) -> RequestPriority { RequestPriority(rawValue: .max - 101 + min(trips, 100)) }

  /// Compares by rank.
  public static func < (left: RequestPriority, right: RequestPriority) -> Bool { left.rawValue < right.rawValue }
}

/// How much of a body has been sent or received.
public struct TransferProgress: Sendable, Hashable {
  /// The bytes so far. A retry or redirect starts again from zero.
  public var completedBytes: Int64
  /// The bytes in all, if known. For a chunked or compressed body, only the last report knows them.
  public var totalBytes: Int64?

  /// Creates a report, as a custom transport does.
  public init(completedBytes: Int64, totalBytes: Int64?) {
    self.completedBytes = completedBytes
    self.totalBytes = totalBytes
  }

  /// The report that ends a whole body, unless that of its last piece has already said so.
  init?(endingAt length: Int64, expected: Int64?) {
    guard length == 0 || length != expected else { return nil }
    self.init(completedBytes: length, totalBytes: length)
  }

  /// The share that is done, from 0 to 1, if the total is known.
  public var fraction: Double? { totalBytes.map { $0 > 0 ? min(1, Double(completedBytes) / Double($0)) : 1 } }
}
