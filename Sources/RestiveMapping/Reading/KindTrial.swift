// A hand-written `init(from:)` may try one kind after another: `try? decode(Int.self)`, and then `decode(String.self)`.
// It must get the kind that was sent, while a type that knows only one kind must still get "7" as 7. No container can
// tell the two apart, so it first refuses each conversion, as Foundation would. If the type then reads that value in
// another way, that was its choice. If not, the outermost Codable value is read again with the conversion allowed, and
// it stays allowed at that key path for the rest of the pass.

/// What one pass has learnt about the conversions that its Codable types need.
struct KindTrial {
  /// The conversion of one kind of value at one key path, or at one position of a list. As an error, its refusal.
  struct Conversion: Hashable, Error {
    let keyTrail: Int
    let position: Int
    let kind: JSONNode.Kind
  }

  /// Keys that are data could otherwise cost one reading each.
  fileprivate static let maxAttempts: Int = 100

  fileprivate var allowed: Set<Conversion> = []
  fileprivate var allowsAll: Bool = false
  fileprivate var attempts: Int = 0
  /// Those of the present attempt, in the order of their ticks.
  fileprivate var refusals: [(node: Int, conversion: Conversion, tick: Int)] = []
  /// The nodes that any attempt has refused, each with the tick at which this one has read it as it was sent.
  fileprivate var watched: [Int: Int?] = [:]
  /// Those that were watched from the start of this attempt, and so cannot have been read unnoticed.
  fileprivate var watchedThroughout: Set<Int> = []

  init() {}

  fileprivate init(allowed: Set<Conversion>) { self.allowed = allowed }

  fileprivate var unsettled: [(node: Int, conversion: Conversion, tick: Int)] {
    refusals.filter { watched[$0.node] == .some(nil) }
  }

  var hasUnsettled: Bool { !unsettled.isEmpty }

  /// The conversion that an error refuses, if it is such a refusal.
  static func conversion(refusedBy error: any Error) -> Conversion? {
    guard case DecodingError.typeMismatch(_, let context) = error else { return nil }
    return context.underlyingError as? Conversion
  }

  /// Allows more after an attempt, and returns whether that is worth another.
  fileprivate mutating func learn(from failure: (any Error)?) -> Bool {
    guard !refusals.isEmpty else { return false }
    attempts += 1
    if attempts >= Self.maxAttempts {
      allowsAll = true
    } else if let needed = failure.flatMap(Self.conversion(refusedBy:)) {
      allowed.insert(needed)
    } else if case let unsettled = unsettled, !unsettled.isEmpty {
      allowed.formUnion(unsettled.filter { watchedThroughout.contains($0.node) }.map(\.conversion))
    } else if failure != nil {
      allowsAll = true
    } else {
      return false
    }
    refusals = []
    watched = watched.mapValues { _ in nil }
    watchedThroughout = Set(watched.keys)
    return true
  }
}

extension MappingPass {
  /// Notes that a value has been read as another kind than was sent.
  @inline(__always)
  func noteConversion() { hasConverted = true }

  /// Runs a Codable type's `init(from:)`: once, unless it is the outermost and needs a conversion that was refused.
  @inline(__always)
  func readingCodable<Value>(_ read: () throws -> Value) throws -> Value {
    if isInsideCodable { return try read() }
    let start = beginTrial()
    defer { endTrial() }
    while true {
      do {
        let value = try read()
        if !isWatchingKinds || !triesAgain(from: start, after: nil) { return value }
      } catch {
        guard isWatchingKinds, triesAgain(from: start, after: error) else { throw error }
      }
    }
  }

  /// Reads a value for a container, which is refused if it took a conversion that is not allowed yet.
  @inline(__always)
  func asSent<Value>(_ node: Int, _ slot: Unretained<KeySlot>, position: Int = 0, _ read: () throws -> Value) throws
    -> Value
  {
    let (outer, start) = ((hasConverted, keyTrail), kindTick)
    (hasConverted, keyTrail) = (false, (keyTrail ^ slot.address) &* 0x0100_0193)
    defer { (hasConverted, keyTrail) = outer }
    let value = try read()
    if hasConverted || isWatchingKinds { try judge(node, position, as: Value.self, since: start) }
    return value
  }

  /// Notes that a container has handed out a node as it was sent.
  @inline(__always)
  func settle(_ node: Int) { if isWatchingKinds { noteSettled(node) } }

  /// Runs a reading that is not a type's own, and so neither is refused nor settles anything.
  func outsideTrial<Value>(_ read: () throws -> Value) rethrows -> Value {
    let outer = (kinds.allowsAll, isWatchingKinds, hasConverted)
    (kinds.allowsAll, isWatchingKinds) = (true, false)
    defer { (kinds.allowsAll, isWatchingKinds, hasConverted) = outer }
    return try read()
  }

  /// Whether a refusal inside the node may be why it could not be read.
  func awaitsConversion(in node: Int) -> Bool {
    guard isWatchingKinds, case let inside = node..<Int(tape[node].next) else { return false }
    return kinds.refusals.reversed().prefix { inside.contains($0.node) }.contains {
      kinds.watched[$0.node] == .some(nil)
    }
  }

  /// Whether the error is the refusal of a conversion, which must reach the outermost value as it is.
  func isRefusal(_ error: any Error) -> Bool { isWatchingKinds && KindTrial.conversion(refusedBy: error) != nil }

  @inline(never)
  private func noteSettled(_ node: Int) {
    guard !isDetached, kinds.watched[node] == .some(nil) else { return }
    kindTick += 1
    kinds.watched[node] = kindTick
  }

  @inline(never)
  private func judge(_ node: Int, _ position: Int, as type: Any.Type, since start: Int) throws {
    guard isInsideCodable, !isDetached, !kinds.allowsAll else { return }
    guard hasConverted else {
      // A value that swallowed a refusal of this very node has not read it.
      let inner = kinds.refusals.reversed().prefix { $0.tick > start }
      if !inner.contains(where: { $0.node == node }) { noteSettled(node) }
      return
    }
    let kind = tape[node].kind
    let conversion = KindTrial.Conversion(
      keyTrail: keyTrail, position: min(position, 16),
      kind: kind == .escapedString ? .string : kind == .false ? .true : kind)
    guard !kinds.allowed.contains(conversion) else { return }
    kindTick += 1
    isWatchingKinds = true
    kinds.refusals.append((node, conversion, kindTick))
    // What this reading did with the node on the way does not count.
    if (kinds.watched[node] ?? nil).map({ $0 > start }) != false { kinds.watched[node] = .some(nil) }
    throw DecodingError.typeMismatch(
      type,
      DecodingError.Context(
        codingPath: [], debugDescription: "The value is of another kind.", underlyingError: conversion))
  }

  @inline(__always)
  private func beginTrial() -> (skipped: Int, replacements: Int) {
    isInsideCodable = true
    readers.resolver?.beginAttempt()
    return (skipped.count, replacements.count)
  }

  @inline(__always)
  private func endTrial() {
    isInsideCodable = false
    if isWatchingKinds { (kinds, isWatchingKinds) = (KindTrial(allowed: kinds.allowed), false) }
    if isObserved { releaseEvents() }
  }

  /// If another attempt may do better, undoes what this one has left behind.
  @inline(never)
  private func triesAgain(from start: (skipped: Int, replacements: Int), after failure: (any Error)?) -> Bool {
    guard foreignFailure == nil, kinds.learn(from: failure) else { return false }
    readers.resolver?.undoAttempt()
    skippedNodes = skippedNodes.filter { $0.value < start.skipped }
    skipped.removeLast(skipped.count - start.skipped)
    replacements.removeLast(replacements.count - start.replacements)
    followed.results = [:]
    heldEvents = []
    return true
  }
}
