/// Where a response states its counts. Each is a key path in the body, except the header.
public struct PageCounts: Sendable, Hashable {
  /// The number of records in all pages.
  public var total: String?
  /// The page's own number.
  public var page: String?
  /// The number of records in a full page.
  public var pageSize: String?
  /// The number of pages.
  public var pageCount: String?
  /// The header that has the number of records in all pages, if the body does not.
  public var totalHeader: String

  /// Names the places.
  public init(
    total: String? = nil, page: String? = nil, pageSize: String? = nil, pageCount: String? = nil,
    totalHeader: String = "X-Total-Count"
  ) {
    self.total = total
    self.page = page
    self.pageSize = pageSize
    self.pageCount = pageCount
    self.totalHeader = totalHeader
  }
}
