/// The `ETag` and `Last-Modified` of one URL, kept in the store with the objects that the URL gave.
struct ValidatorCache<Value: Sendable>: Sendable {
  let shape: StoredShape<Value>
  /// Without secrets, because it is written to disk.
  private let key: String

  /// `nil` if the caller has opted out, sets its own conditions, or has the body read in a way of its own.
  init?(_ request: RESTRequest, shape: StoredShape<Value>, _ context: CallContext) throws {
    let options = context.options
    guard options.revalidates, options.storage == .save, options.descriptors.isEmpty, options.mapping.metadata == [:],
      options.hooks.allSatisfy({ $0.willMap == nil }), request.headers["If-None-Match"] == nil,
      request.headers["If-Modified-Since"] == nil
    else { return nil }
    self.shape = shape
    key = (shape.isList ? "list " : "one ") + Redaction.url(try context.client.location(of: request).text)
  }

  func validator(in transaction: StoreTransaction) throws -> StoredValidator? {
    try transaction.validator(for: key, of: shape.type)
  }

  func conditional(_ request: RESTRequest, on validator: StoredValidator) -> RESTRequest {
    var request = request
    request.headers["If-None-Match"] = validator.etag
    request.headers["If-Modified-Since"] = validator.etag == nil ? validator.lastModified : nil
    return request
  }

  /// Whether the response brings a validator, or outdates the one that was sent.
  func isWorthKeeping(for answer: Answer<Value>) -> Bool {
    let (received, sent) = (answer.response.headers, answer.response.request.headers)
    return answer.document != nil
      && (received["ETag"] ?? received["Last-Modified"] ?? sent["If-None-Match"] ?? sent["If-Modified-Since"]) != nil
  }

  /// Keeps the response's validator if the rows under `keys` are all that it gave, and otherwise forgets the old one.
  func keep(_ outcome: MappedResponse<Value>, keys: [Int64], in transaction: StoreTransaction) throws {
    let headers = outcome.response.headers
    let validator = StoredValidator(etag: headers["ETag"], lastModified: headers["Last-Modified"], keys: keys)
    let isUsable =
      (validator.etag ?? validator.lastModified) != nil && outcome.response.status == 200 && outcome.skipped.isEmpty
      && outcome.result.entries.count == 1 && keys.count == (outcome.value as? any ListValue)?.count ?? 1
      && headers["Cache-Control"]?.lowercased().contains("no-store") != true
    try transaction.setValidator(isUsable ? validator : nil, for: key, of: shape.type)
  }
}
