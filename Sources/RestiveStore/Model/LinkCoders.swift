extension Storable {
  static var entityCoder: AnyObject { EntityCoder<Self>() }
  static var entityListCoder: AnyObject { EntityListCoder<Self>() }
}

extension Reference: SelfCoding {
  static var coder: AnyObject { ReferenceCoder<Model>() }
}

/// Stores a to-one link as the local key of its row.
final class EntityCoder<Model: Storable>: ValueCoder<Model>, @unchecked Sendable {
  private let ids: ValueCoder<Model.ID> = .make()

  init() { super.init(role: .link) }

  override var linked: (any Storable.Type)? { Model.self }

  override func cell(for value: Model) throws -> SQLValue { try ids.cell(for: value.id) }

  override func encode(_ value: Model, slot: Int, isRequired: Bool, into row: any LinkSink) throws -> SQLValue {
    try row.link(to: value, at: slot, isRequired: isRequired)
    return .null
  }

  override func decode(_ cell: SQLValue, slot: Int, from row: any LinkSource) throws -> Model {
    guard let object = try linked(cell, slot: slot, from: row, isRequired: true) else {
      throw CellMismatch(expected: Model.self, found: cell)
    }
    return object.model
  }

  override func decodeIfPresent(_ cell: SQLValue, slot: Int, from row: any LinkSource) throws -> Model? {
    cell.isNull ? nil : try linked(cell, slot: slot, from: row, isRequired: false)?.model
  }

  private func linked(_ cell: SQLValue, slot: Int, from row: any LinkSource, isRequired: Bool) throws -> DecodedObject<
    Model
  >? {
    guard case .integer(let key) = cell else { throw CellMismatch(expected: Model.self, found: cell) }
    return try row.object(key, at: slot, isRequired: isRequired)
  }
}

/// Stores a to-many link as the local keys of its rows, in order.
final class EntityListCoder<Model: Storable>: ValueCoder<[Model]>, @unchecked Sendable {
  private let ids: ValueCoder<Model.ID> = .make()
  /// A ready-made empty array. Copying it costs less than making one of a generic type.
  private let empty: [Model] = []

  init() { super.init(role: .link) }

  override var linked: (any Storable.Type)? { Model.self }
  override var isList: Bool { true }

  override func elementCells(of value: [Model]) throws -> [SQLValue] { try value.map { try ids.cell(for: $0.id) } }

  override func encode(_ value: [Model], slot: Int, isRequired: Bool, into row: any LinkSink) throws -> SQLValue {
    try row.link(toEachOf: value, at: slot)
    return .null
  }

  /// A to-many link that a row never had is empty, so adding one needs no migration.
  override func decode(_ cell: SQLValue, slot: Int, from row: any LinkSource) throws -> [Model] {
    guard !cell.isNull, cell != .text("[]") else { return empty }
    var models = empty
    try row.appendObjects(in: cell, at: slot, to: &models)
    return models
  }
}

/// Stores a reference as the id that it holds.
final class ReferenceCoder<Model: Storable>: ValueCoder<Reference<Model>>, @unchecked Sendable {
  private let ids: ValueCoder<Model.ID> = .make()

  init() { super.init(role: .link) }

  override var referenced: (any Storable.Type)? { Model.self }

  override func cell(for value: Reference<Model>) throws -> SQLValue { try value.cell(ids: ids) }

  override func value(from cell: SQLValue) throws -> Reference<Model> { try Reference(cell: cell, ids: ids) }

  override func encode(_ value: Reference<Model>, slot: Int, isRequired: Bool, into row: any LinkSink) throws
    -> SQLValue
  {
    try row.refer(by: value, at: slot, isRequired: isRequired)
    return try cell(for: value)
  }

  override func decode(_ cell: SQLValue, slot: Int, from row: any LinkSource) throws -> Reference<Model> {
    if !cell.isNull { try row.requireReferences(to: Model.self, at: slot) }
    return try value(from: cell)
  }
}
