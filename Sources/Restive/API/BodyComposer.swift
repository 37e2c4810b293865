/// Makes the body of a request from objects, by the request descriptors for one method.
struct BodyComposer {
  let api: APISnapshot
  let method: HTTPMethod

  /// One object, or the elements of an array that has no descriptor as a whole.
  func body(of object: any Mappable) throws -> JSONValue {
    if let list = object as? any ModelList, api.requestDescriptor(for: type(of: object), method) == nil {
      return try body(
        of: list.models, rootIfEmpty: api.requestDescriptor(for: type(of: list).elementType, method)?.rootKeyPath)
    }
    let (value, root) = try encode(object)
    return value.nested(under: root ?? "")
  }

  /// What differs from `original`, or `nil` if nothing that is sent does.
  func changes(of object: any Mappable, from original: any Mappable) throws -> JSONValue? {
    let (changes, root) = try encode(object, changedFrom: original)
    return changes.members?.isEmpty == true ? nil : changes.nested(under: root ?? "")
  }

  /// Objects with no root key path make a top-level array. The others go under their keys, as an array where they
  /// share one or are all there is.
  func body(of objects: [any Mappable], rootIfEmpty: String? = nil) throws -> JSONValue {
    let encoded = try objects.map { try encode($0) }
    guard encoded.contains(where: { $0.root != nil }) else {
      return JSONValue(encoded.map(\.value)).nested(under: rootIfEmpty ?? "")
    }
    var roots: [String] = []
    var groups: [String: [JSONValue]] = [:]
    for (object, (value, root)) in zip(objects, encoded) {
      guard let root else {
        throw RouteError(
          code: .invalidRequest,
          description:
            "\(type(of: object)) has no root key path, so it cannot be sent beside objects that have one. Give it one.")
      }
      if groups[root] == nil { roots.append(root) }
      groups[root, default: []].append(value)
    }
    return roots.reduce([:]) { body, root in
      let values = groups[root] ?? []
      return body.merging((values.count == 1 && roots.count > 1 ? values[0] : JSONValue(values)).nested(under: root))
    }
  }

  private func encode<Model: Mappable>(_ object: Model, changedFrom original: (any Mappable)? = nil) throws -> (
    value: JSONValue, root: String?
  ) {
    let descriptor = api.requestDescriptor(for: Model.self, method) ?? RequestDescriptor(Model.self)
    return (try descriptor.write(object, original) ?? .null, descriptor.rootKeyPath)
  }
}
