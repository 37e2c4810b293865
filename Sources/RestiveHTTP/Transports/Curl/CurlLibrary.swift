#if os(Linux)
  import CRestiveCurl

  /// The libcurl that the system has, and what its version can do.
  enum CurlLibrary {
    /// Why no request can be made, if so. Set up once, because before version 7.84 two threads must not do that at once.
    static let refusal: (reason: String, remedy: String)? = {
      guard isAtLeast(7, 76) else {
        let name = "\(version >> 16).\(version >> 8 & 255).\(version & 255)"
        return (
          "This system has libcurl \(name), and Restive needs 7.76 or later",
          "Install a newer libcurl, or use a newer release of the distribution."
        )
      }
      return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? nil : ("libcurl could not start", "Reinstall it.")
    }()

    /// Whether it calls back before each sending. Without that, only a new connection keeps it from repeating a POST.
    static let announcesSending: Bool = isAtLeast(7, 80)
    /// Whether a transfer can end during its name lookup. Otherwise that blocks the thread until the lookup returns.
    static let leavesLookups: Bool = isAtLeast(7, 87)
    /// Whether its trace names the last stream that a GOAWAY accepts.
    static let tracesGoaway: Bool = isAtLeast(7, 88)
    /// Whether it takes the refusal of a connection's last open stream for a framing error.
    static let missesRefusals: Bool = !isAtLeast(8, 1)
    /// Whether it fails a stream whose whole answer came before the request's body was sent.
    static let failsEarlyAnswers: Bool = !isAtLeast(8, 1)
    /// Whether a paused stream goes on filling memory while others read from its connection.
    static let overfillsPausedStreams: Bool = !isAtLeast(8, 1)

    /// Unsafe invariant: the pointer is to static data of libcurl's.
    private static let version: Int = Int(curl_version_info(CURLVERSION_FIRST).pointee.version_num)

    private static func isAtLeast(_ major: Int, _ minor: Int) -> Bool { version >= major << 16 | minor << 8 }
  }
#endif
