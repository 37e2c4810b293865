/// How an API reports a failure in the body of an answer whose status says success.
///
///     APIConventions { $0.errors = .slack }
///
/// Such an answer throws ``ResponseError`` from every call of the manager, and nothing of it is stored. It stands for
/// an error status, by which the outbox decides whether the write has failed, waits or is in doubt.
public struct ErrorConvention: Sendable {
  /// Gives the status that an answer stands for, or `nil` if it is a success. It is `nil` itself if no body is looked at.
  let judge: (@Sendable (JSONDocument, RESTResponse) throws -> Int?)?

  private init(judge: (@Sendable (JSONDocument, RESTResponse) throws -> Int?)?) { self.judge = judge }

  /// Judges each body that can be parsed by a closure, before any hook sees it.
  ///
  /// The closure returns `nil` for a success, and otherwise the status that the answer stands for: 400 for a refusal,
  /// 401 for bad credentials, 429 for "not now", and so on. A number that is not from 400 to 599 counts as 400.
  public init(_ status: @escaping @Sendable (_ body: JSONValue, _ response: RESTResponse) -> Int?) {
    self.init(judge: { status(try $0.value(), $1).map { (400..<600).contains($0) ? $0 : 400 } })
  }

  /// Only the status tells a failure. This is the default.
  public static let byStatus: ErrorConvention = ErrorConvention(judge: nil)

  /// `{"ok": false, "error": "…"}`. The errors for credentials, rate limits and outages stand for their statuses.
  public static let slack: ErrorConvention = ErrorConvention(judge: { body, _ in
    guard try body.value(at: "ok") == false else { return nil }
    switch try body.value(at: "error")?.string {
    case "not_authed", "invalid_auth", "token_expired", "token_revoked": return 401
    case "ratelimited", "rate_limited": return 429
    case "internal_error", "fatal_error": return 500
    case "service_unavailable": return 503
    default: return 400
    }
  })

  /// An answer is a refusal if it has this value at a key path, as in `.when("status", is: "error")`.
  public static func when(_ keyPath: String, is value: JSONValue) -> ErrorConvention {
    ErrorConvention(judge: { body, _ in try body.value(at: keyPath) == value ? 400 : nil })
  }

  /// An answer is a refusal if it has something at a key path, other than `null`, `false`, 0 or an empty value.
  public static func whenPresent(_ keyPath: String) -> ErrorConvention {
    ErrorConvention(judge: { body, _ in
      // In a list, the key path would find the properties of its records.
      guard try body.outline(at: "") != .list, let value = try body.value(at: keyPath) else { return nil }
      return [.null, false, 0, "", [], [:]].contains(value) ? nil : 400
    })
  }
}
