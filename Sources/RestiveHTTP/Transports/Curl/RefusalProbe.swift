#if os(Linux)
  import CRestiveCurl
  import Foundation

  /// Asks an easy handle whether HTTP/2 refused its last stream, for which libcurl has no call.
  ///
  /// On a reused connection, `Curl_retry_request` treats a refused stream like a dead connection, and leaves the
  /// handle's note of the refusal in place. That note is the only thing that makes it repeat a request that got nothing
  /// on a new connection. So the handle is given such a connection, a pair of sockets within the process, and the answer
  /// is whether it asks for a second. A libcurl that forgets the note answers no, which leaves the request in doubt.
  final class RefusalProbe {
    /// Whether a handle that was never refused says so. If it does not, no yes can be believed.
    private static let isTruthful: Bool = {
      guard let handle = curl_easy_init() else { return false }
      defer { curl_easy_cleanup(handle) }
      return !RefusalProbe().run(on: handle)
    }()

    /// The end that plays the server.
    private var peer: Int32?
    private var wasAskedAgain: Bool = false

    /// The handle must have been reset, and is of no further use.
    static func wasRefused(_ handle: OpaquePointer) -> Bool { RefusalProbe().run(on: handle) && isTruthful }

    deinit { if let peer { close(peer) } }

    /// Unsafe invariant: the context is this object, unretained, and the handle is reset before it is released.
    private func run(on handle: OpaquePointer) -> Bool {
      defer { withExtendedLifetime(self) { curl_easy_reset(handle) } }
      let results = [
        restive_set_text(handle, CURLOPT_URL, "http://127.0.0.1/"), restive_set_text(handle, CURLOPT_PROXY, ""),
        restive_set_long(handle, CURLOPT_NOSIGNAL, 1), restive_set_long(handle, CURLOPT_TIMEOUT_MS, 5000),
        restive_set_pointer(handle, CURLOPT_OPENSOCKETDATA, Unmanaged.passUnretained(self).toOpaque()),
        restive_set_open(handle, CURLOPT_OPENSOCKETFUNCTION) { context, _, _ in
          context.map { Unmanaged<RefusalProbe>.fromOpaque($0).takeUnretainedValue().openSocket() } ?? -1
        },
        restive_set_socket(handle, CURLOPT_SOCKOPTFUNCTION) { _, _, _ in CURL_SOCKOPT_ALREADY_CONNECTED },
      ]
      guard results.allSatisfy({ $0 == CURLE_OK }) else { return false }
      curl_easy_perform(handle)
      return wasAskedAgain
    }

    /// Returns a socket that takes a request and ends without an answer. libcurl closes it.
    private func openSocket() -> Int32 {
      if let peer {
        var byte: UInt8 = 0
        wasAskedAgain = recv(peer, &byte, 1, Int32(MSG_DONTWAIT)) == 1
        return -1
      }
      var ends: [Int32] = [-1, -1]
      guard socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends) == 0 else { return -1 }
      peer = ends[1]
      shutdown(ends[1], Int32(SHUT_WR))
      return ends[0]
    }
  }
#endif
