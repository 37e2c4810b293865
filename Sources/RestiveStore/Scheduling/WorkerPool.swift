import Foundation
import RestiveMapping

/// Threads that may block on SQLite, so that the cooperative pool never does. They start on demand, up to `width`.
/// With a width of one, it is a serial executor.
///
/// Unchecked invariant: every variable is touched only while `condition` is locked.
final class WorkerPool: SerialExecutor, @unchecked Sendable {
  private let name: String
  private let width: Int
  private let condition: NSCondition = NSCondition()
  private var tasks: ArraySlice<@Sendable () -> Void> = []
  private var threads: [pthread_t] = []
  private var threadCount: Int = 0
  private var idleCount: Int = 0
  private var isClosed: Bool = false

  init(name: String, width: Int) {
    self.name = name
    self.width = width
  }

  func submit(_ task: @escaping @Sendable () -> Void) {
    let needsThread = condition.withLock {
      tasks.append(task)
      guard tasks.count > idleCount, threadCount < width else { return false }
      threadCount += 1
      return true
    }
    condition.signal()
    if needsThread { DedicatedThread.start(name: name) { self.work() } }
  }

  /// Lets the threads end once they have nothing left to do.
  func close() {
    condition.withLock { isClosed = true }
    condition.broadcast()
  }

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    submit { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }

  /// Whether the caller is running on one of the threads.
  var isCurrent: Bool { condition.withLock { threads.contains { pthread_equal($0, pthread_self()) != 0 } } }

  private func work() {
    condition.withLock { threads.append(pthread_self()) }
    while releasingTemporaries(runNextTask) {}
  }

  private func runNextTask() -> Bool {
    let task = condition.withLock { () -> (@Sendable () -> Void)? in
      idleCount += 1
      while tasks.isEmpty, !isClosed { condition.wait() }
      idleCount -= 1
      guard let task = tasks.first else { return nil }
      // A slice keeps what it has dropped, and a task may hold the store.
      tasks[tasks.startIndex] = {}
      tasks.removeFirst()
      return task
    }
    task?()
    return task != nil
  }
}
