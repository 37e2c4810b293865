import Dispatch
import RestiveMapping

/// A thread for one task and one actor, which may block on a socket there.
///
/// Where the system has task executors, the async functions that the actor calls stay on the thread too.
final class ThreadExecutor: SerialExecutor {
  /// The jobs to run, or `nil` once the thread has ended.
  private let jobs: Locked<[UnownedJob]?> = Locked([])
  private let signal: DispatchSemaphore = DispatchSemaphore(value: 0)

  static func run(_ operation: @escaping @Sendable (ThreadExecutor) async -> Void) -> Task<Void, Never> {
    let executor = ThreadExecutor()
    DedicatedThread.start(name: "restive.server") { executor.work() }
    let body: @Sendable () async -> Void = {
      await operation(executor)
      executor.finish()
    }
    guard #available(macOS 15, iOS 18, tvOS 18, watchOS 11, visionOS 2, *) else {
      return Task.detached(operation: body)
    }
    return Task.detached(executorPreference: executor, operation: body)
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    let isTaken = jobs.withLock { $0?.append(job) != nil }
    guard isTaken else { return DispatchQueue.global().async { self.run(job) } }
    signal.signal()
  }

  private func work() {
    while true {
      signal.wait()
      guard let job = jobs.withLock({ $0?.removeFirst() }) else { return }
      run(job)
    }
  }

  private func run(_ job: UnownedJob) {
    if #available(macOS 15, iOS 18, tvOS 18, watchOS 11, visionOS 2, *) {
      job.runSynchronously(isolatedTo: asUnownedSerialExecutor(), taskExecutor: asUnownedTaskExecutor())
    } else {
      job.runSynchronously(on: asUnownedSerialExecutor())
    }
  }

  private func finish() {
    for job in jobs.withLock({ $0.take() }) ?? [] { enqueue(ExecutorJob(job)) }
    signal.signal()
  }
}

@available(macOS 15, iOS 18, tvOS 18, watchOS 11, visionOS 2, *)
extension ThreadExecutor: TaskExecutor {}
