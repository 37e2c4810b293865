import Foundation
import RestiveMapping

/// The server answered with a status that is not accepted, or with a body that reports a failure.
public struct ResponseError: LocalizedError, CustomStringConvertible, UserFacingError {
  /// The whole answer.
  public var response: RESTResponse
  /// What error descriptors made of the body.
  package var decodedBodies: [any Sendable] = []
  /// A likely cause, added to the description.
  package var hint: String?
  package var formats: FormatRegistry = .standard
  /// What is wrong with the answer, as the description goes on after the status.
  package var reason: String = "which is not an accepted status"
  /// The error status that an answer stands for, if its own says success.
  package var impliedStatus: Int?
  /// The readers of the manager that made the request, which spell keys as its API does.
  package var readers: ReaderPool?

  /// Creates the error for an answer, as an interceptor or a test does.
  public init(response: RESTResponse) { self.response = response }

  /// The status code.
  public var status: Int { response.status }

  /// Returns the body as an error descriptor mapped it, or else by the type's own mapping; `nil` if it does not fit.
  public func body<Body: Mappable>(as type: Body.Type) -> Body? {
    if let decoded = decodedBodies.lazy.compactMap({ $0 as? Body }).first { return decoded }
    return decode(by: Body.mapping, at: nil)
  }

  /// Returns the body, or what it has at a key path, as a plain `Decodable`; `nil` if it does not fit.
  ///
  ///     error.body(as: [String: [String]].self)  // Django's errors, by field
  ///
  /// After a manager's call, keys are spelled as its conventions say.
  @_disfavoredOverload
  public func body<Body: Decodable & Sendable>(as type: Body.Type, at keyPath: String? = nil) -> Body? {
    decode(by: .byType, at: keyPath)
  }

  /// The details of the problem, if the body is labelled `application/problem+json` (RFC 9457).
  public var problem: RESTProblem? {
    response.mediaType == "application/problem+json" ? body(as: RESTProblem.self) : nil
  }

  /// The request, the status and the start of a JSON body, without secrets.
  public var description: String {
    var text = "\(response), \(reason)."
    if response.location != response.request.location {
      text += " It was redirected to \(Redaction.url(response.location.text))."
    }
    if let hint { text += " \(hint)" }
    guard response.isJSON, let value = value(using: .standard, hiding: \.all) else { return text }
    let body = String(decoding: Redaction.json(value).serialized(), as: UTF8.self)
    return "\(text) The server said: \(body.prefix(300))\(body.count > 300 ? "…" : "")"
  }

  /// The same text as ``description``.
  public var errorDescription: String? { description }

  /// A short English sentence for the app's user. For a log, use ``description``.
  ///
  /// If the server refuses what the user entered or may do, as with 400, 403, 422 or a 401 to a password, and its
  /// body has a message that reads as plain prose, it is that message.
  public var userMessage: String {
    UserMessage.text(
      status: impliedStatus ?? status, body: value(using: formats, hiding: \.distinctive), request: response.request)
  }

  /// The body without the client's credentials, for keeping.
  ///
  /// The app reads it, so a field that only has a name such as `key` keeps its value. A queued request's own fields are
  /// in the store already.
  package var bodyWithoutSecrets: Data {
    SecretFilter(SentSecrets(credentialsOf: response).distinctive).body(of: response)
  }

  private func value(using formats: FormatRegistry, hiding secrets: (SentSecrets) -> Set<String>) -> JSONValue? {
    guard response.body.count <= 64 << 10, let value = try? response.value(using: formats) else { return nil }
    return SecretFilter(secrets(SentSecrets(of: response))).json(value)
  }

  private func decode<Body>(by mapping: Mapping<Body>, at keyPath: String?) -> Body? {
    var options = MappingOptions()
    options.readerPool = readers
    let json = (try? response.value(using: formats).serialized()) ?? response.body
    return try? mapping.decode(json, at: keyPath, options: options)
  }
}
