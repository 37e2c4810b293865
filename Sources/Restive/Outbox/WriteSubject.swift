/// The object that a write is about, and the request that it makes of that, as the store stands now.
struct WriteSubject {
  let write: QueuedWrite
  let change: Int64
  let type: any Storable.Type
  let before: any Storable
  let after: any Storable

  /// `nil` for a plain request.
  init?(of write: QueuedWrite, in log: WriteLog, api: APISnapshot) throws {
    guard let row = write.row else { return nil }
    guard let type = api.storedTypes[row.table] else {
      throw OutboxError(
        .cannotSend, "No route has a type whose table is \"\(row.table)\". Declare one, then resend the write.")
    }
    guard let change = write.change else {
      throw OutboxError(.cannotSend, "The \(type) that this request is about is no longer stored. Discard the write.")
    }
    self.write = write
    self.change = change
    self.type = type
    (before, after) = try Self.versions(of: change, as: type, in: log)
  }

  /// The request without its body. `recorded` is what was queued for a relationship.
  func request(_ builder: RequestBuilder, recorded: RESTRequest? = nil) throws -> RESTRequest {
    let method = write.method(recorded: recorded?.method, policy: builder.api.outboxPolicy)
    guard write.kind != .update else {
      return try builder.request(method, by: builder.api.updateRoute(for: type, method), object: before)
    }
    return try builder.request(
      method, for: .model(type, relationship: write.relationship), object: before,
      options: recorded?.options ?? RequestOptions())
  }

  /// The GET of the object as the server has it.
  func lookUp(_ builder: RequestBuilder) throws -> RESTRequest {
    try builder.request(.get, for: .model(type, relationship: nil), object: before, options: RequestOptions())
  }

  private static func versions(of change: Int64, as type: (some Storable).Type, in log: WriteLog) throws
    -> (any Storable, any Storable)
  {
    let (before, after) = try log.transaction.staging.versions(of: change, as: type)
    return (before, after)
  }
}

extension QueuedWrite {
  func method(recorded: HTTPMethod?, policy: OutboxPolicy) -> HTTPMethod {
    recorded ?? [.create: .post, .update: policy.updateMethod][kind] ?? .delete
  }
}
