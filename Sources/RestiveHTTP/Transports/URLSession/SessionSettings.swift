import Foundation

/// What is fixed for the life of a connection. Requests that differ in it use different sessions.
struct SessionSettings: Hashable, Sendable {
  let trust: TrustPolicy
  let clientCertificate: ClientCertificate?
  let proxy: URL?
  /// Whether each connection carries one request only.
  let avoidsReuse: Bool

  init(_ channel: TransferChannel) throws {
    let options = channel.options
    (trust, clientCertificate, proxy) = (options.trust, options.clientCertificate, options.proxy)
    avoidsReuse = Self.avoidsReuse(for: channel)
    #if !canImport(Security)
      guard proxy == nil, !channel.request.location.origin.isSecure || (trust == .system && clientCertificate == nil)
      else {
        throw channel.failure(
          .other, "URLSession cannot apply a trust policy, client certificate or proxy here. Use CurlTransport",
          sent: false)
      }
    #endif
  }

  /// On Linux, URLSession sends any request again when a reused connection drops, and then without its body.
  static func avoidsReuse(for channel: TransferChannel) -> Bool {
    #if canImport(FoundationNetworking)
      !channel.options.isSafeToRepeat || channel.request.body != nil
    #else
      false
    #endif
  }

  var proxyDictionary: [AnyHashable: Any]? {
    guard let host = proxy?.host() else { return nil }
    let port = proxy?.port ?? 1080
    return [
      "HTTPEnable": 1, "HTTPProxy": host, "HTTPPort": port, "HTTPSEnable": 1, "HTTPSProxy": host, "HTTPSPort": port,
    ]
  }
}
