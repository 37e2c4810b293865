/// Follows one attempt on the network.
///
/// The write is marked as being sent at the last moment, when the request has its place in the queue. That mark is on
/// disk before the request leaves, so a crash cannot make a write that may have arrived look like one that has not.
final class Trip: RequestWitness {
  /// The app amended, resolved or discarded the write while its request was waiting.
  struct Superseded: Error {}

  struct Record: Sendable {
    var hasLeft: Bool = false
    var wasRedirected: Bool = false
    /// The status of the redirect that turned the request into a GET, whose answer is no longer the write's own.
    var diversion: Int?
  }

  /// The write as it was when its request was built.
  let write: QueuedWrite
  private let round: OutboxRound
  private let state: Locked<Record> = Locked(Record())

  init(_ write: QueuedWrite, _ round: OutboxRound) {
    self.write = write
    self.round = round
  }

  var record: Record { state.withLock { $0 } }

  func willSend() async throws {
    guard !record.hasLeft else { return }
    try await round.store.write(.durable) { [write, round] transaction in
      guard var current = try round.log(transaction).write(write.id), current == write else { throw Superseded() }
      current.state = .sending
      try round.log(transaction).update(current)
    }
    state.withLock { $0.hasLeft = true }
  }

  func didRedirect(status: Int, to method: HTTPMethod) {
    state.withLock {
      $0.wasRedirected = true
      if method == .get { $0.diversion = $0.diversion ?? status }
    }
  }
}
