#if os(Linux)
  import RestiveMapping

  /// The transport on Linux: libcurl's multi interface, on a thread of its own.
  ///
  /// Connections are kept and reused, and HTTP/2 is used where a TLS server offers it. The thread starts with the
  /// first request. It ends, and the connections close, once the transport is released and its transfers are over.
  public final class CurlTransport: Transport, ChannelTransport {
    private let shared: Locked<CurlEngine?> = Locked(nil)
    /// For the transfers that this version of libcurl cannot carry beside others on one connection.
    private let exclusive: Locked<CurlEngine?> = Locked(nil)

    /// Creates a transport with connections of its own.
    public init() {}

    deinit {
      for engine in [shared, exclusive] { engine.withLock { $0 }?.retire() }
    }

    /// Sends the request, and returns once the status and headers have arrived.
    public func send(_ request: PreparedRequest, options: TransportOptions) async throws -> TransportResponse {
      try request.validate()
      return try await open(request, options: options).response()
    }

    func start(_ channel: TransferChannel) {
      if let (reason, remedy) = CurlLibrary.refusal {
        let error = TransportError(
          .other, request: channel.request, reason: reason, remedy: remedy, mayHaveReachedServer: false)
        return channel.finish(.failure(error))
      }
      if CurlLibrary.announcesSending { channel.noteUnsent() }
      let multiplexes = Self.canShareConnection(channel)
      let isAccepted = (multiplexes ? shared : exclusive).withLock { engine in
        if engine?.accept(channel) == true { return true }
        engine = CurlEngine(multiplexes: multiplexes, startingWith: channel)
        return engine != nil
      }
      if !isAccepted { channel.finish(.failure(DescriptorShortage.failure(of: channel))) }
    }

    private static func canShareConnection(_ channel: TransferChannel) -> Bool {
      guard channel.request.location.origin.isSecure, CurlLibrary.announcesSending else { return true }
      if channel.options.maxBufferedBytes == nil, CurlLibrary.overfillsPausedStreams { return false }
      // A request that is alone on its connection has seen the GOAWAY that came with the answer before it.
      return channel.options.isSafeToRepeat || CurlLibrary.tracesGoaway
    }
  }
#endif
