/// One key path of a payload, bound to one property of a model.
///
/// A source is a dotted key path such as `repository.owner`; see <doc:MappingPayloads> for operators and for
/// `@parent`, `@root`, `@key` and `@metadata`. The empty source is the object itself.
///
/// In ``Mapping/init(_:keys:fields:)`` the property is a key path. In `.codable` it is named
/// by its Codable key. Nested mappings are resolved on first use, so a model can refer to itself.
public struct Field<Model>: Sendable {
  enum Target: Sendable {
    case property(any PropertyAccess<Model>)
    /// A Codable key, with a `LazyRecipe` for each type that the property may turn out to have.
    case codableKey(String, recipes: [any Sendable])
    case sendOnly
  }

  var rules: FieldRules
  let target: Target
  /// What is sent instead of the property.
  var computed: (@Sendable (Model) throws -> (any Encodable)?)?

  private init<Value>(
    _ source: String?, _ property: WritableKeyPath<Model, Value> & Sendable, recipe: LazyRecipe<Value>?,
    validate: (@Sendable (inout Value) throws -> Bool)? = nil
  ) {
    // The runtime describes a key path to a stored property as "\Model.name".
    rules = FieldRules(source: source ?? String(String(reflecting: property).split(separator: ".").last ?? ""))
    if source == nil, rules.sourceText.contains(">") {
      rules.fault = "A field of \(Model.self) has no name that can be found at run time. Give its source."
    }
    target = .property(KeyPathAccess(keyPath: property, recipe: recipe, validate: validate))
  }

  /// Binds a source to a `Codable` property.
  ///
  /// - Parameters:
  ///   - source: The key path in the payload.
  ///   - property: The property that it fills.
  ///   - validate: Sees each value read. It may alter it, return `false` to leave the property alone, or throw.
  public init<Value: Codable>(
    _ source: String, _ property: WritableKeyPath<Model, Value> & Sendable,
    validate: (@Sendable (inout Value) throws -> Bool)? = nil
  ) {
    self.init(source, property, recipe: nil, validate: validate)
  }

  /// Binds a source to a ``Mappable`` property, or an optional or collection of one.
  @_disfavoredOverload
  public init<Value: Mappable>(
    _ source: String, _ property: WritableKeyPath<Model, Value> & Sendable,
    validate: (@Sendable (inout Value) throws -> Bool)? = nil
  ) {
    self.init(source, property, recipe: nil, validate: validate)
  }

  /// Binds a stored `Codable` property to the key of the same name, in the mapping's key style.
  public init<Value: Codable>(_ property: WritableKeyPath<Model, Value> & Sendable) {
    self.init(nil, property, recipe: nil)
  }

  /// Binds a stored ``Mappable`` property to the key of the same name, in the mapping's key style.
  @_disfavoredOverload
  public init<Value: Mappable>(_ property: WritableKeyPath<Model, Value> & Sendable) {
    self.init(nil, property, recipe: nil)
  }

  /// Binds a source to a property through a transform.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, Value> & Sendable, using transform: Transform<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { transform.recipe })
  }

  /// Binds a source to an optional property through a transform, which never sees `null`.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, Value?> & Sendable, using transform: Transform<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { transform.recipe.optional })
  }

  /// Binds a source to a list, through a transform for each element.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, [Value]> & Sendable, using transform: Transform<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { transform.recipe.list })
  }

  /// Binds a source to a nested model with the given mapping.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, Value> & Sendable,
    mapping: @autoclosure @escaping @Sendable () -> Mapping<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { mapping().recipe })
  }

  /// Binds a source to an optional nested model with the given mapping.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, Value?> & Sendable,
    mapping: @autoclosure @escaping @Sendable () -> Mapping<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { mapping().recipe.optional })
  }

  /// Binds a source to a list of nested models with the given mapping.
  public init<Value>(
    _ source: String, _ property: WritableKeyPath<Model, [Value]> & Sendable,
    mapping: @autoclosure @escaping @Sendable () -> Mapping<Value>
  ) {
    self.init(source, property, recipe: LazyRecipe { mapping().recipe.list })
  }

  /// A key that is only sent, with a value computed from the model.
  public init(sending key: String, value: @escaping @Sendable (Model) throws -> (any Encodable)?) {
    rules = FieldRules(source: key)
    target = .sendOnly
    computed = value
  }

  /// Overrides one property of a Codable mapping.
  ///
  /// - Parameters:
  ///   - source: The key path in the payload; the property's usual key if `nil`.
  ///   - property: The property's Codable key.
  public init(_ source: String? = nil, property: String) {
    self.init(source, codableKey: property, recipes: [])
  }

  /// Overrides one property of a Codable mapping with a transform.
  public init<Value>(_ source: String? = nil, property: String, using transform: Transform<Value>) {
    self.init(source, codableKey: property, recipes: Self.variants { transform.recipe })
  }

  /// Overrides one property of a Codable mapping with a nested mapping.
  public init<Value>(
    _ source: String? = nil, property: String, mapping: @autoclosure @escaping @Sendable () -> Mapping<Value>
  ) {
    self.init(source, codableKey: property, recipes: Self.variants { mapping().recipe })
  }

  /// Marks one property of a Codable mapping as the app's own: never read, never sent, and kept by every merge.
  ///
  /// - Parameters:
  ///   - property: The property's Codable key.
  ///   - value: What a new model starts with, spelled as JSON. An optional needs none.
  public init(localOnly property: String, startingAt value: JSONValue? = nil) {
    self.init(property: property)
    rules.isRead = false
    rules.isSent = false
    rules.fallback = value
  }

  private init(_ source: String?, codableKey key: String, recipes: [any Sendable]) {
    rules = FieldRules(source: source ?? SourcePath.escape(key))
    rules.followsKeyStyle = source == nil
    target = .codableKey(key, recipes: recipes)
  }

  private static func variants<Value>(_ recipe: @escaping @Sendable () -> Recipe<Value>) -> [any Sendable] {
    [LazyRecipe(recipe), LazyRecipe { recipe().optional }, LazyRecipe { recipe().list }]
  }

  /// This field with its key paths parsed, and spelled in the mapping's style.
  func styled(_ keys: KeyStyle) -> Field {
    var field = self
    field.rules.parsePaths(keys)
    return field
  }
}
