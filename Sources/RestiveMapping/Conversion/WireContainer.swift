/// An optional or a collection, which is read and written around its elements' own mappings.
protocol WireContainer {
  /// A `ValueReader<Self>`, or `nil` if the type's Codable conformance must serve.
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject?
  func write(_ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue
}

extension Optional: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    OptionalReader(try readers.reader(for: Wrapped.self, conventions))
  }

  func write(_ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue {
    try map { try pass.write($0, conventions) } ?? .null
  }
}

extension Array: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    ArrayReader(try readers.reader(for: Element.self, conventions))
  }

  func write(_ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue {
    guard !isEmpty else { return [] }
    let write = pass.writer(for: Element.self, conventions)
    return JSONValue(try pass.writeEach(self) { try write($0, pass) })
  }
}

extension Set: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    SetReader(try readers.reader(for: Element.self, conventions))
  }

  /// Sorted, so that equal sets give equal text.
  func write(_ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue {
    let elements = try map { try pass.write($0, conventions) }.map { (value: $0, text: $0.description) }
    return JSONValue(elements.sorted { $0.text < $1.text }.map(\.value))
  }
}

extension Dictionary: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    guard let keyType = Key.self as? any CodingKeyRepresentable.Type else { return nil }
    return DictionaryReader(try readers.reader(for: Value.self, conventions)) {
      keyType.init(codingKey: AnyCodingKey(stringValue: $0)) as? Key
    }
  }

  /// Sorted by key. Keys that cannot be text give a list of alternating keys and values, as Codable has it.
  func write(_ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue {
    guard Key.self is any CodingKeyRepresentable.Type else {
      let pairs = try map { [try pass.write($0.key, conventions), try pass.write($0.value, conventions)] }
      return JSONValue(pairs.sorted { $0[0].description < $1[0].description }.flatMap { $0 })
    }
    let members: [JSONValue.Member] = try map { key, value in
      let name = (key as? any CodingKeyRepresentable)?.codingKey.stringValue ?? ""
      return (name, try pass.placing(name) { try pass.write(value, conventions) })
    }
    return JSONValue(members: members.sorted { $0.key < $1.key })
  }
}
