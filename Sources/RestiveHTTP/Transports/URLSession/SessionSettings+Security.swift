#if canImport(Security)
  import CryptoKit
  import Foundation
  import Security

  extension SessionSettings {
    private struct Distrust: Error, CustomStringConvertible {
      let description: String
    }

    /// The answer to a TLS challenge, or `nil` to leave it to the system.
    func credential(for space: URLProtectionSpace) throws -> URLCredential? {
      if space.authenticationMethod == NSURLAuthenticationMethodClientCertificate, let clientCertificate {
        return try Self.identity(in: clientCertificate)
      }
      guard space.authenticationMethod == NSURLAuthenticationMethodServerTrust, trust != .system,
        let server = space.serverTrust
      else { return nil }
      if let file = trust.anchorsFile {
        let anchors = CertificateEncoding.certificates(inPEM: try String(contentsOf: file, encoding: .utf8))
        SecTrustSetAnchorCertificates(
          server, anchors.compactMap { SecCertificateCreateWithData(nil, $0 as CFData) } as CFArray)
        SecTrustSetAnchorCertificatesOnly(server, true)
      }
      guard SecTrustEvaluateWithError(server, nil) else {
        throw Distrust(description: "The certificate is not trusted")
      }
      if let pins = trust.publicKeyPins {
        guard let leaf = (SecTrustCopyCertificateChain(server) as? [SecCertificate])?.first,
          let key = CertificateEncoding.publicKeyInfo(in: SecCertificateCopyData(leaf) as Data),
          pins.contains(Data(SHA256.hash(data: key)).base64EncodedString())
        else { throw Distrust(description: "The server's public key matches no pin") }
      }
      return URLCredential(trust: server)
    }

    private static func identity(in certificate: ClientCertificate) throws -> URLCredential {
      var items: CFArray?
      var options: [CFString: Any] = [kSecImportExportPassphrase: certificate.password]
      // Without this, macOS puts the identity in the default keychain. The other systems never do.
      if #available(macOS 15, iOS 18, tvOS 18, watchOS 11, visionOS 2, *) { options[kSecImportToMemoryOnly] = true }
      guard
        SecPKCS12Import(try Data(contentsOf: certificate.file) as CFData, options as CFDictionary, &items)
          == errSecSuccess,
        let item = (items as? [[String: Any]])?.first, let identity = item[kSecImportItemIdentity as String]
      else { throw Distrust(description: "The client certificate cannot be read with its password") }
      // This key's value is always an identity, and Core Foundation types have no conditional cast.
      return URLCredential(
        identity: identity as! SecIdentity,
        certificates: (item[kSecImportItemCertChain as String] as? [Any]).map { Array($0.dropFirst()) },
        persistence: .none)
    }
  }
#endif
