/// A value that is one entity or an array of them, and so can be given back from the store alone.
struct StoredShape<Value: Sendable>: Sendable {
  let type: any Storable.Type
  let isList: Bool

  init?() {
    let element = (Value.self as? any ModelList.Type)?.elementType
    guard let type = (element ?? Value.self as Any.Type) as? any Storable.Type else { return nil }
    self.type = type
    isList = element != nil
  }

  /// The value made of these rows, or `nil` if one of them is gone.
  func fetch(_ keys: [Int64], _ transaction: StoreTransaction) throws -> Value? {
    let models = try type.fetch(keys, transaction)
    guard models.count == keys.count else { return nil }
    return isList ? models as? Value : models.first.flatMap { $0 as? Value }
  }

  /// The deletion of orphans, if the answer lists the whole of a scoped collection.
  func orphanSweep(_ answer: Answer<Value>) throws -> Sweep? {
    guard isList, let sweep = try type.sweep(of: answer.response.request.location, answer.context) else { return nil }
    return answer.isListing && !answer.showsSignsOfPaging ? sweep : nil
  }
}

typealias Sweep = @Sendable (StoreTransaction, _ seen: KeySet, _ since: StoreStamp?) throws -> Void

extension Storable {
  fileprivate static func fetch(_ keys: [Int64], _ transaction: StoreTransaction) throws -> [any Storable] {
    try transaction.fetch(self, keys: keys)
  }

  fileprivate static func sweep(of url: AbsoluteURL, _ context: CallContext) throws -> Sweep? {
    guard let query = try context.patterns.scopes.query(of: self, for: url) else { return nil }
    return { try $0.deleteOrphans(in: query, seen: $1, since: $2) }
  }
}

extension Answer {
  /// Whether this may be one page of several. Nobody has said how the API pages, so the usual signs are looked for;
  /// a wrong guess only keeps rows.
  var showsSignsOfPaging: Bool {
    let links = LinkHeader(response.headers)
    let count = recordCount
    if links["next"] != nil || links["prev"] != nil || links["previous"] != nil { return true }
    if ["X-Total-Count", "X-Total"].contains(where: { response.headers[$0].flatMap { Int($0) } ?? 0 > count }) {
      return true
    }
    guard let document else { return true }

    return plan.valuePaths.filter { !$0.isEmpty }.contains { listPath in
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
