import Foundation

/// How a model looks on the wire, in both directions.
///
/// Start from `.codable` when the payload resembles the model, and from ``init(_:keys:fields:)``
/// when it does not. Both convert values alike and follow one merge rule: an absent key keeps, `null` clears.
public struct Mapping<Model: Sendable>: Sendable {
  let recipe: Recipe<Model>
  let pool: ReaderPool

  init(_ recipe: Recipe<Model>, pool: ReaderPool = ReaderPool()) {
    self.recipe = recipe
    self.pool = pool
  }

  /// Fills a copy of `blank`, field by field. Properties without a field stay local.
  ///
  ///     Mapping(Issue()) {
  ///       Field(\.id).required()
  ///       Field("repository.owner", \.owner)
  ///     }
  @_disfavoredOverload
  public init(_ blank: Model, keys: KeyStyle = .asDeclared, @FieldsBuilder<Model> fields: () -> [Field<Model>]) {
    self.init(Recipe(FieldsShape(blank: blank, fields: fields()), Conventions(keys: keys)))
  }

  /// Fills a copy of `blank`, field by field, with keys in the style of the manager's conventions or else as declared.
  public init(_ blank: Model, @FieldsBuilder<Model> fields: () -> [Field<Model>]) {
    self.init(Recipe(FieldsShape(blank: blank, fields: fields())))
  }

  /// Goes through the type's own conformance.
  ///
  /// The key style also holds for nested types, unless they are ``Mappable`` and so have a mapping of their own.
  /// Overrides name a property by its Codable key, so they work for `let` properties too:
  ///
  ///     .codable(keys: .snakeCase) {
  ///       Field("repository.name", property: "repo").readOnly()
  ///       Field(localOnly: "isStarred", startingAt: false)
  ///     }
  @_disfavoredOverload
  public static func codable(
    keys: KeyStyle = .asDeclared, @FieldsBuilder<Model> overrides: () -> [Field<Model>] = { [] }
  ) -> Self where Model: Codable {
    Mapping(Recipe(CodableShape(fields: overrides()), Conventions(keys: keys)))
  }

  /// Goes through the type's own conformance, with keys in the style of the manager's conventions or else as declared.
  public static func codable(@FieldsBuilder<Model> overrides: () -> [Field<Model>] = { [] }) -> Self
  where Model: Codable {
    Mapping(Recipe(CodableShape(fields: overrides())))
  }

  /// Whatever the type has: its mapping if it is `Mappable`, or else as much of `Codable` as it conforms to.
  package static var byType: Self { Mapping(Recipe(TypeShape())) }

  /// Reads a model from JSON.
  ///
  /// - Parameters:
  ///   - data: JSON text in UTF-8.
  ///   - keyPath: Where in the payload the model is; all of it if `nil`.
  ///   - existing: A value to merge onto: an absent key keeps its property, and `null` clears it.
  ///   - options: Tolerance and metadata.
  /// - Returns: The model.
  /// - Throws: ``MappingError``.
  public func decode(
    _ data: Data, at keyPath: String? = nil, onto existing: Model? = nil, options: MappingOptions = MappingOptions()
  ) throws -> Model {
    try MappingJob(self, data: data, at: keyPath, onto: existing, options: options).runAlone()
  }

  /// Reads a list of models from JSON. A lone object is a list of one, and `null` an empty list.
  public func decodeAll(
    _ data: Data, at keyPath: String? = nil, options: MappingOptions = MappingOptions()
  ) throws -> [Model] {
    try list.decode(data, at: keyPath, options: options)
  }

  /// Writes a model.
  ///
  /// - Throws: ``MappingError`` for a value that JSON cannot spell, such as NaN.
  public func encode(_ model: Model) throws -> JSONValue {
    try pool.writing { try $0.write(model, by: recipe) }
  }

  /// Writes a model, whose `encode(to:)` gets this `userInfo`.
  public func encode(_ model: Model, userInfo: [CodingUserInfoKey: any Sendable]) throws -> JSONValue {
    try encode(model, for: .sending, defaults: WireDefaults(userInfo: userInfo))
  }

  /// Writes what differs from `original`, as a merge patch (RFC 7396).
  ///
  /// A cleared value is `null`, or its field's ``Field/sendingNil(as:)``. A list that changed is written whole.
  public func encode(_ model: Model, changedFrom original: Model) throws -> JSONValue {
    let (new, old) = (
      try encode(model, for: .comparing, defaults: WireDefaults()),
      try encode(original, for: .comparing, defaults: WireDefaults())
    )
    let patch = new.withStack { new.changes(from: old) }
    return patch.members?.isEmpty == false
      ? patch.including(alwaysSent(in: new, defaults: WireDefaults()), from: new) : patch
  }

  /// Writes a model with the API's defaults for keys, dates and so on.
  package func encode(_ model: Model, for purpose: WritingPurpose, defaults: WireDefaults) throws -> JSONValue {
    let pass = WritingPass(defaults: defaults)
    pass.keepsEnvelopes = purpose == .comparing
    return try pass.write(model, by: recipe)
  }

  package var hasAlwaysSent: Bool { recipe.shape.fields.contains(where: \.rules.isAlwaysSent) }

  /// The wire keys of a written model that go into every patch.
  package func alwaysSent(in written: JSONValue, defaults: WireDefaults) -> PropertySet {
    guard hasAlwaysSent else { return .empty }
    var defaults = DefaultsCache(defaults)
    return recipe.shape.fields(in: defaults.apply(to: recipe.conventions)).reduce(.empty) { sent, field in
      guard field.rules.isAlwaysSent, let path = field.rules.destination.outboundKeys,
        path.reduce(written, { $0?[$1] }) != nil
      else { return sent }
      return sent.union(PropertySet.whole.nested(under: path))
    }
  }

  /// `model`, with its local-only properties, which this mapping never reads, reset to the values that a new model has.
  package func resettingLocalProperties(of model: Model) throws -> Model {
    try recipe.shape.resettingLocalProperties(of: model)
  }

  /// `remote`, with the properties that this mapping never reads taken from `local`. Nested models stay as they are.
  package func merging(_ remote: Model, keepingLocalPropertiesOf local: Model) throws -> Model {
    try recipe.shape.merging(remote, keepingLocalPropertiesOf: local)
  }

  /// Whether the model may have properties that this mapping never reads.
  package var mayHaveLocalProperties: Bool { recipe.shape.mayHaveLocalProperties }

  /// A list of such models.
  public var list: Mapping<[Model]> { Mapping<[Model]>(recipe.list, pool: pool) }

  /// An object with one such model under each key, as in `{"ann": {"age": 3}}`.
  ///
  /// The model gets its key from a field whose source is `@key`, and is written back under it.
  public var keyedList: Mapping<[Model]> { Mapping<[Model]>(Recipe(KeyedListShape(element: recipe))) }

  /// Reads and writes every date with this transform, unless its field has one of its own.
  public func dates(_ transform: Transform<Date>) -> Self {
    adjusted { $0.dates = transform.recipe }
  }

  /// Reads and writes all `Data` with this transform instead of as Base64, unless its field has one of its own.
  public func data(_ transform: Transform<Data>) -> Self {
    adjusted { $0.data = transform.recipe }
  }

  /// Reads and writes NaN and the infinities as text. They are otherwise refused.
  public func nonFiniteNumbers(_ spelling: NonFiniteNumbers) -> Self {
    adjusted { $0.nonFiniteNumbers = spelling }
  }

  /// Writes `null` for each `nil`, which is otherwise left out.
  public func sendingNull() -> Self {
    adjusted { $0.sendsNull = true }
  }

  /// Makes an absent key reset its property, as if there were no existing value. Local properties are kept.
  public func resettingWhenAbsent() -> Self {
    adjusted { $0.resetsAbsent = true }
  }

  /// Checks, and may alter, each model once it is read. If `validate` throws, the model is invalid.
  public func validating(_ validate: @escaping @Sendable (inout Model) throws -> Void) -> Self {
    Mapping(Recipe(HookedShape(inner: recipe.shape, find: nil, validate: validate), recipe.conventions))
  }

  /// Finds or makes the value that a payload is merged onto when there is no existing one, as from a cache.
  public func starting(from find: @escaping @Sendable (JSONValue) throws -> Model?) -> Self {
    Mapping(Recipe(HookedShape(inner: recipe.shape, find: find, validate: nil), recipe.conventions))
  }

  private func adjusted(_ change: (inout Conventions.Settings) -> Void) -> Self {
    var settings = recipe.conventions.settings
    change(&settings)
    return Mapping(Recipe(recipe.shape, Conventions(settings)))
  }
}

/// What a model is written for.
package enum WritingPurpose: Sendable {
  case sending
  /// To be compared with another version, for a patch.
  case comparing
}
