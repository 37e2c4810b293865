import Foundation
import Restive
import RestiveTesting

/// Serves a folder on the loopback interface from another process: nginx if it is installed, and else this program.
final class FileServer: Sendable {
  let url: URL
  private let folder: ScratchFolder
  private let process: Process = Process()

  init() async throws {
    folder = try ScratchFolder()
    if let nginx = ChildProcess.find("nginx") {
      let probe = try LoopbackServer()
      probe.stop()
      url = probe.url
      let temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map { "\($0)_temp_path temp;" }
      let configuration = """
        daemon off; master_process off; pid nginx.pid; events {}
        http {
          access_log off; keepalive_requests 10000000; default_type application/json; etag off; \(temporaryPaths.joined())
          server { listen 127.0.0.1:\(probe.port); root .; dav_methods PUT; client_max_body_size 0; add_header Last-Modified ""; }
        }
        """
      try Data(configuration.utf8).write(to: folder.url.appending(path: "nginx.conf"))
      process.executableURL = nginx
      process.arguments = ["-p", folder.url.path, "-c", "nginx.conf", "-e", "stderr"]
      try process.run()
    } else {
      let output = Pipe()
      process.executableURL = Bundle.main.executableURL
      process.arguments = [ChildProcess.flag, "serve", folder.url.path]
      process.standardOutput = output
      try process.run()
      guard let url = URL(string: String(decoding: output.fileHandleForReading.availableData, as: UTF8.self)) else {
        throw Failure("the server did not start")
      }
      self.url = url
    }
    try add("ready", Data())
    for _ in 0..<200 where (try? await RESTClient(baseURL: url).get("ready")) == nil {
      try await Task.sleep(for: .milliseconds(25))
    }
  }

  deinit {
    guard process.isRunning else { return }
    // A child inherits the blocked signals of the thread that started it, so a polite one may never arrive.
    kill(process.processIdentifier, SIGKILL)
    process.waitUntilExit()
  }

  func file(_ name: String) -> URL { folder.url.appending(path: name) }

  func add(_ name: String, _ body: Data) throws { try body.write(to: file(name)) }

  /// The child's side. It runs until it is killed.
  static func serve(_ folder: URL) async throws {
    let server = try LoopbackServer(recordsRequests: false)
    server.on(nil, "/:name") { request in
      let file = folder.appending(path: request.arguments["name"] ?? "")
      if request.method == .put { try request.body.write(to: file) }
      let body = request.method == .put ? Data() : try Data(contentsOf: file)
      return StubResponse(headers: ["Content-Type": "application/json"], body: body)
    }
    FileHandle.standardOutput.write(Data(server.url.absoluteString.utf8))
    try await Task.sleep(for: .seconds(3600))
    server.stop()
  }
}
