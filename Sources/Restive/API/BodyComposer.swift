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
    return try rooted(written(object), for: object, purposeOfWhole)
  }

  /// The body of a PATCH, in the API's style, or `nil` if nothing that is sent differs from `original`.
  func changes(of object: any Mappable, from original: any Mappable) throws -> JSONValue? {
    try patch(of: object, from: original).map { try rooted($0, for: object, .patching) }
  }

  /// The body of a PATCH that changes nothing. An API with an envelope requires it even then.
  func emptyPatch(of object: any Mappable) throws -> JSONValue {
    api.conventions.envelope.requests == nil ? [:] : try rooted([:], for: object, .patching)
  }

  /// As `changes`, but not yet under the root key path. The `forced` keys count as changed, whatever their values.
  func patch(of object: any Mappable, from original: any Mappable, forcing forced: PropertySet = .empty) throws
    -> JSONValue?
  {
    let new = try written(object, for: .comparing)
    let changes = try difference(new, from: original).including(forced, from: new)
    guard changes.members?.isEmpty == false else { return changes.members == nil ? changes : nil }
    var patch = changes.including(descriptor(for: object).alwaysSent(new, api.defaults), from: new)
    if isResource(object) {
      // A field that computes a link writes nothing for `nil`, so only the original shows that it was one.
      let old = try written(original, for: .comparing)
      let cleared = (patch.members ?? []).filter(\.value.isNull).compactMap { key, _ in
        old[key].flatMap(WrittenLink.init).map { (key, $0.cleared.value) }
      }
      patch = patch.merging(JSONValue(members: cleared))
    }
    guard api.conventions.changes != .mergePatch else { return patch }
    let whole = try written(object)
    // A link that was `nil` all along may never have been loaded, so it is not cleared.
    let unchanged = api.conventions.changes == .whole ? whole.members ?? [] : []
    for (key, _) in (patch.members ?? []) + unchanged.filter({ WrittenLink($0.value)?.isNil != true }) {
      patch[key] = whole[key] ?? new[key] ?? patch[key] ?? .null
    }
    return patch
  }

  /// Just what differs, as a merge patch, whatever the API's style.
  func difference(of object: any Mappable, from original: any Mappable) throws -> JSONValue {
    try difference(written(object, for: .comparing), from: original)
  }

  /// An object as it is sent, but not yet under the root key path.
  func written(_ object: any Mappable, for purpose: WritingPurpose = .sending) throws -> JSONValue {
    var defaults = api.defaults
    defaults.marksLinks = isResource(object)
    return try descriptor(for: object).write(object, purpose, defaults) ?? .null
  }

  /// What has been written of an object, under its descriptor's root key path or else in the API's envelope.
  func rooted(_ value: JSONValue, for object: any Mappable, _ purpose: JSONAPIResource.Purpose) throws -> JSONValue {
    try shaped(value, for: object, purpose).nested(under: root(of: object) ?? "")
  }

  /// Objects with no root key path make a top-level array. The others go under their keys, as an array where they
  /// share one or are all there is.
  func body(of objects: [any Mappable], rootIfEmpty: String? = nil) throws -> JSONValue {
    let encoded = try objects.map { (value: try shaped(written($0), for: $0, purposeOfWhole), root: root(of: $0)) }
    guard encoded.contains(where: { $0.root != nil }) else {
      return JSONValue(encoded.map(\.value)).nested(
        under: rootIfEmpty ?? (objects.isEmpty ? api.conventions.envelope.requests : nil) ?? "")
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

  private var purposeOfWhole: JSONAPIResource.Purpose { method == .post ? .creating : .replacing }

  private func root(of object: any Mappable) -> String? {
    descriptor(for: object).rootKeyPath ?? (object is JSONValue ? nil : api.conventions.envelope.requests)
  }

  private func isResource(_ object: any Mappable) -> Bool {
    api.conventions.envelope.holdsResources && descriptor(for: object).rootKeyPath == nil && !(object is JSONValue)
  }

  private func shaped(_ value: JSONValue, for object: any Mappable, _ purpose: JSONAPIResource.Purpose) throws
    -> JSONValue
  {
    guard isResource(object) else { return value }
    let keepsID = !descriptor(for: object).alwaysSent(value, api.defaults)["id"].isEmpty
    return try JSONAPIResource(api: api, purpose: purpose).make(value, of: object, keepsID: keepsID)
  }

  private func difference(_ new: JSONValue, from original: any Mappable) throws -> JSONValue {
    let old = try written(original, for: .comparing)
    return new.withStack { new.changes(from: old) }
  }

  private func descriptor<Model: Mappable>(for object: Model) -> RequestDescriptor {
    api.requestDescriptor(for: Model.self, method) ?? RequestDescriptor(Model.self)
  }
}
