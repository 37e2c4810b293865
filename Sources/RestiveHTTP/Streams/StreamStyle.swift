import RestiveMapping

/// How a stream of events is written, and how it is kept going.
///
///     StreamStyle.serverSent.with { $0.maxEventBytes = 64 << 10 }
///     StreamStyle.lines(id: "seq", parameter: "after")
public struct StreamStyle: Sendable {
  /// The key paths of the parts of a line.
  struct LineLayout: Sendable {
    var resumption: (id: String, parameter: String)?
    var name: String?
    var data: String?
  }

  /// The most bytes that one event's data, or one line, may have. A larger one throws ``TransportError``.
  public var maxEventBytes: Int = 4 << 20
  /// When a stream that has ended or failed is opened again. Unless set, it always is, after 1 to 30 seconds.
  ///
  /// The count of attempts starts anew after a connection that brought an event or lasted a second. The server's `retry`
  /// takes the place of the initial delay, and no pause is shorter than that or than `Retry-After`.
  public var reconnection: RetryPolicy = RetryPolicy(maxAttempts: .max, initialDelay: .seconds(1))
  /// Called before each pause, with the error that ended the connection, if one did. It must return quickly.
  public var onInterruption: (@Sendable (_ error: (any Error)?, _ pause: Duration) -> Void)?

  /// `nil` for server-sent events.
  let lines: LineLayout?

  /// Server-sent events (`text/event-stream`), which resume by `Last-Event-ID`.
  public static let serverSent: StreamStyle = StreamStyle(lines: nil)

  /// One JSON value on each line. The stream ends with its first connection, since it has no way to resume.
  ///
  /// - Parameters:
  ///   - name: The key path of the event's name in each line.
  ///   - data: The key path of the event's data; the whole line unless given.
  /// - Returns: The style.
  public static func lines(name: String? = nil, data: String? = nil) -> StreamStyle {
    StreamStyle(lines: LineLayout(name: name, data: data))
  }

  /// One JSON value on each line, from a server that can go on after a given line.
  ///
  /// - Parameters:
  ///   - id: The key path of the position in each line. A line that has data and no position throws ``MappingError``.
  ///   - parameter: The query parameter that takes the latest position back to the server.
  ///   - name: The key path of the event's name in each line.
  ///   - data: The key path of the event's data; the whole line unless given.
  /// - Returns: The style.
  public static func lines(id: String, parameter: String, name: String? = nil, data: String? = nil) -> StreamStyle {
    StreamStyle(lines: LineLayout(resumption: (id, parameter), name: name, data: data))
  }

  /// Returns this style with some settings changed.
  public func with(_ change: (inout StreamStyle) -> Void) -> StreamStyle {
    var style = self
    change(&style)
    return style
  }

  var canResume: Bool { lines == nil || lines?.resumption != nil }

  /// The request for the events after `id`.
  func request(_ request: RESTRequest, after id: String?) throws(RouteError) -> RESTRequest {
    var request = request
    let types = lines == nil ? "text/event-stream" : "application/x-ndjson, application/jsonl, application/json"
    request.headers["Accept"] = request.headers["Accept"] ?? types
    request.headers["Cache-Control"] = request.headers["Cache-Control"] ?? "no-cache"
    if lines == nil {
      request.headers["Last-Event-ID"] = id
    } else if let id {
      guard let parameter = lines?.resumption?.parameter else {
        throw RouteError(
          code: .invalidRequest,
          description: "These lines have no way to start after an id. Use StreamStyle.lines(id:parameter:).")
      }
      request.setPosition(id, as: parameter)
    }
    return request
  }

  /// Lines go by many names, so only the types that surely mean something else are refused.
  func accepts(_ type: MediaType?) -> Bool {
    lines == nil ? type == "text/event-stream" : type != "text/html" && type != "text/event-stream"
  }

  func makeParser(after id: String?) -> any EventParser {
    guard let lines else { return ServerSentParser(after: id, limit: maxEventBytes) }
    return JSONLineParser(lines, after: id, limit: maxEventBytes)
  }
}
