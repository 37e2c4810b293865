/// An optional or a collection, which is read and written around its elements' own mappings.
protocol WireContainer {
  /// A `ValueReader<Self>`, or `nil` if the type's Codable conformance must serve.
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject?
  /// A `ValueWriter<Self>`.
  static func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> AnyObject
}

extension ValueWriter {
  var optional: ValueWriter<Value?> {
    ValueWriter<Value?> { value, pass in try value.map { try self.write($0, pass) } ?? .null }
  }

  var list: ValueWriter<[Value]> {
    ValueWriter<[Value]> { values, pass in JSONValue(try pass.writeEach(values) { try self.write($0, pass) }) }
  }
}

extension Optional: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    OptionalReader(try readers.reader(for: Wrapped.self, conventions))
  }

  static func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> AnyObject {
    try pass.writer(for: Wrapped.self, conventions).optional
  }
}

extension Array: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    ArrayReader(try readers.reader(for: Element.self, conventions))
  }

  static func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> AnyObject {
    try pass.writer(for: Element.self, conventions).list
  }
}

extension Set: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    SetReader(try readers.reader(for: Element.self, conventions))
  }

  /// Sorted, so that equal sets give equal text.
  static func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> AnyObject {
    let element = try pass.writer(for: Element.self, conventions)
    return ValueWriter<Self> { set, pass in
      JSONValue(sortedByText(try pass.writeEach(Array(set)) { try element.write($0, pass) }))
    }
  }
}

extension Dictionary: WireContainer {
  static func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> AnyObject? {
    guard let keyType = Key.self as? any CodingKeyRepresentable.Type else { return nil }
    return DictionaryReader(try readers.reader(for: Value.self, conventions)) {
      $0 as? Key ?? keyType.init(codingKey: AnyCodingKey(stringValue: $0)) as? Key
    }
  }

  /// Sorted by key. Keys that cannot be text give a list of alternating keys and values, as Codable has it.
  static func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> AnyObject {
    let value = try pass.writer(for: Value.self, conventions)
    guard let keyType = Key.self as? any CodingKeyRepresentable.Type else {
      let key = try pass.writer(for: Key.self, conventions)
      return ValueWriter<Self> { dictionary, pass in
        let pairs = try pass.writeEach(Array(dictionary)) {
          JSONValue([try key.write($0.key, pass), try value.write($0.value, pass)])
        }
        return JSONValue(sortedByText(pairs).flatMap { $0.array ?? [] })
      }
    }
    return ValueWriter<Self> { dictionary, pass in
      let members: [JSONValue.Member] = try dictionary.map { key, element in
        let name = key as? String ?? keyType.name(of: key)
        return (name, try pass.placing(name) { try value.write(element, pass) })
      }
      return JSONValue(members: members.sorted { $0.key < $1.key })
    }
  }
}

private func sortedByText(_ values: [JSONValue]) -> [JSONValue] {
  values.map { (value: $0, text: $0.description) }.sorted { $0.text < $1.text }.map(\.value)
}

extension CodingKeyRepresentable {
  /// `key` is of this type. It is cast to that, since a cast to the protocol fails if the conformance is isolated.
  fileprivate static func name(of key: some Any) -> String { (key as? Self)?.codingKey.stringValue ?? "" }
}
