import RestiveMapping

/// Work that was ordered earlier and makes its calls later, as the items of a batch do.
///
/// It remembers each `cancelAll` since then, so that those calls are cancelled as if they had been waiting all along.
final class Backlog: Sendable {
  /// The backlog that the present task works on.
  @TaskLocal static var current: Backlog?

  private let cancellations: Locked<[RequestFilter]> = Locked([])

  func add(_ filter: RequestFilter) { cancellations.withLock { $0.append(filter) } }

  func cancels(_ ticket: RequestTicket) -> Bool {
    cancellations.withLock { $0 }.contains { !$0.apply(to: CollectionOfOne(ticket)).isEmpty }
  }

}
