import RestiveMapping

/// How a write transaction ends.
package struct WriteOptions: OptionSet, Sendable {
  package let rawValue: UInt8

  package init(rawValue: UInt8) { self.rawValue = rawValue }

  /// The body's result is returned, but its writes are undone.
  package static let rollsBack: WriteOptions = WriteOptions(rawValue: 1)
  /// The commit is synced to disk before the call returns, and so survives a loss of power.
  package static let durable: WriteOptions = WriteOptions(rawValue: 2)
}

/// A caller's read or write, whatever its result.
protocol AnyStoreJob: AnyObject, Sendable {
  var options: WriteOptions { get }
  var isCancelled: Bool { get }
  /// Claims the job. Returns false if it was cancelled while it waited, and so has ended already.
  func start() -> Bool
  func run(in transaction: StoreTransaction) throws
  /// Resumes the caller, with the result of `run` unless there is an error.
  func finish(_ error: (any Error)?)
}

final class StoreJob<Value: Sendable>: AnyStoreJob {
  private struct State {
    var caller: CheckedContinuation<Value, any Error>?
    var result: Result<Value, any Error> = .failure(CancellationError())
    var isStarted: Bool = false
    var isCancelled: Bool = false
  }

  let options: WriteOptions
  private let body: @Sendable (StoreTransaction) throws -> Value
  private let state: Locked<State> = Locked(State())

  init(options: WriteOptions = [], body: @escaping @Sendable (StoreTransaction) throws -> Value) {
    self.options = options
    self.body = body
  }

  /// Hands the job to `submit` and waits for its end. Cancellation ends a waiting job at once.
  func value(submit: (any AnyStoreJob) -> Void) async throws -> Value {
    try await withTaskCancellationHandler {
      try await withCheckedThrowingContinuation { caller in
        let isCancelled = state.withLock { state in
          if !state.isCancelled { state.caller = caller }
          return state.isCancelled
        }
        if isCancelled { caller.resume(throwing: CancellationError()) } else { submit(self) }
      }
    } onCancel: {
      let caller = state.withLock { state in
        state.isCancelled = true
        return state.isStarted ? nil : state.caller.take()
      }
      caller?.resume(throwing: CancellationError())
    }
  }

  var isCancelled: Bool { state.withLock { $0.isCancelled } }

  func start() -> Bool {
    state.withLock { state in
      state.isStarted = !state.isCancelled
      return state.isStarted
    }
  }

  func run(in transaction: StoreTransaction) throws {
    let value = try transaction.perform(body)
    state.withLock { $0.result = .success(value) }
  }

  func finish(_ error: (any Error)?) {
    let (caller, result) = state.withLock { ($0.caller.take(), $0.result) }
    caller?.resume(with: error.map(Result.failure) ?? result)
  }
}
