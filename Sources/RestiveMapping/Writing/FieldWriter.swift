/// Adds one field to the objects that are written, by its rules for `nil` and for dotted keys.
///
/// It appends. Where two fields may share an outer key, the caller folds the members afterwards.
final class FieldWriter<Model> {
  let field: Field<Model>
  /// Writes the property, in a mapping that reaches it by key path.
  let property: ((Model, WritingPass) throws -> JSONValue)?
  /// The destination, if it is a single key.
  private let key: String?

  init(_ field: Field<Model>, property: ((Model, WritingPass) throws -> JSONValue)? = nil) {
    self.field = field
    self.property = property
    key = field.rules.destination.simpleKey?.text
  }

  /// `property` is asked only if no computed value stands for it.
  @inline(__always)
  func write(
    _ model: Model, to members: inout [JSONValue.Member], _ conventions: Conventions, _ pass: WritingPass,
    property: () throws -> JSONValue
  ) throws {
    let value = try pass.placing(field.rules.destination.text) {
      guard let computed = field.computed else { return try property() }
      guard let value = try computed(model) else { return .null }
      return try pass.write(opening: value, conventions)
    }
    if let key, !value.isNull { members.append((key, value)) } else { add(value, to: &members, conventions, pass) }
  }

  private func add(
    _ written: JSONValue, to members: inout [JSONValue.Member], _ conventions: Conventions, _ pass: WritingPass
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
