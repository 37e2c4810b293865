extension StoreTransaction {
  /// Returns the stored object with this id, or `nil`.
  ///
  /// - Throws: ``StoreError`` if the row no longer fits `Model`, or if several drafts have the id.
  public func find<Model: Storable>(_ type: Model.Type, id: Model.ID) throws -> Model? { try find(Reference(id: id)) }

  /// Returns the object that `reference` points to, or `nil` if it is not stored.
  public func find<Model>(_ reference: Reference<Model>) throws -> Model? {
    try finder.find(reference).models.first
  }

  /// Returns the objects that `query` selects.
  public func fetch<Model>(_ query: StoreQuery<Model>) throws -> [Model] {
    try QueryRunner(query, reader: ObjectReader(self)).objects().models
  }

  /// Returns the number of objects that `query` selects.
  public func count<Model>(_ query: StoreQuery<Model>) throws -> Int {
    try QueryRunner(query, reader: ObjectReader(self)).count()
  }

  /// Returns a reference to the stored object, or the draft, that `object` stands for.
  ///
  /// - Throws: ``StoreError`` if there is none, or if it could be any of several drafts.
  public func reference<Model: Storable>(to object: Model) throws -> Reference<Model> {
    let table = try table(for: Model.self)
    guard let row = try finder.row(for: object) else { throw StoreError.notFound(in: table.name) }
    return try Reference(cell: table.referenceCell(to: row))
  }
}
