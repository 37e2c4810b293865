/// What a sync does beyond fetching its pages. Set it in ``RequestOptions/sync``.
public struct SyncOptions: Sendable {
  /// Whether a listing of several pages is fetched again before anything is deleted. On unless set.
  ///
  /// A record that is deleted on the server during a listing shifts the others, and one of them can slip between two
  /// pages. Only what both listings lack is deleted. Turn this off for cursors that are stable under change.
  public var confirmsOrphans: Bool = true

  /// Makes the sync incremental: it sends the mark of the last one in this query parameter, and deletes nothing.
  ///
  /// The mark is kept in the store. It is the server's time when the last sync began, in ISO 8601, unless
  /// ``markKeyPath`` is set.
  public var sinceParameter: String?

  /// Where the body of the last page has the mark for the next incremental sync.
  public var markKeyPath: String?

  /// Called after each page is committed, on no particular thread.
  public var onProgress: (@Sendable (SyncSummary) -> Void)?

  /// Makes the default options.
  public init() {}
}
