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
    guard sender == nil, pipeline.store != nil, (try? pipeline.requireOpen()) != nil, policy.sendsAutomatically else {
      return
    }
    // Detached, so that it takes nothing from whichever caller happened to start it.
    sender = Task.detached { [weak self, client = pipeline.client, backoff = policy.initialDelay] in
      var (pause, failures): (Pause?, Int) = (waitingFirst ? Pause() : nil, 0)
      // A program that is about to exit would leave a create in doubt, if that had only just left.
      try? await Task.sleep(for: .milliseconds(250))
      while !Task.isCancelled {
        var resting: Set<Int64> = []
        if let pause, let alarm = await self?.setAlarm() {
          let delay = max(min(backoff * (1 << min(failures, 20)), .seconds(300)), pause.demanded ?? .zero)
          // A new write goes out at once, but does not spend the attempts of those that are waiting out a failure.
          if await Self.wait(delay, orFor: pause.demanded == nil ? alarm : nil, client) {
            resting = pause.resting
          } else {
            failures += 1
          }
        }
        guard let next = await self?.sendOnce(resting: resting) else { return }
        pause = next
        if pause == nil { failures = 0 }
      }
    }
  }

  /// Why the sender waits.
  private struct Pause {
    /// The writes that failed, and will be tried again.
    var resting: Set<Int64> = []
    /// Set when the server is not ready for any write, to the time that it asked for.
    var demanded: Duration?
  }

  /// Returns `nil` when all is done, and otherwise any pause to make before the next round.
  private func sendOnce(resting: Set<Int64>) async -> Pause?? {
    hasNews = false
    if policy.sendsAutomatically {
      do {
        let resting = try await round().run(resting: resting)
        guard resting.isEmpty else { return Pause(resting: resting) }
      } catch let error as StoreError where error.code == .closed {
        sender = nil
        return .none
      } catch let error as ResponseError {
        return Pause(demanded: min(error.response.retryAfter ?? .zero, .seconds(3600)))
      } catch {
        return Pause(demanded: (error as? TransportError)?.mayHaveReachedServer == true ? .zero : nil)
      }
      if hasNews { return .some(nil) }
    }
    sender = nil
    return .none
  }

  private func setAlarm() -> AsyncStream<Void> {
    let (stream, continuation) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
    alarm = continuation
    if hasNews { continuation.yield() }
    return stream
  }

  /// Returns when the time is up, the network comes back or the alarm rings, and whether it was the alarm.
  private static func wait(_ duration: Duration, orFor alarm: AsyncStream<Void>?, _ client: RESTClient) async -> Bool {
    await withTaskGroup(of: Bool.self) { group in
      let (clock, before) = (client.configuration.clock, client.reachability.current)
      if let alarm { group.addTask { await alarm.contains { true } } }
      group.addTask {
        try? await clock.sleep(for: duration)
        return false
      }
      group.addTask {
        var last = before
        for await status in client.reachability {
          if status.link != .offline, status.link != last.link || (status.isReachable && !last.isReachable) { break }
          last = status
        }
        return false
      }
      defer { group.cancelAll() }
      return await group.next() == true
    }
  }
}
