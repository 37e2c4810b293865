import RestiveMapping

/// Tells whether an observed result has changed.
struct Fingerprints: TransactionFace {
  let transaction: StoreTransaction

  /// Texts that are equal for equal results. Models need not be `Equatable`, so their encodings stand for them.
  func fingerprint(of result: some Encodable, _ model: (some Storable).Type) throws -> [SQLValue] {
    let links = try database.relations.filter { !$0.isReference }
    // A chain of links that is longer than their number goes round a cycle.
    var tables: Set = [try table(for: model).name]
    for _ in 0...links.count where !tables.isEmpty {
      tables = Set(links.filter { tables.contains($0.owner) }.map(\.target))
    }
    return tables.isEmpty ? [.text(try DetachedLinks.json(for: result))] : try SeparateEntities().texts(for: result)
  }
}

/// Spells each entity apart from those in it. Objects of a type that holds its own kind can be reached along more
/// paths than could ever be written out.
private final class SeparateEntities: StoredLinkCoder {
  private let references: DetachedLinks = DetachedLinks()
  private var met: [any Storable] = []

  func texts(for value: some Encodable) throws -> [SQLValue] {
    let json = StoredJSON(links: self)
    let outline = SQLValue.text(try json.encode(value))
    var texts: Set<SQLValue> = []
    // Level by level, so that an object is first met where the least of it is cut off.
    while case let level = met, !level.isEmpty {
      met = []
      for entity in level {
        let count = met.count
        let text = "\(ObjectIdentifier(type(of: entity))) " + (try json.encode(EntityContents(entity: entity)))
        if !texts.insert(.text(text)).inserted { met.removeSubrange(count...) }
      }
    }
    return [outline] + texts.sorted()
  }

  func claims(_ type: Any.Type) -> Bool { EmbeddedLinkWriter.isLink(type) }

  func encode(_ value: Any) throws -> JSONValue {
    if let entity = value as? any Storable { met.append(entity) }
    return try DetachedLinks.id(of: value)
  }

  func decode(_ type: Any.Type, from value: JSONValue) throws -> Any { try references.decode(type, from: value) }
}
