/// One step in the reading of a payload.
public struct MappingEvent: Sendable {
  /// The sort of step.
  public struct Kind: Sendable, Hashable, CustomStringConvertible {
    /// The kind's name.
    public let description: String

    /// The reading begins.
    public static let started: Kind = Kind(description: "started")
    /// The key path of a descriptor or call is in the payload.
    public static let foundKeyPath: Kind = Kind(description: "foundKeyPath")
    /// The key path of a descriptor or call is not in the payload.
    public static let missedKeyPath: Kind = Kind(description: "missedKeyPath")
    /// The object at a key path, or an object in a list, has been read.
    public static let mappedObject: Kind = Kind(description: "mappedObject")
    /// A list element could not be read, and tolerant mode went on without it.
    public static let skippedElement: Kind = Kind(description: "skippedElement")
    /// The reading is over, with the error if it failed.
    public static let finished: Kind = Kind(description: "finished")
  }

  /// The sort of step.
  public let kind: Kind
  /// The place in the payload, such as `items[3]`.
  public let path: String
  /// Why an element was skipped, or the reading failed.
  public let error: (any Error)?
}
