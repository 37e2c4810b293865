/// Where a type, one of its relationships, or a named call lives on the server.
///
///     APIRoute(Issue.self, "issues/\(\.number)")
///     APIRoute(Issue.self, "issues", method: .post)
///     APIRoute(Issue.self, relationship: "comments", "issues/\(\.number)/comments")
///     APIRoute(name: "me", "user")
public struct APIRoute: APIComponent, CustomStringConvertible {
  /// The type that it serves; `nil` for a named route.
  public let type: (any Sendable.Type)?
  /// The relationship of that type that it serves, if any.
  public let relationship: String?
  /// The name of a named route.
  public let name: String?
  /// The methods that it serves; `nil` for every method that has no route of its own.
  public let methods: Set<HTTPMethod>?
  var template: RouteTemplate
  private var isForUpdates: Bool = false

  /// The path, with a key for each value.
  public var pattern: PathPattern { template.pattern }

  /// The route of a type. Without a method, it serves every method that has none of its own.
  public init<Model: Sendable>(_ type: Model.Type, _ pattern: RoutePattern<Model>, method: HTTPMethod? = nil) {
    self.init(type: type, methods: method.map { [$0] }, template: pattern.template)
  }

  /// The route of a type for several methods. A route for just one of them wins over it.
  public init<Model: Sendable>(_ type: Model.Type, _ pattern: RoutePattern<Model>, methods: Set<HTTPMethod>) {
    self.init(type: type, methods: methods, template: pattern.template)
  }

  /// The route of a type's queued updates, by ``OutboxPolicy/updateMethod``, where that is not the object's own.
  ///
  ///     APIRoute(updating: Issue.self, "issues/\(\.number)/edit")
  public init<Model: Sendable>(updating type: Model.Type, _ pattern: RoutePattern<Model>) {
    self.init(type: type, methods: nil, template: pattern.template)
    isForUpdates = true
  }

  /// The route of something that belongs to an object, such as an issue's comments.
  public init<Model: Sendable>(
    _ type: Model.Type, relationship: String, _ pattern: RoutePattern<Model>, method: HTTPMethod = .get
  ) {
    self.init(type, relationship: relationship, pattern, methods: [method])
  }

  /// The route of a relationship for several methods. A route for just one of them wins over it.
  public init<Model: Sendable>(
    _ type: Model.Type, relationship: String, _ pattern: RoutePattern<Model>, methods: Set<HTTPMethod>
  ) {
    self.init(type: type, relationship: relationship, methods: methods, template: pattern.template)
  }

  /// A route that is called by name. Its keys are filled from any object or dictionary that the call gives.
  public init(name: String, _ pattern: PathPattern, method: HTTPMethod = .get) {
    self.init(type: nil, name: name, methods: [method], template: RouteTemplate(pattern: pattern))
  }

  private init(
    type: (any Sendable.Type)?, relationship: String? = nil, name: String? = nil, methods: Set<HTTPMethod>?,
    template: RouteTemplate
  ) {
    self.type = type
    self.relationship = relationship
    self.name = name
    self.methods = methods
    self.template = template
  }

  /// This route with its values taken as written, so that one may span several segments.
  public func unescaped() -> APIRoute {
    var route = self
    route.template.escapes = false
    return route
  }

  /// What the route serves, its methods and its pattern.
  public var description: String {
    let methods = methods.map { $0.map(\.rawValue).sorted().joined(separator: ", ") } ?? "any method"
    return "\(subject) (\(methods)): \(Redaction.url(pattern.description))"
  }

  /// Whether this is a route that a caller may have meant: another name, or another relationship of the type.
  func isOfTheSameKind(as subject: RouteSubject) -> Bool {
    guard case .model(let type, let relationship) = subject else { return name != nil }
    return self.type == type && (self.relationship == nil) == (relationship == nil)
  }

  var subject: RouteSubject {
    guard let type else { return .named(name ?? "") }
    return isForUpdates ? .update(type) : .model(type, relationship: relationship)
  }
}

/// What a route is looked up by, apart from the method.
enum RouteSubject: Hashable, CustomStringConvertible {
  case model(any Sendable.Type, relationship: String?)
  case update(any Sendable.Type)
  case named(String)

  static func == (left: Self, right: Self) -> Bool {
    switch (left, right) {
    case (.model(let a, let x), .model(let b, let y)): a == b && x == y
    case (.update(let a), .update(let b)): a == b
    case (.named(let a), .named(let b)): a == b
    default: false
    }
  }

  func hash(into hasher: inout Hasher) {
    switch self {
    case .model(let type, _), .update(let type): hasher.combine(ObjectIdentifier(type))
    case .named(let name): hasher.combine(name)
    }
  }

  var description: String {
    switch self {
    case .model(let type, let relationship): relationship.map { "the \"\($0)\" of \(type)" } ?? "\(type)"
    case .update(let type): "updates of \(type)"
    case .named(let name): "the name \"\(name)\""
    }
  }
}
