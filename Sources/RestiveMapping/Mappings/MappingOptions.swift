/// What one reading of a payload can change.
public struct MappingOptions: Sendable {
  /// Whether a list element that cannot be read is skipped and reported, rather than failing the whole payload.
  public var isTolerant: Bool
  /// An object that fields read as `@metadata.…`. Its keys match in any letter case.
  public var metadata: JSONValue
  /// Follows the reading, on the thread that does it. This is where skipped elements are reported.
  public var onEvent: (@Sendable (MappingEvent) -> Void)?
  /// What the models' `init(from:)` get as `userInfo`, laid over that of the manager's conventions.
  public var userInfo: [CodingUserInfoKey: any Sendable] = [:]
  /// Metadata that is built only if a field asks for some. ``metadata`` is laid over it.
  package var implicitMetadata: (@Sendable () -> JSONValue)?
  /// Whether a long list is given up, with `CancellationError`, once the task that reads it is cancelled.
  package var stopsWhenCancelled: Bool = false
  /// Where the pass gets its readers. A mapping has a pool for its own calls.
  package var readerPool: ReaderPool?
  /// What the links of the payload lead to, if it is a linked document.
  package var links: LinkIndex?

  /// Makes options; the defaults are strict.
  public init(isTolerant: Bool = false, metadata: JSONValue = [:], onEvent: (@Sendable (MappingEvent) -> Void)? = nil) {
    self.isTolerant = isTolerant
    self.metadata = metadata
    self.onEvent = onEvent
  }
}
