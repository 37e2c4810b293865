/// An enum that reads a value it does not know as one chosen case, so that a server can add cases.
///
///     enum State: String, Codable, OpenEnum {
///       case open, closed, unknown
///       static var fallback: State { .unknown }
///     }
public protocol OpenEnum: Decodable {
  /// The case for any string or number that names no other.
  static var fallback: Self { get }
}
