/// One part of the description of an API: an ``APIRoute``, ``RequestDescriptor``, ``ResponseDescriptor``,
/// ``CollectionScope``, ``ResponseHook`` or ``OutboxPolicy``. A router refuses any other conformance.
public protocol APIComponent: Sendable {}

/// Collects the components of an API.
@resultBuilder
public enum APIBuilder {
  /// One component.
  public static func buildExpression(_ component: any APIComponent) -> [any APIComponent] { [component] }
  /// Components that were collected elsewhere.
  public static func buildExpression(_ components: [any APIComponent]) -> [any APIComponent] { components }
  /// The components in the order written.
  public static func buildBlock(_ parts: [any APIComponent]...) -> [any APIComponent] { parts.flatMap { $0 } }
  /// Supports `if`.
  public static func buildOptional(_ part: [any APIComponent]?) -> [any APIComponent] { part ?? [] }
  /// Supports `if` with `else`.
  public static func buildEither(first part: [any APIComponent]) -> [any APIComponent] { part }
  /// Supports `if` with `else`.
  public static func buildEither(second part: [any APIComponent]) -> [any APIComponent] { part }
  /// Supports `for`.
  public static func buildArray(_ parts: [[any APIComponent]]) -> [any APIComponent] { parts.flatMap { $0 } }
}

extension RouteError.Code {
  /// No route serves the type, relationship or name with that method.
  public static let noRoute: Self = Self("noRoute")
  /// Two routes, or two request descriptors, claim the same thing.
  public static let conflict: Self = Self("conflict")
  /// A component, style or call is set up in a way that cannot work.
  public static let misconfigured: Self = Self("misconfigured")
  /// No ``CollectionScope`` says which stored objects the URL stands for.
  public static let noScope: Self = Self("noScope")
}

extension RouteError {
  static func misconfigured(_ description: String) -> RouteError {
    RouteError(code: .misconfigured, description: description)
  }

  /// The same error, with the request that it stopped.
  func naming(_ method: HTTPMethod, _ url: String) -> RouteError {
    RouteError(code: code, description: "\(Redaction.summary(method, url)): \(description)", underlying: underlying)
  }
}
