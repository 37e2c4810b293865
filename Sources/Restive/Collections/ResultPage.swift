/// One page of a collection.
public struct ResultPage<Model: Sendable>: Sendable {
  /// The page's objects, as they were committed if they are entities.
  public var objects: [Model]
  /// The page's number, from 1.
  public var number: Int
  /// The number of records in all pages, if the server has said.
  public var total: Int?
  /// The number of pages, if the server has said, or it follows from the total and the page size.
  public var pageCount: Int?
  /// Whether there may be a page after this one.
  public var hasNext: Bool
  /// The response.
  public var response: RESTResponse
  /// The records that tolerant mapping dropped.
  public var skipped: [MappingError]
}
