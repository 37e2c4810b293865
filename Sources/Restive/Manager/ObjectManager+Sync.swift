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
    guard options.storage == .save else {
      throw RouteError.misconfigured("A sync always saves. To read pages without saving them, use pages(of:from:).")
    }
    let request = RESTRequest(.get, path, query: parameters, options: options)
    let sync = try CollectionSync<Model>(request, using: style, in: ObjectCall(pipeline))
    return try await options.sync.sinceParameter != nil ? sync.runIncrementally() : sync.run()
  }

  /// As ``sync(_:from:parameters:using:options:)``, with the paging of the ``APIConventions``.
  @discardableResult
  public func sync<Model: Storable>(
    _ type: Model.Type, from path: RequestPath, parameters: Parameters = [:], options: RequestOptions = .init()
  ) async throws -> SyncSummary {
    try await sync(type, from: path, parameters: parameters, using: paging, options: options)
  }
}
