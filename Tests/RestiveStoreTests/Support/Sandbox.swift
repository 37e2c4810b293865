import CRestiveSQLite
import Foundation
import RestiveMapping
import RestiveStore
import Testing

/// A folder for one test's store, removed afterwards.
final class Sandbox: Sendable {
  let folder: URL = FileManager.default.temporaryDirectory.appending(path: "restive-store-\(UUID().uuidString)")

  init() throws { try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true) }

  deinit { try? FileManager.default.removeItem(at: folder) }

  var file: URL { folder.appending(path: "store.sqlite") }

  /// Each call stands for another launch of the app.
  func open(configure: @Sendable (inout ObjectStore.Configuration) -> Void = { _ in }) throws -> ObjectStore {
    try ObjectStore(at: file, configure: configure)
  }

  /// Whether any connection has the file open, which keeps others from having it to themselves.
  var isOpen: Bool {
    var connection: OpaquePointer?
    defer { sqlite3_close(connection) }
    sqlite3_open(file.path, &connection)
    return sqlite3_exec(connection, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE", nil, nil, nil) == SQLITE_BUSY
  }

  /// Runs SQL on the file as the sqlite3 shell would, and returns the rows as it prints them.
  @discardableResult
  func sql(_ script: String) throws -> [String] {
    var connection: OpaquePointer?
    defer { sqlite3_close(connection) }
    try #require(sqlite3_open(file.path, &connection) == SQLITE_OK)
    sqlite3_busy_timeout(connection, 10_000)
    var rows: [String] = []
    let status = withUnsafeMutablePointer(to: &rows) { rows in
      sqlite3_exec(
        connection, script,
        { rows, count, values, _ in
          let row = (0..<Int(count)).map { values?[$0].map { String(cString: $0) } ?? "" }
          rows?.assumingMemoryBound(to: [String].self).pointee.append(row.joined(separator: "|"))
          return 0
        }, rows, nil)
    }
    try #require(status == SQLITE_OK, "\(String(cString: sqlite3_errmsg(connection)))")
    return rows
  }
}

extension ObjectStore {
  nonisolated func prepare<Value: Mappable>(
    _ type: Value.Type, _ json: String, onto target: Value? = nil, tolerant: Bool = false
  ) throws -> PreparedImport<Value> {
    try prepare(
      MappingJob(type.mapping, data: Data(json.utf8), onto: target, options: MappingOptions(isTolerant: tolerant)))
  }

  /// Imports a payload as the manager does a response.
  @discardableResult
  nonisolated func receive<Value: Mappable>(
    _ type: Value.Type, _ json: String, onto target: Value? = nil, tolerant: Bool = false, stamp: StoreStamp? = nil
  ) async throws -> ImportResult<Value> {
    let prepared = try prepare(type, json, onto: target, tolerant: tolerant)
    let stamp = stamp ?? self.stamp()
    return try await write { try $0.imports.apply(prepared.plan(in: $0), stamp: stamp) }
  }

  /// The stamp of a GET that leaves now.
  nonisolated func stamp() -> StoreStamp { StoreStamp(in: beginEpoch()) }

  /// Keeps the validator "e" for what an import gave.
  nonisolated func keepValidator(for url: String, of type: any Storable.Type, _ imported: ImportSummary?) async throws {
    try await write { try $0.validators.keep(etag: "e", lastModified: nil, for: url, of: type, imported) }
  }

  nonisolated func validator(for url: String, of type: any Storable.Type) async throws -> StoredValidator? {
    try await read { try $0.validators.validator(for: url, of: type) }
  }

  nonisolated func ids<Model>(_ query: StoreQuery<Model>) async throws -> [Model.ID] {
    try await fetch(query).map(\.id)
  }

  nonisolated var rowsWritten: Int { get async throws { try await write { $0.rowsWritten } } }
}

/// The ``StoreError`` that `body` throws, after checking its code.
@discardableResult
func expectFailure(
  _ code: StoreError.Code, sourceLocation: SourceLocation = #_sourceLocation, _ body: () async throws -> some Any
) async -> StoreError? {
  let error = await #expect(throws: StoreError.self, sourceLocation: sourceLocation) { _ = try await body() }
  #expect(error?.code == code, "\(error?.description ?? "")", sourceLocation: sourceLocation)
  return error
}

struct Refusal: Error {}

/// SplitMix64.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var value = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    value = (value ^ (value >> 27)) &* 0x94D0_49BB_1331_11EB
    return value ^ (value >> 31)
  }
}

/// Holds up a store's thread inside a transaction until the test lets it go on.
final class Gate: Sendable {
  private let arrivals: (stream: AsyncStream<Void>, continuation: AsyncStream<Void>.Continuation) =
    AsyncStream.makeStream()
  private let opened: DispatchSemaphore = DispatchSemaphore(value: 0)

  func pass() {
    arrivals.continuation.finish()
    opened.wait()
  }

  func arrival() async { for await _ in arrivals.stream {} }

  func open() { opened.signal() }
}
