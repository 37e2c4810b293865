import Foundation

/// The transaction in which the app queues a write, or decides about one.
struct WriteIntake {
  let log: WriteLog
  let call: ObjectCall
  private let files: QueuedFiles
  private let shown: ShownConflicts
  private let date: Date

  init(_ transaction: StoreTransaction, call: ObjectCall, of outbox: Outbox) throws {
    log = call.log(in: transaction)
    self.call = call
    files = try outbox.files
    shown = outbox.shown
    date = outbox.core.now()
  }

  var transaction: StoreTransaction { log.transaction }
  var staging: Staging { transaction.staging }
  var policy: OutboxPolicy { call.api.outboxPolicy }
  var account: String? { call.clientCall.snapshot.settings.account }

  /// A request as it is kept.
  struct Request: Sendable {
    let record: RequestRecord
    /// The name of the folder with the outbox's copies of its files.
    let copies: String?
    let options: KeptOptions?
    /// The app's own idempotency key, if it gave one.
    let key: String?
  }

  // MARK: Queueing

  func append(
    _ kind: QueuedWrite.Kind, making change: StagedChange? = nil, relationship: String? = nil, request: Request? = nil,
    tag: String? = nil, owned: OwnedRows? = nil
  ) throws {
    var write = QueuedWrite(id: 0, kind: kind, date: date)
    if let key = request?.key { write.idempotencyKey = key }
    write.row = change.map { QueuedWrite.Row(table: $0.table, key: $0.key) }
    write.change = change?.id
    write.relationship = relationship
    write.details = WriteDetails(account: account, tag: tag, owned: owned, options: request?.options)
    write.details = try log.signedDetails(of: write, api: call.api)
    try log.append(request.map { naming(filesOf: $0, in: write) } ?? write, record: request?.record)
    // A queue that filled the store could never be sent.
    try transaction.records.requireRoom(for: WriteAttempt.reserve * 2)
  }

  /// The entity tag of the version that the user is about to edit, if the policy goes by tags and the store knows it.
  ///
  /// A write behind others has none yet. It gets the one that the write before it brings.
  func seenTag<Model>(of reference: Reference<Model>) throws -> String? {
    guard policy.precondition == .entityTag, try staging.firstChange(of: reference) == nil,
      let key = try transaction.finder.key(of: reference), let object = try transaction.find(reference)
    else { return nil }
    let request = try? call.builder(following: ReferenceReader(transaction))
      .request(.get, object: object, at: nil, options: RequestOptions())
    let client = call.clientCall.snapshot
    let fetched = request.flatMap {
      try? client.location(of: $0).validatorKey(forList: false) + call.api.keyEnding(for: $0, of: client)
    }
    for name in [QueuedWrite.Row(table: Model.tableName, key: key).tagKey, fetched].compactMap(\.self) {
      let validator = try transaction.validators.validator(for: name, of: Model.self)
      if validator?.keys == [key], let tag = validator?.etag?.ifStrong { return tag }
    }
    return nil
  }

  /// What others have changed since a copy was made, of the `edited` properties and of the version that is sent.
  func outdatedProperties(in seen: SeenVersion?, under edited: PropertySet, _ type: (some Storable).Type) -> PropertySet
  {
    let outdated = seen?.outdated ?? .empty
    let version = type.versionNames(in: call.api).property
    let versions = outdated.parts?.keys.filter { version?.isSameKey(as: $0) == true } ?? []
    return outdated.intersection(edited.union(PropertySet(versions)))
  }

  /// The queued update that the next edit of an object may join, if the policy combines edits.
  func updateToJoin<Model>(of reference: Reference<Model>) throws -> QueuedWrite? {
    guard policy.combinesEdits, let last = try log.write(making: staging.lastChange(of: reference)),
      last.kind == .update, last.state == .waiting, !last.mayHaveArrived, last.account == account,
      try !policy.keepsStrictOrder || log.isLast(last)
    else { return nil }
    return last
  }

  /// Runs a change of the user's to a row, and keeps track of it if a precondition will need to tell it from others'.
  func notingEdit<Value>(of row: QueuedWrite.Row?, isUndone: Bool = false, _ body: () throws -> Value) throws -> Value {
    guard policy.precondition != nil, let row, let mark = try transaction.ownWrites.mark(table: row.table, key: row.key)
    else { return try body() }
    let value = try body()
    try transaction.ownWrites.noteEdit(since: mark, isUndone: isUndone)
    return value
  }

  func row<Model>(of reference: Reference<Model>) throws -> QueuedWrite.Row? {
    try transaction.finder.key(of: reference).map { QueuedWrite.Row(table: Model.tableName, key: $0) }
  }

  /// Puts a change's edits of nested drafts in the writes that create those, and returns whether anything is left of it.
  func foldNestedEdits(of change: Int64) throws -> Bool {
    try staging.foldNestedEdits(of: change) { carrier, isNeeded in
      let write = try log.write(making: carrier)
      if let write, write.account == account, write.state != .sending, !write.mayHaveArrived {
        // A write that is in conflict stays so, until the app decides about it.
        if !write.hasConflict { try renew(write, with: write.details) }
        return true
      }
      guard isNeeded else { return false }
      guard write?.account == account else { throw OutboxError.otherAccount }
      throw OutboxError(
        .cannotAmend,
        "The edit changes a nested draft that the server may have already. Queue an update of that object itself.")
    }
  }

  // MARK: Deciding

  /// The write as it stands now, provided that the app may still change it.
  func idle(_ write: QueuedWrite) throws -> QueuedWrite {
    guard let write = try log.write(write.id) else { throw OutboxError.noSuchWrite }
    guard write.state != .sending else {
      throw OutboxError(.isBeingSent, "The write is on its way to the server. Flush the outbox, and look again.")
    }
    return write
  }

  func amend<Model: Storable>(
    _ write: QueuedWrite, as type: Model.Type, from copy: Model? = nil, _ edit: (inout Model) -> Void
  ) throws {
    guard let change = write.change, write.kind != .delete, write.row?.table == Model.tableName else {
      throw OutboxError(.cannotAmend, "This write is no create or update of \(type). Discard it, and queue another.")
    }
    var amended = write
    amended.details.format = nil
    // A write from a file of format 1 has no record of what its attempts sent. Until this first amendment, that is its
    // present patch.
    if write.mayHaveArrived, write.kind == .update, write.details.patchesInDoubt == nil {
      let subject = try WriteSubject(of: write, in: log, api: call.api)
      amended.details.noteInDoubt(try subject?.patch(BodyComposer(api: call.api, method: policy.updateMethod)))
    }
    if write.hasConflict {
      try staging.merge(change, as: type, with: shown[write], edit)
    } else {
      try notingEdit(of: write.row) { try staging.amend(change, as: type, from: copy, edit) }
    }
    _ = try foldNestedEdits(of: change)
    try renew(write, with: amended.details)
  }

  func replaceRequest(of write: QueuedWrite, with request: Request) throws {
    try log.replaceRecord(of: write, with: request.record)
    try renew(write, with: naming(filesOf: request, in: write).details)
  }

  /// Applies the app's decision. `restarting` gives a write that is sent again its attempts and its time anew.
  func resolve(_ write: QueuedWrite, _ resolution: WriteResolution, restarting: Bool) throws {
    // With nobody signed in, the app may clear up after any account.
    let isAllowed: (QueuedWrite) -> Bool = { account == nil || $0.mayBeSent(as: account) }
    switch resolution.action {
    case .keep: break
    case _ where !isAllowed(write): throw OutboxError.otherAccount
    case .discard:
      let dependents = try notingEdit(of: write.row, isUndone: true) { try log.discard(write) }
      guard dependents.allSatisfy(isAllowed) else { throw OutboxError.otherAccount }
    case .taken(let object): try settle(write, as: object)
    case .resend:
      var write = write
      if write.hasConflict, let change = write.change {
        let seen = try shown[write] ?? staging.serverVersion(under: change)
        try staging.rebase(change, on: seen)
        write = try log.note(.sawOwned(seen?.owned), of: write)
      }
      try log.note(.wasResent(at: restarting ? date : nil, newKey: UUID().uuidString), of: write)
    }
  }

  /// Ends a write that the server has taken without our seeing its answer, or that has nothing to send.
  private func settle(_ write: QueuedWrite, as object: (any Storable)?) throws {
    var note: OwnWriteNote?
    if policy.precondition != nil, write.mayHaveArrived || write.state == .sending, let row = write.row,
      let type = call.api.storedTypes[row.table]
    {
      let own = write.kind == .create ? .whole : try write.change.map(staging.properties(setBy:)) ?? .empty
      note = OwnWriteNote(of: type, setting: own, api: call.api) { _ in row.key }
    }
    try note?.begin(in: transaction)
    if let change = write.change, let stamp = call.makeStamp() {
      if let object, write.kind != .delete {
        try staging.settle(change, as: object, stamp: stamp)
      } else {
        try staging.settle(change, stamp: stamp)
      }
    }
    try note?.end(in: transaction, isAnswered: false)
    try log.remove(write)
  }

  private func renew(_ write: QueuedWrite, with details: WriteDetails) throws {
    guard write.mayBeSent(as: account) else { throw OutboxError.otherAccount }
    guard !write.mayHaveArrived || write.kind == .update else {
      throw OutboxError(
        .cannotAmend, "The server may have this write already. Resolve it, or queue an update after it.")
    }
    var amended = write
    amended.details = details
    try log.note(.wasAmended(log.signedDetails(of: amended, api: call.api), newKey: UUID().uuidString), of: write)
  }

  private func naming(filesOf request: Request, in write: QueuedWrite) -> QueuedWrite {
    var write = write
    write.details.copies = request.copies
    write.details.storeFolder = request.record.hasFiles && request.copies == nil ? files.storeFolder : nil
    return write
  }
}
