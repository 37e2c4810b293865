/// Names the stored objects that a collection's URL stands for.
///
/// With a scope, a whole listing deletes the stored objects that the server no longer has, and
/// ``ObjectManager/stored(_:from:parameters:)`` answers for the URL without the network.
///
///     CollectionScope("repos/:repo/issues?state=all") { Issue.filter(\.repo == (try $0.value("repo"))) }
///
/// A request is inside the scope only if its query is the pattern's, apart from the parameters in `ignoring` and
/// those of paging. So a filtered listing never deletes what its filter hid. The scope added last is asked first.
public struct CollectionScope: APIComponent {
  /// The URL, relative to the base, with any query that the collection requires.
  public let pattern: PathPattern
  /// The query parameters that do not change which objects are listed, such as the order.
  public let ignoredParameters: Set<String>
  private let query: @Sendable (PathArguments) throws -> (any Sendable)?

  /// Makes a scope. `query` may return `nil` to pass a URL on to older scopes.
  public init<Model>(
    _ pattern: PathPattern, ignoring: Set<String> = [],
    query: @escaping @Sendable (PathArguments) throws -> StoreQuery<Model>?
  ) {
    self.pattern = pattern
    ignoredParameters = ignoring
    self.query = { try query($0) }
  }

  /// `arguments` are those of the path, which is known to match.
  fileprivate func query<Model>(for url: AbsoluteURL, arguments: [String: String], alsoIgnoring paging: Set<String>)
    throws -> StoreQuery<Model>?
  {
    var arguments = arguments
    var unmatched = url.queryItems
    for item in pattern.queryItems {
      guard
        let index = unmatched.firstIndex(where: {
          $0.name == item.name && item.value.match(decoded: $0.value, into: &arguments)
        })
      else { return nil }
      unmatched.remove(at: index)
    }
    guard unmatched.allSatisfy({ ignoredParameters.contains($0.name) || paging.contains($0.name) }) else { return nil }
    return try query(PathArguments(values: arguments)) as? StoreQuery<Model>
  }
}

extension PatternIndex<CollectionScope> {
  /// The stored objects of a type that a URL stands for.
  func query<Model>(of type: Model.Type, for url: AbsoluteURL, alsoIgnoring paging: Set<String> = []) throws
    -> StoreQuery<Model>?
  {
    for (scope, arguments) in matches(url) {
      if let query: StoreQuery<Model> = try scope.query(for: url, arguments: arguments, alsoIgnoring: paging) {
        return query
      }
    }
    return nil
  }
}

/// The values that a URL gave for the keys of a pattern.
public struct PathArguments: Sendable {
  fileprivate let values: [String: String]

  /// Returns the value of a key, converted.
  ///
  /// - Throws: ``RouteError`` if the pattern has no such key, or its value is not a valid `Value`.
  public func value<Value: LosslessStringConvertible>(_ name: String, as type: Value.Type = Value.self) throws -> Value
  {
    guard let text = values[name] else {
      throw RouteError(
        code: .missingPathValue, description: "The scope's pattern has no key :\(name). It has \(values.keys.sorted())."
      )
    }
    guard let value = Value(text) else {
      throw RouteError(
        code: .invalidPathValue,
        description: "The value for :\(name) is not a valid \(type). Check the path, or the scope's pattern.")
    }
    return value
  }
}
