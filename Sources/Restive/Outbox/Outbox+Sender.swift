// Sending without being asked: at launch, when a write is queued, after a backoff, and when the network returns.
extension Outbox {
  /// Sends what an earlier run of the app left behind.
  nonisolated func wake() {
    guard pipeline.store != nil, policy.sendsAutomatically else { return }
    Task { [weak self] in
      if (try? await self?.pendingCount) ?? 0 > 0 { await self?.noteNews() }
    }
  }

  func noteNews() {
    hasNews = true
    alarm?.yield()
    startSender(waitingFirst: false)
  }

  /// Takes over what a flush may have left, after a backoff.
  func scheduleRetry() { startSender(waitingFirst: true) }

  private func startSender(waitingFirst: Bool) {
    guard sender == nil, pipeline.store != nil, policy.sendsAutomatically else { return }
    sender = Task { [weak self, client = pipeline.client, backoff = policy.backoff] in
      var failures = waitingFirst ? 1 : 0
      while !Task.isCancelled {
        if failures > 0, let alarm = await self?.setAlarm() {
          await Self.wait(min(backoff * (1 << min(failures - 1, 20)), .seconds(300)), or: alarm, client)
        }
        switch await self?.sendOnce() {
        case .retryLater: failures += 1
        case .goOn: failures = 0
        case .done, nil: return
        }
      }
    }
  }

  private enum NextStep { case goOn, retryLater, done }

  private func sendOnce() async -> NextStep {
    hasNews = false
    if policy.sendsAutomatically {
      let isSettled = try? await round().run()
      guard isSettled == true else { return .retryLater }
      if hasNews { return .goOn }
    }
    sender = nil
    return .done
  }

  private func setAlarm() -> AsyncStream<Void> {
    let (stream, continuation) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
    alarm = continuation
    if hasNews { continuation.yield() }
    return stream
  }

  /// Returns when the time is up, the alarm rings or the network comes back.
  private static func wait(_ duration: Duration, or alarm: AsyncStream<Void>, _ client: RESTClient) async {
    await withTaskGroup(of: Void.self) { group in
      let (clock, before) = (client.configuration.clock, client.reachability.current)
      group.addTask { try? await clock.sleep(for: duration) }
      group.addTask { for await _ in alarm { return } }
      group.addTask {
        var last = before
        for await status in client.reachability {
          if status.link != .offline, status.link != last.link || (status.isReachable && !last.isReachable) { return }
          last = status
        }
      }
      await group.next()
      group.cancelAll()
    }
  }
}
