/// A mapping that fills a blank model through key paths.
struct FieldsShape<Model: Sendable>: MappingShape {
  let blank: Model
  let fields: [Field<Model>]

  var readsProperties: Bool { true }

  func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> ValueReader<Model> {
    guard !(Model.self is AnyClass) else {
      throw MappingError(.invalidMapping, "\(Model.self) is a class, so its blank cannot be copied. Use a struct.")
    }
    let properties = try fields.compactMap { try access(of: $0)?.makeReader($0.rules, conventions) }
    return readers.keep(FieldsReader(blank: blank, properties: properties))
  }

  func makeWriter(_ conventions: Conventions, _ pass: WritingPass) throws -> ValueWriter<Model> {
    let fields = try fields.map { (field: $0, property: try access(of: $0)?.makeWriter(conventions)) }
    let writers = fields.filter(\.field.rules.isWritten).map { FieldWriter($0.field, property: $0.property) }
    let outerKeys = Set(writers.compactMap { $0.field.rules.destination.outboundKeys?.first })
    return ValueWriter { model, pass in
      var members: [JSONValue.Member] = []
      members.reserveCapacity(writers.count)
      for writer in writers {
        try writer.write(model, to: &members, conventions, pass) { try writer.property?(model, pass) ?? .null }
      }
      return outerKeys.count < writers.count ? JSONValue(folding: members) : JSONValue(members: members)
    }
  }

  private func access(of field: Field<Model>) throws -> (any PropertyAccess<Model>)? {
    if let fault = field.rules.fault { throw MappingError(.invalidMapping, fault) }
    switch field.target {
    case .property(let access): return access
    case .sendOnly: return nil
    case .codableKey(let key, _):
      throw MappingError(
        .invalidMapping,
        "The field for \"\(key)\" names its property, which works only in .codable. Give a key path, or no field.")
    }
  }
}

/// A property of a model, with its type hidden.
protocol PropertyAccess<Model>: Sendable {
  associatedtype Model

  func makeReader(_ rules: FieldRules, _ conventions: Conventions) -> PropertyReader<Model>
  func makeWriter(_ conventions: Conventions) -> (Model, WritingPass) throws -> JSONValue
}

struct KeyPathAccess<Model, Value>: PropertyAccess {
  let keyPath: WritableKeyPath<Model, Value> & Sendable
  let recipe: LazyRecipe<Value>?
  let validate: (@Sendable (inout Value) throws -> Bool)?

  func makeReader(_ rules: FieldRules, _ conventions: Conventions) -> PropertyReader<Model> {
    KeyPathReader(self, rules, conventions)
  }

  func makeWriter(_ conventions: Conventions) -> (Model, WritingPass) throws -> JSONValue {
    // Found on first use, and owned by the pass, because a model may refer to itself.
    unowned var known: ValueWriter<Value>?
    let property = StoredProperty(keyPath)
    return { model, pass in
      let writer =
        try known ?? recipe.map { try pass.writer(of: $0.value) } ?? pass.writer(for: Value.self, conventions)
      known = writer
      return try writer.write(property.value(in: model), pass)
    }
  }
}
