extension ReadingPlan {
  /// Whether this may be one page of several. Nobody has said how the API pages, so the usual signs are looked for;
  /// a wrong guess only keeps rows. `count` is the number of records that it lists.
  func showsSignsOfPaging(after count: Int) -> Bool {
    let links = LinkHeader(response.headers)
    if links["next"] != nil || links["prev"] != nil || links["previous"] != nil { return true }
    if ["X-Total-Count", "X-Total"].contains(where: { response.headers[$0].flatMap { Int($0) } ?? 0 > count }) {
      return true
    }
    guard let document else { return true }

    return valuePaths.filter { !$0.isEmpty }.contains { listPath in
      let parent = listPath.split(separator: ".").dropLast().map { "\($0)." }.joined()
      let envelopes = Set(["", parent]).flatMap { prefix in
        [
          "", "meta.", "links.", "_links.", "pagination.", "paging.", "page_info.", "pageInfo.", "meta.pagination.",
          "response_metadata.",
        ].map { prefix + $0 }
      }
      func values(_ keys: [String]) -> [JSONValue] {
        envelopes.flatMap { envelope in keys.compactMap { try? document.value(at: envelope + $0) } }
      }
      let pointers = [
        "next", "next_cursor", "nextCursor", "next_page", "nextPage", "next_page_token", "nextPageToken", "next_url",
        "cursor", "has_more", "hasMore", "has_next", "hasNextPage", "prev", "previous", "offset",
      ]
      return values(pointers).contains { ![.null, false, "", 0, []].contains($0) }
        || values(["total", "total_count", "totalCount", "count"]).contains {
          $0.scalarText.flatMap { Int($0) } ?? 0 > count
        }
    }
  }
}
