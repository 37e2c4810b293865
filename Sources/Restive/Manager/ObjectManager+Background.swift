extension ObjectManager {
  /// Suspends the store each time that the app enters the background, and resumes it when the app is back. Call this
  /// once if the store is in an app group. It holds until the manager is closed or released.
  ///
  /// An outbox that sends automatically first sends what it can in the time that the system gives. Work that the system
  /// starts in the background goes between the store's `resume()` and `suspend()`.
  ///
  /// - Throws: ``RouteError`` if the manager has no store, or its client no ``AppLifecycle``.
  public func suspendStoreInBackground() throws {
    try pipeline.requireOpen()
    let store = try pipeline.requireStore(for: "Suspending the store")
    guard let lifecycle = client.configuration.lifecycle else {
      throw RouteError.misconfigured(
        "Suspending the store needs a lifecycle. Set the client's configuration.lifecycle.")
    }
    let isWanted = Locked(true)
    let unsubscribe = lifecycle.onChange { [weak outbox] isInBackground in
      guard let outbox else { return }
      guard isInBackground else { return outbox.resume(store) }
      Task.detached {
        await outbox.suspend(store, in: lifecycle) { lifecycle.isInBackground.value && isWanted.withLock { $0 } }
      }
    }
    let end: @Sendable () -> Void = {
      unsubscribe()
      isWanted.withLock { $0 = false }
      store.resume()
    }
    endSuspending.withLock { exchange(&$0, with: end) }?()
  }
}

extension Outbox {
  fileprivate nonisolated func suspend(_ store: ObjectStore, in lifecycle: AppLifecycle, while isWanted: () -> Bool)
    async
  {
    let interruption = Interruption()
    try? await lifecycle.withTime(orElse: interruption.trigger) {
      // What cannot be sent now stays queued.
      if policy.sendsAutomatically, !lifecycle.isOutOfTime.value {
        _ = try? await interruption.run { try await self.flush() }
      }
      if isWanted() { await store.suspend() }
      // The app may have come back just before the suspension began.
      if !isWanted() { resume(store) }
    }
  }

  fileprivate nonisolated func resume(_ store: ObjectStore) {
    store.resume()
    Task.detached { await self.noteNews() }
  }
}
