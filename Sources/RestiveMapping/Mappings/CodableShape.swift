/// A mapping that goes through the model's Codable conformance.
struct CodableShape<Model>: MappingShape {
  let overrides: [Field<Model>]

  var readsProperties: Bool { true }

  func makeReader(_ conventions: Conventions, _ readers: ReaderCache) throws -> ValueReader<Model> {
    try readers.builtInReader(for: Model.self, conventions)
      ?? readers.codableReader(for: Model.self, conventions, overrides: overridesByKey().mapValues(\.asOverride))
  }

  func write(_ model: Model, _ conventions: Conventions, _ pass: WritingPass) throws -> JSONValue {
    guard !overrides.isEmpty else { return try pass.writeIgnoringMapping(model, conventions) }
    let byKey = try overridesByKey()
    let object = try pass.encode(model, conventions) { key, value, members in
      guard let field = byKey[key] else { return false }
      try field.write(model, to: &members, conventions, pass) {
        try value.map { try Self.write($0, for: field, key, conventions, pass) } ?? .null
      }
      return true
    }
    guard var members = object.members else { return object }
    for field in overrides {
      if case .sendOnly = field.target { try field.write(model, to: &members, conventions, pass) { .null } }
    }
    return JSONValue(members: members)
  }

  private static func write<Value: Encodable>(
    _ value: Value, for field: Field<Model>, _ key: String, _ conventions: Conventions, _ pass: WritingPass
  ) throws -> JSONValue {
    guard let recipe = try field.asOverride.recipe(for: Value.self, key: key) else {
      return try pass.write(value, conventions)
    }
    return try pass.write(value, by: recipe)
  }

  private func overridesByKey() throws -> [String: Field<Model>] {
    var byKey: [String: Field<Model>] = [:]
    for field in overrides {
      switch field.target {
      case .sendOnly: continue
      case .codableKey(let key, _):
        guard byKey.updateValue(field, forKey: key) == nil else {
          throw MappingError(.invalidMapping, "\(Model.self) has two fields for \"\(key)\". Keep one.")
        }
      case .property:
        throw MappingError(
          .invalidMapping,
          "In .codable, a field names its property by Codable key. Write Field(\"\(field.rules.sourceText)\", property:)."
        )
      }
    }
    return byKey
  }
}

/// What a Codable mapping does differently for one key.
struct KeyOverride {
  let rules: FieldRules
  let recipes: [any Sendable]

  func recipe<Value>(for type: Value.Type, key: String) throws -> Recipe<Value>? {
    guard !recipes.isEmpty else { return nil }
    guard let recipe = recipes.lazy.compactMap({ $0 as? LazyRecipe<Value> }).first else {
      throw MappingError(
        .invalidMapping, "The field for \"\(key)\" converts another type than \(type). Make them agree.")
    }
    return recipe.value
  }
}

extension Field {
  fileprivate var asOverride: KeyOverride {
    guard case .codableKey(_, let recipes) = target else { return KeyOverride(rules: rules, recipes: []) }
    return KeyOverride(rules: rules, recipes: recipes)
  }
}
