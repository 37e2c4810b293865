/// Some slots of one table. The first 64 cost one word.
struct SlotSet {
  private var low: UInt64 = 0
  private var high: Set<Int>?

  var isEmpty: Bool { low == 0 && high?.isEmpty != false }

  @inline(__always)
  func contains(_ slot: Int) -> Bool { slot < 64 ? low & (1 &<< UInt64(slot)) != 0 : high?.contains(slot) == true }

  @inline(__always)
  mutating func insert(_ slot: Int) {
    if slot < 64 { low |= 1 &<< UInt64(slot) } else { high = (high ?? []).union([slot]) }
  }

  func union(_ other: SlotSet) -> SlotSet {
    SlotSet(low: low | other.low, high: high?.union(other.high ?? []) ?? other.high)
  }

  func subtracting(_ other: SlotSet) -> SlotSet {
    SlotSet(low: low & ~other.low, high: high?.subtracting(other.high ?? []))
  }
}
