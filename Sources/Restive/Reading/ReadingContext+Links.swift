extension ReadingContext {
  /// A context that reads the body as if it did not mention the link which `error` is about; `nil` if there is none.
  func omittingLink(of error: MappingError, in response: RESTResponse) throws -> ReadingContext? {
    guard error.code == .missingKey, let body = try document(of: response)?.value() else { return nil }
    var path = error.unresolvedLink?.map(\.stringValue) ?? []
    // A list with a member missing would be a wrong value, so all of it goes.
    if error.unresolvedLink?.last?.intValue != nil { path.removeLast() }
    var paths = path.isEmpty ? [] : [path]
    if api.conventions.envelope.holdsResources {
      // If a linked resource lacks something, there is no telling which relationship has led to it.
      paths = paths.map { $0.dropLast() + ["relationships"] + $0.suffix(1) } + [["data", "relationships"]]
    }
    guard let rest = paths.lazy.compactMap({ body.removing($0[...]) }).first else { return nil }
    return ReadingContext(api: api, client: client, store: store, options: options, standIn: try JSONDocument(rest))
  }
}

extension JSONValue {
  /// This value without the member at the end of a path of keys and indexes; `nil` if it has none there.
  fileprivate func removing(_ path: ArraySlice<String>) -> JSONValue? {
    guard let step = path.first else { return nil }
    if var elements = array {
      guard let index = Int(step), elements.indices.contains(index),
        let rest = elements[index].removing(path.dropFirst())
      else { return nil }
      elements[index] = rest
      return JSONValue(elements)
    }
    guard var members, let index = members.firstIndex(where: { $0.key == step }) else { return nil }
    if path.count == 1 {
      members.remove(at: index)
    } else {
      guard let rest = members[index].value.removing(path.dropFirst()) else { return nil }
      members[index].value = rest
    }
    return JSONValue(members: members)
  }
}
