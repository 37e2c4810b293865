import Foundation
import Restive

let usage: String = """
  usage: swift run RestiveDemo [--write] [--store FILE]

  With no settings, it tours an embedded issue tracker. With GITEA_URL (ending in /api/v1), GITEA_REPO (owner/name)
  and GITEA_TOKEN, it syncs that repository's issues, and creates and closes one there only if given --write.
  The store is temporary unless --store names a file.
  """

func fail(_ message: String, status: Int32) -> Never {
  FileHandle.standardError.write(Data("\(message)\n".utf8))
  exit(status)
}

let folder: URL = FileManager.default.temporaryDirectory.appending(path: "restive-demo-\(UUID().uuidString)")
var storeFile: URL = folder.appending(path: "tracker.sqlite")
var mayWrite: Bool = false
var arguments: ArraySlice<String> = CommandLine.arguments.dropFirst()
while let argument = arguments.popFirst() {
  switch argument {
  case "--write": mayWrite = true
  case "--store" where !arguments.isEmpty: storeFile = URL(filePath: arguments.removeFirst())
  case "--help", "-h": fail(usage, status: 0)
  default: fail(usage, status: 2)
  }
}

do {
  try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
  defer { try? FileManager.default.removeItem(at: folder) }
  let environment = ProcessInfo.processInfo.environment

  if let address = environment["GITEA_URL"] {
    guard let url = URL(string: address), let repo = environment["GITEA_REPO"], let token = environment["GITEA_TOKEN"]
    else {
      fail("GITEA_URL is set, so GITEA_REPO and GITEA_TOKEN must be too.\n\n\(usage)", status: 2)
    }
    let tracker = try Tracker(baseURL: url, repo: repo, token: token, storeFile: storeFile)
    try await tracker.showSync()
    if mayWrite { try await tracker.showCreateAndEdit() }
    try await tracker.showBatch()
  } else {
    let embedded = try EmbeddedServer()
    let tracker = try Tracker(
      baseURL: embedded.server.url, repo: EmbeddedServer.repo, token: "demo", storeFile: storeFile)
    try await tracker.showSync()
    try await tracker.showCreateAndEdit()
    try await tracker.showBatch()
    await tracker.showCancelling(requestHasArrived: embedded.waitForExport)
    embedded.server.stop()
    try await tracker.showOfflineEdit()
    try embedded.server.restart()
    try await tracker.showReconnecting()
  }
} catch {
  fail("\(error)", status: 1)
}
