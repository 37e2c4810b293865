import RestiveMapping

/// A version of a row as a digest of each value, down to the nested key. It can be compared, and holds no content.
struct RowDigest: Sendable, Hashable, Codable {
  /// Joins the keys of a path. This spelling is part of the file format.
  private static let separator: Character = "\u{1F}"

  /// By path. A value that is not set has no entry.
  private var values: [String: Int64] = [:]

  init(_ cells: Cells, in table: Table) {
    for slot in cells.slots where !cells[slot].isNull {
      let name = table.slots.name(of: slot)
      if let object = cells[slot].jsonObject { add(object, at: name) } else { values[name] = cells.digest(of: [slot]) }
    }
  }

  subscript(path: String) -> Int64 { values[path] ?? 0 }

  func paths(differingFrom other: RowDigest) -> [String] {
    Set(values.keys).union(other.values.keys).filter { self[$0] != other[$0] }
  }

  static func property(at path: String) -> PropertySet {
    PropertySet.whole.nested(under: path.split(separator: separator, omittingEmptySubsequences: false).map(String.init))
  }

  private mutating func add(_ value: JSONValue, at path: String) {
    if let members = value.members, !members.isEmpty, LinkMarker(value) == nil {
      for (key, member) in members { add(member, at: "\(path)\(Self.separator)\(key)") }
    } else if !value.isNull {
      var digest = StableDigest()
      digest.combine(value.description)
      values[path] = Int64(bitPattern: digest.value)
    }
  }
}
