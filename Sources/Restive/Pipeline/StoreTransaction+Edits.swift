import Foundation

extension StoreTransaction {
  /// Stores an edited object. Given the original, only the properties that differ from it are taken.
  ///
  /// One that is not stored may have been deleted meanwhile, so it is added only if the server has just created it.
  func adopt<Model: Storable>(_ edited: Model, changedFrom original: Any?, isNew: Bool) throws {
    guard let stored = try find(Model.self, id: edited.id) else { return isNew ? try save(edited) : () }
    guard let original = original as? Model else {
      return try save(Model.mapping.merging(edited, keepingLocalPropertiesOf: stored))
    }
    let coder = StoredJSON(links: nil)
    let after = try coder.value(of: edited)
    var merged = try coder.value(of: stored)
    for key in try coder.changedKeys(of: edited, from: original) { merged[key] = after[key] }
    try save(merged.serialized().withUnsafeBytes { try coder.decode(Model.self, from: $0) })
  }
}

extension StoredJSON {
  /// The Codable keys whose values differ.
  func changedKeys<Model: Encodable>(of edited: Model, from original: Model) throws -> [String] {
    try value(of: edited).changes(from: value(of: original)).members?.map(\.key) ?? []
  }

  fileprivate func value(of model: some Encodable) throws -> JSONValue {
    try JSONValue(parsing: .init(encode(model).utf8))
  }
}
