/// A decoded object behind one pointer, so that it is copied only into its holder.
final class DecodedObject<Model> {
  let model: Model

  init(_ model: Model) { self.model = model }
}

/// A row that a link leads to.
private final class LinkedRow {
  let row: TableRow
  let batch: RowBatch
  /// The object, if no cycle was cut in it.
  @exclusivity(unchecked) var whole: AnyObject?
  /// The object, if cycles were cut only in its lists. It serves wherever no list leads to it.
  @exclusivity(unchecked) var holder: AnyObject?
  /// The object with any other cut, and the scope in which that is right.
  @exclusivity(unchecked) var cut: (object: AnyObject, scope: Int)?
  @exclusivity(unchecked) var shallow: AnyObject?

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
  /// Whether rows that do not decode are passed over.
  let skipsUnreadable: Bool
  @exclusivity(unchecked) private var entries: [Int64: LinkedRow] = [:]

  init(reader: ObjectReader) throws {
    let catalog = reader.transaction.catalog
    self.reader = reader
    path = reader.path
    modelTable = try catalog.table(for: Model.self)
    table = try reader.transaction.table(for: modelTable.type)
    kinds = LinkKinds(of: table, in: reader.transaction.database)
    let cursor = ColumnCursor(modelTable.type, sharing: modelTable.type.decodingPlan, catalog: catalog)
    reading = RowReading(modelTable.type, cursor: cursor)
    skipsUnreadable = modelTable.declaration.skipsUnreadableRows && reader.purpose == .showing
  }

  var cursor: ColumnCursor { reading.cursor }

  /// The rows, less any that are passed over, with their objects.
  func objects(_ rows: [TableRow], mayPassOver: Bool = true) throws -> (rows: [TableRow], models: [Model]) {
    let batch = RowBatch(rows, of: table)
    var models: [Model] = []
    var unreadable = KeySet()
    models.reserveCapacity(rows.count)
    for row in rows {
      if models.count % 512 == 511 { try reader.transaction.checkCancellation() }
      path.startOutermost()
      do {
        models.append(try decode(row, batch: batch, isShallow: false))
      } catch let error where mayPassOver && passesOver(error) {
        unreadable.insert(row.key)
      }
    }
    try reader.connect(&models, by: modelTable)
    return (models.count == rows.count ? rows : rows.filter { !unreadable.contains($0.key) }, models)
  }

  /// The object that a link of `holder` leads to. Only a link that is not required is ever left out.
  func linked(_ key: Int64, slot: Int, from holder: RowPlace, isRequired: Bool) throws -> DecodedObject<Model>? {
    if holder.isShallow, !isRequired {
      path.noteCut()
      return nil
    }
    guard let entry = try entries[key] ?? load(key, slot: slot, along: holder.batch),
      isRequired || entry.row.state != .hidden || reader.purpose == .merging
    else { return nil }
    do {
      // Unsafe invariant: an entry's objects are only ever set to this class.
      return unsafeDowncast(try entry.whole ?? object(for: entry, in: holder), to: DecodedObject<Model>.self)
    } catch let error where !isRequired && passesOver(error) {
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
    let (cuts, cutLists) = (path.cuts, path.cutLists)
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
    var models = [try decode(entry.row, batch: entry.batch, isShallow: isShallow)]
    try reader.connect(&models, by: modelTable)
    return DecodedObject(models[0])
  }

  private func passesOver(_ error: any Error) -> Bool { skipsUnreadable && StoreError.isUndecodableRow(error) }

  private func load(_ key: Int64, slot: Int, along holders: RowBatch) throws -> LinkedRow? {
    var keys = KeySet([key])
    if !holders.loadedLinks.contains(where: { $0 == (slot, ObjectIdentifier(self)) }) {
      holders.loadedLinks.append((slot, ObjectIdentifier(self)))
      for holder in holders.rows {
        let cell = holder.cells[slot]
        if cell.forEachKey({ keys.insert($0) }) { continue }
        for marker in LinkMarker.all(in: cell) where marker.table == table.name && !marker.isReference {
          if let key = marker.target.integer { keys.insert(key) }
        }
      }
    }
    let missing = keys.sorted.filter { entries[$0] == nil }
    reader.transaction.reads?.insert(missing, in: table.name)
    let batch = RowBatch(try table.rows(keys: missing), of: table)
    for row in batch.rows { entries[row.key] = LinkedRow(row, batch: batch) }
    return entries[key]
  }

  private func decode(_ row: TableRow, batch: RowBatch, isShallow: Bool) throws -> Model {
    path.enter(row.key, in: table)
    defer { path.leave() }
    do {
      guard path.depth <= LinkPath.depthLimit + 64 else {
        throw StoreError(
          .undecodableRow, "Required links of \(table.name.quoted) form a cycle. Use a Reference for one.")
      }
      return try reading.model(
        from: row.cells, .stored(RowPlace(reader: reader, batch: batch, kinds: kinds, isShallow: isShallow)))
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
