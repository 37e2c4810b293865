/// Equal for identical GETs, which share one request while they overlap.
struct SharedRequestKey: Hashable, Sendable {
  private let location: AbsoluteURL
  private let headers: HTTPHeaders
  private let circumstances: CallTicket.Circumstances
  private let timeout: Duration?
  private let retry: RetryPolicy?
  private let sharingKey: Int

  /// Fails for a request that must not be shared.
  init?(_ request: PreparedRequest, of open: OpenRequest) {
    let options = open.request.options
    guard open.snapshot.settings.sharesIdenticalRequests, request.method == .get, open.sink == nil,
      options.authentication == nil, options.onDownloadProgress == nil,
      options.background != .requeue, options.isSafeToRepeat != false, !options.isForeign,
      let sharingKey = open.gate == nil ? 0 : open.gate?.sharingKey
    else { return nil }
    location = request.location
    headers = request.headers
    circumstances = open.call.circumstances
    timeout = options.timeout
    retry = options.retry
    self.sharingKey = sharingKey
  }
}
