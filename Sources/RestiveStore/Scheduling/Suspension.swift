import RestiveMapping

/// Whether a store is suspended, and the holders of named locks that it has to wait for first.
final class Suspension: Sendable {
  private enum Phase {
    case running
    /// No named lock is given out, but those who hold one may still write.
    case draining
    case suspended
  }

  private struct State {
    var phase: Phase = .running
    /// What tells each holder to stop.
    var holders: [Int: @Sendable () -> Void] = [:]
    var lastID: Int = 0
    var waiters: [CheckedContinuation<Void, Never>] = []
  }

  private let state: Locked<State> = Locked(State())

  var isSuspended: Bool { state.withLock { $0.phase == .suspended } }

  /// Runs `body`, which takes a named lock. `stop` is called if a suspension begins meanwhile.
  func holding<Value>(until stop: @escaping @Sendable () -> Void, _ body: () async throws -> Value) async throws
    -> Value
  {
    let id = try state.withLock { state throws(StoreError) in
      guard state.phase == .running else { throw .suspended }
      state.lastID += 1
      state.holders[state.lastID] = stop
      return state.lastID
    }
    defer { update { $0.holders[id] = nil } }
    return try await body()
  }

  /// Tells the holders to stop, and returns when they have, or on ``resume()``.
  func drain(isolation: isolated (any Actor)? = #isolation) async {
    let holders = state.withLock {
      if $0.phase == .running { $0.phase = .draining }
      return $0.holders.values
    }
    for stop in holders { stop() }
    await withCheckedContinuation { waiter in update { $0.waiters.append(waiter) } }
  }

  /// Ends the draining, unless the store was resumed meanwhile.
  func complete() { update { if $0.phase == .draining, $0.holders.isEmpty { $0.phase = .suspended } } }

  func resume() { update { $0.phase = .running } }

  private func update(_ change: (inout State) -> Void) {
    let waiters = state.withLock {
      change(&$0)
      return $0.holders.isEmpty || $0.phase == .running ? exchange(&$0.waiters, with: []) : []
    }
    for waiter in waiters { waiter.resume() }
  }
}
