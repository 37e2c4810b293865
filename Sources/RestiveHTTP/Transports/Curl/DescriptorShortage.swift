#if os(Linux)
  import Foundation

  /// A lack of file descriptors, which passes, and which libcurl blames on the host, its certificate or memory.
  enum DescriptorShortage {
    /// Whether fewer are free than a lookup, a connection and a file of certificates take together.
    static var isPresent: Bool {
      let taken = (0..<4).map { _ in open("/dev/null", O_RDONLY | O_CLOEXEC) }
      let isShort = taken.contains(-1) && (errno == EMFILE || errno == ENFILE)
      for descriptor in taken where descriptor >= 0 { close(descriptor) }
      return isShort
    }

    static func failure(of channel: TransferChannel) -> any Error {
      TransportError(
        .cannotConnect, request: channel.request, reason: "The process is out of file descriptors",
        remedy: "Close some, or raise the limit.", mayHaveReachedServer: false)
    }
  }
#endif
