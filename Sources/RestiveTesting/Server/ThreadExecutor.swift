import Dispatch
import RestiveMapping

/// Runs one task on a thread of its own, where it may block on a socket and still call async handlers directly.
final class ThreadExecutor: TaskExecutor {
  /// The jobs to run, or `nil` once the thread has ended.
  private let jobs: Locked<[UnownedJob]?> = Locked([])
  private let signal: DispatchSemaphore = DispatchSemaphore(value: 0)

  static func run(_ operation: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
    let executor = ThreadExecutor()
    DedicatedThread.start(name: "restive.server") { executor.work() }
    return Task.detached(executorPreference: executor) {
      await operation()
      executor.finish()
    }
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    let isTaken = jobs.withLock { $0?.append(job) != nil }
    guard isTaken else { return globalConcurrentExecutor.enqueue(ExecutorJob(job)) }
    signal.signal()
  }

  private func work() {
    while true {
      signal.wait()
      guard let job = jobs.withLock({ $0?.removeFirst() }) else { return }
      job.runSynchronously(on: asUnownedTaskExecutor())
    }
  }

  private func finish() {
    for job in jobs.withLock({ $0.take() }) ?? [] { globalConcurrentExecutor.enqueue(ExecutorJob(job)) }
    signal.signal()
  }
}
