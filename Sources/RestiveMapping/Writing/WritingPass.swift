import Foundation

/// One writing of a value as JSON. It decides once, for each type, how that is written.
final class WritingPass {
  typealias Writer<Value> = (Value, WritingPass) throws -> JSONValue

  /// Set when writing for the store, where mappings play no part.
  let storage: StoredJSON.Rules?
  /// What the model that was written last gave as its `@key`.
  var memberKey: String?

  private var writers: [TypeInContext: AnyObject] = [:]
  private var unmappedWriters: [TypeInContext: AnyObject] = [:]
  private var spellings: [TypeInContext: KeySpellings] = [:]
  private var depth: Int = 0

  init(storage: StoredJSON.Rules? = nil) { self.storage = storage }

  func write<Value>(_ value: Value, _ conventions: Conventions = .standard) throws -> JSONValue {
    try writer(for: Value.self, conventions)(value, self)
  }

  func write(_ value: any Encodable, _ conventions: Conventions = .standard) throws -> JSONValue {
    func open<Value: Encodable>(_ value: Value) throws -> JSONValue {
      try writer(for: Value.self, conventions)(value, self)
    }
    return try open(value)
  }

  func write<Value>(_ value: Value, by recipe: Recipe<Value>) throws -> JSONValue {
    try placing("") { try recipe.shape.write(value, recipe.conventions, self) }
  }

  /// For a type's own `.codable` mapping, which must not lead back to itself.
  func writeIgnoringMapping<Value>(_ value: Value, _ conventions: Conventions) throws -> JSONValue {
    try cached(in: \.unmappedWriters, conventions) { builtInWriter(conventions) ?? codableWriter(conventions) }(
      value, self)
  }

  func writer<Value>(for type: Value.Type, _ conventions: Conventions) -> Writer<Value> {
    cached(in: \.writers, conventions) {
      storage?.writer(for: type) ?? builtInWriter(conventions) ?? writerOfOwnMapping() ?? codableWriter(conventions)
    }
  }

  /// Lets a value encode itself. `override` is offered each top-level key first, and returns whether it dealt with it.
  func encode<Value>(_ value: Value, _ conventions: Conventions, override: EncodedNode.Override? = nil) throws
    -> JSONValue
  {
    guard let value = value as? any Encodable else {
      throw MappingError(.invalidMapping, "\(Value.self) cannot be written. Make it Encodable, or its field read-only.")
    }
    let node = EncodedNode(self, conventions, spellings: spellings(for: Value.self, conventions), override: override)
    try value.encode(to: node)
    return try node.value()
  }

  func writeEach<Element, Output>(_ elements: [Element], _ write: (Element) throws -> Output) throws -> [Output] {
    try elements.indices.map { index in try placing("[\(index)]") { try write(elements[index]) } }
  }

  /// Writes one level down, and gives any error that place. The limit on depth also ends a cycle of objects.
  @inline(__always)
  func placing<Output>(_ step: @autoclosure () -> String, _ body: () throws -> Output) throws -> Output {
    depth += 1
    defer { depth -= 1 }
    guard depth <= 2 * MappingError.depthLimit else { throw MappingError.tooDeep }
    do {
      return try body()
    } catch let error as MappingError {
      throw step().isEmpty ? error : error.inside(step())
    } catch let error where storage == nil {
      throw MappingError(.unencodable, "The value could not be written: \(error)", path: step(), underlying: error)
    }
  }

  private func cached<Value>(
    in table: ReferenceWritableKeyPath<WritingPass, [TypeInContext: AnyObject]>, _ conventions: Conventions,
    _ make: () -> Writer<Value>
  ) -> Writer<Value> {
    let key = TypeInContext(Value.self, conventions)
    // Unsafe invariant: what is filed under a type is a box for that type.
    if let box = self[keyPath: table][key] { return unsafeDowncast(box, to: WriterBox<Value>.self).write }
    let box = WriterBox(make())
    self[keyPath: table][key] = box
    return box.write
  }

  private func builtInWriter<Value>(_ conventions: Conventions) -> Writer<Value>? {
    if let dates = conventions.settings.dates as AnyObject? as? Recipe<Value> { return { try $1.write($0, by: dates) } }
    if Value.self == JSONValue.self { return { value, _ in value as? JSONValue ?? .null } }
    if let scalar = Value.self as? any WireScalar.Type { return (scalar.writerBox as? WriterBox<Value>)?.write }
    return ((Value.self as? any WireContainer.Type)?.writerBox(conventions) as? WriterBox<Value>)?.write
  }

  private func writerOfOwnMapping<Value>() -> Writer<Value>? {
    guard storage == nil, let recipe = (Value.self as? any Mappable.Type)?.anyRecipe as? Recipe<Value> else {
      return nil
    }
    return { try recipe.shape.write($0, recipe.conventions, $1) }
  }

  private func codableWriter<Value>(_ conventions: Conventions) -> Writer<Value> {
    let box = (Value.self as? any Encodable.Type)?.writerBox(conventions, spellings(for: Value.self, conventions))
    return (box as? WriterBox<Value>)?.write ?? { try $1.encode($0, conventions) }
  }

  private func spellings(for type: Any.Type, _ conventions: Conventions) -> KeySpellings? {
    guard !conventions.settings.keys.isAsDeclared else { return nil }
    let known = spellings[TypeInContext(type, conventions)] ?? KeySpellings(conventions.settings.keys)
    spellings[TypeInContext(type, conventions)] = known
    return known
  }
}

private final class WriterBox<Value> {
  let write: WritingPass.Writer<Value>

  init(_ write: @escaping WritingPass.Writer<Value>) { self.write = write }
}

extension WireScalar {
  fileprivate static var writerBox: AnyObject {
    WriterBox<Self> { value, _ in
      guard let written = value.wireValue else {
        throw MappingError(.unencodable, "JSON cannot spell the \(Self.self) \(value). Replace it, or use a transform.")
      }
      return written
    }
  }
}

extension WireContainer {
  fileprivate static func writerBox(_ conventions: Conventions) -> AnyObject {
    WriterBox<Self> { try $0.write(conventions, $1) }
  }
}

extension Encodable {
  fileprivate static func writerBox(_ conventions: Conventions, _ spellings: KeySpellings?) -> AnyObject {
    WriterBox<Self> { value, pass in
      let node = EncodedNode(pass, conventions, spellings: spellings)
      try value.encode(to: node)
      return try node.value()
    }
  }
}

/// Writes any value as JSON text.
package enum JSONEncoding {
  package static func data(_ value: some Encodable) throws -> Data { try JSONValue(encoding: value).serialized() }
}
