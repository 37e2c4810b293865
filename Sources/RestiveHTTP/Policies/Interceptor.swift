import Foundation

/// Code around a client's requests, which can change a request, its answer or its error, or answer by itself.
///
///     let tracing = Interceptor { request, next in
///       var request = request
///       request.headers["X-Request-ID"] = UUID().uuidString
///       return try await next(request)
///     }
///
/// The first in ``RESTClient/Configuration-swift.struct/interceptors`` is outermost: it sees the request first and
/// the answer last. All run once for each call, outside the queue, credentials, redirects and retries, and before
/// the status is checked. The body of a successful download or stream does not pass through them.
public struct Interceptor: Sendable, Identifiable {
  /// Passes a request on, to the next interceptor or the network.
  public typealias Next = @Sendable (PreparedRequest) async throws -> RESTResponse

  /// Tells this interceptor from others, so that it can be removed.
  public let id: UUID = UUID()
  private let method: HTTPMethod?
  private let pattern: PathPattern?
  private let intercept: @Sendable (PreparedRequest, Next) async throws -> RESTResponse

  /// Creates an interceptor for all requests, or only for a method and a pattern relative to the base URL.
  public init(
    method: HTTPMethod? = nil, matching pattern: PathPattern? = nil,
    _ intercept: @escaping @Sendable (_ request: PreparedRequest, _ next: Next) async throws -> RESTResponse
  ) {
    self.method = method
    self.pattern = pattern
    self.intercept = intercept
  }

  func wrapping(_ next: @escaping Next, base: AbsoluteURL?) -> Next {
    { request in
      let applies =
        (method == nil || method == request.method)
        && pattern.map { URLMatcher($0, base: base).match(request.location) != nil } ?? true
      return try await applies ? intercept(request, next) : next(request)
    }
  }
}
