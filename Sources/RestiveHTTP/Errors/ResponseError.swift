import Foundation
import RestiveMapping

/// The server answered with a status that is not accepted.
public struct ResponseError: LocalizedError, CustomStringConvertible {
  /// The whole answer.
  public var response: RESTResponse
  /// What error descriptors made of the body.
  package var decodedBodies: [any Sendable] = []
  /// A likely cause, added to the description.
  package var hint: String?
  package var formats: FormatRegistry = .standard

  /// Creates the error for an answer, as an interceptor or a test does.
  public init(response: RESTResponse) { self.response = response }

  /// The status code.
  public var status: Int { response.status }

  /// Returns the body as an error descriptor mapped it, or else by the type's own mapping; `nil` if it does not fit.
  public func body<Body: Mappable>(as type: Body.Type) -> Body? {
    if let decoded = decodedBodies.lazy.compactMap({ $0 as? Body }).first { return decoded }
    return try? Body.mapping.decode((try? response.value(using: formats).serialized()) ?? response.body)
  }

  /// The request, the status and the start of a JSON body, without secrets.
  public var description: String {
    var text = "\(response), which is not an accepted status."
    if response.location != response.request.location {
      text += " It was redirected to \(Redaction.url(response.location.text))."
    }
    if let hint { text += " \(hint)" }
    guard response.isJSON, response.body.count <= 64 << 10, let value = try? response.value() else { return text }
    let body = String(decoding: Redaction.json(value).serialized(), as: UTF8.self)
    return "\(text) The server said: \(body.prefix(300))\(body.count > 300 ? "…" : "")"
  }

  /// The same text as ``description``.
  public var errorDescription: String? { description }
}
