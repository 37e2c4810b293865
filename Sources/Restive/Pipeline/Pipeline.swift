/// The one way of a request: queue, transport, status, descriptors, mapping, commit.
///
/// Verbs, batches, pages, sync and the outbox differ only in what they do with the answer.
final class Pipeline: Sendable {
  let client: RESTClient
  let router: Router
  let store: ObjectStore?
  /// Whether the store has any validator; `nil` until it has been asked. Many servers send none, and then a GET need
  /// not visit the store before it leaves.
  let hasValidators: Locked<Bool?> = Locked(nil)
  let drafts: DraftGuard = DraftGuard()

  init(client: RESTClient, router: Router, store: ObjectStore?) {
    self.client = client
    self.router = router
    self.store = store
  }

  func context(for options: RequestOptions) -> CallContext {
    let options = options.objects
    return CallContext(
      api: router.snapshot, client: client.snapshot, store: options.storage == .skip ? nil : store, options: options)
  }

  func requireStore(for purpose: String) throws -> ObjectStore {
    guard let store else {
      throw RouteError(
        code: .needsStore, description: "\(purpose) needs a store. Give the manager one when you make it.")
    }
    return store
  }

  /// Sends a request and lets `finish` deal with an accepted response. Errors leave here naming their request.
  func exchange<Output>(
    _ request: RESTRequest, _ context: CallContext, stamp: StoreStamp? = nil, alsoAccepting statuses: Set<Int> = [],
    finish: (Delivery) async throws -> MappedResponse<Output>
  ) async throws -> MappedResponse<Output> {
    var request = request
    // A GET that joined one sent before the latest write would pass off an older answer as newer.
    request.options.sharingKey = stamp?.generation ?? 0
    request.options.acceptedStatuses?.formUnion(statuses)
    do {
      return try await client.perform(request, using: context.client) {
        (200..<300).contains($0) || statuses.contains($0)
      } then: { response, ticket in
        try await Delivery(response: response, context: context, ticket: ticket).run(finish)
      }
    } catch var error as ResponseError {
      if error.status == 405, let route = context.options.routing?.route, route.methods == nil {
        error.hint =
          "It went by the route for any method. If \(request.method) has another path, declare a route for it."
      }
      throw try await context.decoding(error)
    }
  }

  /// Tells the hooks how a call ended.
  func reporting<Output>(
    _ request: RESTRequest, _ context: CallContext, _ call: () async throws -> MappedResponse<Output>
  ) async throws -> MappedResponse<Output> {
    do {
      let outcome = try await call()
      for hook in context.hooks { hook.didFinish?(request, .success(outcome.with(()))) }
      return outcome
    } catch {
      for hook in context.hooks { hook.didFinish?(request, .failure(error)) }
      throw error
    }
  }
}
