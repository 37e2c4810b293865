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
      throw RouteError(
        code: .noRoute,
        description: "No route has a type whose table is \"\(row.table)\". Declare one, or discard the write.")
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

  /// What an update changes, as a merge patch; `nil` if nothing.
  func patch(_ composer: BodyComposer) throws -> JSONValue? {
    var patch = try composer.difference(of: after, from: before)
    if case let forced = try forcedKeys(composer), !forced.isEmpty {
      patch = try patch.including(forced, from: composer.written(after, for: .comparing))
    }
    return patch.members?.isEmpty == false ? patch : nil
  }

  /// The keys that must be sent although they equal the base version's.
  ///
  /// Say an attempt that may have arrived set the title from A to B, and the app has since amended it back to A. The
  /// server may hold B by now, so the title is sent.
  func forcedKeys(_ composer: BodyComposer) throws -> PropertySet {
    guard let attempts = write.details.patchesInDoubt else { return .empty }
    let written = try composer.written(after, for: .comparing)
    return attempts.filter { !$0.agrees(with: written, in: $0.patchedKeys) }.reduce(.empty) { $0.union($1.patchedKeys) }
  }

  /// The GET of the object as the server has it.
  func versionRequest(_ builder: RequestBuilder) throws -> RESTRequest {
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

extension JSONValue {
  /// Whether two objects have the same values for these keys. A key that is absent counts as `null`.
  func agrees(with other: JSONValue, in keys: PropertySet) -> Bool {
    JSONValue(members: []).including(keys, from: self) == JSONValue(members: []).including(keys, from: other)
  }
}
