#if os(Linux)
  import CRestiveCurl
  import Foundation

  import RestiveMapping

  /// Runs one multi handle on a thread of its own, and takes commands from any other.
  ///
  /// Sendable because other threads touch only the locked inbox and `curl_multi_wakeup`, which libcurl allows. All
  /// else belongs to the engine's thread, which keeps the engine alive until it ends.
  final class CurlEngine: @unchecked Sendable {
    enum Command: Sendable {
      case start(TransferChannel)
      case demand(TransferChannel.Demand, TransferChannel)
      case shutDown
    }

    private struct Inbox {
      var commands: [Command] = []
      var isAsleep: Bool = false
    }

    /// Set up once, because before version 7.84 two threads must not do so at the same time.
    private static let isLibraryReady: Bool = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK
    private static let maxIdle: Int = 128
    private static let longestSleep: Duration = .seconds(60)

    private let multi: OpaquePointer
    private let inbox: Locked<Inbox> = Locked(Inbox())
    private var transfers: [OpaquePointer: CurlTransfer] = [:]
    private var handles: [ObjectIdentifier: OpaquePointer] = [:]
    private var spareHandles: [OpaquePointer] = []
    private var isShuttingDown: Bool = false

    init?() {
      guard Self.isLibraryReady, let multi = curl_multi_init() else { return nil }
      self.multi = multi
      guard restive_multi_set_long(multi, CURLMOPT_MAXCONNECTS, Self.maxIdle) == 0 else { return nil }
      DedicatedThread.start(name: "restive.curl") { self.run() }
    }

    deinit {
      spareHandles.forEach(curl_easy_cleanup)
      curl_multi_cleanup(multi)
    }

    func post(_ command: Command) {
      let wasAsleep = inbox.withLock {
        $0.commands.append(command)
        return exchange(&$0.isAsleep, with: false)
      }
      if wasAsleep { curl_multi_wakeup(multi) }
    }

    private func run() {
      // With some versions of libcurl, writing to a closed TLS connection raises SIGPIPE, which would end the process.
      var signals = sigset_t()
      sigaddset(&signals, SIGPIPE)
      pthread_sigmask(SIG_BLOCK, &signals, nil)

      var commands: [Command] = []
      var count: Int32 = 0
      while true {
        inbox.withLock {
          $0.isAsleep = false
          swap(&$0.commands, &commands)
        }
        commands.forEach(obey)
        commands.removeAll(keepingCapacity: true)
        if curl_multi_perform(multi, &count) != 0 { abandonTransfers() }
        while let message = curl_multi_info_read(multi, &count)?.pointee {
          guard message.msg == CURLMSG_DONE, let transfer = transfers[message.easy_handle] else { continue }
          end(transfer, with: transfer.outcome(of: message.data.result))
        }
        let timeLeft = flushAndExpire()
        if transfers.isEmpty, !isShuttingDown { linger() }
        let isIdle = inbox.withLock {
          $0.isAsleep = $0.commands.isEmpty
          return $0.isAsleep
        }
        guard isIdle else { continue }
        if isShuttingDown, transfers.isEmpty { return }
        curl_multi_poll(multi, nil, 0, Int32(timeLeft / .milliseconds(1)) + 1, nil)
      }
    }

    /// Stays awake for a moment. A caller's next request often follows at once, and waking a thread takes longer.
    private func linger() {
      let end = ContinuousClock.now + .microseconds(80)
      while inbox.withLock({ $0.commands.isEmpty }), ContinuousClock.now < end { sched_yield() }
    }

    private func obey(_ command: Command) {
      switch command {
      case .shutDown: isShuttingDown = true
      case .start(let channel): start(channel)
      case .demand(let demand, let channel):
        guard let handle = handles[ObjectIdentifier(channel)], let transfer = transfers[handle] else { return }
        guard demand == .resume else { return end(transfer, with: .failure(CancellationError())) }
        let result = curl_easy_pause(handle, CURLPAUSE_CONT)
        if result != CURLE_OK { end(transfer, with: transfer.outcome(of: result)) }
      }
    }

    private func start(_ channel: TransferChannel) {
      let unavailable = { channel.failure(.other, "libcurl could not start a transfer", sent: false) }
      guard let handle = spareHandles.popLast() ?? curl_easy_init() else {
        return channel.finish(.failure(unavailable()))
      }
      let transfer = CurlTransfer(handle: handle, channel: channel)
      transfers[handle] = transfer
      handles[ObjectIdentifier(channel)] = handle
      do {
        try transfer.configure()
        guard curl_multi_add_handle(multi, handle) == 0 else { throw unavailable() }
      } catch {
        end(transfer, with: .failure(error))
      }
    }

    /// After an error of the multi handle itself, such as a lack of memory, none of its transfers may go on.
    private func abandonTransfers() {
      for transfer in transfers.values {
        end(transfer, with: .failure(transfer.channel.failure(.other, "libcurl failed", sent: transfer.hasBeenSent)))
      }
    }

    /// Wakes the readers that have news, ends what is overdue, and returns the time until the next deadline.
    private func flushAndExpire() -> Duration {
      let now = ContinuousClock.now
      var soonest = Self.longestSleep
      for transfer in transfers.values {
        transfer.flush()
        let left = transfer.channel.timeLeft(at: now)
        if left > .zero {
          soonest = min(soonest, left)
        } else {
          end(transfer, with: .failure(transfer.channel.timeoutFailure(sent: transfer.hasBeenSent)))
        }
      }
      return soonest
    }

    private func end(_ transfer: CurlTransfer, with outcome: Result<Void, any Error>) {
      transfer.channel.finish(outcome)
      // The handle points at the transfer and its buffers until it has been reset.
      withExtendedLifetime(transfer) {
        curl_multi_remove_handle(multi, transfer.handle)
        curl_easy_reset(transfer.handle)
      }
      transfers[transfer.handle] = nil
      handles[ObjectIdentifier(transfer.channel)] = nil
      // A handle that was stopped may keep state, such as a pause, through a reset.
      if case .success = outcome, spareHandles.count < Self.maxIdle {
        spareHandles.append(transfer.handle)
      } else {
        curl_easy_cleanup(transfer.handle)
      }
    }
  }
#endif
