import RestiveMapping

/// Reads a payload once, and notes every entity in it.
final class EntityCollector: StorableResolver {
  private(set) var entities: [any AnyPayloadEntity] = []
  /// Nested occurrences with the same bytes as an earlier one, which were not read again.
  private(set) var repeats: [(place: Int, original: any AnyPayloadEntity)] = []
  private(set) var failures: [PayloadPlace: any Error] = [:]
  /// Entities that the server listed, but that tolerant mode dropped.
  private(set) var unconfirmed: [(type: EntityType, identity: Identity)] = []
  private(set) var hasUnidentifiedSkips: Bool = false
  /// Whether an entity lacked a required key, which its stored row may have.
  private(set) var needsStoredRows: Bool = false

  private let catalog: Catalog
  /// Given on a second try, inside the transaction.
  private let stored: ObjectReader?
  private var depth: Int = 0
  private var skips: Int = 0
  /// Entities that failed, until a skip claims them.
  private var failed: [(place: Int, type: EntityType, identity: Identity?, isOutermost: Bool)] = []

  init(catalog: Catalog, stored: ObjectReader? = nil) {
    self.catalog = catalog
    self.stored = stored
  }

  func makeHandler<Model: Storable>(for model: Model.Type) -> EntityHandler<Model> {
    let table: ModelTable<Model>
    do {
      table = try catalog.table(for: model)
    } catch {
      return { _, _, _ in throw error }
    }
    var known: [EntityContent: PayloadEntity<Model>] = [:]
    var knownAtSkips = 0
    var latest: [Identity: Model] = [:]
    return { [unowned self] patch, base, pass in
      if knownAtSkips != skips { (known, latest, knownAtSkips) = ([:], [:], skips) }
      let content = depth > 0 && base == nil ? patch.content : nil
      if let content, let original = known[content] {
        repeats.append((patch.place, original))
        return original.model
      }
      let contextReads = pass.contextReads
      let entity = try read(patch, onto: base, table: table, earlier: latest, pass: pass)
      entities.append(entity)
      if let content, pass.contextReads == contextReads { known[content] = entity }
      if stored != nil { latest[entity.identity] = entity.model }
      return entity.model
    }
  }

  func didSkip(_ places: Range<Int>) {
    skips += 1
    var identified = false
    while let entity = entities.last, places.contains(entity.place) {
      unconfirmed.append((entity.type, entity.identity))
      identified = identified || entity.isOutermost
      entities.removeLast()
    }
    while let place = repeats.last?.place, places.contains(place) { repeats.removeLast() }
    while let failure = failed.last, places.contains(failure.place) {
      if let identity = failure.identity { unconfirmed.append((failure.type, identity)) }
      identified = identified || (failure.isOutermost && failure.identity != nil)
      failed.removeLast()
    }
    if depth == 0, !identified { hasUnidentifiedSkips = true }
  }

  func didReplace(_ former: [Any], with current: [Any]) {}

  private func read<Model>(
    _ patch: EntityPatch<Model>, onto base: Model?, table: ModelTable<Model>, earlier: [Identity: Model],
    pass: MappingPass
  ) throws -> PayloadEntity<Model> {
    depth += 1
    defer { depth -= 1 }
    do {
      var base = base
      if let stored, let identity = identity(in: patch, table: table, pass: pass) {
        base = try earlier[identity] ?? storedObject(identity, in: stored) ?? base
      }
      return try PayloadEntity(
        patch.apply(to: base, in: pass), patch: patch, table: table, isOutermost: depth == 1, pass: pass)
    } catch let error as MappingError {
      if error.code == .missingKey { needsStoredRows = true }
      failures[PayloadPlace(Model.self, patch.place)] = error
      failed.append((patch.place, table.type, identity(in: patch, table: table, pass: pass), depth == 1))
      throw error
    }
  }

  private func identity<Model>(in patch: EntityPatch<Model>, table: ModelTable<Model>, pass: MappingPass) -> Identity? {
    let identity = Identity(table.identity) { (try? $0.payload?.given(patch, pass)) ?? .null }
    return identity.isComplete ? identity : nil
  }

  private func storedObject<Model: Storable>(_ identity: Identity, in reader: ObjectReader) throws -> Model? {
    let table = try reader.cache(for: Model.self).table
    guard let row = try table.row(identity: identity) else { return nil }
    return try reader.object(reader.transaction.serverVersion(of: row, in: table), key: row.key, as: Model.self)
  }
}
