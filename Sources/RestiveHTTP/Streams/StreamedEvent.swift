import RestiveMapping

/// One server-sent event, or one line of JSON.
public struct StreamedEvent: Sendable, Hashable {
  /// The event's type; "message" if the server named none.
  public var name: String
  /// The latest id that the server has given, with this event or an earlier one. A stream resumes after it.
  public var id: String?
  /// The event's lines of data, joined by line feeds.
  public var data: String

  /// Creates an event, as a test does.
  public init(name: String = "message", id: String? = nil, data: String) {
    self.name = name
    self.id = id
    self.data = data
  }
}

/// An event, with what only its parser knows.
package struct ParsedEvent: Sendable {
  package var event: StreamedEvent
  /// Whether the id came with this event.
  package var hasOwnID: Bool = false
  /// Whether the server only moved the id on. That is no event for the app, but a stream resumes after it.
  package var isOnlyAnID: Bool = false
  /// Why a line could not be taken apart. Its event then has the whole line as its data.
  package var defect: MappingError?
  /// Set for a line that lacks the position which its style names. That is in order only if the line is not used.
  package var missingPosition: MappingError?
  /// Whether a line without a position may be a signal such as a heartbeat: it has no data, or may go by its name.
  var mayBeSignal: Bool = false
}
