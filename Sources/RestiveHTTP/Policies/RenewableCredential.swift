import Foundation
import RestiveMapping

/// An `Authorization` value as one request used it, and the way to get a better one.
struct Credential: Sendable {
  /// Waits for a renewal later than the value used, and returns whether there is a new value to try.
  typealias Renewal = @Sendable (AuthenticationChallenge, _ timeout: Duration) async throws -> Bool

  var value: String?
  var renew: Renewal?
}

/// An `Authorization` value that any number of refused requests replace with one shared renewal.
final class RenewableCredential: Sendable {
  struct TimedOut: Error, CustomStringConvertible {
    let description: String = "It did not return within the timeout."
  }

  private struct State: Sendable, Equatable {
    var value: String?
    /// How many renewals have ended. A request that was sent before the latest takes its outcome.
    var round: Int = 0
    var isRenewing: Bool = false
    var outcome: Result<Bool, any Error> = .success(false)

    static func == (left: State, right: State) -> Bool {
      (left.round, left.isRenewing) == (right.round, right.isRenewing)
    }
  }

  /// Set while a renewal runs, whose own requests must not wait for it.
  @TaskLocal private static var renewing: [ObjectIdentifier] = []

  private let state: Broadcast<State>
  private let fetch: @Sendable (AuthenticationChallenge) async throws -> String?

  init(_ value: String?, fetch: @escaping @Sendable (AuthenticationChallenge) async throws -> String?) {
    state = Broadcast(State(value: value))
    self.fetch = fetch
  }

  var credential: Credential {
    let used = state.value
    guard !Self.renewing.contains(ObjectIdentifier(self)) else { return Credential(value: used.value) }
    return Credential(value: used.value) { try await self.renew(after: used.round, challenge: $0, timeout: $1) }
  }

  private func renew(after round: Int, challenge: AuthenticationChallenge, timeout: Duration) async throws -> Bool {
    var isFirst = false
    state.update {
      isFirst = $0.round == round && !$0.isRenewing
      if isFirst { $0.isRenewing = true }
    }
    if isFirst { startRenewal(after: round, challenge: challenge, timeout: timeout) }
    for await state in state.stream() where state.round > round { return try state.outcome.get() }
    throw CancellationError()
  }

  /// Runs in tasks of its own, so that cancelling the request that started it does not fail the others.
  private func startRenewal(after round: Int, challenge: AuthenticationChallenge, timeout: Duration) {
    @Sendable func end(with outcome: Result<String?, any Error>) {
      state.update {
        guard $0.round == round else { return }
        $0 = State(value: (try? outcome.get()) ?? $0.value, round: round + 1, outcome: outcome.map { $0 != nil })
      }
    }
    let renewal = Self.$renewing.withValue(Self.renewing + [ObjectIdentifier(self)]) {
      CallTicket.outsideBatch { Task { try await fetch(challenge) } }
    }
    let timer = Task {
      try await Task.sleep(for: timeout)
      end(with: .failure(TimedOut()))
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
