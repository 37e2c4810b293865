import Foundation

/// A temporary folder that goes when the value does.
final class ScratchFolder: Sendable {
  let url: URL = FileManager.default.temporaryDirectory.appending(path: "restive-benchmark-\(UUID().uuidString)")

  init() throws { try FileManager.default.createDirectory(at: url, withIntermediateDirectories: true) }
  deinit { try? FileManager.default.removeItem(at: url) }

  /// A name that no file has yet.
  var newFile: URL { url.appending(path: UUID().uuidString) }
}
