#if canImport(Network)
  import Foundation
  import Network

  extension ProxyAddress {
    func apply(to configuration: URLSessionConfiguration) {
      // A ProxyConfiguration would ask for a tunnel even to an http URL, which many proxies refuse.
      guard kind != .http else {
        configuration.connectionProxyDictionary = [
          "HTTPEnable": 1, "HTTPProxy": host, "HTTPPort": Int(port),
          "HTTPSEnable": 1, "HTTPSProxy": host, "HTTPSPort": Int(port),
        ]
        return
      }
      let endpoint = NWEndpoint.hostPort(host: NWEndpoint.Host(host), port: NWEndpoint.Port(integerLiteral: port))
      let proxy =
        kind == .socks5
        ? ProxyConfiguration(socksv5Proxy: endpoint)
        : ProxyConfiguration(httpCONNECTProxy: endpoint, tlsOptions: NWProtocolTLS.Options())
      if let user { proxy.applyCredential(username: user, password: password) }
      configuration.proxyConfigurations = [proxy]
    }

    /// The answer to this proxy's first demand for a password. After a refusal, the caller gets the 407.
    func credential(for challenge: URLAuthenticationChallenge) -> URLCredential? {
      let space = challenge.protectionSpace
      guard let user, space.isProxy(), space.host.equalsIgnoringCase(host), challenge.previousFailureCount == 0,
        [NSURLAuthenticationMethodHTTPBasic, NSURLAuthenticationMethodHTTPDigest].contains(space.authenticationMethod)
      else { return nil }
      return URLCredential(user: user, password: password, persistence: .forSession)
    }
  }
#endif
