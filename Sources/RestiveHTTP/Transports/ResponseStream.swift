import Foundation
import RestiveMapping

/// The body of an answer, in pieces as they arrive. It can be read once.
///
/// The server is held back while the reader is busy. A body that is cut short throws. Releasing the stream, or
/// cancelling the task that reads it, closes the transfer.
public struct ResponseStream: AsyncSequence, Sendable {
  /// Reads the pieces in order.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate let stream: ResponseStream

    /// Returns the next piece, or `nil` after the last.
    public func next() async throws -> Data? { try await stream.next() }
  }

  private final class Source: Sendable {
    let next: @Sendable () async throws -> Data?
    let release: @Sendable () -> Void

    init(next: @escaping @Sendable () async throws -> Data?, release: @escaping @Sendable () -> Void) {
      self.next = next
      self.release = release
    }

    deinit { release() }
  }

  private let source: Source

  /// Creates a stream that asks `next` for each piece, and calls `onRelease` once nobody can read it any more.
  public init(
    unfolding next: @escaping @Sendable () async throws -> Data?, onRelease: @escaping @Sendable () -> Void = {}
  ) {
    source = Source(next: next, release: onRelease)
  }

  /// Creates a stream of one piece.
  public init(_ data: Data) {
    let remaining = Locked<Data?>(data.isEmpty ? nil : data)
    self.init(unfolding: { remaining.withLock { $0.take() } })
  }

  /// Returns an iterator that continues where reading has got to.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

  @Sendable func next() async throws -> Data? { try await source.next() }
}
