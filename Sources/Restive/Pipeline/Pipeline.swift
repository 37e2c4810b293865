/// The one way of a request: queue, transport, status, descriptors, mapping, commit.
///
/// Verbs, batches, pages, sync and the outbox differ only in what they do with the answer.
struct Pipeline: Sendable {
  let client: RESTClient
  let router: Router
  let store: ObjectStore?
  /// Whether the store has any validator; `nil` until it has been asked. Many servers send none, and then a GET need
  /// not visit the store before it leaves.
  let hasValidators: Locked<Bool?> = Locked(nil)
  let drafts: DraftGuard = DraftGuard()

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

/// An accepted response, with the two steps that remain: mapping it and committing it.
struct Delivery: Sendable {
  let response: RESTResponse
  let context: CallContext
  /// `nil` for a response that came another way.
  let ticket: RequestTicket?

  func run<Output>(_ finish: (Delivery) async throws -> Output) async throws -> Output {
    do {
      return try await finish(self)
    } catch let error as MappingError {
      throw error.about(response)
    }
  }

  func map<Value>(onto target: Value?) async throws -> Answer<Value> {
    try await MappingExecutor.run {
      try ticket?.checkCancellation()
      let start = ticket?.now
      defer { if let start { ticket?.record(mapping: start.duration(to: .now)) } }
      return try Answer(response, target: target, context)
    }
  }

  /// Runs `body` and the hooks in one transaction. The call can be cancelled until both are done, and not after.
  func commit<Output>(
    to store: ObjectStore, _ body: @escaping @Sendable (StoreTransaction) throws -> MappedResponse<Output>
  ) async throws -> MappedResponse<Output> {
    let start = ticket?.now
    defer { if let start { ticket?.record(commit: start.duration(to: .now)) } }
    return try await store.write(context.options.storage == .preview ? .rollsBack : []) { transaction in
      try ticket?.checkCancellation()
      let outcome = try body(transaction)
      for hook in context.hooks { try hook.willSave?(outcome.with(()), transaction) }
      try ticket?.beginCommit()
      return outcome
    }
  }
}
