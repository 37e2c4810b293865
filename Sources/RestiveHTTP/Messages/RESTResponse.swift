import Foundation
import RestiveMapping

/// A server's answer, with the request that it answers.
public struct RESTResponse: Sendable, CustomStringConvertible, CustomReflectable {
  /// The status code.
  public var status: Int
  /// The header fields.
  public var headers: HTTPHeaders
  /// The body, decompressed. It is empty when it went to a file or a stream.
  public var body: Data
  /// The request as the client built it, before credentials, cookies and redirects.
  public internal(set) var request: PreparedRequest
  /// Where the answer came from, after redirects.
  package internal(set) var location: AbsoluteURL
  /// When the attempt that brought the answer left; `nil` if the answer did not come from the network.
  package internal(set) var departure: Moment?
  /// The headers that the request went out with, including credentials and cookies.
  var sentHeaders: HTTPHeaders = [:]

  /// Creates an answer to a request, as an interceptor or a test does, or for bytes that came another way.
  public init(status: Int = 200, headers: HTTPHeaders = [:], body: Data = Data(), request: PreparedRequest) {
    self.status = status
    self.headers = headers
    self.body = body
    self.request = request
    location = request.location
  }

  /// The URL that answered, after redirects.
  public var url: URL { location.url }
  /// The type of the body, if the server named one. Of several, the last counts.
  public var mediaType: MediaType? {
    headers.last { $0.name.equalsIgnoringCase("Content-Type") }.map { MediaType($0.value) }
  }
  /// Whether the status is from 200 to 299.
  public var isSuccess: Bool { (200..<300).contains(status) }
  /// Whether the status is 404.
  public var isNotFound: Bool { status == 404 }
  /// Whether the body is labelled as JSON, or as a type that ends in `+json`.
  public var isJSON: Bool { mediaType?.isJSON ?? false }

  /// The request and the status, without secrets.
  public var description: String { "\(request) answered \(status)" }

  /// The request, status and headers, without secrets, and the size of the body.
  public var customMirror: Mirror {
    Mirror(self, children: ["request": request, "status": status, "headers": headers, "bodyBytes": body.count])
  }

  /// Returns the body as text, in its declared character set or else UTF-8.
  ///
  /// - Throws: ``MappingError`` if the bytes are not valid in that character set.
  public func text() throws -> String { try (mediaType ?? "text/plain").text(from: body) }

  /// Parses the body by its media type, or as JSON if it has none.
  ///
  /// - Throws: ``MappingError`` if the type is not in `formats`, or the body is malformed.
  public func value(using formats: FormatRegistry = .standard) throws -> JSONValue {
    try formats.decode(body, as: mediaType ?? .json)
  }
}

extension RESTResponse {
  /// The pause that `Retry-After` asks for. A date is compared with the server's own clock where it sent that.
  package var retryAfter: Duration? {
    guard let text = headers["Retry-After"] else { return nil }
    let now = headers["Date"].flatMap(HTTPDate.parse) ?? Date()
    let seconds = text.utf8.allSatisfy(\.isDigit) ? Double(text) : HTTPDate.parse(text)?.timeIntervalSince(now)
    return seconds.map { .seconds(min(max($0, 0), 1e9)) }
  }
}
