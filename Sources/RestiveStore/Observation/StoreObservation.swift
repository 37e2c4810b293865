import Foundation

/// The present result of a read, and then a new one after each commit that changes it.
///
/// A result is read when it is asked for, so a slow consumer gets the newest one and nothing piles up. The sequence
/// ends when its task is cancelled. It sees the commits of its own ``ObjectStore`` at once, and those of another store
/// or process on the file within a second.
public struct StoreObservation<Element: Sendable>: AsyncSequence, Sendable {
  /// A result, and a value that is equal for equal results.
  typealias Reading = (element: Element, fingerprint: any Equatable & Sendable)

  /// Goes through the results.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate let observation: StoreObservation
    fileprivate var subscription: ObserverHub.Subscription?
    fileprivate var last: (any Equatable & Sendable)?

    /// Returns the next result that differs from the last.
    public mutating func next() async throws -> Element? {
      do {
        while let subscription {
          if last != nil { await subscription.change() }
          subscription.willRead()
          observation.store.watcher.start()
          let (reading, rows) = try await observation.store.read { [read = observation.read] transaction in
            transaction.reads = RowSelection()
            return (try read(transaction), transaction.reads ?? RowSelection())
          }
          subscription.watch(rows)
          if reading.fingerprint.equals(last) { continue }
          last = reading.fingerprint
          return reading.element
        }
      } catch {
        subscription = nil
        guard error is CancellationError else { throw error }
      }
      return nil
    }
  }

  let store: ObjectStore
  let read: @Sendable (StoreTransaction) throws -> Reading

  /// Starts observing. Each iterator begins with the present result.
  public func makeAsyncIterator() -> AsyncIterator {
    AsyncIterator(observation: self, subscription: ObserverHub.Subscription(to: store.observers))
  }
}

extension Equatable {
  fileprivate func equals(_ other: Any?) -> Bool { other.map { $0 as? Self == self } ?? false }
}

extension ObjectStore {
  /// Observes the objects that `query` selects. A change to an object nested in one of them counts too.
  public nonisolated func observe<Model>(_ query: StoreQuery<Model>) -> StoreObservation<[Model]> {
    observe(Model.self) { try $0.fetch(query) }
  }

  /// Observes one object, which is `nil` while it is not stored.
  public nonisolated func observe<Model: Storable>(_ type: Model.Type, id: Model.ID) -> StoreObservation<Model?> {
    observe(Reference(id: id))
  }

  /// Observes the object that `reference` points to, also as it turns from a draft into the server's.
  public nonisolated func observe<Model>(_ reference: Reference<Model>) -> StoreObservation<Model?> {
    observe(Model.self) { try $0.find(reference) }
  }

  /// Observes the objects that `query` selects, each with a lasting identity and whether it has unsent writes.
  public nonisolated func observeRows<Model>(_ query: StoreQuery<Model>) -> StoreObservation<[StoredRow<Model>]> {
    StoreObservation(store: self) { transaction in
      let objects = try transaction.finder.fetchRows(query)
      let states = objects.map { "\($0.id) \($0.hasUnsentWrites) \($0.reference.id == nil)" }
      return (
        objects,
        try states.map(SQLValue.text)
          + Fingerprints(transaction: transaction).fingerprint(of: objects.map(\.value), Model.self)
      )
    }
  }

  /// Observes whatever `body` reads. Each result comes from one snapshot, however many tables it spans.
  ///
  ///     store.observe(reading: { read in (try read.find(ticket), try read.count(Comment.filter(\.ticket == ticket))) })
  ///
  /// `body` runs again after each commit that may have changed what it read, so it should do nothing but read. A
  /// result that is `Equatable`, or a tuple of such values, is left out if it equals the one before.
  public nonisolated func observe<Value: Sendable>(
    reading body: @escaping @Sendable (StoreReader) throws -> Value
  ) -> StoreObservation<Value> {
    StoreObservation(store: self) { transaction in
      let value = try body(transaction.reader)
      return (value, AnyResult(value: value))
    }
  }

  /// Observes whatever `body` reads, bookkeeping tables included.
  package nonisolated func observeRecords<Value: Sendable & Equatable>(
    _ body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) -> StoreObservation<Value> {
    StoreObservation(store: self) { transaction in
      let value = try body(transaction)
      return (value, [value])
    }
  }

  /// Gives a new result after each commit that touches what `body` read, without comparing it with the last.
  package nonisolated func observeEachChange<Value: Sendable>(
    _ body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) -> StoreObservation<Value> {
    StoreObservation(store: self) { (try body($0), UUID()) }
  }

  /// Observes a value that is made of objects of one type.
  package nonisolated func observe<Model: Storable, Value: Encodable & Sendable>(
    _: Model.Type, encodable body: @escaping @Sendable (StoreTransaction) throws -> Value
  ) -> StoreObservation<Value> {
    StoreObservation(store: self) { transaction in
      let value = try body(transaction)
      return (value, try Fingerprints(transaction: transaction).fingerprint(of: value, Model.self))
    }
  }
}
