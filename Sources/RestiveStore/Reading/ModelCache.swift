/// A decoded object behind one pointer, so that it is copied only into its holder.
final class DecodedObject<Model> {
  let model: Model

  init(_ model: Model) { self.model = model }
}

/// A row that a link leads to.
private final class LinkedRow {
  let row: TableRow
  let batch: RowBatch
  @exclusivity(unchecked) var object: AnyObject?
  /// An object in which a cycle was cut is right only inside the outermost object for which it was read.
  @exclusivity(unchecked) var onlyInside: Int?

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
  let cursor: ColumnCursor
  @exclusivity(unchecked) private var entries: [Int64: LinkedRow] = [:]
  @exclusivity(unchecked) private var ancestors: [Int64] = []

  init(reader: ObjectReader) throws {
    let catalog = reader.transaction.catalog
    self.reader = reader
    modelTable = try catalog.table(for: Model.self)
    table = try reader.transaction.table(for: modelTable.type)
    cursor = ColumnCursor(modelTable.type, sharing: modelTable.type.decodingPlan, catalog: catalog)
  }

  func objects(_ rows: [TableRow]) throws -> [Model] {
    let batch = RowBatch(rows, of: table)
    var models: [Model] = []
    models.reserveCapacity(rows.count)
    for row in rows {
      if models.count % 512 == 511 { try reader.transaction.checkCancellation() }
      reader.outermost += 1
      models.append(try decode(row, batch: batch, isShallow: false))
    }
    try reader.connect(&models, by: modelTable)
    return models
  }

  /// The object that a link of `holder` leads to. Only a link that is not required is ever left out.
  func linked(_ key: Int64, slot: Int, from holder: RowDecoder, isRequired: Bool) throws -> DecodedObject<Model>? {
    if holder.isShallow, !isRequired {
      reader.noteCut()
      return nil
    }
    guard let entry = try entries[key] ?? load(key, slot: slot, along: holder.batch),
      isRequired || entry.row.state != .hidden || reader.purpose == .merging
    else { return nil }
    if let object = entry.object, entry.onlyInside == nil || entry.onlyInside == reader.outermost {
      if entry.onlyInside != nil { reader.noteCut() }
      // Unsafe invariant: `object` is only ever set to this class.
      return unsafeDowncast(object, to: DecodedObject<Model>.self)
    }
    return try decode(
      entry, isShallow: holder.isShallow || reader.depth >= ObjectReader.depthLimit || ancestors.contains(key))
  }

  @inline(never)
  private func decode(_ entry: LinkedRow, isShallow: Bool) throws -> DecodedObject<Model> {
    let cuts = reader.cuts
    var models = [try decode(entry.row, batch: entry.batch, isShallow: isShallow)]
    try reader.connect(&models, by: modelTable)
    let object = DecodedObject(models[0])
    if !isShallow {
      entry.object = object
      entry.onlyInside = reader.cuts == cuts ? nil : reader.outermost
    }
    return object
  }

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
    let decoder = RowDecoder(row.cells, batch: batch, cursor: cursor, reader: reader, isShallow: isShallow)
    ancestors.append(row.key)
    reader.depth += 1
    defer {
      ancestors.removeLast()
      reader.depth -= 1
    }
    do {
      guard reader.depth <= ObjectReader.depthLimit + 64 else {
        throw StoreError(
          .undecodableRow, "Required links of \(table.name.quoted) form a cycle. Use a Reference for one.")
      }
      return try Model(from: decoder)
    } catch let error where !(error is StoreError || error is CancellationError) {
      let reason = (error as? CellMismatch)?.description ?? "it does not decode"
      throw StoreError(
        .undecodableRow,
        "Row \(row.key) of the table \(table.name.quoted) no longer fits \(Model.self) at the column "
          + "\(decoder.lastKey.quoted): \(reason). Make the property optional, or add a migration to the table.",
        underlying: error)
    }
  }
}
