import Foundation
import FoundationNetworking

public typealias CFData = NSData
public typealias CFArray = NSArray
public typealias CFString = NSString
public typealias CFDictionary = NSDictionary
public class SecTrust {}
public class SecCertificate {}
public class SecIdentity {}
public class CFError {}
public class CFAllocator {}
public let errSecSuccess: Int32 = 0
public let NSURLAuthenticationMethodClientCertificate = ""
public let NSURLAuthenticationMethodServerTrust = ""
public var kSecImportExportPassphrase: CFString { "" }
@available(macOS 15, iOS 18, tvOS 18, watchOS 11, *) public var kSecImportToMemoryOnly: CFString { "" }
public var kSecImportItemIdentity: CFString { "" }
public var kSecImportItemCertChain: CFString { "" }
@discardableResult public func SecTrustSetAnchorCertificates(_ t: SecTrust, _ a: CFArray?) -> Int32 { 0 }
@discardableResult public func SecTrustSetAnchorCertificatesOnly(_ t: SecTrust, _ o: Bool) -> Int32 { 0 }
public func SecCertificateCreateWithData(_ a: CFAllocator?, _ d: CFData) -> SecCertificate? { nil }
public func SecTrustEvaluateWithError(_ t: SecTrust, _ e: UnsafeMutablePointer<CFError?>?) -> Bool { false }
public func SecTrustCopyCertificateChain(_ t: SecTrust) -> CFArray? { nil }
public func SecCertificateCopyData(_ c: SecCertificate) -> CFData { NSData() }
public func SecPKCS12Import(_ d: CFData, _ o: CFDictionary, _ i: UnsafeMutablePointer<CFArray?>) -> Int32 { 0 }
extension URLProtectionSpace { public var serverTrust: SecTrust? { nil } }
extension URLCredential {
  public convenience init(trust: SecTrust) { fatalError() }
  public convenience init(identity: SecIdentity, certificates: [Any]?, persistence: Persistence) { fatalError() }
}
