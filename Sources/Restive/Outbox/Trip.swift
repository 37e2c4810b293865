/// Follows one attempt on the network.
///
/// The write is marked as being sent at the last moment, when the request has its place in the queue. That mark is on
/// disk before the request leaves, so a crash cannot make a write that may have arrived look like one that has not.
final class Trip: Sendable {
  struct Record: Sendable {
    var hasLeft: Bool = false
    /// Whether the app amended, resolved or discarded the write while its request was waiting.
    var wasSuperseded: Bool = false
    var redirects: [RequestTicket.Redirect] = []

    /// The status of the redirect that turned the request into a GET, whose answer is no longer the write's own.
    var diversion: Int? { redirects.first { $0.method == .get }?.status }
  }

  /// The write as it was when its request was built.
  let write: QueuedWrite
  let log: String
  private let call: ObjectCall
  private let state: Locked<Record> = Locked(Record())

  init(_ write: QueuedWrite, log: String, in call: ObjectCall) {
    self.write = write
    self.log = log
    self.call = call
  }

  var record: Record { state.withLock { $0 } }

  @Sendable func mayLeave() async throws -> Bool {
    guard !record.hasLeft else { return true }
    let isMarked = try await call.writeStore(.durable) { [write, log] transaction in
      let log = WriteLog(transaction: transaction, outbox: log)
      guard var current = try log.write(write.id), current == write else { return false }
      current.state = .sending
      try log.update(current)
      return true
    }
    state.withLock {
      $0.hasLeft = isMarked
      $0.wasSuperseded = !isMarked
    }
    return isMarked
  }

  func noteRedirects(of request: TrackedRequest) { state.withLock { $0.redirects = request.open.ticket.redirects } }
}
