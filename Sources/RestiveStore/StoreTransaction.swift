/// Reads and writes that commit together or not at all. Reads see the transaction's own writes.
///
/// ``ObjectStore/transaction(_:)`` hands one out. A call that throws has changed nothing, so its error may be caught.
public final class StoreTransaction {
  let database: Database
  let stamps: StampLedger
  /// The rows written, for observers.
  @exclusivity(unchecked) var written: RowSelection = RowSelection()
  /// The rows read, if an observer wants to know.
  var reads: RowSelection?
  /// What requests still on their way must not undo.
  var marks: [StampLedger.Record] = []
  /// By table, the rows that computed columns may depend on and that have changed.
  var outdated: [String: KeySet] = [:]
  /// An error that fails the transaction even if it is caught.
  var fault: (any Error)?

  private let isWritable: Bool
  private let isCancelled: () -> Bool

  init(_ database: Database, stamps: StampLedger, isWritable: Bool, isCancelled: @escaping () -> Bool) {
    self.database = database
    self.stamps = stamps
    self.isWritable = isWritable
    self.isCancelled = isCancelled
  }

  var connection: SQLConnection { database.connection }
  var catalog: Catalog { database.catalog }

  /// How many rows this transaction's connection has inserted, changed or deleted since it was opened.
  package var rowsWritten: Int { connection.rowsWritten }
  /// How many statements this transaction's connection has run since it was opened.
  package var statementsRun: Int { connection.counter.statementsRun }

  /// Runs the whole of a job, up to the point where only the commit is left.
  func perform<Value>(_ body: (StoreTransaction) throws -> Value) throws -> Value {
    do {
      let value = try body(self)
      if let fault { throw fault }
      if isWritable {
        try requireWriter()
        try refreshComputedColumns()
        try database.links.flush()
      }
      try checkCancellation()
      return value
    } catch {
      throw fault ?? error
    }
  }

  func checkCancellation() throws { if isCancelled() { throw CancellationError() } }

  func requireWriter() throws {
    guard isWritable else {
      fault = WriterNeeded()
      throw WriterNeeded()
    }
    guard connection.isInTransaction else {
      throw StoreError(.database, "SQLite ended the transaction after an earlier error. Let that error propagate.")
    }
  }

  /// Runs one call that writes, so that it leaves nothing behind if it throws.
  func atomically<Value>(_ body: () throws -> Value) throws -> Value {
    try requireWriter()
    let markCount = marks.count
    do {
      return try database.withSavepoint(body)
    } catch {
      marks.removeLast(marks.count - markCount)
      throw error
    }
  }

  /// A type's table, created or migrated if this is its first use.
  func table(for type: EntityType) throws -> Table {
    try database.prepared[type.model] as? Table ?? TablePreparation(type: type, transaction: self).run()
  }

  func table(for model: (some Storable).Type) throws -> Table { try table(for: catalog.type(of: model)) }

  /// A table that the file's own records name. Its type may be unknown.
  func table(named name: String) throws -> Table {
    if let type = catalog.type(named: name) { return try table(for: type) }
    guard let table = try database.table(named: name) else {
      throw StoreError(.corrupt, "The store's records name a table \(name.quoted) that it lacks. Restore the file.")
    }
    return table
  }
}

/// Sends a read to the writing connection, because it is the first use of a table.
struct WriterNeeded: Error {}
