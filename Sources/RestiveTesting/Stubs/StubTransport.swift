import Foundation
import RestiveHTTP

/// A transport that answers from stubs, with no socket. Every policy of the client applies as it does on a network.
///
///     let stubs = StubTransport()
///     stubs.on(.get, "users/:id", reply: .json(#"{"id": 7}"#))
///     let client = RESTClient(baseURL: URL(string: "https://example.com"), transport: stubs)
///
/// A ``NetworkFault`` becomes the error that it would cause. To see one happen on a socket, use ``LoopbackServer``.
public final class StubTransport: Transport, StubHost {
  /// The stubs and the record of requests.
  public let stubs: StubTable = StubTable(recordsRequests: true)

  /// Creates a transport with no stubs.
  public init() {}

  /// Records the request and answers it from the newest stub that matches, whatever its host.
  public func send(_ request: PreparedRequest, options: TransportOptions) async throws -> TransportResponse {
    var headers = request.headers
    headers["Host"] = headers["Host"] ?? request.url.host()
    let received = ReceivedRequest(
      method: request.method, target: String(request.location.text.dropFirst(request.location.origin.text.count)),
      headers: headers, body: try request.body?.data() ?? Data(), connection: 0)
    if let length = request.body?.length {
      options.onUploadProgress?(TransferProgress(completedBytes: length, totalBytes: length))
    }
    let response = await stubs.answer(received)
    try Task.checkCancellation()
    switch response.fault?.kind {
    case nil, .drip, .endless:
      let body = request.method == .head ? ResponseStream(Data()) : response.chunks ?? ResponseStream(response.body)
      return TransportResponse(status: response.status, headers: response.headers, body: body)
    case .cut(.stall, _):
      try await Task.sleep(for: options.timeout)
      throw TransportError(.timedOut, request: request, reason: "The stub did not answer within \(options.timeout)")
    case .cut, .wrongLength:
      throw TransportError(.connectionLost, request: request, reason: "The stub dropped the connection")
    case .brokenChunks, .brokenGzip, .raw:
      throw TransportError(.malformedResponse, request: request, reason: "The stub sent a broken answer")
    }
  }
}
