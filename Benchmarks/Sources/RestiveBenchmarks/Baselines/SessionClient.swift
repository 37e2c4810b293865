import Foundation

#if canImport(FoundationNetworking)
  import FoundationNetworking
#endif

/// URLSession and JSONDecoder, with one session whose connections are reused, and no cache to slow it.
final class SessionClient: Sendable {
  private let session: URLSession
  private let baseURL: URL
  private let decoder: JSONDecoder = .baseline()

  init(baseURL: URL) {
    let configuration = URLSessionConfiguration.ephemeral
    configuration.httpMaximumConnectionsPerHost = 16
    configuration.urlCache = nil
    session = URLSession(configuration: configuration)
    self.baseURL = baseURL
  }

  deinit { session.finishTasksAndInvalidate() }

  func get<Value: Decodable>(_ type: Value.Type, _ path: String) async throws -> Value {
    let (data, response) = try await session.data(from: baseURL.appending(path: path))
    try check((response as? HTTPURLResponse)?.statusCode == 200, "status 200")
    return try decoder.decode(type, from: data)
  }
}

/// Maps the numbers from 0 to `count` in a task group, `width` at a time, and keeps their order.
func concurrently<Value: Sendable>(_ count: Int, width: Int, _ body: @escaping @Sendable (Int) async throws -> Value)
  async throws -> [Value]
{
  try await withThrowingTaskGroup(of: (Int, Value).self) { group in
    var values = [Value?](repeating: nil, count: count)
    for index in 0..<count {
      if index >= width, let (done, value) = try await group.next() { values[done] = value }
      group.addTask { (index, try await body(index)) }
    }
    for try await (done, value) in group { values[done] = value }
    return values.compactMap { $0 }
  }
}
