/// The `ETag` and `Last-Modified` of one URL, kept in the store with the objects that the URL gave.
struct ValidatorCache<Value: Sendable>: Sendable {
  let shape: StoredShape<Value>
  private let presence: Locked<Bool?>
  private let key: @Sendable () throws -> String

  /// `nil` if the caller has opted out, sets its own conditions, or has the body read in a way of its own.
  init?(_ request: RESTRequest, shape: StoredShape<Value>, _ context: CallContext, presence: Locked<Bool?>) {
    let options = context.options
    guard options.revalidates, options.storage == .save, options.descriptors.isEmpty, options.mapping.metadata == [:],
      options.hooks.allSatisfy({ $0.willMap == nil }), request.headers["If-None-Match"] == nil,
      request.headers["If-Modified-Since"] == nil
    else { return nil }
    self.shape = shape
    self.presence = presence
    key = { (shape.isList ? "list " : "one ") + (try context.client.location(of: request).storageKey) }
  }

  func validator(in store: ObjectStore) async throws -> StoredValidator? {
    guard presence.withLock({ $0 }) != false else { return nil }
    return try await store.read { transaction in
      if presence.withLock({ $0 }) == nil, case let isPresent = try transaction.hasValidators {
        presence.withLock { $0 = $0 ?? isPresent }
      }
      return try transaction.validator(for: key(), of: shape.type)
    }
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
  func keep(
    _ outcome: MappedResponse<Value>, _ imported: ImportResult<Reading<Value>>?, in transaction: StoreTransaction
  ) throws {
    let keys = imported?.keys(shape.type) ?? []
    let validator = outcome.response.validator(of: keys)
    let isUsable =
      outcome.skipped.isEmpty
      && imported?.wasOvertaken(shape.type) != true && outcome.result.entries.count == 1
      && keys.count == (outcome.value as? any ListValue)?.count ?? 1
    if isUsable, validator != nil { presence.withLock { $0 = true } }
    try transaction.setValidator(isUsable ? validator : nil, for: key(), of: shape.type)
  }
}

extension RESTResponse {
  /// Whether another URL than the request's answered, whose validators say nothing of this one.
  private var wasRedirected: Bool { location != request.location }

  /// Whether it says that what gave `validator` is still current. Compression makes a tag weak, so that is ignored.
  func confirms(_ validator: StoredValidator) -> Bool {
    guard !wasRedirected else { return false }
    guard let tag = headers["ETag"], let known = validator.etag else { return status == 304 }
    return status == 304 ? tag.trimmingPrefix("W/") == known.trimmingPrefix("W/") : status == 200 && tag == known
  }

  /// What a later request for the URL can be made conditional on (RFC 9111), if anything.
  fileprivate func validator(of keys: [Int64]) -> StoredValidator? {
    let varying = headers.members(of: "Vary")
    let directives = headers.members(of: "Cache-Control") + request.headers.members(of: "Cache-Control")
    guard status == 200, !wasRedirected, !varying.contains("*"), !directives.contains("no-store") else { return nil }
    // A date cannot tell variants apart, nor two changes within the second of the answer.
    let date =
      !varying.allSatisfy { $0 == "accept-encoding" }
      ? nil : headers["Date"] == nil ? headers["Last-Modified"] : headers.strongLastModified
    let tag = headers["ETag"]
    return (tag ?? date) == nil ? nil : StoredValidator(etag: tag, lastModified: date, keys: keys)
  }
}

extension AbsoluteURL {
  /// The URL as it is written to disk: without its secrets, but with an FNV-1a digest that keeps apart URLs which
  /// differ only in those. This spelling is part of the file format.
  var storageKey: String {
    let redacted = Redaction.url(text)
    guard redacted != text else { return text }
    return "\(redacted) \(text.stableDigest)"
  }
}
