import Restive
import Testing

/// Runs each test on the platform's own transport and, where that is another, again on URLSession.
struct EachTransport: SuiteTrait, TestTrait, TestScoping {
  @TaskLocal private static var usesURLSession: Bool = false

  /// What the running test's clients are to use; `nil` for the default.
  static var transport: (any Transport)? { usesURLSession ? URLSessionTransport() : nil }

  var isRecursive: Bool { true }

  func provideScope(for test: Test, testCase: Test.Case?, performing function: @Sendable () async throws -> Void)
    async throws
  {
    try await function()
    #if os(Linux)
      try await Self.$usesURLSession.withValue(true, operation: function)
    #endif
  }
}

extension SuiteTrait where Self == EachTransport {
  static var onEachTransport: EachTransport { EachTransport() }
}
