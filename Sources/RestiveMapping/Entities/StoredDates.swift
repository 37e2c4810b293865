import Foundation

/// Lets one type read its stored dates as text, as it does on the wire.
///
/// A stored date is a number, and nothing on disk tells it from another. So a number that is asked for as text is
/// first treated as any number. If the type makes nothing of that, it is given the date's text, and the result stands
/// if the type encodes a `Date` under that key.
package final class StoredDates {
  private typealias Request = (key: String, date: Date)

  /// The keys that are known, or at present assumed, to hold dates.
  private var keys: Set<String> = []
  /// The numbers that the readings under way have asked for as text.
  @exclusivity(unchecked) private var requests: [Request] = []

  package init() {}

  /// The text for a number under a key, or `nil` if it is not taken for a date.
  package func text(of seconds: Double, for key: String) -> String? {
    let date = Date(timeIntervalSinceReferenceDate: seconds)
    requests.append((key, date))
    return keys.contains(key) ? date.wireValue?.string : nil
  }

  /// Runs the type's `init(from:)`, more than once if need be.
  @inline(__always)
  package func reading<Value>(_ read: () throws -> Value) throws -> Value {
    let start = requests.count
    let value: Value
    do {
      value = try read()
    } catch {
      guard requests.count > start else { throw error }
      return try review(.failure(error), from: start, read)
    }
    return requests.count > start ? try review(.success(value), from: start, read) : value
  }

  @inline(never)
  private func review<Value>(_ first: Result<Value, any Error>, from start: Int, _ read: () throws -> Value) throws
    -> Value
  {
    let usedText = requests[start...].contains { keys.contains($0.key) }
    var result = first
    defer { requests.removeSubrange(start...) }
    while true {
      let asked = Array(requests[start...])
      requests.removeSubrange(start...)
      let snapshot = (try? result.get() as? any Encodable).flatMap { try? Snapshot(of: $0) }
      // A failure is most likely about the last key.
      let doubtful = snapshot.map { snapshot in asked.filter { isLost($0, in: snapshot) } } ?? asked.suffix(1)
      guard let next = doubtful.first(where: { !keys.contains($0.key) }) else {
        if let snapshot, asked.allSatisfy({ !keys.contains($0.key) || snapshot.find($0.key) is Date }) {
          return try result.get()
        }
        keys = []
        return try usedText ? read() : first.get()
      }
      keys.insert(next.key)
      result = Result(catching: read)
    }
  }

  private func isLost(_ request: Request, in snapshot: Snapshot) -> Bool {
    guard let value = snapshot.find(request.key) else { return true }
    return (value as? Date).map { $0 != request.date } ?? false
  }
}

extension KeyTable {
  /// The text of a stored date, if the node is taken for one.
  @inline(never)
  func storedDateText(at node: Int, for key: String, _ pass: MappingPass) -> String? {
    guard let storedDates, pass.tape[node].kind == .number else { return nil }
    return Double(node, in: pass.tape).flatMap { storedDates.text(of: $0, for: key) }
  }
}
