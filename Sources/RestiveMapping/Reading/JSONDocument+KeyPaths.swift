extension JSONDocument {
  /// Whether the whole payload is `{}` or `[]`.
  package var isEmptyContainer: Bool { tape[0].isContainer && tape[0].count == 0 }

  /// The value at a key path, converting nothing else.
  package func value(at keyPath: String) throws -> JSONValue? {
    let pass = MappingPass(self)
    return try SourcePath(keyPath).resolve(from: 0, pass).map(pass.value(of:))
  }

  package func outline(at keyPath: String) throws -> MappingPass.Outline { try MappingPass(self).outline(at: keyPath) }

  /// The number of values at a key path: those of a list, or one.
  package func count(at keyPath: String) -> Int {
    (try? value(at: keyPath.isEmpty ? "@count" : "\(keyPath).@count"))?.int ?? 0
  }

  /// A key path through a list collects from its elements, and is there only if one of them has it.
  package func has(_ keyPath: String) -> Bool {
    guard (try? outline(at: keyPath)) ?? .absent != .absent else { return false }
    let parent = keyPath.split(separator: ".").dropLast().joined(separator: ".")
    return count(at: keyPath) > 0 || (try? outline(at: parent)) != .list || count(at: parent) == 0
  }
}
