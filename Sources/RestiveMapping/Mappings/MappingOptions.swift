/// What one reading of a payload can change.
public struct MappingOptions: Sendable {
  /// Whether a list element that cannot be read is skipped and reported, rather than failing the whole payload.
  public var isTolerant: Bool
  /// An object that fields read as `@metadata.…`. Its keys match in any letter case.
  public var metadata: JSONValue
  /// Follows the reading, on the thread that does it. This is where skipped elements are reported.
  public var onEvent: (@Sendable (MappingEvent) -> Void)?
  /// Metadata that is built only if a field asks for some. ``metadata`` is laid over it.
  package var implicitMetadata: (@Sendable () -> JSONValue)?
  /// Whether a long list is given up, with `CancellationError`, once the task that reads it is cancelled.
  package var stopsWhenCancelled: Bool = false
  /// Where the pass gets its readers. A mapping has a pool for its own calls.
  package var readerPool: ReaderPool?

  /// Makes options; the defaults are strict.
  public init(isTolerant: Bool = false, metadata: JSONValue = [:], onEvent: (@Sendable (MappingEvent) -> Void)? = nil) {
    self.isTolerant = isTolerant
    self.metadata = metadata
    self.onEvent = onEvent
  }
}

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
