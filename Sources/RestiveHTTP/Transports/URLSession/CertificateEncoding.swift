import Foundation

/// Reads the little of PEM and DER that anchors and pins need on Apple platforms. It is built and tested on all.
package enum CertificateEncoding {
  /// The DER bytes of each certificate in PEM text.
  package static func certificates(inPEM text: String) -> [Data] {
    text.components(separatedBy: "-----BEGIN CERTIFICATE-----").dropFirst().compactMap {
      Data(base64Encoded: String($0.prefix { $0 != "-" }), options: .ignoreUnknownCharacters)
    }
  }

  /// The SubjectPublicKeyInfo of a certificate (RFC 5280, section 4.1).
  package static func publicKeyInfo(in certificate: Data) -> Data? {
    guard let outer = element(at: certificate), var fields = element(at: outer.content)?.content else { return nil }
    // Before it come an optional version, the serial number, signature, issuer, validity and subject.
    for _ in 0..<(fields.first == 0xA0 ? 6 : 5) {
      guard let skipped = element(at: fields) else { return nil }
      fields = fields.dropFirst(skipped.whole.count)
    }
    return element(at: fields)?.whole
  }

  private static func element(at bytes: Data) -> (whole: Data, content: Data)? {
    guard let first = bytes.dropFirst().first, first < 0x84 else { return nil }
    let lengthBytes = first < 0x80 ? 0 : Int(first & 0x7F)
    let length = first < 0x80 ? Int(first) : bytes.dropFirst(2).prefix(lengthBytes).reduce(0) { $0 << 8 | Int($1) }
    let whole = bytes.prefix(2 + lengthBytes + length)
    return whole.count == 2 + lengthBytes + length ? (whole, whole.suffix(length)) : nil
  }
}
