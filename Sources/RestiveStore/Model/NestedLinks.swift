import Foundation
import RestiveMapping

/// Encodes an entity with all its keys, where a stored entity would otherwise be encoded as a link.
struct EntityContents: Encodable {
  let entity: any Storable

  func encode(to encoder: any Encoder) throws { try entity.encode(to: encoder) }
}

/// Writes the links inside a plain value through a closure.
final class EmbeddedLinkWriter: StoredLinkCoder {
  private let write: (Any) throws -> JSONValue

  init(_ write: @escaping (Any) throws -> JSONValue) { self.write = write }

  static func isLink(_ type: Any.Type) -> Bool { type is any Storable.Type || type is any AnyReference.Type }

  func claims(_ type: Any.Type) -> Bool { Self.isLink(type) }

  func encode(_ value: Any) throws -> JSONValue { try write(value) }

  func decode(_ type: Any.Type, from value: JSONValue) throws -> Any {
    throw CellMismatch(expected: type, found: .null)
  }
}

/// Encodes a value as JSON without a store: nested entities in full, and each reference, also one to a draft, as its
/// cell.
final class DetachedLinks: StoredLinkCoder {
  private let write: (any AnyReference) throws -> JSONValue

  private init(_ write: @escaping (any AnyReference) throws -> JSONValue) { self.write = write }

  /// Equal values give equal text.
  static func json(for value: some Encodable) throws -> String {
    try DetachedLinks { try $0.cell.marked }.json(for: value)
  }

  /// The same, except that a reference made from a copy of a draft is written as that copy, since drafts share an id.
  static func jsonTellingDraftsApart(for value: some Encodable) throws -> String {
    try DetachedLinks { try $0.copy.map { JSONValue(try Self.json(for: $0.object)) } ?? $0.cell.marked }
      .json(for: value)
  }

  private func json(for value: some Encodable) throws -> String {
    try withExtendedLifetime(self) { try StoredJSON(links: self).encode(value) }
  }

  /// The id of an entity or a reference, as JSON.
  static func id(of link: Any) throws -> JSONValue {
    func id(of entity: some Storable) throws -> JSONValue {
      try (entity.id as? any StoredScalar)?.cell.marked ?? JSONValue(json(for: entity.id))
    }
    guard let entity = link as? any Storable else { return try (link as? any AnyReference)?.cell.marked ?? .null }
    return try id(of: entity)
  }

  func claims(_ type: Any.Type) -> Bool { type is any AnyReference.Type }

  func encode(_ value: Any) throws -> JSONValue { try (value as? any AnyReference).map(write) ?? .null }

  func decode(_ type: Any.Type, from value: JSONValue) throws -> Any {
    throw CellMismatch(expected: type, found: .null)
  }
}

extension PropertySet {
  /// The properties in which two objects differ.
  init<Model: Storable>(differencesBetween old: Model, and new: Model) throws {
    let values = try [old, new].map { try JSONValue(parsing: Data(DetachedLinks.jsonTellingDraftsApart(for: $0).utf8)) }
    self.init(differencesBetween: values[0], and: values[1])
  }
}
