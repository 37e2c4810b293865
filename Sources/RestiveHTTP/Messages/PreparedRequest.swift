import Foundation
import RestiveMapping

/// A request with its URL resolved, its headers merged and its body encoded, as interceptors and transports see it.
public struct PreparedRequest: Sendable, CustomStringConvertible, CustomReflectable {
  /// The method.
  public var method: HTTPMethod
  /// The header fields. The transport adds `Host` and `Content-Length`.
  public var headers: HTTPHeaders
  /// The encoded body.
  public var body: PreparedBody?
  package var location: AbsoluteURL

  /// Creates a request for an absolute URL.
  ///
  /// - Throws: ``RouteError`` unless the URL is http or https.
  public init(_ method: HTTPMethod, _ url: URL, headers: HTTPHeaders = [:], body: PreparedBody? = nil) throws {
    do {
      self.init(method, location: try AbsoluteURL(url), headers: headers, body: body)
    } catch {
      throw RouteError(error, method: method, url: url.absoluteString)
    }
  }

  package init(_ method: HTTPMethod, location: AbsoluteURL, headers: HTTPHeaders = [:], body: PreparedBody? = nil) {
    self.method = method
    self.location = location
    self.headers = headers
    self.body = body
  }

  /// The absolute URL.
  public var url: URL { location.url }
  /// The URL's path, escaped as it is sent.
  public var path: String { location.path }

  /// Points the request at another URL. If that has another origin, headers that hold credentials are removed.
  ///
  /// - Throws: ``RouteError`` unless the URL is http or https.
  public mutating func move(to url: URL) throws { move(to: try PreparedRequest(method, url).location) }

  mutating func move(to target: AbsoluteURL) {
    if target.origin != location.origin { headers = headers.forAnotherOrigin }
    location = target
  }

  /// The method and URL, without secrets.
  public var description: String { Redaction.summary(method, location.text) }
  /// The request line and headers, without secrets.
  public var customMirror: Mirror { Mirror(self, children: ["request": description, "headers": headers]) }

  /// A curl command that repeats the request, with credentials hidden.
  ///
  /// JSON and form bodies of up to 64 KiB are shown; any other is read from a file named `body`.
  public var curlCommand: String {
    func quoted(_ text: String) -> String { "'" + text.replacingOccurrences(of: "'", with: #"'\''"#) + "'" }
    var words = ["curl", "--compressed"]
    if method != .get { words.append(method == .head ? "--head" : "-X \(quoted(method.rawValue))") }
    words += headers.redacted.map { "-H " + quoted("\($0.name): \($0.value)") }
    if body != nil { words.append(printableBody.map { "--data-raw " + quoted($0) } ?? "--data-binary @body") }
    return (words + [quoted(Redaction.url(location.text))]).joined(separator: " ")
  }

  /// Whether the body is JSON or a form with a credential in it, such as a password.
  var hasSecretInBody: Bool { printableBody?.contains(Redaction.placeholder) == true }

  private var printableBody: String? {
    guard let data = body?.smallData, let type = headers["Content-Type"].map({ MediaType($0) }) else { return nil }
    if type.essence == MediaType.form.essence { return Redaction.form(String(decoding: data, as: UTF8.self)[...]) }
    guard type.isJSON, let value = try? JSONValue(parsing: data) else { return nil }
    return String(decoding: Redaction.json(value).serialized(), as: UTF8.self)
  }

  /// Refuses what would let a caller's text break out of its place on the wire.
  func validate() throws(RouteError) {
    func refusal(_ reason: String) -> RouteError {
      RouteError(code: .invalidRequest, description: "\(self): \(reason)")
    }
    guard method.rawValue.isToken else { throw refusal("The method is not a valid name. Use letters only.") }
    guard body == nil || (method != .get && method != .head) else {
      throw refusal("\(method) cannot have a body. Use a query, or another method.")
    }
    for field in headers {
      guard field.name.isToken else {
        throw refusal("A header name is empty or holds a character such as a space, colon or line break. Remove it.")
      }
      guard !field.value.utf8.contains(where: \.isControl) else {
        throw refusal("The \(field.name) header holds a line break or another control character. Remove it.")
      }
    }
  }
}
