/// An object encoded as a row, except for the local keys of the objects that it links to, which only a transaction can
/// look up.
struct EncodedRow {
  enum Link {
    case entity(EntityType, node: Int, isRequired: Bool)
    case entities(EntityType, nodes: [Int])
    /// The cell holds the id.
    case reference(EntityType, isRequired: Bool, copy: ReferredCopy?)
    /// A plain value with links somewhere inside. It is boxed, which makes the other cases quicker to copy.
    indirect case embedded(any Encodable)
  }

  var cells: Cells
  var links: [(slot: Int, link: Link)] = []
  /// The slots of the type's Codable keys.
  var slots: [Int] = []
  /// Whether an index has a column of its own, computed from the object.
  var isDerived: Bool = false
  /// Bit masks by slot, modulo 64: the slots that hold a `Bool`, and those whose value went through a ``ValueCoder``.
  var flagSlots: UInt64 = 0
  var codedSlots: UInt64 = 0

  /// The nodes of the to-one and to-many links.
  var linkedNodes: [Int] {
    links.flatMap { _, link -> [Int] in
      switch link {
      case .entity(_, let node, _): [node]
      case .entities(_, let nodes): nodes
      case .reference, .embedded: []
      }
    }
  }

  /// The slots that hold no link.
  var plainSlots: [Int] { slots.filter { slot in !links.contains { $0.slot == slot } } }

  func hasPlainValues(of other: Cells) -> Bool { plainSlots.allSatisfy { cells[$0] == other[$0] } }
}
