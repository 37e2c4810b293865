import Foundation

/// Carries one request to a server and streams its answer back, with no policy of its own.
///
/// Redirects, retries, credentials, cookies and the size limit are applied above it, so a transport neither follows
/// redirects nor answers challenges. It decompresses the body, keeps to ``TransportOptions/timeout``, throws
/// ``TransportError`` on failure, and stops when its task is cancelled.
public protocol Transport: Sendable {
  /// Sends the request, and returns once the status and headers have arrived.
  func send(_ request: PreparedRequest, options: TransportOptions) async throws -> TransportResponse
}

/// How a transport is to carry one request.
public struct TransportOptions: Sendable {
  /// How long the server may take, counted from the last byte sent. For a stream, each byte received restarts it.
  public var timeout: Duration = .seconds(60)
  /// How long making a connection may take, if less than ``timeout``.
  public var connectTimeout: Duration?
  /// How much of the body may be held for the reader, or `nil` for a stream, which is read at the reader's pace.
  public var maxBufferedBytes: Int?
  /// Whether the request may be sent again when a reused connection turns out to be dead.
  public var isSafeToRepeat: Bool = false
  /// Which servers to trust.
  public var trust: TrustPolicy = .system
  /// The certificate to present, if the server asks for one.
  public var clientCertificate: ClientCertificate?
  /// A proxy to use in place of the system's.
  public var proxy: URL?
  /// To be called as the body is sent.
  public var onUploadProgress: (@Sendable (TransferProgress) -> Void)?

  /// Creates the default options.
  public init() {}
}

/// The status and headers of an answer, and its body as it arrives.
public struct TransportResponse: Sendable {
  /// The status code.
  public var status: Int
  /// The header fields.
  public var headers: HTTPHeaders
  /// The body, decompressed.
  public var body: ResponseStream

  /// Creates an answer.
  public init(status: Int, headers: HTTPHeaders, body: ResponseStream) {
    self.status = status
    self.headers = headers
    self.body = body
  }

  /// The length that the body will have, where the headers tell.
  func expectedLength(for method: HTTPMethod) -> Int64? {
    guard method != .head, status != 204, status != 304 else { return 0 }
    guard let length = headers["Content-Length"].flatMap({ Int64($0) }), length >= 0 else { return nil }
    return headers["Transfer-Encoding"] == nil && headers.compressions.isEmpty ? length : nil
  }
}

/// A built-in transport. Its transfers can be cancelled directly, which spares each request a task of its own.
protocol ChannelTransport: Transport {
  func start(_ channel: TransferChannel)
}

extension ChannelTransport {
  func open(_ request: PreparedRequest, options: TransportOptions) -> TransferChannel {
    let channel = TransferChannel(request, options: options)
    start(channel)
    return channel
  }
}
