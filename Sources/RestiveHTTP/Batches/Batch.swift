/// A group of calls that run together. It starts at once, and one failure does not stop the rest unless asked to.
///
///     let batch = client.batch(requests, maxConcurrent: 4)
///     for await progress in batch.progress { bar.value = progress.fraction }
///     let results = await batch.results
///
/// Without a limit of its own, a batch puts all its requests in the queue. With one, an item becomes a request, and
/// so comes within reach of `cancelAll`, only when its turn has come; ``cancel()`` reaches every item.
public struct Batch<Value: Sendable>: Sendable {
  /// The outcome of one item.
  public struct Completion: Sendable {
    /// The item's position in the input.
    public let index: Int
    /// Its value or error.
    public let result: Result<Value, any Error>
  }

  private let task: Task<[Result<Value, any Error>], Never>
  private let counts: Broadcast<BatchProgress>
  private let log: Broadcast<Completion> = Broadcast(replaying: [])

  package init<Item: Sendable>(
    _ items: [Item], maxConcurrent: Int? = nil, failFast: Bool = false,
    operation: @escaping @Sendable (Item) async throws -> Value
  ) {
    let counts = Broadcast(BatchProgress(completed: 0, failed: 0, total: items.count))
    self.counts = counts
    task = Task { [log] in
      var results = [Result<Value, any Error>](repeating: .failure(CancellationError()), count: items.count)
      func record(_ completion: Completion) {
        results[completion.index] = completion.result
        log.send(completion)
        counts.update {
          $0.completed += 1
          if case .failure = completion.result { $0.failed += 1 }
        }
      }
      await withTaskGroup(of: Completion.self) { group in
        var unstarted = items.indices[...]
        var room = max(maxConcurrent ?? .max, 1)
        while true {
          while room > 0, !group.isCancelled, let index = unstarted.popFirst() {
            room -= 1
            group.addTask {
              Completion(index: index, result: await Result(awaiting: { try await operation(items[index]) }))
            }
          }
          guard let completion = await group.next() else { break }
          room += 1
          if failFast, case .failure = completion.result, !group.isCancelled { group.cancelAll() }
          record(completion)
        }
        for index in unstarted { record(Completion(index: index, result: results[index])) }
      }
      log.finish()
      counts.finish()
      return results
    }
  }

  /// The present counts, then new ones after each item. Each access makes a new stream.
  ///
  /// Counts never go back, the last has `completed == total`, and then the stream ends.
  public var progress: AsyncStream<BatchProgress> { counts.stream(backlog: nil) }

  /// Every item's outcome, in the order in which they finish. Each access makes a new stream, from the first.
  public var completions: AsyncStream<Completion> { log.stream(backlog: nil) }

  /// Every outcome, in the order of the input. Cancelling the task that waits here cancels the batch.
  public var results: [Result<Value, any Error>] {
    get async { await withTaskCancellationHandler(operation: { await task.value }, onCancel: cancel) }
  }

  /// Every value, in the order of the input. Once all items have ended, it throws the error that came first, if any.
  public var values: [Value] {
    get async throws {
      let results = await results
      for await completion in completions { _ = try completion.result.get() }
      return try results.map { try $0.get() }
    }
  }

  /// Cancels the items that have not finished, which then fail with `CancellationError`.
  @Sendable public func cancel() { task.cancel() }
}

/// How far a batch has got.
public struct BatchProgress: Sendable, Hashable {
  /// The items that have ended, failures included.
  public var completed: Int
  /// The items that threw, cancelled ones included.
  public var failed: Int
  /// The items in all.
  public var total: Int

  /// The share that has ended, from 0 to 1.
  public var fraction: Double { total > 0 ? Double(completed) / Double(total) : 1 }
}

extension RESTClient {
  /// Starts sending prepared requests together.
  ///
  /// - Parameters:
  ///   - requests: What to send.
  ///   - maxConcurrent: A limit for this batch, within that of the queue.
  ///   - failFast: Whether the first failure cancels the rest.
  public func batch(_ requests: [RESTRequest], maxConcurrent: Int? = nil, failFast: Bool = false) -> Batch<RESTResponse>
  {
    Batch(requests, maxConcurrent: maxConcurrent, failFast: failFast) { try await self.send($0) }
  }
}
