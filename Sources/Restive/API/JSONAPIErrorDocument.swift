/// The body with which a JSON:API server refuses a request.
///
///     error.body(as: JSONAPIErrorDocument.self)?.errors.map { ($0.field, $0.detail) }
public struct JSONAPIErrorDocument: Mappable, Codable, Hashable {
  /// One problem. The specification makes each member optional.
  public struct Entry: Codable, Hashable, Sendable {
    /// Names this occurrence of the problem.
    public let id: String?
    /// The HTTP status, as text.
    public let status: String?
    /// The server's own code for the problem.
    public let code: String?
    /// A summary that is the same for each occurrence.
    public let title: String?
    /// What is wrong this time.
    public let detail: String?
    /// The part of the request that is at fault.
    public let source: Source?
    /// The links `about` and `type`.
    public let links: JSONValue?
    /// Whatever else the server says.
    public let meta: JSONValue?

    /// The attribute or relationship at fault, as the wire spells it, if the source points at or into one.
    public var field: String? {
      let steps = source?.pointer?.split(separator: "/") ?? []
      guard steps.count > 2, steps[0] == "data", ["attributes", "relationships"].contains(steps[1]) else { return nil }
      return String(steps[2])
    }
  }

  /// A part of a request.
  public struct Source: Codable, Hashable, Sendable {
    /// A JSON Pointer into the body, such as `/data/attributes/title`.
    public let pointer: String?
    /// The name of a query parameter.
    public let parameter: String?
    /// The name of a header.
    public let header: String?
  }

  /// The problems.
  public let errors: [Entry]
  /// Whatever else the server says.
  public let meta: JSONValue?

  /// The keys are the specification's, whatever the API's conventions.
  public static let mapping: Mapping<JSONAPIErrorDocument> = .codable(keys: .asDeclared)
}
