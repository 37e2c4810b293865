extension ReadingContext {
  /// Whether the answer to a write mentions none of the properties of a stored type, as `{"ok": true}` does.
  ///
  /// `descriptors` are those that could read the object, and `isDescribed` says that it needs one.
  func isAcknowledgement(
    _ body: OpenedEnvelope, of target: Any, in response: RESTResponse, descriptors: [ResponseDescriptor],
    isDescribed: Bool
  ) throws -> Bool {
    if body.hasOnlyMeta { return true }
    // A mapping of a whole list has its own idea of where the objects are.
    guard response.request.method != .get, !descriptors.contains(where: { $0.type is any ModelList.Type }),
      let object = ((target as? any ModelList)?.models.first ?? target) as? any Storable
    else { return false }
    let document = body.document
    var places = isDescribed ? descriptors.map { $0.place(inside: body.valuePath) ?? "" } : [body.valuePath ?? ""]
    places.removeAll { !$0.isEmpty && !document.has($0) }
    if places.isEmpty {
      // A body that holds an object elsewhere shows a wrong key path, which must not pass for a blank answer.
      guard let members = try document.value().members,
        members.allSatisfy({ ($1.array ?? [$1]).allSatisfy { $0.members == nil } })
      else { return false }
      places = [""]
    }
    return try places.allSatisfy { try !mentions(object, at: $0, in: document, of: response) }
  }

  private func mentions<Model: Mappable>(
    _ object: Model, at place: String, in document: JSONDocument, of response: RESTResponse
  ) throws -> Bool {
    let outline = try document.outline(at: place)
    if outline == .null { return false }
    guard outline != .list, document.memberCount(at: place) != nil else { return try document.value(at: place) != true }
    let mapping = mapping(of: Model.self, in: response)
    // Most answers have the id, and need not be read twice.
    if document.has(((place.isEmpty ? [] : [place]) + keysOfID(by: mapping)).joined(separator: ".")) { return true }
    return !mapping.findsNothing(at: place, in: document, onto: object, options: mappingOptions(for: response))
  }
}
