/// A relationship in an object that has been written, but not yet made into a document.
///
/// It is spelled as an array, so that a patch holds all of it or none.
package struct WrittenLink {
  private static let tag: JSONValue = "$link"

  /// `null`, an object with `type` and `id`, or a list of those.
  package let linkage: JSONValue
  /// Whether the property is `nil`, and so is sent only where a patch clears it.
  package let isNil: Bool

  init(_ linkage: JSONValue, isNil: Bool = false) {
    self.linkage = linkage
    self.isNil = isNil
  }

  package init?(_ value: JSONValue) {
    guard let parts = value.array, parts.count == 3, parts[0] == Self.tag, let isNil = parts[2].bool else { return nil }
    self.init(parts[1], isNil: isNil)
  }

  package var value: JSONValue { [Self.tag, linkage, JSONValue(isNil)] }

  /// The same relationship, sent even if the property is `nil`.
  var explicit: WrittenLink { WrittenLink(linkage) }

  /// The same relationship with nothing in it.
  package var cleared: WrittenLink { WrittenLink(linkage.array == nil ? .null : [], isNil: true) }
}

/// How the values of a type are links: a named model, a foreign key, or an optional, array or set of those.
indirect enum LinkShape {
  case model(String)
  case foreignKey(String)
  case optional(LinkShape)
  case list(LinkShape)

  init?(_ type: Any.Type, names: WireDefaults.TypeNames) {
    if let optional = type as? any OptionalValue.Type {
      guard let wrapped = LinkShape(optional.wrappedType, names: names) else { return nil }
      self = .optional(wrapped)
    } else if let list = type as? any ElementList.Type {
      guard let element = LinkShape(list.anyElementType, names: names) else { return nil }
      self = .list(element)
    } else if let key = type as? any ForeignKey.Type, let name = names(key.referent) {
      self = .foreignKey(name)
    } else {
      guard type is any Identifiable.Type, let name = names(type) else { return nil }
      self = .model(name)
    }
  }

  func write(_ value: Any, _ pass: WritingPass) throws -> WrittenLink {
    switch self {
    case .optional(let wrapped):
      if let value = Mirror(reflecting: value).children.first?.value { return try wrapped.write(value, pass) }
      if case .list = wrapped { return WrittenLink([], isNil: true) }
      return WrittenLink(.null, isNil: true)
    case .list(let element):
      let links = try ((value as? any ElementList)?.anyElements ?? []).map { try element.write($0, pass) }
      let linkage = links.filter { !$0.isNil }.map(\.linkage)
      return WrittenLink(JSONValue(value is any SetAlgebra ? linkage.sorted { "\($0)" < "\($1)" } : linkage))
    case .foreignKey(let name):
      // Below the outermost object's own keys, a foreign key is written as its id.
      return try Self.link(to: name, id: pass.placing("id") { try Self.text(of: value, pass) })
    case .model(let name):
      let id = try Self.text(of: identifier(of: value)?.base, pass)
      guard id != "", id.flatMap({ Int($0) }) ?? 1 > 0 else {
        throw MappingError(
          .unencodable, "The \(type(of: value)) linked to has no id from the server. Create it first, then link to it.")
      }
      return try Self.link(to: name, id: id)
    }
  }

  private static func text(of id: Any?, _ pass: WritingPass) throws -> String? {
    guard let id, let id = asEncodable(id) else { return nil }
    return try pass.write(opening: id).scalarText
  }

  private static func link(to name: String, id: String?) throws -> WrittenLink {
    guard let id else {
      throw MappingError(.unencodable, "A link to \"\(name)\" needs an id that is text or a number. Change its type.")
    }
    return WrittenLink(["type": JSONValue(name), "id": JSONValue(id)])
  }
}

/// An array or a set, seen without its type.
package protocol ElementList {
  static var anyElementType: Any.Type { get }
  var anyElements: [Any] { get }
}

extension Array: ElementList {
  package static var anyElementType: Any.Type { Element.self }
  package var anyElements: [Any] { map { $0 } }
}

extension Set: ElementList {
  package static var anyElementType: Any.Type { Element.self }
  package var anyElements: [Any] { map { $0 } }
}
