/// Runs write jobs on the writing connection. Jobs that wait together share one commit, each in its own savepoint.
final class Committer {
  private struct RollbackRequest: Error {}

  /// How long a commit is put off for the sake of further jobs.
  private static let patience: Duration = .milliseconds(10)
  /// The growth of the log, in pages, that starts a checkpoint in the background.
  private static let checkpointPages: Int = 1000
  /// The length at which the writer finishes the checkpoint itself: under steady writing, no other can catch up.
  private static let maxLogPages: Int = 8000

  let database: Database
  private let stamps: StampLedger
  private let observers: ObserverHub
  private let readers: ReadConnections?
  private var isDurable: Bool = false
  private var checkpointedPages: Int = 0

  init(_ database: Database, stamps: StampLedger, observers: ObserverHub, readers: ReadConnections?) {
    self.database = database
    self.stamps = stamps
    self.observers = observers
    self.readers = readers
  }

  func run(_ jobs: [StoreJob]) {
    var waiting = jobs[...]
    let lastDurable = jobs.lastIndex { $0.options.contains(.durable) } ?? -1
    while !waiting.isEmpty {
      do {
        try begin(durable: waiting.startIndex <= lastDurable)
      } catch {
        database.rollBack()
        for job in waiting where job.start() { job.finish(error) }
        return
      }
      commitGroup(from: &waiting)
      checkpointIfDue()
    }
  }

  private func begin(durable: Bool) throws {
    if durable != isDurable { try database.connection.runScript("PRAGMA synchronous = \(durable ? "FULL" : "NORMAL")") }
    isDurable = durable
    try database.begin(writing: true)
  }

  private func commitGroup(from waiting: inout ArraySlice<StoreJob>) {
    let start = ContinuousClock.now
    var group: [StoreJob] = []
    var written = RowSelection()
    do {
      while group.isEmpty || start.duration(to: .now) < Self.patience, let job = waiting.popFirst() {
        guard job.start() else { continue }
        do {
          written.formUnion(try run(job, isAlone: group.isEmpty && waiting.isEmpty))
          group.append(job)
        } catch {
          job.finish(error)
          // Some errors, such as a full disk, make SQLite roll back the other jobs too.
          guard database.connection.isInTransaction else { throw error }
        }
      }
      try database.connection.run("COMMIT")
      observers.notify(written)
      for job in group { job.finish(nil) }
    } catch {
      database.rollBack()
      for job in group { job.finish(error) }
    }
  }

  /// Returns the rows that the job wrote.
  private func run(_ job: StoreJob, isAlone: Bool) throws -> RowSelection {
    let transaction = StoreTransaction(database, stamps: stamps, isWritable: true) { job.isCancelled }
    func run() throws {
      try job.run(in: transaction)
      if job.options.contains(.rollsBack) { throw RollbackRequest() }
    }
    do {
      if isAlone, !job.options.contains(.rollsBack) {
        do {
          try run()
        } catch {
          database.rollBack()
          throw error
        }
      } else {
        try database.withSavepoint(run)
      }
    } catch is RollbackRequest {
      return RowSelection()
    }
    stamps.record(transaction.marks)
    return transaction.written
  }

  private func checkpointIfDue() {
    let pages = database.connection.counter.logPages
    if pages < checkpointedPages { checkpointedPages = 0 }
    guard pages - checkpointedPages >= Self.checkpointPages else { return }
    checkpointedPages = pages
    if pages >= Self.maxLogPages { database.connection.checkpoint() } else { readers?.checkpoint() }
  }
}
