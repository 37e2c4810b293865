import Foundation

/// Keeps a draft's placeholders out of the paths of calls that go straight to the server.
struct DraftGuard: Sendable {
  private let request: RESTRequest
  private let context: ReadingContext
  private let route: APIRoute
  private let object: any Storable

  /// `nil` unless a route made the request's path from an object that could be a draft.
  init?(_ request: RESTRequest, _ context: ReadingContext) {
    guard context.store != nil, let routing = context.options.routing,
      // A new object has a placeholder too, and a POST is how it gets its id.
      request.method != .post || routing.route.relationship != nil, !routing.values.isEmpty,
      let object = routing.object as? any Storable
    else { return nil }
    self.request = request
    self.context = context
    self.object = object
    route = routing.route
  }

  @Sendable func check(in transaction: StoreTransaction) throws {
    guard try transaction.staging.hasDrafts else { return }
    // A blank that has only the keys of its route shares a placeholder id with drafts, but not their path.
    let isDraft = try WriteLog(transaction: transaction, outbox: context.api.outboxPolicy.name).hasDraft(like: object) {
      (try? route.template.fill(from: $0, following: ReferenceReader(transaction)).path) == request.path
    }
    guard isDraft else { return }
    throw RouteError(
      code: .unsentDraft,
      description: "This \(type(of: object)) is a draft, which the server does not have yet. Change it through the "
        + "outbox, or flush that and find the object again by its reference."
    )
    .naming(request.method, try context.client.location(of: request).text)
  }
}

extension WriteLog {
  /// Whether `object` may stand for a draft that meets `condition`.
  fileprivate func hasDraft<Model: Storable>(like object: Model, where condition: (any Storable) -> Bool) throws -> Bool
  {
    // A UUID is the app's own choice, and asking for it is how a create in doubt is looked up.
    guard Model.ID.self != UUID.self else { return false }
    do {
      let reference = try transaction.reference(to: object)
      return try reference.id == nil && transaction.find(reference).map(condition) == true
    } catch let error as StoreError where error.code == .ambiguousDraft {
      return try creates(in: Model.tableName).compactMap(\.change).contains {
        condition(try transaction.staging.versions(of: $0, as: Model.self).after)
      }
    } catch let error as StoreError where error.code == .notFound || error.code == .missingIdentity {
      return false
    }
  }
}
