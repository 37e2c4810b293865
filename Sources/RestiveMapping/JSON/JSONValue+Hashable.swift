extension JSONValue: Hashable {
  /// Compares by meaning: `1` equals `1.0`, and the order of an object's members plays no part.
  public static func == (left: JSONValue, right: JSONValue) -> Bool { left.withStack { left.equals(right) } }

  /// Hashes by meaning, as `==` compares.
  public func hash(into hasher: inout Hasher) { hasher.combine(withStack { digest }) }

  private func equals(_ other: JSONValue) -> Bool {
    switch (storage, other.storage) {
    case (.null, .null): true
    case (.bool(let a), .bool(let b)): a == b
    case (.number(let a), .number(let b)): a == b || (decimal != nil && decimal == other.decimal)
    case (.string(let a), .string(let b)): a == b
    case (.array(let a), .array(let b)): a.elementsEqual(b) { $0.equals($1) }
    case (.object(let a), .object(let b)):
      a.count == b.count
        && a.sorted { $0.key < $1.key }.elementsEqual(b.sorted { $0.key < $1.key }) {
          $0.key == $1.key && $0.value.equals($1.value)
        }
    default: false
    }
  }

  private var digest: Int {
    switch storage {
    case .null: 0
    case .bool(let bool): bool.hashValue
    case .number(let digits): decimal == nil ? digits.hashValue : int?.hashValue ?? double.hashValue
    case .string(let string): string.hashValue
    case .array(let elements): elements.map(\.digest).hashValue
    case .object(let members): members.reduce(1) { $0 &+ [$1.key.hashValue, $1.value.digest].hashValue }
    }
  }
}

extension JSONValue {
  /// Runs `body`, which recurses through this value, on a stack that holds it.
  package func withStack<Value, Failure>(_ body: () throws(Failure) -> Value) throws(Failure) -> Value {
    isDeeper(than: DedicatedThread.safeDepth) ? try DedicatedThread.withLargeStack(body) : try body()
  }

  private func isDeeper(than limit: Int) -> Bool {
    switch storage {
    case .array(let elements): limit == 0 || elements.contains { $0.isDeeper(than: limit - 1) }
    case .object(let members): limit == 0 || members.contains { $0.value.isDeeper(than: limit - 1) }
    default: false
    }
  }
}
