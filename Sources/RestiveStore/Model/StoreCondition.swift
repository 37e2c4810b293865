/// A test on objects, built with operators on key paths.
///
///     Ticket.filter(\.number > 3 && \.closed == nil && .list(\.labels, contains: bug))
public struct StoreCondition<Model>: Sendable {
  indirect enum Node: Sendable {
    case group([StoreCondition], needsAll: Bool)
    case not(StoreCondition)
    case property(QueryProperty<Model>, Test)
    case closure(@Sendable (Model) -> Bool)
  }

  /// Operands are encoded when the query runs, where an error can be thrown.
  enum Test: Sendable {
    case oneOf(@Sendable () throws -> [Operand])
    case compares(Comparison, CellOrder, @Sendable () throws -> SQLValue)
    case text(String, isPrefix: Bool, ignoresCase: Bool)
    case holds(Element)
  }

  /// A value that a property is compared with.
  struct Operand: Sendable {
    let cell: SQLValue
    /// For a reference, the object that it may have been made from.
    var copy: ReferredCopy?
  }

  struct Element: Sendable {
    let type: Any.Type
    /// Whether the collection is stored as a list of its elements, as an array or a set is. A range is not.
    let isListed: Bool
    let wanted: @Sendable () throws -> Operand
    let all: @Sendable (Model) throws -> [SQLValue]
  }

  enum Comparison: String {
    case less = "<"
    case lessOrEqual = "<="
    case greater = ">"
    case greaterOrEqual = ">="

    func holds(_ order: Int) -> Bool {
      switch self {
      case .less: order < 0
      case .lessOrEqual: order <= 0
      case .greater: order > 0
      case .greaterOrEqual: order >= 0
      }
    }
  }

  let node: Node
  /// How many levels of groups and negations it has.
  let depth: Int

  init(_ node: Node, depth: Int = 0) {
    self.node = node
    self.depth = depth
  }

  init(_ property: QueryProperty<Model>, _ test: Test) { self.init(.property(property, test)) }

  /// Any test at all. It runs in memory, on each object that the query's other conditions let through.
  public init(where isIncluded: @escaping @Sendable (Model) -> Bool) { self.init(.closure(isIncluded)) }

  /// Whether a property equals one of `values`, of which there may be any number.
  public static func value<Value: Encodable & Sendable>(
    _ property: KeyPath<Model, Value> & Sendable, in values: some Sequence<Value>
  ) -> Self {
    let coder = ValueCoder<Value>.make()
    let values = Array(values)
    return Self(QueryProperty(property, coder: coder), .oneOf { try values.map { try Operand($0, coder) } })
  }

  /// Whether a text contains `part`, in which no character is a wildcard.
  public static func text(
    _ property: KeyPath<Model, String> & Sendable, contains part: String, ignoringCase: Bool = false
  ) -> Self {
    Self(QueryProperty(property), .text(part, isPrefix: false, ignoresCase: ignoringCase))
  }

  /// Whether an optional text contains `part`. It is false for `nil`.
  public static func text(
    _ property: KeyPath<Model, String?> & Sendable, contains part: String, ignoringCase: Bool = false
  ) -> Self {
    Self(QueryProperty(property), .text(part, isPrefix: false, ignoresCase: ignoringCase))
  }

  /// Whether a text starts with `prefix`.
  public static func text(
    _ property: KeyPath<Model, String> & Sendable, hasPrefix prefix: String, ignoringCase: Bool = false
  ) -> Self {
    Self(QueryProperty(property), .text(prefix, isPrefix: true, ignoresCase: ignoringCase))
  }

  /// Whether an optional text starts with `prefix`. It is false for `nil`.
  public static func text(
    _ property: KeyPath<Model, String?> & Sendable, hasPrefix prefix: String, ignoringCase: Bool = false
  ) -> Self {
    Self(QueryProperty(property), .text(prefix, isPrefix: true, ignoresCase: ignoringCase))
  }

  /// Whether a list or set contains `element`. A stored object is compared by its id.
  public static func list<List: Sequence & Sendable>(
    _ property: KeyPath<Model, List> & Sendable, contains element: List.Element
  ) -> Self where List.Element: Encodable & Sendable {
    holding(property) { try Operand(element, $0) }
  }

  /// Whether a list or set of stored objects contains the one with this id.
  public static func list<List: Sequence & Sendable>(
    _ property: KeyPath<Model, List> & Sendable, containsID id: List.Element.ID
  ) -> Self where List.Element: Storable {
    holding(property) { _ in try Operand(id, .make()) }
  }

  private static func holding<List: Sequence & Sendable>(
    _ property: KeyPath<Model, List> & Sendable,
    _ wanted: @escaping @Sendable (ValueCoder<List.Element>) throws -> Operand
  ) -> Self {
    let coder = ValueCoder<List.Element>.make()
    let element = Element(
      type: List.Element.self, isListed: List.self is any StoredList.Type, wanted: { try wanted(coder) },
      all: { try $0[keyPath: property].map(coder.cell(for:)) })
    var list = QueryProperty(property)
    if element.isListed, !coder.isList, let model = coder.linked ?? coder.referenced {
      list.links = (model, element.all)
    }
    return Self(list, .holds(element))
  }
}

extension StoreCondition.Operand {
  fileprivate init<Value>(_ value: Value, _ coder: ValueCoder<Value>) throws {
    self.init(
      cell: try coder.cell(for: value), copy: coder.referenced == nil ? nil : (value as? any AnyReference)?.copy)
  }
}

private protocol StoredList {}

extension Array: StoredList {}
extension Set: StoredList {}
