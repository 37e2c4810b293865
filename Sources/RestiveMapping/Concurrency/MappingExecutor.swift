import Foundation

/// The threads on which payloads are parsed and mapped, so that this work never holds up the cooperative pool. Only a small
/// answer to a lone request goes without them.
///
/// Threads start on demand, up to one for each core, and end when they have been idle for a few seconds.
///
/// Unchecked invariant: every variable is touched only while `condition` is locked.
package final class MappingExecutor: SerialExecutor, @unchecked Sendable {
  /// Moves a task onto the threads, as a task executor would from iOS 18 on. Its calls run side by side, although the
  /// executor is declared serial. That is safe only because the actor has no state to protect, so give it none.
  private actor Entrance {
    nonisolated let executor: MappingExecutor = MappingExecutor()
    nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

    func run<Value: Sendable>(_ body: @Sendable () throws -> Value) throws -> Value { try body() }
  }

  private static let entrance: Entrance = Entrance()

  private let width: Int = max(2, ProcessInfo.processInfo.activeProcessorCount)
  private let condition: NSCondition = NSCondition()
  private var incoming: [UnownedJob] = []
  /// The oldest jobs, in reverse.
  private var outgoing: [UnownedJob] = []
  private var threads: Int = 0
  private var idleThreads: Int = 0

  /// Runs `body` on a mapping thread, within the caller's task.
  package static func run<Value: Sendable>(_ body: @Sendable () throws -> Value) async throws -> Value {
    try await entrance.run(body)
  }

  package func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    condition.lock()
    incoming.append(job)
    let needsThread = incoming.count + outgoing.count > idleThreads && threads < width
    if needsThread { threads += 1 }
    condition.unlock()
    condition.signal()
    if needsThread {
      DedicatedThread.start(name: "Restive.mapping") {
        while let job = self.nextJob() {
          releasingTemporaries { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
        }
      }
    }
  }

  /// Returns `nil` when the calling thread should end.
  private func nextJob() -> UnownedJob? {
    condition.lock()
    defer { condition.unlock() }
    while incoming.isEmpty, outgoing.isEmpty {
      idleThreads += 1
      let wasWoken = condition.wait(until: Date(timeIntervalSinceNow: 5))
      idleThreads -= 1
      if !wasWoken, incoming.isEmpty, outgoing.isEmpty {
        threads -= 1
        return nil
      }
    }
    if outgoing.isEmpty {
      swap(&incoming, &outgoing)
      outgoing.reverse()
    }
    return outgoing.removeLast()
  }
}
