/// What a sync does beyond fetching its pages. Set it in ``RequestOptions/sync``.
public struct SyncOptions: Sendable {
  /// Whether a listing of several pages is fetched again before anything is deleted. On unless set.
  ///
  /// A record that is deleted on the server during a listing shifts the others, and one of them can slip between two
  /// pages. Only what both listings lack is deleted. Turn this off for cursors that are stable under change.
  public var confirmsOrphans: Bool = true

  /// Makes the sync incremental: it asks only for what has changed since the mark of the last one.
  ///
  /// The mark is kept in the store, and only after a complete walk. Without one, or with one that has expired, the
  /// sync lists everything and deletes the orphans of its ``CollectionScope``.
  public var delta: DeltaStyle?

  /// Where the body of a page lists the ids of objects that have been deleted, such as "deleted" or "removed.id".
  public var deletedIDsKeyPath: String?

  /// The statuses by which the server says that a mark has expired. Unless set, that is 410.
  public var expiredStatuses: Set<Int> = [410]

  /// Makes the sync incremental, as ``delta`` does, except that its first listing deletes nothing.
  ///
  /// The mark is sent in this query parameter. It is the server's time when the last sync began, in ISO 8601, unless
  /// ``markKeyPath`` is set.
  public var sinceParameter: String?

  /// Where the body of the last page has the mark for ``sinceParameter``.
  public var markKeyPath: String?

  /// Called after each page is committed, on no particular thread.
  public var onProgress: (@Sendable (SyncSummary) -> Void)?

  /// Makes the default options.
  public init() {}

  /// `nil` unless the sync is incremental.
  var deltaStyle: DeltaStyle? {
    delta
      ?? sinceParameter.map { name in markKeyPath.map { .token(at: $0, parameter: name) } ?? .time(parameter: name) }
  }

  /// These options, with each one that `other` has changed from its default taken from there.
  func overridden(by other: SyncOptions) -> SyncOptions {
    var merged = self
    merged.confirmsOrphans = confirmsOrphans && other.confirmsOrphans
    if other.deltaStyle != nil { merged.delta = other.delta }
    merged.deletedIDsKeyPath = other.deletedIDsKeyPath ?? deletedIDsKeyPath
    if other.expiredStatuses != SyncOptions().expiredStatuses { merged.expiredStatuses = other.expiredStatuses }
    merged.sinceParameter = other.sinceParameter ?? sinceParameter
    merged.markKeyPath = other.markKeyPath ?? markKeyPath
    merged.onProgress = other.onProgress ?? onProgress
    return merged
  }
}
