import Foundation
import RestiveMapping

/// Keeps ``Storable`` objects in SQLite.
///
///     let store = try ObjectStore(at: file)
///     try await store.save(tickets)
///     let open = try await store.fetch(Ticket.filter(\.isOpen == true))
///
/// One connection writes, on a thread of the store's own. Reads use other connections and see the last commit, so a
/// long import does not hold them up. A call that throws, `CancellationError` included, has stored nothing.
/// Releasing the store closes its files and ends its threads.
public actor ObjectStore {
  /// How a store is opened.
  public struct Configuration: Sendable {
    /// A file made by ``ObjectStore/export(to:)``. A new store starts as a copy of it, and a reset goes back to it.
    public var seed: URL?
    /// The size past which the database does not grow. There is no limit unless it is set.
    public var maxBytes: Int?
    /// How long a write waits for another store or process that is writing to the same file.
    public var busyTimeout: Duration = .seconds(30)

    fileprivate init(_ configure: (inout Configuration) -> Void) { configure(&self) }
  }

  nonisolated let configuration: Configuration
  nonisolated let catalog: Catalog
  nonisolated let stamps: StampLedger
  nonisolated let observers: ObserverHub
  let committer: Committer

  private nonisolated let executor: WorkerPool = WorkerPool(name: "Restive.writer", width: 1)
  private nonisolated let pending: Locked<[StoreJob]> = Locked([])
  private nonisolated let locks: NamedLocks
  /// `nil` in memory, where the one connection also reads.
  private nonisolated let readers: ReadConnections?

  /// Opens the store in `file`, and creates it and its folder if need be.
  ///
  /// This is quick, so that an app can do it at launch: migrations run before a table's first use.
  ///
  /// - Throws: ``StoreError`` if the file is not a store, is of a newer format or cannot be written. It is never
  ///   deleted or replaced.
  public init(at file: URL, configure: (inout Configuration) -> Void = { _ in }) throws {
    guard file.isFileURL else {
      throw StoreError(.cannotOpen, "A store needs a file URL. Make one with URL(filePath:).")
    }
    let folder = file.deletingLastPathComponent()
    do {
      try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    } catch {
      let isReadOnly = [.fileWriteNoPermission, .fileWriteVolumeReadOnly].contains((error as? CocoaError)?.code)
      throw isReadOnly
        ? StoreError.readOnly(file.path)
        : StoreError(.cannotOpen, "Cannot create the folder of \(file.path). Choose another place.", underlying: error)
    }
    guard FileManager.default.isWritableFile(atPath: folder.path) else { throw StoreError.readOnly(file.path) }
    try self.init(path: file.absoluteURL.path, configuration: Configuration(configure))
  }

  /// Makes a store that lives in memory, and is gone when it is released. Its reads take turns with its writes.
  public static func inMemory(configure: (inout Configuration) -> Void = { _ in }) throws -> ObjectStore {
    try ObjectStore(path: nil, configuration: Configuration(configure))
  }

  private init(path: String?, configuration: Configuration) throws {
    let connection = try StoreFormat.openWriter(path: path ?? ":memory:", configuration: configuration)
    let (catalog, stamps, observers) = (Catalog(), StampLedger(), ObserverHub())
    let readers = path.map {
      ReadConnections(path: $0, busyTimeout: configuration.busyTimeout, catalog: catalog, stamps: stamps)
    }
    self.configuration = configuration
    self.catalog = catalog
    self.stamps = stamps
    self.observers = observers
    self.readers = readers
    locks = NamedLocks(beside: path)
    committer = Committer(
      Database(connection, catalog: catalog), stamps: stamps, observers: observers, readers: readers)
  }

  deinit { executor.close() }

  /// The store's own thread.
  public nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

  /// Runs `body` in one transaction, over any number of types. If it throws, none of its writes is kept.
  ///
  ///     try await store.transaction { transaction in
  ///       try transaction.delete(old)
  ///       try transaction.save(new)
  ///     }
  ///
  /// Other writes wait meanwhile, so keep `body` short.
  public nonisolated func transaction<Value: Sendable>(
    _ body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) async throws -> Value {
    try await write([], body)
  }

  package nonisolated func write<Value: Sendable>(
    _ options: WriteOptions = [], _ body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) async throws -> Value {
    try await StoreJob.value(of: body, options: options) { job in
      let isFirst = pending.withLock { jobs in
        jobs.append(job)
        return jobs.count == 1
      }
      if isFirst { executor.submit { self.assumeIsolated { $0.commitPending() } } }
    }
  }

  /// Runs `body` on one snapshot. At the first use of a table, it is run again on the writing connection.
  package nonisolated func read<Value: Sendable>(
    _ body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) async throws -> Value {
    guard let readers else { return try await write([], body) }
    do {
      return try await StoreJob.value(of: body, submit: readers.submit)
    } catch is WriterNeeded {
      return try await write([], body)
    }
  }

  /// Reads a payload and encodes its entities as rows, with no I/O.
  package nonisolated func prepare<Value>(_ job: MappingJob<Value>) throws -> PreparedImport<Value> {
    try PreparedImport(job, catalog: catalog)
  }

  /// Marks the moment before a request is sent. Keep the stamp until the response is imported.
  package nonisolated func stamp(forWrite: Bool = false) -> StoreStamp { stamps.stamp(forWrite: forWrite) }

  /// Runs `body` while no other task, store or process on this file does so under `name`. It holds no transaction.
  package nonisolated func exclusively<Value: Sendable>(
    _ name: String, _ body: @Sendable () async throws -> Value
  ) async throws -> Value {
    try await locks.withLock(name, body)
  }

  private func commitPending() {
    committer.run(
      pending.withLock { jobs in
        defer { jobs = [] }
        return jobs
      })
  }
}
