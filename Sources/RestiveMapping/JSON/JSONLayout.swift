import Foundation

/// How JSON text is laid out. With no option it is compact, and has its keys in the order in which they were written.
public struct JSONLayout: OptionSet, Sendable, Hashable {
  /// The options as bits.
  public let rawValue: Int

  /// Makes options from their bits.
  public init(rawValue: Int) { self.rawValue = rawValue }

  /// The keys of every object are in the order of their UTF-8 bytes, as for a signature or a snapshot test.
  public static let sortedKeys: JSONLayout = JSONLayout(rawValue: 1)
  /// Each member and element has a line of its own, indented by two spaces a level.
  public static let prettyPrinted: JSONLayout = JSONLayout(rawValue: 2)
}

extension JSONValue {
  /// JSON text in UTF-8, in this layout.
  public func serialized(_ layout: JSONLayout) -> Data {
    var text = ""
    withStack { write(to: &text, layout, level: 0) }
    return Data(text.utf8)
  }

  private func write(to text: inout String, _ layout: JSONLayout, level: Int) {
    var items: [(key: String?, value: JSONValue)] =
      members?.map { ($0.key, $0.value) } ?? array?.map { (nil, $0) } ?? []
    guard !items.isEmpty else {
      text += description
      return
    }
    if members != nil, layout.contains(.sortedKeys) {
      items.sort { ($0.key ?? "").utf8.lexicographicallyPrecedes(($1.key ?? "").utf8) }
    }
    let isPretty = layout.contains(.prettyPrinted)
    func line(at level: Int) -> String { isPretty ? "\n" + String(repeating: "  ", count: level) : "" }
    text += members == nil ? "[" : "{"
    for (index, item) in items.enumerated() {
      text += (index == 0 ? "" : ",") + line(at: level + 1)
      if let key = item.key { text += JSONValue(key).description + (isPretty ? ": " : ":") }
      item.value.write(to: &text, layout, level: level + 1)
    }
    text += line(at: level) + (members == nil ? "]" : "}")
  }
}
