/// An object that a link leads to, with what an observer needs to know of it.
private final class LinkedObject<Model>: DecodedObject<Model> {
  let trace: RowTrace?

  init(_ model: Model, trace: RowTrace?) {
    self.trace = trace
    super.init(model)
  }
}

/// A row that a link leads to.
private final class LinkedRow {
  let row: TableRow
  let batch: RowBatch
  /// The object, if no cycle was cut in it.
  var whole: AnyObject?
  /// The object, if cycles were cut only inside its lists. It can be reused anywhere but inside a list.
  var holder: AnyObject?
  /// The object with any other cut, and the scope in which that is right.
  var cut: (object: AnyObject, scope: Int)?
  var shallow: AnyObject?

  init(_ row: TableRow, batch: RowBatch) {
    self.row = row
    self.batch = batch
  }
}

/// The rows and objects of one type that a reader has met.
final class ModelCache<Model: Storable> {
  let table: Table
  let modelTable: ModelTable<Model>
  private unowned let reader: ObjectReader
  let reading: RowReading
  let kinds: LinkKinds
  private let path: LinkPath
  private let tracer: RowTracer?
  /// Whether rows that do not decode are passed over.
  let skipsUnreadable: Bool
  private var entries: [Int64: LinkedRow] = [:]

  init(reader: ObjectReader) throws {
    let catalog = reader.transaction.catalog
    self.reader = reader
    path = reader.path
    tracer = reader.tracer
    modelTable = try catalog.table(for: Model.self)
    table = try reader.transaction.table(for: modelTable.type)
    kinds = LinkKinds(of: table, in: reader.transaction.database)
    let cursor = ColumnCursor(modelTable.type, sharing: modelTable.type.decodingPlan, catalog: catalog)
    reading = RowReading(modelTable.type, cursor: cursor)
    skipsUnreadable = modelTable.declaration.skipsUnreadableRows && reader.purpose == .showing
  }

  var cursor: ColumnCursor { reading.cursor }

  /// Decodes a row with its links left empty, or as much of it as fits, so that `cursor` has met the type's keys.
  /// Returns whether all of it fits.
  func learnKeys(from row: TableRow) throws -> Bool {
    do {
      _ = try decode(row, at: RowPlace(reader: reader, batch: RowBatch([row]), kinds: kinds, isShallow: true))
      return true
    } catch let error where StoreError.isUndecodableRow(error) {
      return false
    }
  }

  /// The rows, less any that are passed over, with their objects.
  func objects(_ rows: [TableRow], mayPassOver: Bool = true) throws -> FoundObjects<Model> {
    var found = try unconnectedObjects(rows, mayPassOver: mayPassOver).found
    try reader.connect(&found, by: modelTable)
    return found
  }

  /// The rows with these keys that are not hidden, in the order of the keys, with their objects.
  func objects(keys: [Int64]) throws -> FoundObjects<Model> {
    reader.transaction.reads?.insert(keys, in: table.name)
    guard tracer != nil, let remembered = reader.transaction.memory?.objects(of: Model.self, in: table.name) else {
      return try objects(table.visibleRows(keys: keys))
    }
    let entries = try remembered.entries(for: keys) { missing in
      let (new, traces) = try unconnectedObjects(table.visibleRows(keys: missing))
      return traces.indices.map { RememberedObjects.Object(new.models[$0], row: new.rows[$0], trace: traces[$0]) }
    }
    var found = FoundObjects<Model>(rows: entries.map { $0.row }, digests: entries.map { $0.trace.digest })
    var models: [Model] = []
    models.reserveCapacity(entries.count)
    // Unsafe invariant: the entries of a type are only ever of this class.
    for entry in entries { models.append(unsafeDowncast(entry, to: RememberedObjects.Object<Model>.self).model) }
    found.models = models
    remembered.linkedRows.formUnion(reader.linkedRows)
    reader.transaction.reads?.rows.formUnion(remembered.linkedRows)
    try reader.connect(&found, by: modelTable)
    return found
  }

  private func unconnectedObjects(_ rows: [TableRow], mayPassOver: Bool = true) throws -> (
    found: FoundObjects<Model>, traces: [RowTrace]
  ) {
    let place = RowPlace(reader: reader, batch: RowBatch(rows), kinds: kinds, isShallow: false)
    var models: [Model] = []
    var traces: [RowTrace] = []
    var unreadable = KeySet()
    models.reserveCapacity(rows.count)
    for row in rows {
      if models.count % 512 == 511 { try reader.transaction.checkCancellation() }
      path.startOutermost()
      do {
        models.append(try decode(row, at: place))
        if let trace = tracer?.latest { traces.append(trace) }
      } catch let error where mayPassOver && passesOver(error) {
        unreadable.insert(row.key)
      }
    }
    let readable = unreadable.isEmpty ? rows : rows.filter { !unreadable.contains($0.key) }
    return (FoundObjects(rows: readable, models: models, digests: traces.map { $0.digest }), traces)
  }

  /// The object that a link of `holder` leads to. Only a link that is not required is ever left out.
  func linked(_ key: Int64, slot: Int, from holder: RowPlace, isRequired: Bool) throws -> DecodedObject<Model>? {
    if holder.isShallow, !isRequired {
      path.noteCut()
      return nil
    }
    guard let entry = try entries[key] ?? load(key, slot: slot, along: holder.batch),
      isRequired || entry.row.state != .hidden || reader.purpose == .merging
    else {
      tracer?.leaveOut(key, in: table.name, at: slot)
      return nil
    }
    do {
      // Unsafe invariant: an entry's objects are only ever set to this class.
      let object = unsafeDowncast(try entry.whole ?? object(for: entry, in: holder), to: LinkedObject<Model>.self)
      tracer?.link(to: object.trace)
      return object
    } catch let error where !isRequired && passesOver(error) {
      tracer?.leaveOut(key, in: table.name, at: slot)
      return nil
    }
  }

  @inline(never)
  private func object(for entry: LinkedRow, in holder: RowPlace) throws -> AnyObject {
    if holder.isShallow || path.depth >= LinkPath.depthLimit || path.isInside(entry.row.key, in: table) {
      let object = try entry.shallow ?? decode(entry, isShallow: true)
      entry.shallow = object
      path.noteCut()
      return object
    }
    if let object = entry.holder, !path.isInList {
      path.noteCutList()
      return object
    }
    if let (object, scope) = entry.cut {
      if path.shares(scope) {
        path.noteCut()
        return object
      }
      path.noteRework()
    }
    let cuts = path.cuts
    let cutLists = path.cutLists
    let object = try decode(entry, isShallow: false)
    if path.cuts != cuts {
      entry.cut = (object, path.scope)
    } else if path.cutLists != cutLists {
      entry.holder = object
    } else {
      entry.whole = object
    }
    return object
  }

  private func decode(_ entry: LinkedRow, isShallow: Bool) throws -> AnyObject {
    let place = RowPlace(reader: reader, batch: entry.batch, kinds: kinds, isShallow: isShallow)
    let model = try decode(entry.row, at: place)
    let trace = tracer?.latest
    guard modelTable.type.hasConnections else { return LinkedObject(model, trace: trace) }
    var found = FoundObjects(rows: [entry.row], models: [model], digests: trace.map { [$0.digest] } ?? [])
    try reader.connect(&found, by: modelTable)
    trace?.connect(found.digests[0])
    return LinkedObject(found.models[0], trace: trace)
  }

  private func passesOver(_ error: any Error) -> Bool { skipsUnreadable && StoreError.isUndecodableRow(error) }

  private func load(_ key: Int64, slot: Int, along holders: RowBatch) throws -> LinkedRow? {
    let keys = holders.takeKeys(linkedAt: slot, to: table, besides: key)
    let missing = entries.isEmpty ? keys.sorted : keys.sorted.filter { entries[$0] == nil }
    reader.noteLinked(keys, in: table.name)
    let batch = RowBatch(try table.rows(keys: missing))
    entries.reserveCapacity(entries.count + batch.rows.count)
    for row in batch.rows { entries[row.key] = LinkedRow(row, batch: batch) }
    return entries[key]
  }

  private func decode(_ row: TableRow, at place: RowPlace) throws -> Model {
    path.enter(row.key, in: table)
    tracer?.begin(row.key, in: table.name)
    defer {
      path.leave()
      tracer?.end(row.cells, reading: cursor.slots, keySlots: kinds.keySlots)
    }
    do {
      guard path.depth <= LinkPath.depthLimit + 64 else {
        throw StoreError(
          .undecodableRow, "Required links of \(table.name.quoted) form a cycle. Use a Reference for one.")
      }
      return try reading.model(from: row.cells, .stored(place))
    } catch let error where !(error is StoreError || error is CancellationError) {
      throw failure(of: row, error)
    }
  }

  @inline(never)
  private func failure(of row: TableRow, _ error: any Error) -> StoreError {
    reader.hasMetUnreadableRows = true
    if reader.purpose == .showing { modelTable.type.hasUnreadableRows.withLock { $0 = true } }
    let reason = (error as? CellMismatch)?.description ?? "it does not decode"
    let remedy =
      reason.hasSuffix(LinkKinds.remedy)
      ? "" : " Make the property optional, declare its default in the mapping, or add a migration to the table."
    return StoreError(
      .undecodableRow,
      "Row \(row.key) of the table \(table.name.quoted) no longer fits \(Model.self) at the column "
        + "\(reading.failedKey.quoted): \(reason).\(remedy)", underlying: error)
  }
}
