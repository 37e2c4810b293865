/// Fills a property with the stored objects that an object's foreign keys point to.
///
///     StoreTable<Item>("items").connecting(ConnectionRule(\.shelf, by: StoreForeignKey(\.shelfID)))
///
/// No match clears the property; if all the keys are `nil`, it is left alone. While a connection is being followed
/// it is not entered again, so two types may connect to each other.
public struct ConnectionRule<Model: Storable>: Sendable {
  let property: any AnyKeyPath & Sendable
  /// Where the property lies in its model; `nil` if it is computed, and so may set any.
  let bytes: Range<Int>?
  let apply: @Sendable (inout FoundObjects<Model>, any ConnectionTargets) throws -> Void

  /// Connects to the first object of `query` that matches every key, for objects that meet `condition`.
  public init<Target: Storable>(
    _ property: WritableKeyPath<Model, Target?> & Sendable, by keys: StoreForeignKey<Model, Target>...,
    in query: StoreQuery<Target> = Target.all, when condition: @escaping @Sendable (Model) -> Bool = { _ in true }
  ) {
    self.init(property, keys, query, condition) { $0[keyPath: property] = $1.first }
  }

  /// Connects to all objects of `query` that match every key: in the order of a list of ids, else in the query's.
  ///
  /// The query's limit applies to each object's own matches.
  public init<Target: Storable>(
    _ property: WritableKeyPath<Model, [Target]> & Sendable, by keys: StoreForeignKey<Model, Target>...,
    in query: StoreQuery<Target> = Target.all, when condition: @escaping @Sendable (Model) -> Bool = { _ in true }
  ) {
    self.init(property, keys, query, condition) { $0[keyPath: property] = $1 }
  }

  /// Connects to what a key path leads to, once the connections declared before this one are made.
  public init<Value>(_ property: WritableKeyPath<Model, Value> & Sendable, from path: KeyPath<Model, Value> & Sendable)
  {
    self.property = property
    bytes = property.bytes
    apply = { found, _ in
      for index in found.models.indices { found.models[index][keyPath: property] = found.models[index][keyPath: path] }
    }
  }

  private init<Target: Storable, Value>(
    _ property: WritableKeyPath<Model, Value> & Sendable, _ keys: [StoreForeignKey<Model, Target>],
    _ query: StoreQuery<Target>,
    _ condition: @escaping @Sendable (Model) -> Bool, assign: @escaping @Sendable (inout Model, [Target]) -> Void
  ) {
    self.property = property
    bytes = property.bytes
    apply = { found, store in
      // For each object that meets the condition, the combinations of key values that a target may have.
      var wanted: [(index: Int, combinations: [[SQLValue]])] = []
      for (index, model) in found.models.enumerated() where condition(model) {
        let values = try keys.map { try $0.source(model).map($0.target.comparable) }
        guard values.contains(where: { $0 != [.null] }) else { continue }
        wanted.append(
          (index, values.reduce([[]]) { known, next in known.flatMap { head in next.map { head + [$0] } } }))
      }
      guard !wanted.isEmpty else { return }
      let (count, offset) = try query.bounds
      var narrowed = query.limit(.max, offset: 0)
      for (position, key) in keys.enumerated() {
        let values = Array(Set(wanted.flatMap { $0.combinations.map { $0[position] } }))
        narrowed = narrowed.filter(StoreCondition(key.target, .oneOf { values.map { .init(cell: $0) } }))
      }
      let targets = try store.targets(of: narrowed)
      let matches = try Dictionary(grouping: targets.models.indices) { position in
        try keys.map { try $0.target.comparable($0.target.cell(targets.models[position])) }
      }
      for (index, combinations) in wanted {
        let own = targets[combinations.flatMap { matches[$0] ?? [] }.dropFirst(offset).prefix(count)]
        assign(&found.models[index], own.models)
        if !found.digests.isEmpty { found.digests[index] = ([found.digests[index]] + own.digests).hashValue }
      }
    }
  }

  /// Whether `path` is the property that this fills, or leads through it.
  func fills(_ path: AnyKeyPath) -> Bool {
    // Key paths show their steps only in their descriptions.
    let mine = (property as AnyKeyPath).debugDescription
    let other = path.debugDescription
    return path == property || [".", "?", "!", "["].contains { other.hasPrefix(mine + $0) }
  }
}

/// Where a connection finds the objects that it leads to.
protocol ConnectionTargets {
  func targets<Target>(of query: StoreQuery<Target>) throws -> FoundObjects<Target>
}

/// A property of one type whose value is matched with a property of another.
public struct StoreForeignKey<Model: Storable, Target: Storable>: Sendable {
  let source: @Sendable (Model) throws -> [SQLValue]
  let target: QueryProperty<Target>

  /// Matches the target's id with a value, an optional or a ``Reference``, or with each element of a list of these.
  public init<Value>(_ source: KeyPath<Model, Value> & Sendable) { self.init(source, QueryProperty.id) }

  /// Matches a property of the target, which should be indexed, in place of its id.
  public init<Value, Other>(_ source: KeyPath<Model, Value> & Sendable, to target: KeyPath<Target, Other> & Sendable) {
    self.init(source, QueryProperty(target))
  }

  private init<Value>(_ source: KeyPath<Model, Value> & Sendable, _ target: QueryProperty<Target>) {
    let coder = ValueCoder<Value>.make()
    self.source = { try coder.elementCells(of: $0[keyPath: source]) }
    self.target = target
  }
}
