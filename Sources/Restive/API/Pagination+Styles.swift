// The styles in which a header, a record, a range or the path names the page.
extension Pagination {
  /// Sends a cursor from a header back as a query parameter, until that header is absent or empty.
  public static func cursor(header name: String, parameter: String) -> Self {
    pointing(by: parameter) { $0.header(name).map { JSONValue($0) } }
  }

  /// Sends a cursor from the body back until a flag says that no more follows, for a server whose last page has a
  /// cursor too.
  public static func cursor(at keyPath: String, parameter: String, hasMoreAt hasMore: String) -> Self {
    pointing(by: parameter) { page in
      guard try !page.saysNoMore(at: hasMore), try page.pointer(at: keyPath) != nil else { return nil }
      return try page.value(at: keyPath)
    }
  }

  /// Sends a cursor from a header back in a header of the request, until it is absent or empty.
  public static func cursor(header name: String, requestHeader: String) -> Self {
    custom { page in
      page.header(name).map { cursor in
        var request = page.request
        request.headers[requestHeader] = cursor
        return request
      }
    }
  }

  /// Sends the id of each page's last record, as Stripe's `starting_after` takes it.
  ///
  /// - Parameters:
  ///   - parameter: The name under which the id is sent.
  ///   - key: Where a record has its id.
  ///   - hasMore: Where the body says whether more follows. Without it, the walk ends at an empty page.
  /// - Returns: The style.
  public static func lastID(parameter: String, key: String = "id", hasMoreAt hasMore: String? = nil) -> Self {
    pointing(by: parameter) { page in
      guard page.recordCount > 0, try hasMore.map(page.saysNoMore(at:)) != true else { return nil }
      guard let id = try page.valueOfLastRecord(at: key)?.withoutAttributes, id.scalarText != nil, !id.isNull else {
        throw PagingError(.invalidLink, "\(page.response.request): The last record has no \"\(key)\". Check the key.")
      }
      return id
    }
  }

  /// Asks for so many records at a time by `Range`, as in `0-24`, or with a unit `items=0-24`.
  ///
  /// It ends at the total of `Content-Range`, at an empty page, or at a 416.
  public static func range(size: Int, unit: String? = nil) -> Self {
    let size = min(max(size, 1), Int(Int32.max))
    return Pagination(
      positionParameters: [],
      jump: { request, _, offset, _ in
        request.headers["Range"] = "\(unit.map { "\($0)=" } ?? "")\(offset)-\(offset &+ size &- 1)"
      }, pageSize: size)
  }

  /// Counts pages in the path, after the collection's own: `.pageNumber(appending: { "page/\($0)" })`.
  public static func pageNumber(startingAt first: Int = 1, appending segments: @escaping @Sendable (Int) -> RequestPath)
    -> Self
  {
    Pagination(
      positionParameters: [],
      jump: { request, number, _, _ in request.path.append(segments(first &+ (number - 1))) }, countsRecords: false)
  }

  /// This style, for a listing that starts with a POST: its parameters, and a sync's mark, go into the body.
  public func inBody() -> Self {
    var style = self
    style.sendsInBody = true
    return style
  }

  /// This style, for a server that leaves out an empty list, or sends `null` for it.
  ///
  /// Any successful answer without the list then counts as an empty page, and can empty a ``CollectionScope``.
  public func treatingAbsentListAsEmpty() -> Self {
    var style = self
    style.treatsAbsentListAsEmpty = true
    return style
  }

  /// A style that sends back what `pointer` finds on each page, until that is nothing.
  static func pointing(by parameter: String, _ pointer: @escaping @Sendable (PageContext) throws -> JSONValue?) -> Self
  {
    custom(positionParameters: [parameter]) { page in
      try pointer(page).map { value in
        var request = page.request
        try request.set(parameter, to: value, inBody: page.sendsInBody)
        return request
      }
    }
  }
}
