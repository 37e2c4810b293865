import Foundation

/// Runs this program, or a tool, in a process of its own.
enum ChildProcess {
  static let flag: String = "--child"

  /// Plays the part that the arguments name, and returns whether they name one.
  static func play(_ arguments: ArraySlice<String>) async throws -> Bool {
    let arguments = Array(arguments)
    guard arguments.count >= 3, arguments[0] == flag else { return false }
    if arguments[1] == "serve" {
      try await FileServer.serve(URL(filePath: arguments[2]))
    } else {
      try await MemoryTask.run(Array(arguments[1...]))
    }
    return true
  }

  static func find(_ tool: String) -> URL? {
    let folders = (ProcessInfo.processInfo.environment["PATH"] ?? "").split(separator: ":")
    return folders.map { URL(filePath: "\($0)/\(tool)") }.first {
      FileManager.default.isExecutableFile(atPath: $0.path)
    }
  }

  static func output(of program: URL?, _ arguments: [String]) throws -> String {
    let (process, output) = (Process(), Pipe())
    (process.executableURL, process.arguments, process.standardOutput) = (program, arguments, output)
    try process.run()
    let data = try output.fileHandleForReading.readToEnd() ?? Data()
    process.waitUntilExit()
    try check(process.terminationStatus == 0, "the child process to succeed")
    return String(decoding: data, as: UTF8.self)
  }
}
