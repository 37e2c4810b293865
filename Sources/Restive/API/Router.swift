import Foundation

/// Owns a manager's routes, descriptors, scopes and hooks, which can be changed while it runs.
///
/// A call works with the components as they were when it began, so a change never shows halfway through one.
public actor Router {
  private let client: RESTClient
  /// Written only by the actor. Requests read it without waiting for a turn.
  private let published: Locked<APISnapshot>

  init(client: RESTClient, components: [any APIComponent]) throws {
    self.client = client
    published = Locked(try APISnapshot(components))
  }

  nonisolated var snapshot: APISnapshot { published.withLock { $0 } }

  /// Every component, in the order added.
  public var components: [any APIComponent] { snapshot.components }

  /// The components of one kind, such as `APIRoute.self`, in the order added.
  public func components<Component: APIComponent>(of kind: Component.Type) -> [Component] {
    components.compactMap { $0 as? Component }
  }

  /// Adds components.
  ///
  /// - Throws: ``RouteError`` if one conflicts with another; then none is added.
  public func add(_ components: [any APIComponent]) throws { try replaceAll(with: self.components + components) }

  /// Adds one component.
  public func add(_ component: any APIComponent) throws { try add([component]) }

  /// Removes the components of one kind that meet a condition.
  public func removeAll<Component: APIComponent>(
    _ kind: Component.Type, where shouldRemove: @Sendable (Component) -> Bool = { _ in true }
  ) throws {
    try replaceAll(with: components.filter { ($0 as? Component).map(shouldRemove) != true })
  }

  /// Swaps every component for others, in one step.
  public func replaceAll(with components: [any APIComponent]) throws {
    let snapshot = try APISnapshot(components)
    published.withLock { $0 = snapshot }
  }

  /// Returns the URL of an object, or of one of its relationships, without sending anything.
  public nonisolated func url<Model: Sendable>(
    for object: Model, relationship: String? = nil, method: HTTPMethod = .get
  ) throws -> URL {
    let api = snapshot
    let route = try api.route(for: .model(Model.self, relationship: relationship), method)
    return try client.url(for: route.template.path(for: object, by: api.defaults))
  }

  /// Returns the URL of a named route, without sending anything.
  public nonisolated func url(route name: String, with object: (any Sendable)? = nil) throws -> URL {
    let api = snapshot
    return try client.url(for: api.route(for: .named(name), nil).template.path(for: object, by: api.defaults))
  }

  /// Returns what would be sent for an object, or an array of them, by its ``RequestDescriptor`` or its own mapping.
  ///
  /// ``URLFormStyle/encode(_:)`` makes a query string of it.
  public nonisolated func body(for object: some Mappable, method: HTTPMethod = .post) throws -> JSONValue {
    try BodyComposer(api: snapshot, method: method).body(of: object)
  }
}
