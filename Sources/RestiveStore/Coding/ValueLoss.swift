import Foundation
import RestiveMapping

// What counts as a loss, when a value is compared with the one that is read back.

extension JSONValue {
  /// The keys that lead to the first thing that `copy` has lost or changed, or `nil` if there is none.
  ///
  /// An initializer may give a blank a default, trim text or change its case, and sort a list or drop its repeats.
  func firstLoss(in copy: JSONValue?) -> [String]? {
    if isBlank { return nil }
    guard let copy else { return [] }
    if let seconds = self[StoredJSON.dateTag]?.double {
      // A date that is read by way of text keeps its milliseconds at least.
      return copy[StoredJSON.dateTag]?.double.map { abs($0 - seconds) < 0.001 } == true ? nil : []
    }
    if let members, let others = copy.members {
      let byKey = others.count > 16 ? Dictionary(others) { $1 } : nil
      for (key, value) in members {
        if let path = value.firstLoss(in: byKey.map { $0[key] } ?? copy[key]) { return [key] + path }
      }
      return nil
    }
    if let array, let others = copy.array {
      let loss = array.count != others.count ? [] : zip(array, others).lazy.compactMap { $0.firstLoss(in: $1) }.first
      return loss == nil || Set(array.compactMap(\.tidied)) == Set(others.compactMap(\.tidied)) ? nil : loss
    }
    return self == copy || tidied == copy.tidied ? nil : []
  }

  private var isBlank: Bool {
    isNull || string?.allSatisfy(\.isWhitespace) == true || array?.isEmpty == true || members?.isEmpty == true
  }

  private var tidied: JSONValue? {
    isBlank
      ? nil
      : string.map { JSONValue($0.split(whereSeparator: \.isWhitespace).joined(separator: " ").lowercased()) } ?? self
  }
}

/// Finds the loss of a property that a type decodes and never encodes, which no encoding can show.
struct UnwrittenProperties {
  /// By the name of each type, the keys that it has asked for and never written.
  let keys: [String: Set<String>]

  func firstLoss(from value: Any, to copy: Any) -> [String]? {
    let (own, other) = (Mirror(reflecting: value), Mirror(reflecting: copy))
    // Members in no set order cannot be paired.
    guard own.displayStyle != .set, own.displayStyle != .dictionary else { return nil }
    let names = keys[StoredJSON.lastingName(of: own.subjectType)]?.map(Self.folded) ?? []
    for (child, twin) in zip(own.children, other.children) where !(child.value is any Storable) {
      let label = own.displayStyle == .optional ? nil : child.label
      if let label, names.contains(Self.folded(label)), Self.isLost(child.value, in: twin.value) { return [label] }
      // Only a value type is sure to come to an end.
      guard Mirror(reflecting: child.value).displayStyle != .class else { continue }
      if let path = firstLoss(from: child.value, to: twin.value) { return (label.map { [$0] } ?? []) + path }
    }
    return nil
  }

  private static func isLost(_ value: Any, in copy: Any) -> Bool {
    let spellings = [value, copy].map { value in
      (value as? any Encodable).flatMap { try? JSONValue(parsing: Data(DetachedLinks.json(for: $0).utf8)) }
    }
    return spellings[0]?.firstLoss(in: spellings[1]) != nil
  }

  private static func folded(_ name: String) -> String { name.lowercased().filter { $0 != "_" && $0 != "-" } }
}
