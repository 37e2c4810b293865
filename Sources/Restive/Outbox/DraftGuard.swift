import Foundation

/// Keeps a draft's placeholders out of the paths of calls that go straight to the server.
///
/// It visits the store once, and after that only while the outbox has drafts.
final class DraftGuard: Sendable {
  private struct State {
    /// How many drafts have been queued, counted after their commit.
    var queued: Int = 0
    /// That count as it was before the latest look that found no drafts.
    var clearAt: Int?
  }

  private let state: Locked<State> = Locked(State())

  func noteNewDraft() { state.withLock { $0.queued += 1 } }

  /// Throws if a route made the request's path from a draft.
  func check(_ request: RESTRequest, _ context: CallContext) async throws {
    guard let store = context.store, let routing = context.options.routing,
      let queued = state.withLock({ $0.clearAt == $0.queued ? nil : $0.queued }),
      // A new object has a placeholder too, and a POST is how it gets its id.
      request.method != .post || routing.route.relationship != nil, !routing.values.isEmpty,
      let object = routing.object as? any Storable
    else { return }

    let isDraft = try await store.read { [state] transaction in
      let log = WriteLog(transaction: transaction, outbox: context.api.outboxPolicy.name)
      guard try log.hasCreates else {
        state.withLock { $0.clearAt = queued }
        return false
      }
      // A blank that has only the keys of its route shares a placeholder id with drafts, but not their path.
      return try log.hasDraft(like: object) {
        (try? routing.route.template.fill(from: $0, in: transaction).path) == request.path
      }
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
        condition(try transaction.versions(of: $0, as: Model.self).after)
      }
    } catch let error as StoreError where error.code == .notFound || error.code == .missingIdentity {
      return false
    }
  }
}
