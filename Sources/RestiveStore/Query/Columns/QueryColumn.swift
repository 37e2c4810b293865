/// The column from which SQLite can answer for a property.
struct QueryColumn {
  let slot: Int
  /// As SQL spells it.
  let name: String
  /// Given if no declaration says that the column holds the property, but only the rows do.
  var assumption: ColumnAssumption?

  /// Stands for any stored property of a table that has no rows, and so may lack the property's own column.
  static let ofEmptyTable: QueryColumn = QueryColumn(slot: .max, name: "restive_state")

  var isOfEmptyTable: Bool { slot == .max }
}

extension QueryColumn {
  init(_ slot: Int, in table: Table) { self.init(slot: slot, name: table.column(slot)) }

  /// `nil` if the property can be had only from decoded objects.
  init?<Model>(for property: QueryProperty<Model>, in reader: ObjectReader) throws where Model: Storable {
    let cache = try reader.cache(for: Model.self)
    let (table, model) = (cache.table, cache.modelTable)
    guard let keyPath: AnyKeyPath = property.keyPath else {
      self.init(table.idSlot, in: table)
      return
    }
    if let declared = model.columns.first(where: { $0.index.property as AnyKeyPath? == keyPath }),
      table.canAnswer(from: declared.index.column)
    {
      self.init(declared.slot, in: table)
    } else if let bytes = property.bytes, !bytes.isEmpty {
      guard model.declaration.connections.allSatisfy({ $0.bytes?.overlaps(bytes) == false }),
        let column = try ColumnFinder(property, offset: bytes.lowerBound, in: table, reader.transaction).column()
      else { return nil }
      self = column
    } else if keyPath == \Model.id {
      // Generic code reaches the id through its protocol, as this does.
      self.init(table.idSlot, in: table)
    } else {
      return nil
    }
  }
}

/// Names a stored property among those of one model.
struct PropertyPlace: Hashable, Sendable {
  let offset: Int
  let type: ObjectIdentifier
}

/// That a column holds a property, as it has in all the rows so far.
struct ColumnAssumption: Equatable, Sendable {
  let table: String
  let place: PropertyPlace
  let slot: Int
  /// Whether it holds in the rows with these keys too.
  let holds: @Sendable ([Int64], StoreTransaction) throws -> Bool

  static func == (left: Self, right: Self) -> Bool {
    left.slot == right.slot && left.place == right.place && left.table == right.table
  }
}

/// What one connection has seen of the columns that may hold a property.
struct ColumnEvidence {
  /// The columns that have agreed with the property, and with each other. It is empty if none has.
  var slots: [Int]
  /// Whether the property is the id, which no row can put in doubt.
  var isID: Bool = false
  /// The rows that the connection has written since.
  var written: KeySet = KeySet()
  /// For a connection that only reads, the state that it has seen.
  var mark: CommitMark?
}
