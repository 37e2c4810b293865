/// How a queued update or delete makes sure that it overwrites nobody's work.
///
/// If someone else has changed the object since the user saw it, the outbox fetches it and compares. Edits of different
/// fields merge by themselves. Otherwise the write fails with a ``WriteConflict``. The type needs a route for GET.
public struct WritePrecondition: Sendable, Hashable {
  enum Means: Hashable {
    case entityTag
    case field(String)
    case refetch
  }

  let means: Means

  /// Sends the object's `ETag` as `If-Match`. If the store has no strong one, the object is fetched first.
  public static let entityTag: WritePrecondition = WritePrecondition(means: .entityTag)

  /// Sends a top-level property, such as "version", in the body, for a server that answers an old one with 409 or 412.
  ///
  /// Name it as the model or as the server does; the server's key is sent. A delete has no body, so it goes by
  /// ``refetch``, as does a type that lacks the property.
  public static func field(_ name: String) -> WritePrecondition { WritePrecondition(means: .field(name)) }

  /// Fetches the object before each write, for a server that checks nothing. A change between the two goes unseen.
  public static let refetch: WritePrecondition = WritePrecondition(means: .refetch)
}

/// An object that the user and someone else have both changed.
///
/// To keep mine, resolve the write with ``WriteResolution/resend``; to take theirs, with ``WriteResolution/discard``.
/// To merge, use ``Outbox/amend(_:as:_:)``.
public struct WriteConflict<Model: Storable>: Sendable {
  /// The object as the user saw it when editing.
  public let base: Model
  /// The object as the write would leave it. For a delete it is the same as `base`.
  public let mine: Model
  /// The object as the server has it.
  public let theirs: Model
  /// The properties that both have changed, in order, such as "title" and "address.city".
  public let properties: [String]
}

extension Outbox {
  /// Returns both sides of a write's conflict, or `nil` if it has none, is gone or is about another type.
  ///
  /// A decision goes over the version that this last returned. What others have changed since is a new conflict.
  public func conflict<Model: Storable>(of write: QueuedWrite, as type: Model.Type) async throws
    -> WriteConflict<Model>?
  {
    try await read { [shown] log in
      guard let write = try log.write(write.id), write.hasConflict, write.row?.table == Model.tableName,
        let change = write.change
      else { return nil }
      let staging = log.transaction.staging
      let (base, theirs) = try staging.baseAndServer(of: change, as: type)
      shown[write] = try staging.serverVersion(under: change)
      return WriteConflict(
        base: base, mine: write.kind == .delete ? base : try staging.versions(of: change, as: type).after,
        theirs: theirs, properties: try staging.disputes(of: change, owning: write.details.owned).paths)
    }
  }
}
