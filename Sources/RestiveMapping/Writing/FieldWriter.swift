/// Adds one field to the objects that are written, by its rules for `nil` and for dotted keys.
///
/// It appends. Where two fields may share an outer key, the caller folds the members afterwards.
class FieldWriter<Model> {
  let field: Field<Model>
  fileprivate let conventions: Conventions
  /// The destination, if it is a single key.
  private let key: String?
  private let scalar: StoredScalar?
  private let isComputed: Bool

  init(_ field: Field<Model>, _ conventions: Conventions, scalar: StoredScalar? = nil) {
    self.field = field
    self.conventions = conventions
    key = field.rules.destination.simpleKey?.text
    isComputed = field.computed != nil
    self.scalar = isComputed ? nil : scalar
  }

  /// The property, in a mapping that reaches it by key path.
  fileprivate func property(of model: UnsafePointer<Model>, _ pass: WritingPass) throws -> JSONValue { .null }

  @inline(__always)
  final func write(_ model: UnsafePointer<Model>, to members: inout [JSONValue.Member], _ pass: WritingPass) throws {
    if let value = scalar?.value(in: model), let key { return members.append((key, value)) }
    try write(model, to: &members, pass) { try property(of: model, pass) }
  }

  /// `property` is asked only if no computed value stands for it.
  @inline(__always)
  final func write(
    _ model: UnsafePointer<Model>, to members: inout [JSONValue.Member], _ pass: WritingPass,
    property: () throws -> JSONValue
  ) throws {
    var value = try pass.placing(field.rules.destination.text) {
      try isComputed ? computed(model.pointee, pass) : property()
    }
    if pass.marksLinks, field.rules.standIn != nil, let link = WrittenLink(value) { value = link.explicit.value }
    if let key, !value.isNull { members.append((key, value)) } else { add(value, to: &members, pass) }
  }

  @inline(never)
  private func computed(_ model: Model, _ pass: WritingPass) throws -> JSONValue {
    try field.computed?(model).map { try pass.write(opening: $0, conventions) } ?? .null
  }

  @inline(never)
  private func add(
    _ written: JSONValue, to members: inout [JSONValue.Member], _ pass: WritingPass
  ) {
    let value = written.isNull ? field.rules.standIn ?? (conventions.settings.sendsNull ? .null : nil) : written
    if field.rules.destination.isMemberKey { pass.memberKey = value?.scalarText }
    guard let keys = field.rules.destination.outboundKeys else { return }
    if let value {
      members += value.nested(under: keys).members ?? []
    } else if pass.keepsEnvelopes {
      members += JSONValue(members: []).nested(under: keys.dropLast()).members ?? []
    }
  }
}

final class KeyPathWriter<Model, Value>: FieldWriter<Model> {
  private let stored: StoredProperty<Model, Value>
  private let recipe: LazyRecipe<Value>?
  /// Found on first use, because a model may refer to itself.
  @exclusivity(unchecked) private var known: Unretained<ValueWriter<Value>>?

  init(_ access: KeyPathAccess<Model, Value>, _ field: Field<Model>, _ conventions: Conventions) {
    stored = StoredProperty(access.keyPath)
    recipe = access.recipe
    super.init(field, conventions, scalar: recipe == nil ? stored.asScalar(conventions) : nil)
  }

  fileprivate override func property(of model: UnsafePointer<Model>, _ pass: WritingPass) throws -> JSONValue {
    let writer = try known?.object ?? writer(pass)
    return try stored.withValue(in: model) { try writer.write($0, pass) }
  }

  @inline(never)
  private func writer(_ pass: WritingPass) throws -> ValueWriter<Value> {
    let writer = try recipe.map { try pass.writer(of: $0.value) } ?? pass.writer(for: Value.self, conventions)
    known = Unretained(writer)
    return writer
  }
}
