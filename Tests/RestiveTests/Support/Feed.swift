import Foundation
import Restive
import RestiveTesting

extension StubResponse {
  /// An answer that is sent in these pieces, and then ends.
  static func stream(_ pieces: [Data], type: String = "text/event-stream") -> StubResponse {
    let remaining = Locked(pieces[...])
    var response = StubResponse(headers: ["Content-Type": type])
    response.stream = ResponseStream(unfolding: { remaining.withLock { $0.popFirst() } })
    return response
  }

  static func events(_ text: String) -> StubResponse { .stream([Data(text.utf8)]) }
  static func lines(_ text: String) -> StubResponse { .stream([Data(text.utf8)], type: "application/x-ndjson") }
  static var noMore: StubResponse { StubResponse(status: 204) }
}

extension StreamStyle {
  /// This style with hardly a pause between connections.
  var eager: StreamStyle { with { $0.reconnection.initialDelay = .milliseconds(1) } }
}

/// One connection that stays open, and sends what a test gives it.
final class Feed: Sendable {
  private let pipe: (stream: AsyncStream<Data>, continuation: AsyncStream<Data>.Continuation) = AsyncStream.makeStream()

  deinit { end() }

  var response: StubResponse {
    var response = StubResponse(headers: ["Content-Type": "text/event-stream"])
    response.stream = ResponseStream(unfolding: { [stream = pipe.stream] in await stream.first { _ in true } })
    return response
  }

  func send(_ text: String) { pipe.continuation.yield(Data(text.utf8)) }
  func end() { pipe.continuation.finish() }
}

extension AsyncSequence {
  var collected: [Element] {
    get async throws { try await reduce(into: []) { $0.append($1) } }
  }
}

extension ObjectStore {
  /// Returns once the objects of a type meet a condition.
  func wait<Model: Storable>(for type: Model.Type, until condition: ([Model]) -> Bool) async throws {
    for try await objects in observe(Model.all) where condition(objects) { return }
    throw CancellationError()
  }
}
