import Foundation

/// An array or an object as ``JSONWriter`` wrote it. Most are only sent, so the tree is made when it is first needed.
final class WrittenJSON: Sendable {
  let text: Data
  private let parsed: Locked<JSONValue.Storage?> = Locked(nil)

  fileprivate init(_ text: Data) { self.text = text }

  var tree: JSONValue.Storage {
    parsed.withLock { parsed in
      let tree = parsed ?? JSONValue(tree: text).storage
      parsed = tree
      return tree
    }
  }
}

extension JSONValue {
  /// The value that this text of a ``JSONWriter`` spells.
  init(written text: UnsafeBufferPointer<UInt8>) {
    switch text[0] {
    case .openBrace, .openBracket: self.init(WrittenJSON(Data(text)))
    case .quote where text.contains(.backslash): self.init(tree: Data(text))
    case .quote: self.init(String(decoding: UnsafeBufferPointer(rebasing: text[1..<text.count - 1]), as: UTF8.self))
    case UInt8(ascii: "n"): self = .null
    case UInt8(ascii: "t"), UInt8(ascii: "f"): self.init(text[0] == UInt8(ascii: "t"))
    default: self.init(storage: .number(String(decoding: text, as: UTF8.self)))
    }
  }

  fileprivate init(tree text: Data) { self = (try? JSONDocument(written: text).value()) ?? .null }

  /// The same value, for a caller that looks at its outermost level only. The levels below that stay text.
  var opened: JSONValue { written.map { JSONValue(opening: $0.text) } ?? self }

  fileprivate init(opening text: Data) {
    self = .null
    guard let document = try? JSONDocument(written: text) else { return }
    defer { withExtendedLifetime(document) {} }
    let tape = document.tape
    func value(_ node: Int) -> JSONValue {
      tape[node].isContainer ? JSONValue(written: tape.span(node)) : tape.value(at: node)
    }
    let children = tape.children(of: 0)
    self =
      tape[0].kind == .array
      ? JSONValue(children.map(value)) : JSONValue(members: children.map { (tape.text($0 - 1), value($0)) })
  }
}

// Reading back, for the few rules that look at what has been written.
extension JSONWriter {
  func value(in range: Range<Int>) -> JSONValue { withText(in: range, JSONValue.init(written:)) }

  /// The members that were written in this range, which has no braces.
  func members(in range: Range<Int>) -> [JSONValue.Member] {
    parts(in: range, between: .openBrace, .closeBrace).members ?? []
  }

  /// The elements that were written in this range, which has no brackets.
  func elements(in range: Range<Int>) -> [JSONValue] {
    parts(in: range, between: .openBracket, .closeBracket).array ?? []
  }

  /// Takes back the value that was written last.
  mutating func cut(from start: Int) -> JSONValue {
    defer { truncate(to: start) }
    return value(in: start..<count)
  }

  /// Takes back the members that were written last.
  mutating func cutMembers(from start: Int) -> [JSONValue.Member] {
    defer { truncate(to: start) }
    return members(in: start..<count)
  }

  /// Merges those of the last members that share a key.
  @inline(never)
  mutating func foldMembers(from start: Int) {
    let members = members(in: start..<count)
    guard let folded = JSONValue(folding: members).members, folded.count < members.count else { return }
    truncate(to: start)
    write(members: folded)
  }

  private func parts(in range: Range<Int>, between open: UInt8, _ close: UInt8) -> JSONValue {
    withText(in: range) { text in
      var whole = Data(capacity: text.count + 2)
      whole.append(open)
      whole.append(UnsafeBufferPointer(rebasing: text.dropFirst(text.first == .comma ? 1 : 0)))
      whole.append(close)
      return JSONValue(opening: whole)
    }
  }
}
