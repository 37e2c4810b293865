import Foundation

/// A blocking TCP socket on the loopback interface, closed when it is released.
///
/// The pointers given to the system are valid only for the length of each call.
final class Socket: Sendable {
  #if canImport(Darwin)
    private static let streamType: Int32 = SOCK_STREAM
    private static let sendFlags: Int32 = 0
  #else
    private static let streamType: Int32 = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
    private static let sendFlags: Int32 = Int32(MSG_NOSIGNAL)
  #endif

  private let descriptor: Int32

  private init(descriptor: Int32) throws {
    self.descriptor = try Self.checked(descriptor)
    _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC)
    #if canImport(Darwin)
      set(SO_NOSIGPIPE, to: Int32(1))
    #endif
  }

  /// Takes a port, or any free one for 0. Until ``listen()``, connections to it are refused.
  convenience init(boundTo port: UInt16) throws {
    try self.init(descriptor: socket(AF_INET, Self.streamType, 0))
    set(SO_REUSEADDR, to: Int32(1))
    try Self.withAddress(port: port) { bind(descriptor, $0, $1.pointee) }
  }

  convenience init(connectedTo port: UInt16) throws {
    try self.init(descriptor: socket(AF_INET, Self.streamType, 0))
    try Self.withAddress(port: port) { connect(descriptor, $0, $1.pointee) }
  }

  deinit { close(descriptor) }

  func port() throws -> UInt16 { try Self.withAddress(port: 0) { getsockname(descriptor, $0, $1) } }

  func listen() throws { try Self.checked(Foundation.listen(descriptor, SOMAXCONN)) }

  func accept() throws -> Socket {
    let peer = try Socket(descriptor: Foundation.accept(descriptor, nil, nil))
    peer.set(TCP_NODELAY, to: Int32(1), level: Int32(IPPROTO_TCP))
    return peer
  }

  /// Returns how many bytes were read into the buffer. It throws at the end of the stream.
  func read(into buffer: UnsafeMutableRawBufferPointer) throws -> Int {
    while true {
      let count = recv(descriptor, buffer.baseAddress, buffer.count, 0)
      if count > 0 { return count }
      guard count < 0, errno == EINTR else { throw POSIXError(.ECONNRESET) }
    }
  }

  func write(_ data: Data) throws {
    try data.withUnsafeBytes { bytes in
      var sent = 0
      while let start = bytes.baseAddress, sent < bytes.count {
        let count = send(descriptor, start + sent, bytes.count - sent, Self.sendFlags)
        guard count >= 0 || errno == EINTR else { throw POSIXError(.EPIPE) }
        sent += max(count, 0)
      }
    }
  }

  /// Ends the connection, and with it any call that is blocked on it.
  func shutDown() { shutdown(descriptor, Int32(SHUT_RDWR)) }

  /// Makes closing send a reset.
  func resetOnClose() { set(SO_LINGER, to: linger(l_onoff: 1, l_linger: 0)) }

  private func set(_ option: Int32, to value: some BitwiseCopyable, level: Int32 = SOL_SOCKET) {
    _ = withUnsafeBytes(of: value) { setsockopt(descriptor, level, option, $0.baseAddress, socklen_t($0.count)) }
  }

  /// Makes a call with the address 127.0.0.1, and returns the port that the address then has.
  @discardableResult
  private static func withAddress(
    port: UInt16, _ call: (UnsafeMutablePointer<sockaddr>, UnsafeMutablePointer<socklen_t>) -> Int32
  ) throws -> UInt16 {
    var address = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    address.sin_port = port.bigEndian
    address.sin_addr.s_addr = UInt32(0x7F00_0001).bigEndian
    var size = socklen_t(MemoryLayout<sockaddr_in>.size)
    try checked(
      withUnsafeMutablePointer(to: &address) {
        $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { call($0, &size) }
      })
    return UInt16(bigEndian: address.sin_port)
  }

  @discardableResult
  private static func checked(_ result: Int32) throws -> Int32 {
    guard result >= 0 else { throw POSIXError(POSIXErrorCode(rawValue: errno) ?? .EIO) }
    return result
  }
}
