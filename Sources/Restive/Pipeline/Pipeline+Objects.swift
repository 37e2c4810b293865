extension Pipeline {
  /// Sends a request, maps the response onto `target` or into a new value, and stores its entities.
  ///
  /// `original` is what a PATCH of differences was made from.
  func send<Value: Sendable>(_ request: RESTRequest, onto target: Value?, changedFrom original: Value? = nil)
    async throws -> MappedResponse<Value>
  {
    let context = context(for: request.options)
    return try await reporting(request, context) {
      try await drafts.check(request, context)
      if request.method == .delete, let target { return try await delete(target, by: request, context) }
      guard request.method == .get, let store = context.store else {
        let stamp = context.store?.stamp(forWrite: true)
        return try await exchange(request, context, alsoAccepting: target == nil ? [] : [304]) {
          try await $0.store(onto: target, changedFrom: original, stamp: stamp)
        }
      }
      return try await get(request, onto: target, store, context)
    }
  }

  private func delete<Value: Sendable>(_ target: Value, by request: RESTRequest, _ context: CallContext) async throws
    -> MappedResponse<Value>
  {
    try await exchange(request, context, alsoAccepting: context.options.treatsNotFoundAsDeleted ? [404, 410] : [410]) {
      delivery in
      let outcome = MappedResponse(value: target, response: delivery.response)
      let objects = ((target as? any ModelList)?.models ?? [target as? any Mappable].compactMap { $0 }).compactMap {
        $0 as? any Storable
      }
      guard let store = context.store, !objects.isEmpty else { return outcome }
      return try await delivery.commit(to: store) { transaction in
        for object in objects where try !transaction.deleteIfPossible(object) {
          // Its unsent writes kept it, and they have lost their point.
          try WriteLog(transaction: transaction, outbox: context.api.outboxPolicy.name).discardWrites(to: object)
          try transaction.deleteIfPossible(object)
        }
        return outcome
      }
    }
  }

  private func get<Value: Sendable>(
    _ request: RESTRequest, onto target: Value?, _ store: ObjectStore, _ context: CallContext
  ) async throws -> MappedResponse<Value> {
    let shape = StoredShape<Value>()
    let cache = shape.flatMap { ValidatorCache(request, shape: $0, context, presence: hasValidators) }
    let validator = try await cache?.validator(in: store)
    var stamp = store.stamp()
    let fresh: (Delivery) async throws -> MappedResponse<Value> = { delivery in
      try await delivery.store(onto: target, stamp: stamp, shape: shape, cache: cache)
    }
    guard let cache, let validator else {
      return try await exchange(
        request, context, stamp: stamp, alsoAccepting: target == nil ? [] : [304], finish: fresh)
    }

    var isStale = false
    do {
      return try await exchange(cache.conditional(request, on: validator), context, stamp: stamp, alsoAccepting: [304])
      { delivery in
        let response = delivery.response
        if response.confirms(validator),
          let value = try await store.read({ try cache.shape.fetch(validator.keys, $0) })
        {
          let result = MappingResult(entries: [MappingResult.Entry(descriptor: nil, value: value)])
          return MappedResponse(value: value, response: response, result: result)
        }
        isStale = response.status == 304
        if isStale { throw ResponseError(response: response) }
        return try await fresh(delivery)
      }
    } catch is ResponseError where isStale {
      // One of the objects was deleted while the request was under way, or the 304 is about something else.
      stamp = store.stamp()
      return try await exchange(request, context, stamp: stamp, finish: fresh)
    }
  }
}
