/// Which events a followed stream takes, where it starts, and what becomes of an event that does not fit.
public struct FollowOptions: Sendable {
  /// The names of the events that hold objects; all, unless set. Others are passed over, apart from deletions.
  public var names: Set<String>?
  /// The id to start after if none is stored, such as one that came with a listing.
  public var firstID: String?
  /// Whether to go on after the stored id. Turn it off once the server has refused that id as too old.
  public var resumes: Bool = true
  /// Hears of each event that cannot be mapped or is not valid. If it returns, the stream goes on past that event.
  ///
  /// Unless it is set, such an event ends the call with its error, and the next call meets the event again.
  public var onUnreadable: (@Sendable (StreamedEvent, any Error) async throws -> Void)?

  /// Makes options, changing any of the defaults in `configure`.
  public init(_ configure: (inout FollowOptions) -> Void = { _ in }) { configure(&self) }
}
