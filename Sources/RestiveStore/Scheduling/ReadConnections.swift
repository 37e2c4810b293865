import RestiveMapping

/// The connections that read. Each read sees the last commit, and no write holds it up.
final class ReadConnections: Sendable {
  private let path: String
  private let busyTimeout: Duration
  private let catalog: Catalog
  private let stamps: StampLedger
  private let workers: WorkerPool = WorkerPool(name: "Restive.reader", width: 4)
  private let idle: Locked<[Database]> = Locked([])
  private let isCheckpointing: Locked<Bool> = Locked(false)

  init(path: String, busyTimeout: Duration, catalog: Catalog, stamps: StampLedger) {
    self.path = path
    self.busyTimeout = busyTimeout
    self.catalog = catalog
    self.stamps = stamps
  }

  deinit { workers.close() }

  func submit(_ job: StoreJob) {
    workers.submit { [self] in
      guard job.start() else { return }
      do {
        try withDatabase { database in
          try database.begin(writing: false)
          try job.run(in: StoreTransaction(database, stamps: stamps, isWritable: false) { job.isCancelled })
          try database.connection.run("COMMIT")
        }
        job.finish(nil)
      } catch {
        job.finish(error)
      }
    }
  }

  /// Moves the write-ahead log into the file in the background, so that no write waits for the disk.
  func checkpoint() {
    let wasRunning = isCheckpointing.withLock { isRunning in
      defer { isRunning = true }
      return isRunning
    }
    guard !wasRunning else { return }
    workers.submit { [self] in
      // If it fails, the log keeps its pages, and the next checkpoint tries again.
      try? withDatabase { reader in
        // Before SQLite 3.51.3, a writer that restarts the log just as a checkpoint begins can lose its commit. An
        // open read rules that out: it holds off the restart or, if it needs nothing from the log, the checkpoint.
        try reader.begin(writing: false)
        try withDatabase { $0.connection.checkpoint() }
        try reader.connection.run("COMMIT")
      }
      isCheckpointing.withLock { $0 = false }
    }
  }

  private func withDatabase(_ body: (Database) throws -> Void) throws {
    let database = try idle.withLock { $0.popLast() } ?? open()
    defer {
      if database.connection.isInTransaction { database.rollBack() }
      idle.withLock { $0.append(database) }
    }
    try body(database)
  }

  private func open() throws -> Database {
    let connection = try SQLConnection(path: path, access: .existing, busyTimeout: busyTimeout)
    // The last statement opens the log, which a checkpoint does not do by itself.
    try connection.runScript("PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA schema_version")
    return Database(connection, catalog: catalog)
  }
}
