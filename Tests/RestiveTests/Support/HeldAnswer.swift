import Restive
import RestiveTesting

extension Fixture {
  /// Starts a call, runs `meanwhile` once its request has arrived, and only then lets `reply` go.
  @discardableResult
  func answeringLate<Value: Sendable>(
    _ method: HTTPMethod, _ path: PathPattern, _ reply: StubResponse,
    to call: @escaping @Sendable () async throws -> Value, meanwhile: () async throws -> Void
  ) async throws -> Value {
    let (arrived, released) = (Gate(), Gate())
    server.on(method, path) { _ in
      await arrived.open()
      await released.wait()
      return reply
    }
    let task = Task { try await call() }
    await arrived.wait()
    let interruption = await Result(awaiting: meanwhile)
    await released.open()
    try interruption.get()
    return try await task.value
  }

  /// Loads a value that the server gives at once.
  @discardableResult
  func receive<Value: Mappable>(_ type: Value.Type, _ json: String, from path: String = "now") async throws -> Value {
    server.on(.get, PathPattern("/\(path)"), reply: .json(json))
    return try await manager.load(type, from: "\(raw: path)")
  }

  /// Loads a value whose answer comes only after `meanwhile`.
  @discardableResult
  func receiveLate<Value: Mappable>(_ type: Value.Type, _ json: String, meanwhile: () async throws -> Void) async throws
    -> Value
  {
    try await answeringLate(
      .get, "/late", .json(json), to: { try await self.manager.load(type, from: "late") }, meanwhile: meanwhile)
  }
}
