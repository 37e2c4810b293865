/// Says how objects of a type are sent. Without one, an object is sent by its own mapping.
///
///     RequestDescriptor(Issue.self, rootKeyPath: "issue")
///     RequestDescriptor(Issue.self, method: .post) { NewIssue(title: $0.title) }
public struct RequestDescriptor: APIComponent {
  /// The type that it serves.
  public let type: any Sendable.Type
  /// The method that it serves; `nil` for every method that has no descriptor of its own.
  public let method: HTTPMethod?
  /// The dotted key path that the object is nested under, if any.
  public let rootKeyPath: String?
  /// Gives `nil` for an object of another type. The style is that of the API's conventions.
  let write: @Sendable (_ object: any Sendable, WritingPurpose, KeyStyle?) throws -> JSONValue?
  /// The keys of a written object that go into every patch.
  let alwaysSent: @Sendable (_ written: JSONValue, KeyStyle?) -> PropertySet

  /// Sends the type by `mapping`, or else by its own, nested under `rootKeyPath` if one is given.
  public init<Model: Mappable>(
    _ type: Model.Type, mapping: Mapping<Model>? = nil, rootKeyPath: String? = nil, method: HTTPMethod? = nil
  ) {
    self.type = type
    self.method = method
    self.rootKeyPath = rootKeyPath
    let mapping = mapping ?? Model.mapping
    write = { object, purpose, keys in try (object as? Model).map { try mapping.encode($0, for: purpose, keys: keys) } }
    alwaysSent = { mapping.alwaysSent(in: $0, keys: $1) }
  }

  /// Sends another value in the object's place, for servers that take another shape than they give.
  public init<Model: Sendable, Body: Encodable>(
    _ type: Model.Type, method: HTTPMethod? = nil, body: @escaping @Sendable (Model) throws -> Body
  ) {
    self.type = type
    self.method = method
    rootKeyPath = nil
    write = { object, _, keys in try (object as? Model).map { try JSONValue(encoding: body($0), keys: keys) } }
    alwaysSent = { _, _ in .empty }
  }
}
