import RestiveMapping

/// The details of a problem, as RFC 9457 gives them in `application/problem+json`.
///
/// A member whose value has the wrong type is ignored, as the RFC requires. To read an API's own members as typed
/// values, declare a `Decodable` with them, and pass that to ``ResponseError/body(as:at:)``.
public struct RESTProblem: Sendable, Hashable, Decodable {
  /// The URI that names the kind of problem, as it was written; `about:blank` if the status says it all.
  public var type: String
  /// A short summary of that kind.
  public var title: String?
  /// The status that the server gave, which a proxy may have changed since.
  public var status: Int?
  /// What went wrong this time, for a person to read.
  public var detail: String?
  /// The URI that names this occurrence, as it was written.
  public var instance: String?
  /// All other members, under the keys that the server gave them.
  public var extensions: [String: JSONValue]

  /// Reads any JSON object.
  public init(from decoder: any Decoder) throws {
    // Read as one value, so that no key style respells its members.
    let value = try decoder.singleValueContainer().decode(JSONValue.self)
    guard let members = value.members else {
      throw DecodingError.dataCorrupted(
        DecodingError.Context(codingPath: decoder.codingPath, debugDescription: "A problem must be an object."))
    }
    type = value["type"]?.string ?? "about:blank"
    title = value["title"]?.string
    status = value["status"].flatMap { $0.string == nil ? $0.int : nil }
    detail = value["detail"]?.string
    instance = value["instance"]?.string
    let others = members.filter { !["type", "title", "status", "detail", "instance"].contains($0.key) }
    extensions = Dictionary(others.map { ($0.key, $0.value) }) { $1 }
  }
}
