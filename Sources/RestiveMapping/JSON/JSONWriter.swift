/// Writes compact JSON text.
///
/// Pointer invariant: `bytes` has room for `capacity` bytes, of which the first `count` are written, and every write
/// is preceded by a `reserve` that covers it.
struct JSONWriter: ~Copyable {
  private var bytes: UnsafeMutablePointer<UInt8> = .allocate(capacity: 1024)
  private var capacity: Int = 1024
  private var count: Int = 0
  private var hasOrigins: Bool = false

  deinit { bytes.deallocate() }

  /// Lends the text of `value` to `body`.
  static func text<Output>(of value: JSONValue, _ body: (UnsafeBufferPointer<UInt8>) -> Output) -> Output {
    textAndOrigins(of: value) { text, _ in body(text) }
  }

  /// Also tells `body` whether any part of `value` has a ``MarkupOrigin``, which the text cannot hold.
  static func textAndOrigins<Output>(
    of value: JSONValue, _ body: (UnsafeBufferPointer<UInt8>, Bool) throws -> Output
  ) rethrows -> Output {
    var writer = JSONWriter()
    if !writer.write(value, levels: DedicatedThread.safeDepth) {
      writer.count = 0
      _ = DedicatedThread.withLargeStack { writer.write(value, levels: .max) }
    }
    return try body(UnsafeBufferPointer(start: writer.bytes, count: writer.count), writer.hasOrigins)
  }

  /// Gives up, and returns `false`, if the value has more than `levels` levels.
  @inline(__always)
  private mutating func write(_ value: JSONValue, levels: Int) -> Bool {
    switch value.storage {
    case .null: put("null")
    case .bool(let bool): if bool { put("true") } else { put("false") }
    case .number(let digits): write(digits, isQuoted: false)
    case .string(let string): write(string, isQuoted: true)
    case .array(let elements):
      if value.origin != nil { hasOrigins = true }
      return levels > 0 && write(elements, levels: levels &- 1)
    case .object(let members):
      if value.origin != nil { hasOrigins = true }
      return levels > 0 && write(members, levels: levels &- 1)
    }
    return true
  }

  @inline(never)
  private mutating func write(_ elements: [JSONValue], levels: Int) -> Bool {
    put("[")
    for index in elements.indices {
      if index > 0 { put(",") }
      guard write(elements[index], levels: levels) else { return false }
    }
    put("]")
    return true
  }

  @inline(never)
  private mutating func write(_ members: [JSONValue.Member], levels: Int) -> Bool {
    put("{")
    for index in members.indices {
      if index > 0 { put(",") }
      write(members[index].key, isQuoted: true)
      put(":")
      guard write(members[index].value, levels: levels) else { return false }
    }
    put("}")
    return true
  }

  private mutating func write(_ string: String, isQuoted: Bool) {
    let isWritten = string.utf8.withContiguousStorageIfAvailable { write($0, isQuoted: isQuoted) } != nil
    if !isWritten { Array(string.utf8).withUnsafeBufferPointer { write($0, isQuoted: isQuoted) } }
  }

  @inline(__always)
  private mutating func write(_ text: UnsafeBufferPointer<UInt8>, isQuoted: Bool) {
    reserve(text.count &+ 2)
    if isQuoted { putByte(.quote) }
    var at = Self.copyPlain(text, from: 0, to: bytes, &count)
    while at < text.count {
      writeEscape(text[at])
      reserve(text.count &- at)
      at = Self.copyPlain(text, from: at &+ 1, to: bytes, &count)
    }
    if isQuoted { putByte(.quote) }
  }

  /// Copies up to the first byte that needs an escape, and returns where that is.
  @inline(__always)
  private static func copyPlain(
    _ text: UnsafeBufferPointer<UInt8>, from start: Int, to bytes: UnsafeMutablePointer<UInt8>, _ count: inout Int
  ) -> Int {
    guard let source = text.baseAddress else { return start }
    let output = bytes + count
    var at = start
    while text.count &- at >= 8, ByteWord(source + at).needingEscape == 0 {
      UnsafeMutableRawPointer(output + (at &- start)).copyMemory(from: source + at, byteCount: 8)
      at &+= 8
    }
    // A last word that overlaps the one before it saves going byte by byte.
    if at > start, text.count &- at < 8, ByteWord(source + (text.count &- 8)).needingEscape == 0 {
      UnsafeMutableRawPointer(output + (text.count &- 8 &- start)).copyMemory(
        from: source + (text.count &- 8), byteCount: 8)
      at = text.count
    }
    while at < text.count, source[at] >= .space, source[at] != .quote, source[at] != .backslash {
      output[at &- start] = source[at]
      at &+= 1
    }
    count &+= at &- start
    return at
  }

  @inline(__always)
  private mutating func putByte(_ byte: UInt8) {
    bytes[count] = byte
    count &+= 1
  }

  private mutating func writeEscape(_ byte: UInt8) {
    switch byte {
    case .quote: put("\\\"")
    case .backslash: put("\\\\")
    case 9: put("\\t")
    case .newline: put("\\n")
    case 13: put("\\r")
    default:
      put("\\u00")
      write(String(decoding: byte.hexDigits, as: UTF8.self), isQuoted: false)
    }
  }

  @inline(__always)
  private mutating func put(_ text: StaticString) {
    reserve(text.utf8CodeUnitCount)
    (bytes + count).update(from: text.utf8Start, count: text.utf8CodeUnitCount)
    count &+= text.utf8CodeUnitCount
  }

  @inline(__always)
  private mutating func reserve(_ room: Int) {
    if capacity &- count < room { grow(by: room) }
  }

  @inline(never)
  private mutating func grow(by room: Int) {
    capacity = 2 * capacity + room
    let larger = UnsafeMutablePointer<UInt8>.allocate(capacity: capacity)
    larger.update(from: bytes, count: count)
    bytes.deallocate()
    bytes = larger
  }
}
