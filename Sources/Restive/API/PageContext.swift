/// A page that has come, as a custom ``Pagination`` sees it.
public struct PageContext: Sendable {
  /// The request for this page. Change a copy of it to make the next.
  public let request: RESTRequest
  /// The response.
  public let response: RESTResponse
  /// How many records the page lists.
  public let recordCount: Int
  var document: JSONDocument?
  /// Where the records are.
  var listPaths: [String] = []
  var sendsInBody: Bool = false

  /// Returns the value at a key path of the body, such as `meta.next`.
  public func value(at keyPath: String) throws -> JSONValue? { try document?.value(at: keyPath) }

  /// Returns this page's request, pointed at a link that the server gave. Credentials stay with their origin.
  ///
  /// A link from an https page to http is followed over https if it has the same host, and refused otherwise.
  public func request(following link: String) throws -> RESTRequest {
    var next = try get(link)
    next.method = request.method
    return next
  }

  func get(_ link: String) throws -> RESTRequest {
    request.following(try target(of: link), from: response.request.location)
  }

  func target(of link: String) throws -> AbsoluteURL {
    do {
      return try AbsoluteURL(link, relativeTo: response.location).noLessSecure(than: response.location)
    } catch {
      throw PagingError(
        .invalidLink, "\(response.request): The link to the next page cannot be followed. \(error.reason)")
    }
  }

  /// `nil` if the header is absent, or says nothing.
  func header(_ name: String) -> String? { response.headers[name].flatMap { ["", "null"].contains($0) ? nil : $0 } }

  func valueOfLastRecord(at keyPath: String) throws -> JSONValue? {
    guard let document, let path = listPaths.last(where: { document.count(at: $0) > 0 }) else { return nil }
    let index = try document.outline(at: path) == .list ? "\(document.count(at: path) - 1)" : ""
    return try value(at: [path, index, keyPath].filter { !$0.isEmpty }.joined(separator: "."))
  }

  /// Whether a flag says that this page is the last. One that is missing says nothing.
  func saysNoMore(at keyPath: String) throws -> Bool { try valueBesideRecords(at: keyPath)?.isSomething == false }

  /// In a bare list a key path collects the properties of the records. If none has it, it is absent.
  private func valueBesideRecords(at keyPath: String) throws -> JSONValue? {
    let value = try value(at: keyPath)
    return try value?.array?.allSatisfy(\.isNull) == true && document?.outline(at: "") == .list ? nil : value
  }

  /// The text of a cursor or link, or `nil` if there is none.
  func pointer(at keyPath: String) throws -> String? {
    guard let value = try valueBesideRecords(at: keyPath)?.withoutAttributes, ![.null, "", false].contains(value) else {
      return nil
    }
    guard let text = value.scalarText else {
      throw PagingError(
        .invalidLink, "\(response.request): \"\(keyPath)\" is not text or a number. Check the key path.")
    }
    return text
  }
}

extension JSONValue {
  /// A boolean, also as XML and headers spell it.
  var flag: Bool? { bool ?? string.flatMap { Bool($0.lowercased()) } }

  /// Whether this leads somewhere or says yes, and is none of the ways to say nothing.
  var isSomething: Bool {
    let value = withoutAttributes
    if let values = value.members?.map(\.value) ?? value.array { return values.contains(where: \.isSomething) }
    return !["", "0", "-1", "false", "null", "none", "no"].contains(value.scalarText?.lowercased() ?? "")
  }
}
