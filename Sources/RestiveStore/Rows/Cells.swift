import RestiveMapping

/// The values of one row, indexed by slot (see ``ColumnSlots``). A *cell* is one column's value in one row. A slot past
/// the end holds null.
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

  /// The slots that have a value.
  var filledSlots: Set<Int> { Set(slots.filter { !self[$0].isNull }) }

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
    Dictionary(uniqueKeysWithValues: slots(differingFrom: original).sorted.map { ($0, self[$0]) })
  }

  /// A digest of some of the values, which is the same in every run.
  func digest(of slots: [Int]) -> Int64 {
    var digest = StableDigest()
    for slot in slots { digest.combine(self[slot]) }
    return Int64(bitPattern: digest.value)
  }

  func applying(_ changes: [Int: SQLValue]) -> Cells {
    var cells = self
    for (slot, value) in changes { cells[slot] = value }
    return cells
  }
}
