import CoreFoundation
import Foundation

extension String.Encoding {
  /// The encoding that the platform's converter has under this name, if it has one.
  init?(charset name: String) {
    let encoding = CFStringConvertIANACharSetNameToEncoding(
      CFStringCreateWithCString(nil, name, CFStringBuiltInEncodings.UTF8.rawValue))
    guard encoding != kCFStringEncodingInvalidId else { return nil }
    self.init(rawValue: CFStringConvertEncodingToNSStringEncoding(encoding))
  }
}
