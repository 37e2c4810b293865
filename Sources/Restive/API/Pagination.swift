/// How a collection is split into pages, and so how the request for the next page is made.
///
/// A total is read from the `X-Total-Count` or `Content-Range` header unless ``counts(_:)`` says otherwise.
public struct Pagination: Sendable {
  /// Points a request at a page, given its number from 1, the number of records before it, and whether parameters go
  /// into the body. The request has the collection's own path.
  typealias Jump = @Sendable (inout RESTRequest, _ number: Int, _ offset: Int, _ inBody: Bool) throws -> Void

  /// The usual names for a page size, which a scope need not list as ignored.
  static let sizeParameters: Set<String> = [
    "limit", "per_page", "perPage", "page_size", "pageSize", "_limit", "page[size]", "maxResults",
  ]

  /// The query parameters that say where a page starts.
  let positionParameters: Set<String>
  /// Set for the styles that can address any page. They go on until a page is empty or the counts are reached.
  var jump: Jump?
  /// Set for the styles in which each page tells the way to the next.
  var follow: (@Sendable (PageContext) throws -> RESTRequest?)?
  var pageSize: Int?
  var counts: PageCounts = PageCounts()
  /// Whether a jump needs the number of records before its page, and not only the page's number.
  var countsRecords: Bool = true
  var sendsInBody: Bool = false
  var treatsAbsentListAsEmpty: Bool = false

  /// Follows the `next` link of the `Link` header.
  public static var linkHeader: Self {
    custom(positionParameters: ["page"]) { page in
      try LinkHeader(page.response.headers)["next"].map(page.get)
    }
  }

  /// Follows a URL in the body, until that is absent, `null` or empty.
  public static func nextURL(at keyPath: String) -> Self {
    custom { page in try page.pointer(at: keyPath).map(page.get) }
  }

  /// Follows a URL in a header, such as Kinto's `Next-Page`, until that is absent or empty.
  public static func nextURL(header name: String) -> Self {
    custom { page in try page.header(name).map(page.get) }
  }

  /// Sends a cursor from the body back as a query parameter, until it is absent, `null` or empty.
  public static func cursor(at keyPath: String, parameter: String) -> Self {
    pointing(by: parameter) { page in
      try page.pointer(at: keyPath) == nil ? nil : page.value(at: keyPath)?.withoutAttributes
    }
  }

  /// Counts pages in a query parameter.
  ///
  /// - Parameters:
  ///   - parameter: The name of the page's number.
  ///   - first: The number of the first page.
  ///   - size: How many records to ask for; the server's choice if `nil`.
  ///   - sizeParameter: The name under which `size` is sent.
  /// - Returns: The style.
  public static func pageNumber(
    parameter: String = "page", startingAt first: Int = 1, size: Int? = nil, sizeParameter: String = "per_page"
  ) -> Self {
    Pagination(
      positionParameters: [parameter],
      jump: { request, number, _, inBody in
        try request.set(parameter, to: JSONValue(first &+ (number - 1)), inBody: inBody)
        if let size { try request.set(sizeParameter, to: JSONValue(size), inBody: inBody) }
      }, pageSize: size, countsRecords: false)
  }

  /// Counts records in a query parameter, from 0. The other parameters are as for `pageNumber`.
  public static func offset(parameter: String = "offset", size: Int? = nil, sizeParameter: String = "limit") -> Self {
    Pagination(
      positionParameters: [parameter],
      jump: { request, _, offset, inBody in
        try request.set(parameter, to: JSONValue(offset), inBody: inBody)
        if let size { try request.set(sizeParameter, to: JSONValue(size), inBody: inBody) }
      }, pageSize: size)
  }

  /// Lets a closure make the next request from each page, or return `nil` after the last.
  ///
  /// - Parameters:
  ///   - positionParameters: The query parameters that say where a page starts. A sync whose own request has one
  ///     begins midway, and so deletes nothing.
  ///   - next: Makes the next request.
  /// - Returns: The style.
  public static func custom(
    positionParameters: Set<String> = [], next: @escaping @Sendable (PageContext) throws -> RESTRequest?
  ) -> Self {
    Pagination(positionParameters: positionParameters, follow: next)
  }

  /// This style, with the counts read from other places.
  public func counts(_ counts: PageCounts) -> Self {
    var style = self
    style.counts = counts
    return style
  }
}
