/// Finds the objects that the references in a route's path lead to.
final class ReferenceReader {
  private let transaction: StoreTransaction?
  /// Whether a reference was met that there is no transaction to follow in.
  private(set) var needsStore: Bool = false

  init(_ transaction: StoreTransaction?) { self.transaction = transaction }

  /// Returns what `make` gives without a store, or `nil` if it came to a reference.
  static func withoutStore<Value>(_ make: (ReferenceReader) throws -> Value) throws -> Value? {
    let references = ReferenceReader(nil)
    let result = Result { try make(references) }
    return references.needsStore ? nil : try result.get()
  }

  func isDraft<Model>(_ reference: Reference<Model>) throws -> Bool {
    try transaction?.staging.firstChange(of: reference)?.kind == .create
  }

  /// The stored object; `nil` if it is missing or still a draft, whose values the server would not know.
  func object<Model>(_ reference: Reference<Model>) throws -> Model? {
    guard let transaction else {
      needsStore = true
      return nil
    }
    guard let change = try transaction.staging.firstChange(of: reference) else {
      return try transaction.find(reference)
    }
    // The server's version, which is there also when a queued delete has hidden the object.
    return change.kind == .create ? nil : try transaction.staging.versions(of: change.id, as: Model.self).before
  }
}

/// A reference, seen without its type.
protocol FollowableReference: Sendable {
  func object(in references: ReferenceReader) throws -> Any?
  /// The GET of the object, or of one of its relationships; `nil` while it is a draft.
  func request(relationship: String?, options: RequestOptions, _ builder: RequestBuilder) throws -> RESTRequest?
}

extension Reference: FollowableReference {
  func object(in references: ReferenceReader) throws -> Any? { try references.object(self) }

  func request(relationship: String?, options: RequestOptions, _ builder: RequestBuilder) throws -> RESTRequest? {
    guard try !builder.references.isDraft(self) else { return nil }
    let subject = RouteSubject.model(Model.self, relationship: relationship)
    if let object = try builder.references.object(self) {
      return try builder.request(.get, for: subject, object: object, options: options)
    }
    guard let id else {
      throw RouteError(
        code: .missingPathValue, description: "The draft of a \(Model.self) was discarded, and has no URL.")
    }
    return try builder.request(for: subject, id: id, options: options)
  }
}
