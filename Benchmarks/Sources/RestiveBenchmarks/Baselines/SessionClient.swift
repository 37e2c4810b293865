import Foundation
import Synchronization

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

/// Maps the numbers from 0 to `count`, in `width` tasks that each take the next one, and keeps their order.
func concurrently<Value: Sendable>(_ count: Int, width: Int, _ body: @escaping @Sendable (Int) async throws -> Value)
  async throws -> [Value]
{
  let next = Atomic(0)
  @Sendable func work() async throws -> [(Int, Value)] {
    var done: [(Int, Value)] = []
    while case let index = next.add(1, ordering: .relaxed).oldValue, index < count {
      done.append((index, try await body(index)))
    }
    return done
  }
  return try await withThrowingTaskGroup(of: [(Int, Value)].self) { group in
    for _ in 0..<width { group.addTask(operation: work) }
    var values = [Value?](repeating: nil, count: count)
    for try await done in group {
      for (index, value) in done { values[index] = value }
    }
    return values.compactMap { $0 }
  }
}
