import Foundation
import Restive
import Testing

/// The outbox against servers written by others. `.ci/interop` starts them and runs these.
@Suite(.timeLimit(.minutes(10))) enum OutboxInteropTests {
  static func setting(_ name: String) -> String? { ProcessInfo.processInfo.environment[name] }

  static func url(_ name: String) throws -> URL { try #require(setting(name).flatMap { URL(string: $0) }) }

  /// The three ways out of a conflict, for a test in which mine is "mine" and theirs is "theirs".
  enum Choice: String, CaseIterable {
    case mine, theirs, merged

    func apply<Model: Storable>(
      to write: QueuedWrite, in outbox: Outbox, at property: WritableKeyPath<Model, String> & Sendable
    ) async throws {
      switch self {
      case .mine: try await outbox.resolve(write, .resend)
      case .theirs: try await outbox.resolve(write, .discard)
      case .merged: try await outbox.amend(write, as: Model.self) { $0[keyPath: property] = rawValue }
      }
    }
  }
}
