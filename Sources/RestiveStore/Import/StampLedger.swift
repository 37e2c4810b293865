import RestiveMapping

/// The moment at which a request was sent. While it lives, the store remembers what is written after that moment,
/// so that a late response undoes none of it.
package final class StoreStamp: Sendable {
  fileprivate let time: UInt64
  /// Whether the request changes the server. Its answer gives way only to those of later such requests, and to
  /// deletions: a read that was sent later may still have been served first.
  fileprivate let isForWrite: Bool
  /// Equal for stamps between which nothing was stored.
  package let generation: Int
  private let ledger: StampLedger

  fileprivate init(time: UInt64, isForWrite: Bool, generation: Int, ledger: StampLedger) {
    self.time = time
    self.isForWrite = isForWrite
    self.generation = generation
    self.ledger = ledger
  }

  deinit { ledger.release(time) }
}

/// Which rows were written or deleted when, for as long as an older request is on its way.
final class StampLedger: Sendable {
  /// Without a stamp, the time is now: later than every stamp taken so far.
  enum Record {
    case written([Int64], table: String, stamp: StoreStamp?)
    case deleted([Identity], table: String)
  }

  /// What happened after one stamp.
  struct Marks {
    fileprivate let time: UInt64
    fileprivate let isForWrite: Bool
    fileprivate let log: Log

    func wasWritten(_ key: Int64, in table: String) -> Bool {
      log.written[Source(table: table, answersToWrites: isForWrite)]?[key >> 6]?[Int(key & 63)] ?? 0 > time
    }

    func wasDeleted(_ identity: Identity, from table: String) -> Bool { log.deleted[table]?[identity] ?? 0 > time }
  }

  /// All writes to a table, or only those that stored the answers to writes.
  fileprivate struct Source: Hashable {
    let table: String
    var answersToWrites: Bool = false
  }

  fileprivate struct Log {
    /// Pages of 64 neighbouring keys.
    var written: [Source: [Int64: [UInt64]]] = [:]
    var deleted: [String: [Identity: UInt64]] = [:]
    var latest: UInt64 = 0

    var size: Int { written.values.reduce(0) { $0 + $1.count } + deleted.values.reduce(0) { $0 + $1.count } }
  }

  private struct State {
    var next: UInt64 = 1
    var live: Set<UInt64> = []
    /// The oldest live stamp, or `next`.
    var oldest: UInt64 = 1
    /// Stamps below this were taken before a reset.
    var floor: UInt64 = 0
    var log: Log = Log()
    var sizeAfterPruning: Int = 0
    /// It starts at random, so that two stores do not look alike.
    var generation: Int = .random(in: 1...Int.max)
  }

  private let state: Locked<State> = Locked(State())

  var hasLiveStamps: Bool { state.withLock { !$0.live.isEmpty } }

  func stamp(forWrite isForWrite: Bool) -> StoreStamp {
    let (time, generation) = state.withLock { state in
      defer { state.next += 1 }
      state.live.insert(state.next)
      return (state.next, state.generation)
    }
    return StoreStamp(time: time, isForWrite: isForWrite, generation: generation, ledger: self)
  }

  /// `nil` if nothing happened after the stamp.
  func marks(after stamp: StoreStamp?) throws -> Marks? {
    guard let stamp, case let time = stamp.time else { return nil }
    return try state.withLock { state in
      guard time >= state.floor else {
        throw StoreError(.wasReset, "The store was reset while the request was on its way. Send it again.")
      }
      return state.log.latest > time ? Marks(time: time, isForWrite: stamp.isForWrite, log: state.log) : nil
    }
  }

  func record(_ records: [Record]) {
    state.withLock { state in
      state.generation &+= records.count
      for record in records {
        switch record {
        case .written(let keys, let table, let stamp):
          let time = stamp.flatMap { $0.isForWrite ? nil : $0.time } ?? state.next
          guard time > state.oldest else { continue }
          Self.raise(keys, to: time, in: &state.log.written[Source(table: table), default: [:]])
          if let stamp, stamp.isForWrite {
            Self.raise(
              keys, to: stamp.time, in: &state.log.written[Source(table: table, answersToWrites: true), default: [:]])
          }
          state.log.latest = max(state.log.latest, time)
        case .deleted(let identities, let table):
          guard state.next > state.oldest else { continue }
          for identity in identities { state.log.deleted[table, default: [:]][identity] = state.next }
          state.log.latest = state.next
        }
      }
    }
  }

  func invalidateStamps() { state.withLock { $0.floor = $0.next } }

  private static func raise(_ keys: [Int64], to time: UInt64, in pages: inout [Int64: [UInt64]]) {
    func raise(_ mark: inout UInt64) { mark = max(mark, time) }
    for key in keys { raise(&pages[key >> 6, default: Array(repeating: 0, count: 64)][Int(key & 63)]) }
  }

  fileprivate func release(_ time: UInt64) {
    state.withLock { state in
      state.live.remove(time)
      guard time == state.oldest else { return }
      while state.oldest < state.next, !state.live.contains(state.oldest) { state.oldest += 1 }
      let oldest = state.oldest
      if state.log.latest <= oldest {
        state.log = Log()
        state.sizeAfterPruning = 0
      } else if state.log.size > 2 * state.sizeAfterPruning + 64 {
        state.log.written = state.log.written.mapValues { $0.filter { $0.value.contains { $0 > oldest } } }
        state.log.deleted = state.log.deleted.mapValues { $0.filter { $0.value > oldest } }
        state.sizeAfterPruning = state.log.size
      }
    }
  }
}
