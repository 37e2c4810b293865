import Foundation
import RestiveHTTP
import RestiveMapping
import RestiveTesting
import Testing

#if os(Linux)
  import CRestiveCurl
#endif

/// The built-in transports, for tests that must hold on each.
enum TransportKind: CaseIterable, Sendable {
  #if os(Linux)
    case curl
  #endif

  case urlSession

  /// Foundation on Linux, which reports fewer faults and cannot hold a server back.
  var isLimited: Bool { self == .urlSession && Self.allCases.count > 1 }

  func make() -> any Transport {
    switch self {
    case .urlSession: URLSessionTransport()
    #if os(Linux)
      case .curl: CurlTransport()
    #endif
    }
  }
}

extension LoopbackServer {
  func client(
    _ kind: TransportKind? = nil, queue: RequestQueue? = nil,
    configure: (inout RESTClient.Configuration) -> Void = { _ in }
  ) -> RESTClient {
    RESTClient(baseURL: url, transport: kind?.make(), queue: queue) {
      // A test may hold an answer back while it works, which takes long under a sanitizer.
      $0.timeout = .seconds(600)
      configure(&$0)
    }
  }

  var targets: [String] { requests.map(\.target) }
}

/// Keeps tasks waiting until the test opens it.
final class Gate: Sendable {
  private let isOpen: Broadcast<Bool> = Broadcast(false)

  func open() { isOpen.send(true) }

  func wait() async {
    for await isOpen in isOpen.stream() where isOpen { return }
  }
}

/// Collects values from any thread.
final class Recorder<Value: Sendable>: Sendable {
  private let state: Locked<[Value]> = Locked([])

  var values: [Value] { state.withLock { $0 } }

  @Sendable func add(_ value: Value) { state.withLock { $0.append(value) } }
}

/// A folder that is removed when the test lets go of it.
final class Folder: Sendable {
  let url: URL = FileManager.default.temporaryDirectory.appending(path: "restive-\(UUID())")

  init() throws { try FileManager.default.createDirectory(at: url, withIntermediateDirectories: true) }
  deinit { try? FileManager.default.removeItem(at: url) }

  var names: [String] { get throws { try FileManager.default.contentsOfDirectory(atPath: url.path).sorted() } }

  subscript(name: String) -> URL { url.appending(path: name) }

  func write(_ data: Data, to name: String) throws -> URL {
    try data.write(to: self[name])
    return self[name]
  }
}

extension RequestQueue {
  nonisolated func wait(until condition: (QueueActivity) -> Bool) async {
    for await activity in activity where condition(activity) { return }
  }
}

extension Data {
  init(_ text: String) { self.init(text.utf8) }

  /// More than the buffers of a socket can take.
  static let bulk: Data = Data(count: 12 << 20)

  /// Bytes in which any shift or loss shows.
  static func pattern(count: Int) -> Data {
    let period = Data((0..<251).map { UInt8($0) })
    var data = Data(capacity: count + 251)
    while data.count < count { data += period }
    return data.prefix(count)
  }

  var text: String { String(decoding: self, as: UTF8.self) }
}

/// Runs `body`, which must throw this type of error, and returns the error.
func failure<Failure: Error, Value>(
  _ type: Failure.Type, sourceLocation: SourceLocation = #_sourceLocation, of body: () async throws -> Value
) async throws -> Failure {
  try await #require(throws: type, sourceLocation: sourceLocation) { _ = try await body() }
}

func expectCancelled<Value>(_ task: Task<Value, any Error>, sourceLocation: SourceLocation = #_sourceLocation) async {
  await #expect(throws: CancellationError.self, sourceLocation: sourceLocation) { _ = try await task.value }
}

struct SeededGenerator: RandomNumberGenerator {
  var seed: UInt64

  mutating func next() -> UInt64 {
    seed &+= 0x9E37_79B9_7F4A_7C15
    let mixed = (seed ^ (seed >> 30)) &* 0xBF58_476D_1CE4_E5B9
    return mixed ^ (mixed >> 31)
  }

  mutating func text(from alphabet: [Character]) -> String {
    String((0..<Int.random(in: 0...10, using: &self)).map { _ in alphabet.randomElement(using: &self)! })
  }
}

/// Runs a program from the search path, which must succeed, and returns its output.
@discardableResult
func run(_ arguments: String..., in folder: Folder) async throws -> Data {
  let output = try folder.write(Data(), to: "output-\(UUID())")
  defer { try? FileManager.default.removeItem(at: output) }
  let succeeds = try await ChildProcess(arguments, in: folder, output: FileHandle(forWritingTo: output)).succeeds()
  try #require(succeeds, "\(arguments)")
  return try Data(contentsOf: output)
}

/// Whether the default transport is libcurl, of at least this version.
func hasLibcurl(_ major: UInt32, _ minor: UInt32) -> Bool {
  #if os(Linux)
    curl_version_info(CURLVERSION_FIRST).pointee.version_num >= major << 16 | minor << 8
  #else
    false
  #endif
}

func isInstalled(_ program: String) -> Bool {
  (ProcessInfo.processInfo.environment["PATH"] ?? "").split(separator: ":").contains {
    FileManager.default.isExecutableFile(atPath: "\($0)/\(program)")
  }
}

extension RetryPolicy {
  static let immediate: RetryPolicy = RetryPolicy(initialDelay: .zero)
}
