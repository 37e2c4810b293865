import RestiveMapping

/// The row that is being encoded, as the coder of one of its values sees it.
protocol LinkSink: AnyObject {
  /// Notes that a column links to an object. The cell is filled in later, when the object's local key is known.
  func link<Model: Storable>(to object: Model, at slot: Int, isRequired: Bool) throws
  func link<Model: Storable>(toEachOf objects: [Model], at slot: Int) throws
  /// Notes that a column holds the id of a reference.
  func refer<Model: Storable>(by reference: Reference<Model>, at slot: Int, isRequired: Bool) throws
  /// The cell of a plain value. If the value has stored objects or references inside, the cell is filled in later.
  func cell(forPlain value: any Encodable, at slot: Int) throws -> SQLValue
}

/// The stored row that is being decoded, as the coder of one of its values sees it.
protocol LinkSource: AnyObject {
  /// Reads the plain values that have no links inside.
  var plainJSON: StoredJSON { get }
  /// The columns that hold local keys.
  var keySlots: SlotSet { get }

  /// The object that a to-one link leads to. Only a link that is not required is ever left out.
  func object<Model: Storable>(_ key: Int64, at slot: Int, isRequired: Bool) throws -> DecodedObject<Model>?
  /// Appends the objects that a to-many link leads to.
  func appendObjects<Model: Storable>(in cell: SQLValue, at slot: Int, to objects: inout [Model]) throws
  /// Reads the plain value of a column, which may have links inside.
  func nestedLinks(at slot: Int) -> any NestedLinkSource

  /// Throws unless the column was stored as references to this type.
  func requireReferences<Model: Storable>(to type: Model.Type, at slot: Int) throws
  /// Throws if a cell in one of `keySlots`, which the model asks for as a plain value, holds any key.
  func requireNoKeys(in cell: SQLValue, at slot: Int) throws
}

/// Reads one plain value that has stored objects or references somewhere inside.
protocol NestedLinkSource: AnyObject {
  func decode<Value>(_ cell: SQLValue, with coder: ValueCoder<Value>) throws -> Value
}

/// A decoded object behind one pointer, so that it is copied only into its holder.
class DecodedObject<Model> {
  final let model: Model

  init(_ model: Model) { self.model = model }
}
