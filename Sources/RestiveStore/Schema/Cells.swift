import RestiveMapping

/// The values of one row, by slot. A slot past the end holds null.
struct Cells: Sendable, Equatable {
  private var values: [SQLValue]

  init(count: Int = 0) { values = Array(repeating: .null, count: count) }

  /// Makes each value once, in place. Pointer invariant: exactly `count` of them are initialized.
  init(count: Int, value: (_ slot: Int) -> SQLValue) {
    values = Array(unsafeUninitializedCapacity: count) { buffer, initialized in
      for slot in 0..<count { buffer.initializeElement(at: slot, to: value(slot)) }
      initialized = count
    }
  }

  var slots: Range<Int> { values.indices }

  subscript(slot: Int) -> SQLValue {
    get { slot < values.count ? values[slot] : .null }
    set {
      while values.count <= slot { values.append(.null) }
      values[slot] = newValue
    }
  }

  static func == (left: Cells, right: Cells) -> Bool {
    (0..<max(left.values.count, right.values.count)).allSatisfy { left[$0] == right[$0] }
  }

  func slots(differingFrom other: Cells) -> SlotSet {
    var slots = SlotSet()
    for slot in 0..<max(values.count, other.values.count) where self[slot] != other[slot] { slots.insert(slot) }
    return slots
  }

  /// The values that differ from those of `original`.
  func changes(from original: Cells) -> [Int: SQLValue] {
    var changes: [Int: SQLValue] = [:]
    for slot in 0..<max(values.count, original.values.count) where self[slot] != original[slot] {
      changes[slot] = self[slot]
    }
    return changes
  }

  func applying(_ changes: [Int: SQLValue]) -> Cells {
    var cells = self
    for (slot, value) in changes { cells[slot] = value }
    return cells
  }
}

/// A row as its table holds it.
struct TableRow: Sendable, Equatable {
  enum State: Int64 {
    case synced = 0
    /// Staged changes lie over the server's version.
    case staged = 1
    /// A staged deletion hides the row.
    case hidden = 2
  }

  let key: Int64
  var isDraft: Bool = false
  var state: State = .synced
  var cells: Cells
}

/// Numbers the columns of one table for the life of a store, so that rows can be encoded without asking the file.
final class ColumnSlots: Sendable {
  private let state: Locked<(names: [String], slots: [String: Int])> = Locked(([], [:]))

  func slot(named name: String) -> Int {
    let folded = name.foldedName
    return state.withLock { state in
      if let slot = state.slots[folded] { return slot }
      state.slots[folded] = state.names.count
      state.names.append(name)
      return state.names.count - 1
    }
  }

  func name(of slot: Int) -> String { state.withLock { $0.names[slot] } }
}
