import Foundation

/// The threads on which payloads are parsed and mapped, so that this work never holds up the cooperative pool.
///
/// Threads start on demand, up to one for each core, and end when they have been idle for a few seconds.
///
/// Unchecked invariant: every variable is touched only while `condition` is locked.
package final class MappingExecutor: TaskExecutor, @unchecked Sendable {
  private static let shared: MappingExecutor = MappingExecutor()

  private let width: Int = max(2, ProcessInfo.processInfo.activeProcessorCount)
  private let condition: NSCondition = NSCondition()
  private var incoming: [UnownedJob] = []
  /// The oldest jobs, in reverse.
  private var outgoing: [UnownedJob] = []
  private var threads: Int = 0
  private var idleThreads: Int = 0

  /// Runs `body` on a mapping thread, within the caller's task.
  package static func run<Value: Sendable>(_ body: @Sendable () throws -> Value) async throws -> Value {
    try await withTaskExecutorPreference(shared, isolation: nil) { try await hop(body) }
  }

  private static func hop<Value: Sendable>(_ body: @Sendable () throws -> Value) async throws -> Value {
    try body()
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
        while let job = self.nextJob() { job.runSynchronously(on: self.asUnownedTaskExecutor()) }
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
