import RestiveMapping

/// Wakes the observers whose rows a commit has touched.
final class ObserverHub: Sendable {
  /// One observer's place in the hub, given up when it is released.
  final class Subscription: Sendable {
    private let hub: ObserverHub
    private var id: ObjectIdentifier { ObjectIdentifier(self) }

    init(to hub: ObserverHub) { self.hub = hub }

    deinit { hub.observers.withLock { $0[id] = nil } }

    /// Until `watch`, every commit counts, since it is not yet known which rows the read will depend on.
    func willRead() { hub.observers.withLock { $0[id] = Observer() } }

    func watch(_ rows: RowSelection) { hub.observers.withLock { $0[id]?.rows = rows } }

    /// Returns when a watched row has been written, or the task is cancelled.
    func change() async {
      await withTaskCancellationHandler {
        await withCheckedContinuation { waiter in
          let isDue = hub.observers.withLock { observers in
            guard observers[id]?.isDue == false else { return true }
            observers[id]?.waiter = waiter
            return false
          }
          if isDue { waiter.resume() }
        }
      } onCancel: {
        hub.observers.withLock { $0[id]?.wake() }?.resume()
      }
    }
  }

  private struct Observer {
    var rows: RowSelection?
    var isDue: Bool = false
    var waiter: CheckedContinuation<Void, Never>?

    mutating func wake() -> CheckedContinuation<Void, Never>? {
      isDue = true
      return waiter.take()
    }
  }

  private let observers: Locked<[ObjectIdentifier: Observer]> = Locked([:])

  var isEmpty: Bool { observers.withLock { $0.isEmpty } }

  /// `nil` stands for every row.
  func notify(_ written: RowSelection?) {
    guard written?.isEmpty != true else { return }
    let waiters = observers.withLock { observers in
      var waiters: [CheckedContinuation<Void, Never>] = []
      var index = observers.startIndex
      while index != observers.endIndex {
        let isTouched = written.flatMap { observers.values[index].rows?.overlaps($0) } ?? true
        if isTouched, let waiter = observers.values[index].wake() { waiters.append(waiter) }
        index = observers.index(after: index)
      }
      return waiters
    }
    for waiter in waiters { waiter.resume() }
  }
}
