import Foundation
import RestiveHTTP

/// A folder of payloads for tests.
///
///     let fixtures = Fixtures()  // the folder "Fixtures" beside this test file
///     server.on(.get, "/issues", reply: try fixtures.response("issues.json"))
public struct Fixtures: Sendable {
  /// Where the files are.
  public let folder: URL

  /// Uses any folder, such as `Bundle.module.resourceURL`.
  public init(folder: URL) { self.folder = folder }

  /// Uses a folder beside the calling source file.
  public init(_ name: String = "Fixtures", beside file: String = #filePath) {
    folder = URL(filePath: file).deletingLastPathComponent().appending(path: name)
  }

  /// Returns the bytes of a file.
  public func data(_ name: String) throws -> Data { try Data(contentsOf: folder.appending(path: name)) }

  /// Returns a response with a file as its body, labelled by the file's extension.
  public func response(_ name: String, status: Int = 200) throws -> StubResponse {
    StubResponse(status: status, headers: ["Content-Type": FileTypes.mimeType(of: name)], body: try data(name))
  }
}
