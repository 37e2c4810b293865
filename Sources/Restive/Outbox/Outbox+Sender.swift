// Sending without being asked: at launch, when a write is queued here or by another process, after a backoff, when the
// network returns, and when an account signs in.
extension Outbox {
  /// Sends what an earlier run of the app left behind, and looks again when the account changes or others write.
  nonisolated func wake() {
    guard let store = core.store, !store.isReadOnly else { return }
    if policy.sendsAutomatically { followOtherStores(of: store) }
    Task { [weak self] in await self?.followAccount() }
  }

  private func followAccount() {
    unsubscribe = core.client.accounts.observe { [weak self] _ in
      guard self?.policy.sendsAutomatically == true else { return }
      Task { [weak self] in
        if (try? await self?.pendingCount) ?? 0 > 0 { await self?.noteNews() }
      }
    }
  }

  /// Only a write that has just been queued or sent back goes out at once. Were every change a reason to send, two
  /// processes would answer each other's failed attempts with attempts of their own, for ever.
  private nonisolated func followOtherStores(of store: ObjectStore) {
    let commits = store.otherCommits { [weak self] in (try? self?.core.requireOpen()) != nil }
    Task.detached { [weak self] in
      var known: [QueuedWrite] = []
      var followed: Task<Void, Never>?
      for await _ in commits {
        guard let writes = try? await self?.read({ try $0.all() }), writes != known else { continue }
        let dates = Dictionary(known.map { ($0.id, $0.date) }) { first, _ in first }
        known = writes
        let isNews = writes.contains { write in
          write.state == .waiting && (dates[write.id].map { $0 != write.date } ?? (write.failure == nil))
        }
        if isNews {
          await self?.noteNews()
        } else if writes.contains(where: { $0.state == .waiting || $0.state == .sending }) {
          followed = await self?.takeOver(unlessAfter: followed)
        }
      }
    }
  }

  /// Starts a backoff for the writes that another process has tried or unblocked, as that process may end at any
  /// moment.
  ///
  /// If this outbox's sender is running, it may have passed those writes already, so the backoff starts when it ends.
  /// Returns that sender. Given back as `followed`, it is not waited for twice.
  private func takeOver(unlessAfter followed: Task<Void, Never>?) -> Task<Void, Never>? {
    guard let running = sender else {
      scheduleRetry()
      return nil
    }
    guard running != followed else { return running }
    Task.detached { [weak self] in
      await running.value
      await self?.scheduleRetry()
    }
    return running
  }

  func noteNews() {
    hasNews = true
    alarm?.yield()
    startSender(waitingFirst: false)
  }

  /// Takes over what a flush may have left, after a backoff.
  func scheduleRetry() { startSender(waitingFirst: true) }

  private func startSender(waitingFirst: Bool) {
    guard sender == nil, core.store?.isReadOnly == false, (try? core.requireOpen()) != nil,
      policy.sendsAutomatically
    else {
      return
    }
    // Detached, so that it takes nothing from whichever caller happened to start it.
    sender = Task.detached { [weak self, client = core.client, policy] in
      var next: NextRound = waitingFirst ? .afterBackoff : .now
      // These two are about rounds that fail as a whole. A write that fails by itself is in the `RetrySchedule`.
      var failures = 0
      var backoff: Deadline?
      var nextRetry: Deadline?
      // Wait a moment first. A program that queues a create and exits at once would otherwise cut the request short,
      // and leave it in doubt. There is no wait on a `ManualClock`, where it would last until a test moved the clock.
      if let clock = client.configuration.clock as? ContinuousClock { try? await clock.sleep(for: .milliseconds(250)) }
      while !Task.isCancelled {
        let delay = policy.delay(afterEarlierFailures: failures)
        let clock = client.configuration.clock
        switch next {
        case .never: return
        case .now: (failures, backoff, nextRetry) = (0, nil, nil)
        case .atRetry(let due):
          (failures, backoff, nextRetry) = (0, nil, due)
          await Self.wait(until: due, orFor: self?.setAlarm(), client)
        case .afterBackoff:
          let end = backoff ?? Deadline(delay, on: clock)
          await Self.wait(until: end.orEarlier(nextRetry), orFor: self?.setAlarm(), client)
          // A round that comes early, as for a new write, neither starts the backoff again nor doubles it.
          backoff = end.timeLeft > .zero ? end : nil
          if backoff == nil { failures += 1 }
        case .afterPause(let demanded):
          await Self.wait(until: Deadline(max(delay, demanded), on: clock), orFor: nil, client)
          backoff = nil
          failures += 1
        }
        // A retry that is due starts one round. If that fails as a whole, the next must wait for the backoff.
        if let due = nextRetry, due.timeLeft <= .zero { nextRetry = nil }
        if let lifecycle = client.configuration.lifecycle, lifecycle.isOutOfTime.value {
          guard await lifecycle.isOutOfTime.stream().contains(false) else { return }
          self?.retries.withLock { $0 = RetrySchedule() }
          failures = 0
        }
        next = await self?.sendOnce() ?? .never
      }
    }
  }

  private enum NextRound {
    case never
    case now
    /// Writes have failed, and the first of them is due again then.
    case atRetry(Deadline)
    /// The round did not get through, as for want of a connection.
    case afterBackoff
    /// The server is not ready for any write, and may have said for how long.
    case afterPause(atLeast: Duration)
  }

  private func sendOnce() async -> NextRound {
    hasNews = false
    if policy.sendsAutomatically {
      do {
        if let due = try await round(.automatic).run() { return .atRetry(due) }
        if hasNews { return .now }
      } catch let error as ResponseError {
        return .afterPause(atLeast: min(error.response.retryAfter ?? .zero, .seconds(3600)))
      } catch let error as TransportError where error.mayHaveReachedServer {
        return .afterPause(atLeast: .zero)
      } catch is CancellationError where core.client.configuration.lifecycle?.isOutOfTime.value == true {
        // The next round waits for the foreground.
        return .now
      } catch {
        guard (error as? StoreError)?.code == .closed else { return .afterBackoff }
      }
    }
    sender = nil
    return .never
  }

  private func setAlarm() -> AsyncStream<Void> {
    let (stream, continuation) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
    alarm = continuation
    if hasNews { continuation.yield() }
    return stream
  }

  /// Returns when the time is up, the network comes back or the alarm rings.
  private static func wait(until end: Deadline, orFor alarm: AsyncStream<Void>?, _ client: RESTClient) async {
    await withTaskGroup(of: Void.self) { group in
      let before = client.reachability.current
      if let alarm { group.addTask { _ = await alarm.contains { true } } }
      group.addTask { try? await end.wait() }
      group.addTask {
        var last = before
        for await status in client.reachability {
          if status.isWorthRetrying(after: last) { break }
          last = status
        }
      }
      await group.next()
      group.cancelAll()
    }
  }
}
