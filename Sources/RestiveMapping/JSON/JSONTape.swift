/// A key, prepared for comparison with the bytes of a payload.
struct WireKey: Sendable {
  let text: String
  let length: UInt32
  /// The first eight bytes, and the mask that leaves as many of a word as the key has.
  let head: UInt64
  let headMask: UInt64

  init(_ text: String) {
    self.text = text
    length = UInt32(truncatingIfNeeded: text.utf8.count)
    head = text.utf8.prefix(8).reversed().reduce(0) { $0 << 8 | UInt64($1) }
    headMask = length >= 8 ? .max : (1 << (8 * UInt64(length))) - 1
  }
}

/// Reads the index of a `JSONDocument`. Nodes are named by their position, and the root is 0.
///
/// Pointer invariant: whoever holds a tape also holds its document.
struct JSONTape {
  let bytes: UnsafePointer<UInt8>
  let nodes: UnsafePointer<JSONNode>
  let count: Int

  @inline(__always)
  subscript(node: Int) -> JSONNode {
    precondition(UInt(bitPattern: node) < UInt(bitPattern: count), "A decoder was kept past its init(from:).")
    return nodes[node]
  }

  /// The node's bytes as they stand in the payload.
  @inline(__always)
  func span(_ node: Int) -> UnsafeBufferPointer<UInt8> {
    let entry = self[node]
    return UnsafeBufferPointer(start: bytes + Int(entry.offset), count: Int(entry.length))
  }

  /// The elements of an array, or the values of an object. The key of a value is the node before it.
  func children(of node: Int) -> [Int] {
    let keyWidth = self[node].kind == .object ? 1 : 0
    var children: [Int] = []
    children.reserveCapacity(self[node].count)
    var child = node + 1
    while child < self[node].next {
      children.append(child + keyWidth)
      child = Int(self[child + keyWidth].next)
    }
    return children
  }

  /// The value for `key` in an object. The search starts at `cursor`, a key of that object or its end, and leaves it
  /// after the match: keys are mostly asked for in the order in which they were sent.
  @inline(__always)
  func value(for key: borrowing WireKey, in object: Int, cursor: inout Int) -> Int? {
    let entry = self[object]
    var at = cursor
    for _ in 0..<entry.count {
      if at == entry.next { at = object &+ 1 }
      let following = Int(self[at &+ 1].next)
      if matches(key, at) {
        cursor = following
        return at &+ 1
      }
      at = following
    }
    return nil
  }

  func value(for key: borrowing WireKey, in object: Int) -> Int? {
    var cursor = object + 1
    return value(for: key, in: object, cursor: &cursor)
  }

  @inline(__always)
  private func matches(_ key: borrowing WireKey, _ node: Int) -> Bool {
    let entry = nodes[node]
    guard entry.kind == .string else { return unescape(node) == key.text }
    let start = bytes + Int(entry.offset)
    guard entry.length == key.length, ByteWord(start).bits & key.headMask == key.head else { return false }
    guard key.length > 8 else { return true }
    return key.text.utf8.withContiguousStorageIfAvailable { $0.elementsEqual(span(node)) }
      ?? key.text.utf8.elementsEqual(span(node))
  }

  /// The text of a string or the digits of a number; `nil` if an escape names half a surrogate pair.
  @inline(__always)
  func text(_ node: Int) -> String? {
    self[node].kind == .escapedString ? unescape(node) : String(decoding: span(node), as: UTF8.self)
  }

  @inline(never)
  private func unescape(_ node: Int) -> String? {
    let source = span(node)
    func unit(_ at: Int) -> UInt32 { source[at..<at + 4].reduce(0) { $0 << 4 | UInt32($1.hexValue ?? 0) } }

    var isWhole = true
    // No escape is shorter than the bytes that it stands for, so the source's length is room enough.
    let text = String(unsafeUninitializedCapacity: source.count) { output in
      var (at, length) = (0, 0)
      func put(_ byte: UInt8) {
        output[length] = byte
        length &+= 1
      }
      while at < source.count {
        if source[at] != .backslash {
          put(source[at])
          at &+= 1
        } else if let byte = source[at + 1].unescaped {
          put(byte)
          at += 2
        } else {
          var value = unit(at + 2)
          at += 6
          if value & 0xFC00 == 0xD800, source[at...].starts(with: "\\u".utf8), unit(at + 2) & 0xFC00 == 0xDC00 {
            value = 0x10000 + (value & 0x3FF) << 10 + unit(at + 2) & 0x3FF
            at += 6
          }
          if let scalar = Unicode.Scalar(value) { UTF8.encode(scalar, into: put) } else { isWhole = false }
        }
      }
      return length
    }
    return isWhole ? text : nil
  }

  /// The node and all inside it, as a tree.
  func value(at node: Int) throws(MappingError) -> JSONValue {
    switch self[node].kind {
    case .null: return .null
    case .false: return JSONValue(false)
    case .true: return JSONValue(true)
    case .number: return JSONValue(storage: .number(try wholeText(node)))
    case .string, .escapedString: return JSONValue(try wholeText(node))
    case .array: return JSONValue(try children(of: node).map(value(at:)))
    case .object:
      var members: [JSONValue.Member] = []
      members.reserveCapacity(self[node].count)
      for child in children(of: node) { members.append((try wholeText(child - 1), try value(at: child))) }
      return JSONValue(members: members)
    }
  }

  func wholeText(_ node: Int) throws(MappingError) -> String {
    guard let text = text(node) else {
      throw MappingError(.malformed, "A \\u escape names half of a surrogate pair. The sender cut a character in two.")
    }
    return text
  }
}
