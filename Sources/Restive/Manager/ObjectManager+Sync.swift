extension ObjectManager {
  /// Imports every page of a collection, and only then deletes what its scope holds and the server did not send.
  ///
  /// Each page commits on its own while the next is fetched, so memory stays flat. If a page fails, those before it
  /// stay stored and nothing is deleted. Objects with unsent writes are never deleted.
  ///
  /// - Throws: What any call throws, and ``PagingError``.
  @discardableResult
  @_disfavoredOverload
  public func sync<Model: Storable>(
    _ type: Model.Type, from path: RequestPath, parameters: Parameters = [:], using style: Pagination = .linkHeader,
    options: RequestOptions = .init()
  ) async throws -> SyncSummary {
    let request = RESTRequest(.get, path, query: parameters, options: options)
    return try await CollectionSync<Model>(request, using: style, in: ObjectCall(pipeline)).run()
  }

  /// As ``sync(_:from:parameters:using:options:)``, with the paging of the ``APIConventions``.
  @discardableResult
  public func sync<Model: Storable>(
    _ type: Model.Type, from path: RequestPath, parameters: Parameters = [:], options: RequestOptions = .init()
  ) async throws -> SyncSummary {
    try await sync(type, from: path, parameters: parameters, using: paging, options: options)
  }
}
