import Foundation
import RestiveMapping

/// An `Authorization` value as one request used it, and the way to get a better one.
struct Credential: Sendable {
  /// Waits for a renewal later than the value used, and returns whether there is a new value to try.
  /// The timeout ends only this wait, with ``RenewableCredential/TimedOut``.
  typealias Renewal = @Sendable (AuthenticationChallenge, _ timeout: Duration) async throws -> Bool

  var value: String?
  var renew: Renewal?
}

/// An `Authorization` value that any number of refused requests replace with one shared renewal.
final class RenewableCredential: Sendable {
  struct TimedOut: Error, CustomStringConvertible {
    let description: String = "It did not return within the timeout."
    /// Whether the closure has made a request, so that it is a server that is slow.
    let hasMadeRequest: Bool
  }

  private struct State: Sendable, Equatable {
    var value: String?
    /// How many renewals have ended. A request that was sent before the latest takes its outcome.
    var round: Int = 0
    var isRenewing: Bool = false
    var hasMadeRequest: Bool = false
    var outcome: Result<Bool, any Error> = .success(false)

    static func == (left: State, right: State) -> Bool {
      (left.round, left.isRenewing, left.hasMadeRequest) == (right.round, right.isRenewing, right.hasMadeRequest)
    }
  }

  /// Set while a renewal runs, whose own requests must not wait for it.
  @TaskLocal private static var renewing: [RenewableCredential] = []
  /// How long a renewal may take, unless the call that starts it allows more. Ending one can spend a refresh token.
  private static let longestRenewal: Duration = .seconds(120)

  private let state: Broadcast<State>
  private let fetch: @Sendable (AuthenticationChallenge) async throws -> String?

  init(_ value: String?, fetch: @escaping @Sendable (AuthenticationChallenge) async throws -> String?) {
    state = Broadcast(State(value: value))
    self.fetch = fetch
  }

  var credential: Credential {
    let used = state.value
    guard !Self.renewing.contains(where: { $0 === self }) else { return Credential(value: used.value) }
    return Credential(value: used.value) { try await self.renew(after: used.round, challenge: $0, timeout: $1) }
  }

  /// Tells the renewals that the present task works for, if any, that it makes a request.
  static func noteRequest() {
    for renewal in renewing { renewal.state.update { $0.hasMadeRequest = $0.isRenewing } }
  }

  private func renew(after round: Int, challenge: AuthenticationChallenge, timeout: Duration) async throws -> Bool {
    var isFirst = false
    state.update {
      isFirst = $0.round == round && !$0.isRenewing
      if isFirst { $0.isRenewing = true }
    }
    if isFirst { startRenewal(after: round, challenge: challenge, timeout: max(timeout, Self.longestRenewal)) }
    return try await withThrowingTaskGroup(of: Bool.self) { [state] group in
      group.addTask {
        for await state in state.stream() where state.round > round { return try state.outcome.get() }
        throw CancellationError()
      }
      group.addTask {
        try await Task.sleep(for: timeout)
        throw TimedOut(hasMadeRequest: state.value.hasMadeRequest)
      }
      defer { group.cancelAll() }
      return try await group.next() ?? false
    }
  }

  /// Runs in tasks of its own, so that cancelling the request that started it does not fail the others.
  private func startRenewal(after round: Int, challenge: AuthenticationChallenge, timeout: Duration) {
    @Sendable func end(with outcome: Result<String?, any Error>) {
      state.update {
        guard $0.round == round else { return }
        $0 = State(value: (try? outcome.get()) ?? $0.value, round: round + 1, outcome: outcome.map { $0 != nil })
      }
    }
    let renewal = Self.$renewing.withValue(Self.renewing + [self]) {
      CallTicket.outsideBatch { Task { try await fetch(challenge) } }
    }
    let timer = Task {
      try await Task.sleep(for: timeout)
      end(with: .failure(TimedOut(hasMadeRequest: state.value.hasMadeRequest)))
      renewal.cancel()
    }
    Task {
      end(with: await renewal.result)
      timer.cancel()
    }
  }
}

/// The credentials that a provider has given, by origin.
final class ChallengeResponder: Sendable {
  private let provider: @Sendable (AuthenticationChallenge) async throws -> Authentication?
  private let credentials: Locked<[Origin: RenewableCredential]> = Locked([:])

  init(provider: @escaping @Sendable (AuthenticationChallenge) async throws -> Authentication?) {
    self.provider = provider
  }

  func credential(for origin: Origin) -> Credential {
    credentials.withLock { [provider] known in
      let renewable =
        known[origin]
        ?? RenewableCredential(nil) { try await provider($0)?.credential(for: origin, home: origin)?.value }
      known[origin] = renewable
      return renewable
    }.credential
  }
}
