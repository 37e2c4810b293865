/// Results that are each loaded when they are asked for, such as the pages of a collection.
///
/// Nothing happens until it is iterated, and each iteration starts anew.
public struct RESTSequence<Element>: AsyncSequence, Sendable {
  /// Goes through the results.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate let start: () throws -> () async throws -> Element?
    fileprivate var advance: (() async throws -> Element?)?

    /// Returns the next result, or `nil` after the last.
    public mutating func next() async throws -> Element? {
      if advance == nil { advance = try start() }
      return try await advance?()
    }
  }

  private let start: @Sendable () throws -> () async throws -> Element?

  /// `start` runs when the first result is asked for, and returns the function that gives each in turn.
  init(start: @escaping @Sendable () throws -> () async throws -> Element?) { self.start = start }

  /// Returns an iterator that begins with the first result.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(start: start) }
}
