import Foundation

/// Threads outside the cooperative pool, with a stack that holds the deepest payload we accept.
package enum DedicatedThread {
  package static func start(name: String, _ body: @escaping @Sendable () -> Void) {
    let thread = Thread(block: body)
    thread.name = name
    thread.stackSize = 8 << 20
    thread.qualityOfService = .userInitiated
    thread.start()
  }

  /// Runs `body` in place or, if it recurses through more levels than a 512 KB stack surely holds, on a thread.
  static func withStack<Value>(forDepth depth: Int, _ body: @escaping () throws -> Value) throws -> Value {
    guard depth > 48 else { return try body() }
    // Unsafe invariant: the caller is blocked while the thread runs, so the two never touch these at once.
    nonisolated(unsafe) let work = body
    nonisolated(unsafe) var result: Result<Value, any Error> = .failure(CancellationError())
    let done = DispatchSemaphore(value: 0)
    start(name: "Restive.deep") {
      result = Result(catching: work)
      done.signal()
    }
    done.wait()
    return try result.get()
  }
}
