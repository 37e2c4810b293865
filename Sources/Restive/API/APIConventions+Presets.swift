extension APIConventions {
  /// Django REST framework: keys in snake case, lists under `results` or bare, pages by `next` with `count`, and a
  /// PATCH that holds each changed top-level key whole.
  public static var djangoREST: APIConventions {
    APIConventions {
      $0.keys = .snakeCase
      $0.uuids = .lowercase
      $0.envelope = APIEnvelope(lists: "results")
      $0.paging = following(["next"], startingBy: ["page", "offset", "cursor"]).counts(PageCounts(total: "count"))
      $0.changes = .topLevel
    }
  }

  /// JSON:API 1.1: ``APIEnvelope/jsonAPI`` in `application/vnd.api+json`, and pages by `links.next`.
  ///
  /// The specification has no total. It is read where Django's JSON:API has it, at `meta.pagination.count`.
  public static var jsonAPI: APIConventions {
    APIConventions {
      $0.uuids = .lowercase
      $0.envelope = .jsonAPI
      $0.mediaType = "application/vnd.api+json"
      $0.errors = .whenPresent("errors")
      let positions = ["number", "offset", "cursor", "after", "before"].map { "page[\($0)]" }
      $0.paging = following(["links.next"], startingBy: Set(positions))
        .counts(PageCounts(total: "meta.pagination.count"))
      $0.changes = .topLevel
    }
  }

  /// OData 4: lists under `value`, and pages by `@odata.nextLink` or its short form `@nextLink`, with `@odata.count`.
  public static var odata: APIConventions {
    APIConventions {
      $0.uuids = .lowercase
      $0.envelope = APIEnvelope(lists: "value")
      $0.paging = following([#"@odata\.nextLink"#, "@nextLink"], startingBy: ["$skip", "$skiptoken"])
        .counts(PageCounts(total: #"@odata\.count"#))
    }
  }

  /// Follows the first of these members that the answer has: a URL, or an object with one under `href`.
  private static func following(_ keyPaths: [String], startingBy positions: Set<String>) -> Pagination {
    .custom(positionParameters: positions) { page in
      // A bare list has no envelope, and so no further page.
      guard try page.value(at: "0") == nil else { return nil }
      for keyPath in keyPaths {
        guard let link = try page.value(at: keyPath), ![.null, "", []].contains(link) else { continue }
        guard let url = link.string ?? link["href"]?.string else {
          throw PagingError(
            .invalidLink, "\(page.response.request): \"\(keyPath)\" is not a link. Set the conventions' paging.")
        }
        return try page.get(url)
      }
      return nil
    }
  }
}
