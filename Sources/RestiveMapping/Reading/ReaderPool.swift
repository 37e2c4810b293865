/// The readers of finished passes, kept for the next ones. Building them is most of the cost of a small payload.
package final class ReaderPool: Sendable {
  /// Those for passes with no resolver, and those for passes with one.
  private let idle: Locked<(plain: [ReaderCache], resolving: [ReaderCache])> = Locked(([], []))
  private let defaults: WireDefaults

  /// `defaults` hold for the mappings that say nothing else.
  package init(defaults: WireDefaults = WireDefaults()) { self.defaults = defaults }

  func take(for resolver: (any EntityResolver)?) -> ReaderCache {
    let readers =
      idle.withLock { resolver == nil ? $0.plain.popLast() : $0.resolving.popLast() }
      ?? ReaderCache(defaults: defaults)
    readers.turn(to: resolver)
    return readers
  }

  func putBack(_ readers: ReaderCache) {
    guard readers.isWorthKeeping else { return }
    let isPlain = readers.resolver == nil
    readers.turn(to: nil)
    idle.withLock { if isPlain { $0.plain.append(readers) } else { $0.resolving.append(readers) } }
  }
}
