/// Takes a write that the server has taken out of the log, and makes its change the server's.
struct Settlement: CommitStep {
  let write: QueuedWrite
  let outbox: String
  /// Whether the answer has the write's own object.
  let isDescribed: Bool

  /// A draft needs its id before the answer can land on it. A deleted object must go after the answer's echo of it.
  var phase: Commit.Phase { write.kind == .delete ? .afterImport : .beforeImport }

  func run(in commit: Commit) throws {
    let log = WriteLog(transaction: commit.transaction, outbox: outbox)
    guard try log.write(write.id) != nil else { return }
    if let change = write.change {
      try commit.transaction.staging.settle(
        change, describedBy: isDescribed ? commit.payload : nil, stamp: commit.stamp)
    }
    try log.remove(write)
  }
}

/// Lets the next write to an object go by the version that this one made. It runs before the settlement.
struct VersionHandover: CommitStep {
  let write: QueuedWrite
  let outbox: String
  let tag: String?

  var phase: Commit.Phase { .beforeImport }

  func run(in commit: Commit) throws {
    let log = WriteLog(transaction: commit.transaction, outbox: outbox)
    if let next = try log.write(write.id).flatMap(log.write(after:)) { try log.note(.caughtUp(tag: tag), of: next) }
  }
}

/// Keeps the entity tag of a write's answer, for the user's next edit of the object.
struct TagKeeping: CommitStep {
  let row: QueuedWrite.Row
  let type: any Storable.Type
  let tag: String

  var phase: Commit.Phase { .afterHooks }

  func run(in commit: Commit) throws {
    guard commit.imported?.wasOvertaken == false else { return }
    try commit.transaction.validators.keep(etag: tag, lastModified: nil, for: row.tagKey, of: type, commit.imported)
  }
}
