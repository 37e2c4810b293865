// An app and its extensions may have different models of one table. Whoever sends a write builds its request, so a
// write goes only through a model that has all that its author had.
extension WriteLog {
  /// The details of a write that this manager has made or changed, with its model as the author.
  ///
  /// A smaller model does not take a write over from a fuller one.
  func signedDetails(of write: QueuedWrite, api: APISnapshot) -> WriteDetails {
    guard let type = write.row.flatMap({ api.storedTypes[$0.table] }) else { return write.details }
    // A row that no longer decodes must not keep its delete from being queued.
    let unknown = (try? unknownProperties(of: write, as: type)) ?? []
    guard missing(among: unknown, for: write, as: type).isEmpty else { return write.details }
    var details = write.details
    details.model = StoredJSON.lastingName(of: type)
    details.unknownToModel = unknown.isEmpty ? nil : unknown.sorted()
    return details
  }

  /// Why a manager with this model must leave the write to another, if it must.
  func misfit(of type: any Storable.Type, for write: QueuedWrite) throws -> OutboxError? {
    guard let author = otherAuthor(of: write, than: type) else { return nil }
    let missing = missing(among: try unknownProperties(of: write, as: type), for: write, as: type)
    guard !missing.isEmpty else { return nil }
    return OutboxError(
      .cannotSend,
      "\(type) lacks \(missing.sorted().joined(separator: ", ")), so the write waits for a manager of \(author). If "
        + "that type is gone, add a migration with removeColumn.")
  }

  /// A type of the same name is a later version of the author, which has given up whatever it lacks.
  private func otherAuthor(of write: QueuedWrite, than type: any Storable.Type) -> String? {
    write.details.model == StoredJSON.lastingName(of: type) ? nil : write.details.model
  }

  private func missing(among unknown: Set<String>, for write: QueuedWrite, as type: any Storable.Type) -> Set<String> {
    otherAuthor(of: write, than: type) == nil ? [] : unknown.subtracting(write.details.unknownToModel ?? [])
  }

  /// A request has the body that it was queued with, so it needs no property.
  private func unknownProperties(of write: QueuedWrite, as type: any Storable.Type) throws -> Set<String> {
    guard let change = write.change, write.kind != .request else { return [] }
    return try transaction.staging.unknownProperties(carriedBy: change, as: type)
  }
}
