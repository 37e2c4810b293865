import Foundation
import RestiveHTTP
import RestiveMapping

/// What a stub answers.
public struct StubResponse: Sendable {
  /// The status code.
  public var status: Int
  /// The header fields. A server adds `Content-Length` unless it is here.
  public var headers: HTTPHeaders
  /// The body.
  public var body: Data
  /// A body to send in chunks as it is produced, in place of ``body``.
  public var stream: ResponseStream?
  /// What goes wrong while this is sent.
  public var fault: NetworkFault?

  /// Creates an answer.
  public init(status: Int = 200, headers: HTTPHeaders = [:], body: Data = Data()) {
    self.status = status
    self.headers = headers
    self.body = body
  }

  /// An answer with JSON text, sent as written.
  public static func json(_ text: String, status: Int = 200, headers: HTTPHeaders = [:]) -> StubResponse {
    labelled("application/json", Data(text.utf8), status: status, headers: headers)
  }

  /// An answer with a value as JSON. A ``Mappable`` goes by its own mapping.
  public static func json(encoding value: some Encodable, status: Int = 200, headers: HTTPHeaders = [:]) throws
    -> StubResponse
  {
    labelled("application/json", try JSONEncoding.data(value), status: status, headers: headers)
  }

  /// An answer with plain text.
  public static func text(_ text: String, status: Int = 200, headers: HTTPHeaders = [:]) -> StubResponse {
    labelled("text/plain; charset=utf-8", Data(text.utf8), status: status, headers: headers)
  }

  /// An answer that points elsewhere.
  public static func redirect(to location: String, status: Int = 302) -> StubResponse {
    StubResponse(status: status, headers: ["Location": location])
  }

  /// No answer: the request is read, and then the connection is closed.
  public static var dropConnection: StubResponse { StubResponse().failing(.close()) }

  /// No answer: the connection stays open until the client gives up.
  public static var never: StubResponse { StubResponse().failing(.stall()) }

  /// Returns this answer with a fault.
  public func failing(_ fault: NetworkFault) -> StubResponse {
    var response = self
    response.fault = fault
    return response
  }

  private static func labelled(_ type: String, _ body: Data, status: Int, headers: HTTPHeaders) -> StubResponse {
    StubResponse(status: status, headers: (["Content-Type": type] as HTTPHeaders).merging(headers), body: body)
  }
}

extension StubResponse {
  /// The body, if it is produced over time.
  var chunks: ResponseStream? {
    switch fault?.kind {
    case .endless:
      let filler = Data(repeating: UInt8(ascii: " "), count: 64 << 10)
      return ResponseStream(unfolding: {
        try Task.checkCancellation()
        return filler
      })
    case .drip(let pause):
      let remaining = Locked(body)
      return ResponseStream(unfolding: {
        guard let byte = remaining.withLock({ $0.popFirst() }) else { return nil }
        try await Task.sleep(for: pause)
        return Data([byte])
      })
    default: return stream
    }
  }
}
