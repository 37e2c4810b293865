/// Reads an object into a copy of a blank, one field after another.
final class FieldsReader<Model>: ObjectReader<Model>, LinkingReader {
  private let start: Model
  @exclusivity(unchecked) private var properties: [PropertyReader<Model>]

  init(blank: Model, properties: [PropertyReader<Model>]) {
    start = blank
    self.properties = properties
  }

  func unlink() { properties = [] }

  override var blank: Model? { start }

  override func read(_ node: Int, _ pass: MappingPass) throws -> Model {
    var model = start
    var cursor = try firstKey(of: node, pass)
    for property in properties {
      if let key = property.simpleKey, let value = pass.tape.value(for: key, in: node, cursor: &cursor) {
        pass.keyMatches &+= 1
        try property.assign(value, to: &model, pass)
      } else if property.simpleKey == nil || property.actsWhenAbsent {
        do {
          try property.apply(in: node, to: &model, blank: nil, pass)
        } catch let error where pass.sharedObject == node {
          // The later fields decide whether this is a model with a key missing, or no model at all.
          for other in properties { try other.applyIfScalar(in: node, to: &model, pass) }
          throw error
        }
      }
    }
    return model
  }

  override func merge(_ node: Int, onto base: Model, _ pass: MappingPass) throws -> Model {
    var model = base
    _ = try firstKey(of: node, pass)
    for property in properties { try property.apply(in: node, to: &model, blank: start, pass) }
    return model
  }

  /// Key paths do not tell their Codable keys, so the payload is tried on two models that differ in that key:
  /// it gives the property if they come out alike.
  override func identity<Part: Codable>(
    _ key: String, _ property: (Model) -> Part, at node: Int, _ pass: MappingPass
  ) throws -> Part? {
    func read(onto base: Model) throws -> (part: Part, text: JSONValue) {
      var model = base
      for reader in properties { try reader.applyIfScalar(in: node, to: &model, pass) }
      return (property(model), try JSONValue(encoding: property(model)))
    }
    _ = try firstKey(of: node, pass)
    let first = try read(onto: start)
    guard first.text == (try JSONValue(encoding: property(start))) else { return first.part }
    guard let other = StoredJSON.variant(of: start, differingIn: key) else { return nil }
    return try read(onto: other).text == first.text ? first.part : nil
  }

  private func firstKey(of node: Int, _ pass: MappingPass) throws -> Int {
    guard pass.tape[node].kind == .object else { throw pass.mismatch("an object for \(Model.self)", at: node) }
    return node + 1
  }
}

/// Reads one field, with the type of its property hidden. This base class does nothing.
class PropertyReader<Model> {
  /// The field's key, if finding that key and calling `assign` is all there is to do on a blank.
  let simpleKey: WireKey?
  let actsWhenAbsent: Bool

  init(simpleKey: WireKey?, actsWhenAbsent: Bool) {
    self.simpleKey = simpleKey
    self.actsWhenAbsent = actsWhenAbsent
  }

  func assign(_ node: Int, to model: inout Model, _ pass: MappingPass) throws {}

  /// Applies every rule. `blank` is given when `model` is an existing value rather than the blank itself.
  func apply(in object: Int, to model: inout Model, blank: Model?, _ pass: MappingPass) throws {}

  func applyIfScalar(in object: Int, to model: inout Model, _ pass: MappingPass) throws {}
}

final class KeyPathReader<Model, Value>: PropertyReader<Model> {
  private let keyPath: WritableKeyPath<Model, Value>
  private let access: KeyPathAccess<Model, Value>
  private let rules: FieldRules
  private let conventions: Conventions
  private let isOptional: Bool = Value.self is any OptionalValue.Type
  @exclusivity(unchecked) private var known: ValueReader<Value>?

  init(_ access: KeyPathAccess<Model, Value>, _ rules: FieldRules, _ conventions: Conventions) {
    keyPath = access.keyPath
    self.access = access
    self.rules = rules
    self.conventions = conventions
    let isSimple = access.validate == nil && rules.fallback == nil && rules.policy == .set
    super.init(
      simpleKey: isSimple ? rules.source.simpleKey : nil,
      actsWhenAbsent: rules.isRequired || conventions.settings.keys.alternateKey(for: rules.sourceText) != nil)
  }

  override func assign(_ node: Int, to model: inout Model, _ pass: MappingPass) throws {
    model[keyPath: keyPath] = try reader(pass).read(node, pass)
  }

  override func apply(in object: Int, to model: inout Model, blank: Model?, _ pass: MappingPass) throws {
    var isMerging = blank != nil
    if let blank, rules.resetsAbsent || conventions.settings.resetsAbsent,
      try rules.source.resolve(from: object, pass) == nil
    {
      model[keyPath: keyPath] = blank[keyPath: keyPath]
      isMerging = false
    }
    let current: Value? = isMerging ? .some(model[keyPath: keyPath]) : .none
    if try !set(&model, from: object, current: current, pass), rules.isRequired, !isMerging {
      throw pass.missing(rules.source.text, in: object)
    }
  }

  override func applyIfScalar(in object: Int, to model: inout Model, _ pass: MappingPass) throws {
    if case .node(let node) = try? rules.source.resolve(from: object, pass), pass.tape[node].isContainer { return }
    // A bad value is reported when the whole object is read; the object's identity is wanted even then.
    _ = try? set(&model, from: object, current: nil, pass)
  }

  /// Returns whether the payload had a value for the field.
  private func set(_ model: inout Model, from object: Int, current: Value?, _ pass: MappingPass) throws -> Bool {
    guard var value = try rules.read(in: object, with: reader(pass), current: current, acceptsNull: isOptional, pass)
    else {
      return false
    }
    do {
      if try access.validate?(&value) != false { model[keyPath: keyPath] = value }
    } catch {
      throw MappingError(
        .invalidValue, "The value was refused: \(error)", path: pass.path(of: object, then: rules.source.text),
        underlying: error)
    }
    return true
  }

  @inline(__always)
  private func reader(_ pass: MappingPass) throws -> ValueReader<Value> {
    if let known { return known }
    let reader =
      try access.recipe.map { try pass.readers.reader(of: $0.value) }
      ?? pass.readers.reader(for: Value.self, conventions)
    known = reader
    return reader
  }
}
