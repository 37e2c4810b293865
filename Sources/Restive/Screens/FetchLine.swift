/// Runs one fetch at a time, in the order in which they come.
actor FetchLine {
  /// Ends when the fetch that came last has ended.
  private var last: AsyncStream<Never>?

  func inTurn<Value: Sendable>(_ fetch: @Sendable () async throws -> Value) async throws -> Value {
    let (own, end) = AsyncStream<Never>.makeStream()
    defer { end.finish() }
    if let before = exchange(&last, with: own) { for await _ in before {} }
    try Task.checkCancellation()
    return try await fetch()
  }
}
