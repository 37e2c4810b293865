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
  /// Writes an object or, given its original too, what differs. Gives `nil` for an object of another type.
  let write: @Sendable (_ object: any Sendable, _ original: (any Sendable)?) throws -> JSONValue?

  /// Sends the type by `mapping`, or else by its own, nested under `rootKeyPath` if one is given.
  public init<Model: Mappable>(
    _ type: Model.Type, mapping: Mapping<Model>? = nil, rootKeyPath: String? = nil, method: HTTPMethod? = nil
  ) {
    self.type = type
    self.method = method
    self.rootKeyPath = rootKeyPath
    let mapping = mapping ?? Model.mapping
    write = { object, original in
      guard let object = object as? Model else { return nil }
      return try original.flatMap { $0 as? Model }.map { try mapping.encode(object, changedFrom: $0) }
        ?? mapping.encode(object)
    }
  }

  /// Sends another value in the object's place, for servers that take another shape than they give.
  public init<Model: Sendable, Body: Encodable>(
    _ type: Model.Type, method: HTTPMethod? = nil, body: @escaping @Sendable (Model) throws -> Body
  ) {
    self.type = type
    self.method = method
    rootKeyPath = nil
    write = { object, original in
      func encode(_ object: any Sendable) throws -> JSONValue? {
        try (object as? Model).map { try JSONValue(encoding: body($0)) }
      }
      guard let before = try original.flatMap(encode) else { return try encode(object) }
      return try encode(object)?.changes(from: before)
    }
  }
}
