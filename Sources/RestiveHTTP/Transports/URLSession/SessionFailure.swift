import Foundation

/// What an error of URLSession means.
struct SessionFailure {
  let code: TransportError.Code
  /// Whether this kind of error comes before a request can leave.
  let precedesSending: Bool
  let reason: String
  /// URLSession's own error holds the whole URL, so this has only its code.
  let underlying: (any Error)?

  init(_ error: any Error) {
    let known = (error as? URLError)?.code
    let error = error as NSError
    let posix = error.domain == NSPOSIXErrorDomain ? Int32(exactly: error.code).flatMap(POSIXErrorCode.init) : nil
    let code = posix.map(Self.code) ?? known.map(Self.code) ?? .other
    precedesSending = [.cannotConnect, .secureConnectionFailed, .insecureURLBlocked].contains(code)
    self.code = code == .secureConnectionFailed && Self.isHangup(error) ? .connectionLost : code
    underlying = posix.map { POSIXError($0) } ?? known.map { URLError($0) }
    reason =
      code == .insecureURLBlocked
      ? "App Transport Security blocks this http URL"
      : "URLSession failed with \(posix == nil ? "code" : "POSIX error") \(error.code) (\(self.code))"
  }

  /// Whether a handshake ended with `errSSLClosedGraceful`, `errSSLClosedAbort` or `errSSLClosedNoNotify`.
  private static func isHangup(_ error: NSError) -> Bool {
    [-9805, -9806, -9816].contains(error.userInfo["_kCFStreamErrorCodeKey"] as? Int ?? 0)
  }

  private static func code(for code: POSIXErrorCode) -> TransportError.Code {
    switch code {
    case .ECONNREFUSED: .cannotConnect
    case .ETIMEDOUT: .timedOut
    case .ENOENT, .EISDIR, .EIO, .ENOSPC: .fileAccess
    // A sandbox's refusal, which does not pass.
    case .EPERM, .EACCES: .other
    // A socket that the system took from a suspended app gives ECONNABORTED, ENOTCONN or EBADF, among others.
    default: .connectionLost
    }
  }

  private static func code(for code: URLError.Code) -> TransportError.Code {
    switch code {
    case .cannotFindHost, .cannotConnectToHost, .dnsLookupFailed, .notConnectedToInternet, .dataNotAllowed,
      .internationalRoamingOff, .callIsActive:
      .cannotConnect
    case .timedOut: .timedOut
    case .secureConnectionFailed, .serverCertificateUntrusted, .serverCertificateHasBadDate,
      .serverCertificateHasUnknownRoot, .serverCertificateNotYetValid, .clientCertificateRejected,
      .clientCertificateRequired:
      .secureConnectionFailed
    case .appTransportSecurityRequiresSecureConnection: .insecureURLBlocked
    case .cannotParseResponse, .cannotDecodeRawData, .cannotDecodeContentData: .malformedResponse
    case .fileDoesNotExist, .fileIsDirectory, .noPermissionsToReadFile: .fileAccess
    // On Linux, the last two are how a closed or reset connection is reported.
    case .networkConnectionLost, .badServerResponse, .unknown: .connectionLost
    default: .other
    }
  }
}
