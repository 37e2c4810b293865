/// Writes compact JSON text.
struct JSONWriter {
  private(set) var bytes: [UInt8] = []

  mutating func write(_ value: JSONValue) {
    switch value.storage {
    case .null: bytes.append(contentsOf: "null".utf8)
    case .bool(let bool): bytes.append(contentsOf: (bool ? "true" : "false").utf8)
    case .number(let digits): bytes.append(contentsOf: digits.utf8)
    case .string(let string): write(string)
    case .array(let elements):
      bytes.append(.openBracket)
      for index in elements.indices {
        if index > 0 { bytes.append(.comma) }
        write(elements[index])
      }
      bytes.append(.closeBracket)
    case .object(let members):
      bytes.append(.openBrace)
      for index in members.indices {
        if index > 0 { bytes.append(.comma) }
        write(members[index].key)
        bytes.append(.colon)
        write(members[index].value)
      }
      bytes.append(.closeBrace)
    }
  }

  private mutating func write(_ string: String) {
    var string = string
    bytes.append(.quote)
    string.withUTF8 { text in
      var written = 0
      for at in text.indices where text[at] < .space || text[at] == .quote || text[at] == .backslash {
        bytes.append(contentsOf: UnsafeBufferPointer(rebasing: text[written..<at]))
        writeEscape(text[at])
        written = at + 1
      }
      bytes.append(contentsOf: UnsafeBufferPointer(rebasing: text[written...]))
    }
    bytes.append(.quote)
  }

  private mutating func writeEscape(_ byte: UInt8) {
    bytes.append(.backslash)
    switch byte {
    case .quote, .backslash: bytes.append(byte)
    case 9: bytes.append(UInt8(ascii: "t"))
    case .newline: bytes.append(UInt8(ascii: "n"))
    case 13: bytes.append(UInt8(ascii: "r"))
    default: bytes += "u00".utf8 + byte.hexDigits
    }
  }
}
