import RestiveMapping

/// One occurrence of an entity in a payload, whatever its type.
protocol AnyPayloadEntity: AnyObject, Sendable {
  var type: EntityType { get }
  var place: Int { get }
  var identity: Identity { get }
  var isOutermost: Bool { get }
  var isTombstone: Bool { get }
  /// What the payload gives for the table's modification key.
  var modification: SQLValue? { get }
  /// Its position in the graph, once it is encoded.
  var node: Int { get }

  func encode(with encoder: GraphEncoder) throws
  /// Applies this occurrence and then `later` ones to the stored version, or with none to each other.
  func merge(then later: [any AnyPayloadEntity], onto stored: TableRow?, in merge: MergeContext) throws -> EncodedRow
  /// The row that the table's lookup takes this object for.
  func lookUp(in transaction: StoreTransaction) throws -> TableRow?
}

/// What merging onto stored rows needs.
struct MergeContext {
  let reader: ObjectReader
  let pass: MappingPass
  let encoder: GraphEncoder
}

/// Unchecked invariant: `node` is set once, before the object leaves the thread that made it.
final class PayloadEntity<Model: Storable>: AnyPayloadEntity, @unchecked Sendable {
  let model: Model
  let identity: Identity
  let isOutermost: Bool
  let modification: SQLValue?
  private(set) var node: Int = 0
  private let patch: EntityPatch<Model>
  private let table: ModelTable<Model>

  /// Throws unless the payload, or the caller's target, says which object it is.
  init(_ model: Model, patch: EntityPatch<Model>, table: ModelTable<Model>, isOutermost: Bool, pass: MappingPass) throws
  {
    identity = try Identity(table.identity) { key in
      if !patch.isTarget { try key.payload?.require(patch, model, pass) }
      let cell = try key.cell(model)
      guard !cell.isNull else { throw patch.missingIdentity(key.column, in: pass) }
      return cell
    }
    modification = try table.declaration.modification?.key.payload?.given(patch, pass)
    self.model = model
    self.patch = patch
    self.table = table
    self.isOutermost = isOutermost
  }

  var type: EntityType { table.type }
  var place: Int { patch.place }
  var isTombstone: Bool { table.declaration.isTombstone?(model) ?? false }

  func encode(with encoder: GraphEncoder) throws {
    node = try encoder.add(model, encoder.coding(for: Model.self), as: .imported(identity))
  }

  func merge(then later: [any AnyPayloadEntity], onto stored: TableRow?, in merge: MergeContext) throws -> EncodedRow {
    var merged = model
    if let stored {
      merged = try patch.apply(to: merge.reader.object(stored.cells, key: stored.key, as: Model.self), in: merge.pass)
    }
    for case let entity as PayloadEntity in later { merged = try entity.patch.apply(to: merged, in: merge.pass) }
    return try merge.encoder.row(for: merged, merge.encoder.coding(for: Model.self))
  }

  func lookUp(in transaction: StoreTransaction) throws -> TableRow? {
    guard let query = table.declaration.lookup?(model) else { return nil }
    return try QueryRunner(query, reader: ObjectReader(transaction)).objects().rows.first { !$0.isDraft }
  }
}

/// A resolver for the types that are `Storable`.
protocol StorableResolver: EntityResolver {
  func makeHandler<Model: Storable>(for model: Model.Type) -> EntityHandler<Model>
}

extension StorableResolver {
  func handler<Model>(for type: Model.Type) -> EntityHandler<Model>? {
    func open<Stored: Storable>(_ model: Stored.Type) -> Any { Box(handler: makeHandler(for: model)) }
    return (type as? any Storable.Type).flatMap { (open($0) as? Box<Model>)?.handler }
  }
}

private struct Box<Model> {
  let handler: EntityHandler<Model>
}

/// Where an entity is in a payload. One that is read from its parent's own object has its parent's place.
struct PayloadPlace: Hashable {
  let model: ObjectIdentifier
  let place: Int

  init(_ model: Any.Type, _ place: Int) {
    self.model = ObjectIdentifier(model)
    self.place = place
  }
}
