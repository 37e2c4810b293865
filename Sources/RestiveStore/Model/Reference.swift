import RestiveMapping

/// A link by id, for foreign keys and cycles.
///
/// On the wire it is the id alone. If an answer has the object in its place or beside it, that is stored too. The
/// object need not be stored yet: `ObjectStore.find` gives `nil` until it arrives.
/// A reference to a draft follows it when the server gives it its real id.
public struct Reference<Model: Storable>: Codable, Hashable, Sendable {
  enum Target: Hashable, Sendable {
    case id(Model.ID)
    case draft(key: Int64)
  }

  let target: Target
  /// The object that the reference was made from, if its id is blank and so may be the placeholder of any draft.
  private(set) var copy: ReferredCopy?

  init(target: Target) { self.target = target }

  /// A reference to the object with this id.
  public init(id: Model.ID) { target = .id(id) }

  /// A reference to this object. For a copy of a draft, the store finds that draft, also after it was sent.
  public init(_ object: Model) {
    target = .id(object.id)
    if (try? Identity(cell).isBlank) == true { copy = ReferredCopy(object) }
  }

  /// The object's id, or `nil` if it was a draft when the reference was made or read.
  public var id: Model.ID? { if case .id(let id) = target { id } else { nil } }

  /// Reads an id.
  public init(from decoder: any Decoder) throws {
    target = .id(try decoder.singleValueContainer().decode(Model.ID.self))
  }

  /// Writes the id.
  ///
  /// - Throws: ``MappingError`` for a draft, so that no placeholder ever reaches a server.
  public func encode(to encoder: any Encoder) throws {
    guard let id else {
      throw MappingError(
        .unencodable,
        "The \(Model.self) referred to is a draft, with no id yet. Send it first or, if it is gone, change the link.")
    }
    var container = encoder.singleValueContainer()
    try container.encode(id)
  }

  /// Whether the two have the same id, or were given for the same draft.
  public static func == (left: Self, right: Self) -> Bool { left.target == right.target }

  /// Hashes what `==` compares.
  public func hash(into hasher: inout Hasher) { hasher.combine(target) }
}

/// An object that a reference was made from. It is boxed, because a model may hold a reference to its own type.
final class ReferredCopy: Sendable {
  let object: any Storable

  init(_ object: any Storable) { self.object = object }
}

extension Reference: CustomStringConvertible {
  /// The type, and the id if there is one.
  public var description: String { id.map { "\(Model.self) \($0)" } ?? "\(Model.self) draft" }
}

extension Reference: ForeignKey {
  package typealias Referent = Model

  package static var identityKey: String {
    let keys = Model.table.identity
    return keys.count == 1 ? keys[0].column : "id"
  }
}

/// What the store needs of a reference whose model it does not know.
protocol AnyReference {
  static var model: any Storable.Type { get }
  init(cell: SQLValue) throws
  var cell: SQLValue { get throws }
  var copy: ReferredCopy? { get }
}

extension Reference: AnyReference {
  static var model: any Storable.Type { Model.self }

  init(cell: SQLValue) throws { try self.init(cell: cell, ids: .make()) }

  var cell: SQLValue { get throws { try cell(ids: .make()) } }

  init(cell: SQLValue, ids: ValueCoder<Model.ID>) throws {
    target = try cell.draftKey.map(Target.draft) ?? .id(ids.value(from: cell))
  }

  func cell(ids: ValueCoder<Model.ID>) throws -> SQLValue {
    switch target {
    case .id(let id): try ids.cell(for: id)
    case .draft(let key): SQLValue(draftKey: key)
    }
  }
}
