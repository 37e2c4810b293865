/// A value that is one entity or an array of them, and so can be given back from the store alone.
struct StoredShape<Value: Sendable>: Sendable {
  let type: any Storable.Type
  let isList: Bool

  init?() {
    let element = (Value.self as? any ModelList.Type)?.elementType
    guard let type = (element ?? Value.self as Any.Type) as? any Storable.Type else { return nil }
    self.type = type
    isList = element != nil
  }

  /// The value made of these rows, or `nil` if one of them is gone.
  func fetch(_ keys: [Int64], _ transaction: StoreTransaction) throws -> Value? {
    let models = try type.fetch(keys, transaction)
    guard models.count == keys.count else { return nil }
    return isList ? models as? Value : models.first.flatMap { $0 as? Value }
  }
}

extension Storable {
  fileprivate static func fetch(_ keys: [Int64], _ transaction: StoreTransaction) throws -> [any Storable] {
    try transaction.finder.fetch(self, keys: keys)
  }
}
