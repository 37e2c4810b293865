/// A path that is filled from the properties of a model.
///
/// `"issues/\(\.number)"` reads a property through a key path, which the compiler checks and which also reaches
/// computed properties. `"issues/:number"` and `":category.name"` read stored properties by name.
public struct RoutePattern<Model>: Sendable, ExpressibleByStringInterpolation {
  /// Builds a pattern from literal text and key paths.
  public struct StringInterpolation: StringInterpolationProtocol {
    fileprivate var pieces: [PathPattern.Piece] = []
    fileprivate var getters: [String: RouteTemplate.Getter] = [:]

    /// Starts an empty pattern.
    public init(literalCapacity: Int, interpolationCount: Int) {}

    /// Adds text, in which `:name` is a key.
    public mutating func appendLiteral(_ literal: String) { pieces += PathPattern.pieces(of: literal) }

    /// Adds a fixed value, escaped, such as a name from the app's settings.
    public mutating func appendInterpolation(_ value: some StringProtocol) {
      pieces.append(.literal(PercentCoding.encode(value)))
    }

    /// Adds fixed text as written, so that its slashes separate segments.
    public mutating func appendInterpolation(raw text: String) { pieces.append(.literal(text)) }

    /// Adds a property of the model.
    public mutating func appendInterpolation<Value>(_ property: KeyPath<Model, Value> & Sendable) {
      append(name(of: property)) { model, _ in model[keyPath: property] }
    }

    /// Adds a property of the stored object that the model refers to, as in `\(\.issue, \.number)`.
    ///
    /// It is read when the request is sent, so it works for an object that was a draft when the write was queued.
    public mutating func appendInterpolation<Other, Value>(
      _ reference: KeyPath<Model, Reference<Other>> & Sendable, _ property: KeyPath<Other, Value> & Sendable
    ) {
      append("\(name(of: reference)).\(name(of: property))") { model, references in
        try references.object(model[keyPath: reference])?[keyPath: property]
      }
    }

    private mutating func append(_ key: String, _ get: @escaping @Sendable (Model, ReferenceReader) throws -> Any?) {
      pieces.append(.key(key))
      getters[key] = { object, references in try (object as? Model).flatMap { try get($0, references) } }
    }

    /// The runtime describes a key path as "\Model.a.b" where it can tell the names.
    private func name(of property: AnyKeyPath) -> String {
      let name = String(reflecting: property).drop { $0 != "." }.dropFirst().filter { $0 != "?" }
      let isKnown = !name.isEmpty && name.allSatisfy { $0.isLetter || $0.isNumber || $0 == "_" || $0 == "." }
      return isKnown ? String(name) : "value\(pieces.count)"
    }
  }

  let template: RouteTemplate

  /// Takes a pattern whose keys name stored properties.
  public init(_ pattern: PathPattern) { template = RouteTemplate(pattern: pattern) }

  /// Takes a pattern whose keys name stored properties.
  public init(stringLiteral value: String) { self.init(PathPattern(value)) }

  /// Takes a pattern with key paths.
  public init(stringInterpolation: StringInterpolation) {
    // Neighbouring literals become one, as they are in a parsed pattern.
    let pieces: [PathPattern.Piece] = stringInterpolation.pieces.reduce(into: []) { pieces, piece in
      guard case .literal(let text) = piece, case .literal(let before) = pieces.last else {
        return pieces.append(piece)
      }
      pieces[pieces.count - 1] = .literal(before + text)
    }
    template = RouteTemplate(pattern: PathPattern(pieces: pieces), getters: stringInterpolation.getters)
  }

  /// Returns the path for a model, with each value escaped.
  ///
  /// - Throws: ``RouteError`` if a key is unknown or `nil`, or a value makes a segment empty, `.` or `..`.
  public func path(for model: Model) throws -> RequestPath {
    try template.path(for: model)
  }
}
