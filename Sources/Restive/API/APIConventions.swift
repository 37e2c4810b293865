/// What a whole API does, said once. A mapping or a call that says otherwise wins.
///
///     APIConventions {
///       $0.keys = .snakeCase
///       $0.paging = .nextURL(header: "Next-Page")
///       $0.changes = .topLevel
///     }
///
/// They hold for one manager only. Of several, the last counts.
public struct APIConventions: APIComponent {
  /// How keys are spelled on the wire, for every type whose mapping names no style.
  public var keys: KeyStyle = .asDeclared
  /// How collections are paged, for every call that names no style.
  public var paging: Pagination = .linkHeader
  /// What a PATCH of an edit holds, whether it is queued or sent at once.
  public var changes: PatchStyle = .mergePatch

  /// Makes conventions, changing any of the defaults in `configure`.
  public init(_ configure: (inout APIConventions) -> Void = { _ in }) { configure(&self) }

  /// `nil` if the keys need no converting.
  var defaultKeys: KeyStyle? { keys.isAsDeclared ? nil : keys }
}

extension APIConventions: APISetting {}

/// What a PATCH of an edit holds.
public struct PatchStyle: Sendable, Hashable {
  private let name: String

  /// Just what changed, down to the nested key, with `null` for what was cleared (RFC 7396). This is the default.
  public static let mergePatch: PatchStyle = PatchStyle(name: "mergePatch")
  /// Each top-level key that changed, with all of its value. For servers that replace a nested value, as Django REST
  /// framework and Kinto do.
  public static let topLevel: PatchStyle = PatchStyle(name: "topLevel")
  /// The whole object, with `null` for each top-level key that was cleared.
  public static let whole: PatchStyle = PatchStyle(name: "whole")
}
