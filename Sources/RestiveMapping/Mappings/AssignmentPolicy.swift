/// What happens to the members that a to-many property already has when a payload gives others.
public struct AssignmentPolicy: Sendable, Hashable {
  private let name: String

  /// The payload's members take their place. Former members stay in the store. This is the default.
  public static let set: AssignmentPolicy = AssignmentPolicy(name: "set")
  /// As ``set``, and former members that are not sent again are deleted from the store.
  public static let replace: AssignmentPolicy = AssignmentPolicy(name: "replace")
  /// The payload's members are added. One with the id of a present member takes its place; `nil` is no id.
  public static let union: AssignmentPolicy = AssignmentPolicy(name: "union")
}
