#if os(Linux)
  import RestiveMapping

  /// The transport on Linux: libcurl's multi interface, on one thread.
  ///
  /// Connections are kept and reused, and HTTP/2 is used where a TLS server offers it. The thread starts with the
  /// first request. It ends, and the connections close, once the transport is released and its transfers are over.
  public final class CurlTransport: Transport, ChannelTransport {
    private let engine: Locked<CurlEngine?> = Locked(nil)

    /// Creates a transport with connections of its own.
    public init() {}

    deinit { engine.withLock { $0 }?.post(.shutDown) }

    /// Sends the request, and returns once the status and headers have arrived.
    public func send(_ request: PreparedRequest, options: TransportOptions) async throws -> TransportResponse {
      try request.validate()
      return try await open(request, options: options).response()
    }

    func start(_ channel: TransferChannel) {
      let running = engine.withLock {
        $0 = $0 ?? CurlEngine()
        return $0
      }
      guard let running else {
        return channel.finish(.failure(channel.failure(.other, "libcurl could not start", sent: false)))
      }
      // The channel drops this closure when it ends, which breaks the cycle.
      channel.setControl { running.post(.demand($0, channel)) }
      running.post(.start(channel))
    }
  }
#endif
