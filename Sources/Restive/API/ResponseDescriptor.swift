/// Says where in which responses a type is found. A condition that is left out matches anything.
///
///     ResponseDescriptor(Issue.self, path: "search", keyPath: "items")
///     ResponseDescriptor(error: Problem.self)
///
/// A type with no descriptor at all is read from the whole body by its own mapping. Once it has one, only its
/// descriptors apply, so add `ResponseDescriptor(Issue.self)` to cover the remaining responses.
public struct ResponseDescriptor: APIComponent, CustomStringConvertible {
  /// The type that it reads, alone or in a list.
  public let type: any Mappable.Type
  /// The method of the requests that it applies to.
  public let method: HTTPMethod?
  /// The path of the requests that it applies to, relative to the base URL. The query plays no part.
  public let path: PathPattern?
  /// Where in the body the objects are. With none the API's envelope says, and the empty one is the whole body.
  public let keyPath: String?
  /// The statuses that it applies to.
  public let statuses: Set<Int>
  /// Whether it reads the body of a ``ResponseError``, which is never stored.
  public let isForErrors: Bool

  /// The identifiers of `Model`, `[Model]` and `Model?`.
  let servedTypes: [ObjectIdentifier]
  /// Whether it was given no key path, not even the empty one, and so reads inside the API's envelope.
  private let followsEnvelope: Bool
  private let anyMapping: any Sendable
  private let read:
    @Sendable (MappingPass, _ keyPath: String?, _ asList: Bool, _ target: (any Sendable)?) throws -> (any Sendable)?

  /// Reads `type` by `mapping`, or else by its own.
  public init<Model: Mappable>(
    _ type: Model.Type, mapping: Mapping<Model>? = nil, method: HTTPMethod? = nil, path: PathPattern? = nil,
    keyPath: String? = nil, statuses: some Sequence<Int> = 200..<300
  ) {
    self.init(
      mapping ?? Model.mapping, method: method, path: path, keyPath: keyPath, statuses: statuses, isForErrors: false)
  }

  /// Reads the body of a refused request, for ``ResponseError/body(as:)``.
  public init<Model: Mappable>(
    error type: Model.Type, mapping: Mapping<Model>? = nil, method: HTTPMethod? = nil, path: PathPattern? = nil,
    keyPath: String? = nil, statuses: some Sequence<Int> = 400..<600
  ) {
    self.init(
      mapping ?? Model.mapping, method: method, path: path, keyPath: keyPath, statuses: statuses, isForErrors: true)
  }

  private init<Model: Mappable>(
    _ mapping: Mapping<Model>, method: HTTPMethod?, path: PathPattern?, keyPath: String?, statuses: some Sequence<Int>,
    isForErrors: Bool
  ) {
    type = Model.self
    self.method = method
    self.path = path
    followsEnvelope = keyPath == nil
    self.keyPath = keyPath?.isEmpty == true ? nil : keyPath
    // Statuses have three digits, so an open range such as `400...` is cut short.
    self.statuses = Set(statuses.prefix(1000))
    self.isForErrors = isForErrors
    servedTypes = [ObjectIdentifier(Model.self), ObjectIdentifier([Model].self), ObjectIdentifier(Model?.self)]
    anyMapping = mapping
    let list = mapping.list
    read = { pass, keyPath, asList, target in
      if asList { return try pass.read(list, at: keyPath) }
      let base: Model? = target.flatMap { $0 as? Model }
      return try pass.read(mapping, at: keyPath, onto: base)
    }
  }

  /// Returns the descriptor's mapping, if it reads `type`.
  public func mapping<Model>(for type: Model.Type) -> Mapping<Model>? { anyMapping as? Mapping<Model> }

  /// The type and the conditions.
  public var description: String {
    let conditions = [method?.rawValue, path.map { Redaction.url($0.description) }, keyPath.map { "at \"\($0)\"" }]
    return (["\(type)"] + conditions.compactMap { $0 }).joined(separator: " ")
  }

  /// Naming a path counts for more than naming a method, and that for more than naming a key path.
  var specificity: Int { (path == nil ? 0 : 4) + (method == nil ? 0 : 2) + (keyPath == nil ? 0 : 1) }

  func serves(_ type: Any.Type) -> Bool { !isForErrors && servedTypes.contains(ObjectIdentifier(type)) }

  /// Where it reads, given the key path that the API's envelope has for the value.
  func place(inside envelope: String?) -> String? { followsEnvelope ? envelope : keyPath }

  /// Reads what is at the key path as the type that the caller asked for, which this descriptor serves.
  func value<Value: Sendable>(as asked: Value.Type, onto target: Value?, inside envelope: String?, in pass: MappingPass)
    throws -> Value?
  {
    let keyPath = place(inside: envelope)
    if ObjectIdentifier(asked) == servedTypes[2], try pass.outline(at: keyPath) == .null {
      return vacantValue(of: asked)
    }
    return try read(pass, keyPath, ObjectIdentifier(asked) == servedTypes[1], target).flatMap { $0 as? Value }
  }

  /// Reads what is at the key path as one object or a list, whichever is there.
  func value(in pass: MappingPass) throws -> (any Sendable)? { try value(inside: nil, in: pass) }

  func value(inside envelope: String?, in pass: MappingPass) throws -> (any Sendable)? {
    let keyPath = place(inside: envelope)
    let outline = try pass.outline(at: keyPath)
    return outline == .null ? nil : try read(pass, keyPath, outline == .list && !(type is any Collection.Type), nil)
  }
}
