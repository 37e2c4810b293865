/// Says how objects of a type are sent. Without one, an object is sent by its own mapping.
///
///     RequestDescriptor(Issue.self, rootKeyPath: "issue")
///     RequestDescriptor(Issue.self, method: .post) { NewIssue(title: $0.title) }
public struct RequestDescriptor: APIComponent {
  /// The type that it serves.
  public let type: any Sendable.Type
  /// The method that it serves; `nil` for every method that has no descriptor of its own.
  public let method: HTTPMethod?
  /// The dotted key path that the object is nested under. If `nil` the API's envelope applies, and if empty none does.
  public let rootKeyPath: String?
  /// Gives `nil` for an object of another type. The defaults are those of the API's conventions.
  let write: @Sendable (_ object: any Sendable, WritingPurpose, WireDefaults) throws -> JSONValue?
  /// The keys of a written object that go into every patch.
  let alwaysSent: @Sendable (_ written: JSONValue, WireDefaults) -> PropertySet
  let hasAlwaysSent: Bool

  /// Sends the type by `mapping`, or else by its own, nested under `rootKeyPath` if one is given.
  public init<Model: Mappable>(
    _ type: Model.Type, mapping: Mapping<Model>? = nil, rootKeyPath: String? = nil, method: HTTPMethod? = nil
  ) {
    self.type = type
    self.method = method
    self.rootKeyPath = rootKeyPath
    let mapping = mapping ?? Model.mapping
    write = { object, purpose, defaults in
      try (object as? Model).map { try mapping.encode($0, for: purpose, defaults: defaults) }
    }
    alwaysSent = { mapping.alwaysSent(in: $0, defaults: $1) }
    hasAlwaysSent = mapping.hasAlwaysSent
  }

  /// Sends another value in the object's place, for servers that take another shape than they give.
  public init<Model: Sendable, Body: Encodable>(
    _ type: Model.Type, method: HTTPMethod? = nil, body: @escaping @Sendable (Model) throws -> Body
  ) {
    self.init(type, rootKeyPath: nil, method: method, body: body)
  }

  /// Sends another value in the object's place, under `rootKeyPath` and not in the API's envelope. The empty key path
  /// makes the value the whole body.
  public init<Model: Sendable, Body: Encodable>(
    _ type: Model.Type, rootKeyPath: String?, method: HTTPMethod? = nil,
    body: @escaping @Sendable (Model) throws -> Body
  ) {
    self.type = type
    self.method = method
    self.rootKeyPath = rootKeyPath
    write = { object, _, defaults in
      try (object as? Model).map { try JSONValue(encoding: body($0), defaults: defaults) }
    }
    alwaysSent = { _, _ in .empty }
    hasAlwaysSent = false
  }
}
