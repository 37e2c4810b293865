/// A page that has come, as a custom ``Pagination`` sees it.
public struct PageContext: Sendable {
  /// The request for this page. Change a copy of it to make the next.
  public let request: RESTRequest
  /// The response.
  public let response: RESTResponse
  /// How many records the page lists.
  public let recordCount: Int
  let document: JSONDocument?

  /// Returns the value at a key path of the body, such as `meta.next`.
  public func value(at keyPath: String) throws -> JSONValue? { try document?.value(at: keyPath) }

  /// Returns this page's request, pointed at a link that the server gave. Credentials stay with their origin.
  public func request(following link: String) throws -> RESTRequest {
    do {
      let target = try AbsoluteURL(link, relativeTo: response.location)
      let isHome = target.origin == response.request.location.origin
      return RESTRequest(
        request.method, RequestPath(raw: target.text),
        options: isHome ? request.options : request.options.withoutCredentials)
    } catch {
      throw PagingError(
        .invalidLink, "\(response.request): The link to the next page cannot be followed. \(error.reason)")
    }
  }

  /// The text of a cursor or link, or `nil` if there is none.
  func pointer(at keyPath: String) throws -> String? {
    guard let value = try value(at: keyPath), ![.null, "", false].contains(value) else { return nil }
    guard let text = value.scalarText else {
      throw PagingError(
        .invalidLink, "\(response.request): \"\(keyPath)\" is not text or a number. Check the key path.")
    }
    return text
  }
}
