/// One part of the description of an API: an ``APIRoute``, ``RequestDescriptor``, ``ResponseDescriptor``,
/// ``CollectionScope``, ``ResponseHook``, ``APIConventions`` or ``OutboxPolicy``. A router refuses any other
/// conformance.
public protocol APIComponent: Sendable {}

/// A component that holds the settings of one feature. The router keeps it, and only that feature reads it.
protocol APISetting: APIComponent {}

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
