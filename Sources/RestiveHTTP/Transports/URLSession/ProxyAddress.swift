import Foundation

/// A proxy's URL, taken apart as libcurl does it. It is built and tested on all platforms.
package struct ProxyAddress: Hashable, Sendable {
  package enum Kind: Sendable { case http, https, socks5 }

  package let kind: Kind
  package let host: String
  package let port: UInt16
  package let user: String?
  package let password: String

  /// `nil` if the URL has no host, an invalid port, or a scheme that URLSession lacks.
  package init?(_ url: URL) {
    let kinds: [String: Kind] = ["http": .http, "https": .https, "socks5": .socks5, "socks5h": .socks5]
    guard let kind = url.scheme.flatMap({ kinds[$0.lowercased()] }), let host = url.host(percentEncoded: false),
      !host.isEmpty, let port = UInt16(exactly: url.port ?? (kind == .https ? 443 : 1080))
    else { return nil }
    self.kind = kind
    self.host = host
    self.port = port
    user = url.user(percentEncoded: false)
    password = url.password(percentEncoded: false) ?? ""
  }
}
