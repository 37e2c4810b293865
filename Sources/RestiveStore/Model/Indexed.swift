import Foundation
import RestiveMapping

/// An index, by which SQLite finds and sorts objects without looking at every row.
///
///     Indexed("title", \.title)
///     Indexed("state", \.state).then("updated", \.updated, order: .reverse)
///
/// Any property can be queried; one that is not indexed gives the same answers more slowly.
public struct Indexed<Model>: Sendable {
  /// Reads the property from a payload, apart from the rest of the object.
  struct PayloadAccess: Sendable {
    let given: @Sendable (EntityPatch<Model>, MappingPass) throws -> SQLValue?
    let require: @Sendable (EntityPatch<Model>, Model, MappingPass) throws -> Void
  }

  let column: String
  let property: (any AnyKeyPath & Sendable)?
  let cell: @Sendable (Model) throws -> SQLValue
  let isScalar: Bool
  private(set) var payload: PayloadAccess?
  /// The further properties of an index over several.
  private(set) var following: [(index: Indexed, isReverse: Bool)] = []

  /// Indexes a property.
  ///
  /// - Parameters:
  ///   - column: The property's Codable key, or a new name for a nested or computed value, which then gets a
  ///     column of its own that the store keeps up to date.
  ///   - property: The key path that queries use.
  public init<Value>(_ column: String, _ property: KeyPath<Model, Value> & Sendable) {
    let coder = ValueCoder<Value>.make()
    self.column = column
    self.property = property
    cell = { try coder.cell(for: $0[keyPath: property]) }
    isScalar = coder.order != nil
  }

  /// Indexes a property that can also identify its object, or tell whether it was modified.
  public init<Value: Codable & Equatable & Sendable>(_ column: String, _ property: KeyPath<Model, Value> & Sendable) {
    self.init(column, property: property) { $0[keyPath: property] }
  }

  /// Adds a property to the index. Name those that a query tests for equality first, and then those that it sorts by.
  ///
  /// The index also serves queries on its leading properties alone, and the sorts that reverse all its orders.
  public func then<Value>(_ column: String, _ property: KeyPath<Model, Value> & Sendable, order: SortOrder = .forward)
    -> Self
  {
    var index = self
    index.following.append((Indexed(column, property), order == .reverse))
    return index
  }

  init<Value: Codable & Equatable & Sendable>(
    _ column: String, property: (any AnyKeyPath & Sendable)?, read: @escaping @Sendable (Model) -> Value
  ) {
    let coder = ValueCoder<Value>.make()
    self.column = column
    self.property = property
    cell = { try coder.cell(for: read($0)) }
    isScalar = coder.order != nil
    payload = PayloadAccess(
      given: { try $0.identity(column, read, in: $1).map(coder.cell(for:)) },
      require: { try $0.requireIdentity(column, read, of: $1, in: $2) })
  }
}

/// Collects the indexes of a table.
@resultBuilder
public enum IndexesBuilder<Model> {
  /// One index.
  public static func buildExpression(_ index: Indexed<Model>) -> Indexed<Model> { index }

  /// The indexes, in order.
  public static func buildBlock(_ indexes: Indexed<Model>...) -> [Indexed<Model>] { indexes }
}
