// What Foundation has only on Apple platforms. Every file is given this module, as Foundation brings it there.
import Foundation

public func autoreleasepool<Result>(invoking body: () throws -> Result) rethrows -> Result { try body() }

extension FileManager {
  public func containerURL(forSecurityApplicationGroupIdentifier groupIdentifier: String) -> URL? { nil }
}

extension URL {
  public static var applicationSupportDirectory: URL { fatalError() }
  public static var cachesDirectory: URL { fatalError() }
}
