// An app and its extensions may have different models of one table. Whoever sends a write builds its request, so a
// write goes only through a model that has all that its author would have sent.
extension WriteLog {
  /// The details of a write that this manager has made or changed, with its model as the author.
  ///
  /// A smaller model does not take a write over from a fuller one.
  func signedDetails(of write: QueuedWrite, api: APISnapshot) throws -> WriteDetails {
    guard let type = write.row.flatMap({ api.storedTypes[$0.table] }), let change = write.change else {
      return write.details
    }
    // This shows the store the type's keys. A row that no longer decodes must not keep its delete from being queued.
    _ = try? WriteSubject(of: write, in: self, api: api)
    guard try misfit(of: type, for: write) == nil else { return write.details }
    var details = write.details
    details.model = StoredJSON.lastingName(of: type)
    if write.kind != .request {
      let isWhole = api.needsWholeObject(of: type, for: write.kind)
      details.properties = try transaction.staging.properties(carriedBy: change, isWhole: isWhole).known.sorted()
    }
    return details
  }

  /// Why a manager with this model must leave the write to another, if it must.
  ///
  /// A type of the author's name is a later version of it, which has given up whatever it lacks. A request has the body
  /// that it was queued with, so it needs no property.
  func misfit(of type: any Storable.Type, for write: QueuedWrite) throws -> OutboxError? {
    guard let author = write.details.model, author != StoredJSON.lastingName(of: type), write.kind != .request,
      let change = write.change
    else { return nil }
    let staging = transaction.staging
    let unknown = try staging.properties(carriedBy: change, isWhole: true).unknown
    // What the write itself sets is asked of the store, since a migration may have renamed it.
    let missing = try unknown.intersection(write.details.properties ?? []).union(
      staging.unknownProperties(setBy: change))
    guard !missing.isEmpty else { return nil }
    return OutboxError(
      .cannotSend,
      "\(type) lacks \(missing.sorted().joined(separator: ", ")), so the write waits for a manager of \(author). If "
        + "that type is gone, add a migration with removeColumn.")
  }
}

extension APISnapshot {
  /// Whether a write sends or compares properties that it has not changed.
  fileprivate func needsWholeObject<Model: Storable>(of type: Model.Type, for kind: QueuedWrite.Kind) -> Bool {
    let policy = outboxPolicy
    guard kind == .update else { return policy.precondition != nil }
    if case .field = policy.precondition?.means { return true }
    return policy.updateMethod != .patch || conventions.changes == .whole
      || (requestDescriptor(for: type, .patch) ?? RequestDescriptor(type)).hasAlwaysSent
  }
}
