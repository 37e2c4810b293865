extension JSONDocument {
  /// The payload without the values at these key paths. Long lists and deep values are left out too, so that this
  /// costs little however large the payload is.
  package func envelope(around keyPaths: [String]) -> JSONValue {
    let skipped = Set(keyPaths.flatMap(nodes(at:)))
    func value(of node: Int, depth: Int) -> JSONValue {
      let entry = tape[node]
      guard !skipped.contains(node) else { return .null }
      guard entry.isContainer else { return tape.value(at: node) }
      guard depth < 8, entry.count <= (entry.kind == .array ? 16 : 256) else { return .null }
      let children = tape.children(of: node)
      guard entry.kind == .object else { return JSONValue(children.map { value(of: $0, depth: depth + 1) }) }
      let members: [JSONValue.Member] = children.map { (tape.text($0 - 1), value(of: $0, depth: depth + 1)) }
      return JSONValue(storage: .object(members), origin: tape.origin(of: node))
    }
    return withExtendedLifetime(self) { value(of: 0, depth: 0) }
  }

  /// The number of members of the object at a key path; `nil` if there is none.
  package func memberCount(at keyPath: String) -> Int? {
    nodes(at: keyPath).first.flatMap { tape[$0].kind == .object ? tape[$0].count : nil }
  }

  /// Whether the value at one key path is written before the value at another.
  package func has(_ keyPath: String, before other: String) -> Bool {
    nodes(at: keyPath).first ?? .max < nodes(at: other).first ?? 0
  }

  private func nodes(at keyPath: String) -> [Int] {
    switch try? SourcePath(keyPath).resolve(from: 0, MappingPass(self)) {
    case .node(let node): [node]
    case .nodes(let nodes): nodes
    case .computed, nil: []
    }
  }
}
