/// What a sync did, or has done so far.
public struct SyncSummary: Sendable, Hashable {
  /// Why a sync deleted nothing.
  public struct Reason: Sendable, Hashable, CustomStringConvertible {
    /// The reason, as a sentence.
    public let description: String
    private let kind: String

    /// The request is inside no ``CollectionScope``.
    public static let noScope: Reason = Reason(
      description:
        "No scope has the request's path and query. Add a CollectionScope, or list a parameter in its ignoring.",
      kind: "noScope")
    /// The call turned deletion off, or is incremental.
    public static let notAsked: Reason = Reason(
      description: "The sync is incremental, or deletion is turned off.", kind: "notAsked")
    /// The listing may not be the whole collection. A summary's reason equals this, and its description says why.
    public static let incomplete: Reason = Reason(
      description:
        "The listing began midway, ended early, had fewer records than its total, or had an unreadable part.",
      kind: "incomplete")

    static func incomplete(because cause: String) -> Reason { Reason(description: cause, kind: incomplete.kind) }

    /// Compares the kinds of two reasons, whatever their details.
    public static func == (left: Reason, right: Reason) -> Bool { left.kind == right.kind }

    /// Hashes the kind.
    public func hash(into hasher: inout Hasher) { hasher.combine(kind) }
  }

  /// The objects of the synced type that were new to the store.
  public var inserted: Int = 0
  /// The objects of the synced type that changed.
  public var updated: Int = 0
  /// The objects that were deleted: orphans, and those that the server named as deleted.
  public var deleted: Int = 0
  /// The records that the listing has had.
  public var received: Int = 0
  /// The records that tolerant mapping dropped.
  public var skipped: Int = 0
  /// The number of records in all pages, if the server has said.
  public var total: Int?
  /// Why orphans were not looked for or not deleted; `nil` if they were.
  public var reasonForKeepingOrphans: Reason?
}
