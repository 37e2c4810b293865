extension Delivery {
  /// Maps the response and commits, as a whole, its entities, the deletion of its orphans and its validators.
  func store<Value: Sendable>(
    onto target: Value?, changedFrom original: Value? = nil, stamp: StoreStamp? = nil, shape: StoredShape<Value>? = nil,
    cache: ValidatorCache<Value>? = nil
  ) async throws -> MappedResponse<Value> {
    let answer = try await map(onto: target)
    guard let store = context.store else { return try answer.outcome() }

    let method = response.request.method
    if answer.document == nil, response.isSuccess, method == .put || method == .patch,
      let edited = target as? any Storable
    {
      // The server took the edit and has nothing to add, so the edit is what the store should show.
      return try await commit(to: store) { [self] in
        try $0.adopt(edited, changedFrom: original, isNew: response.status == 201)
        return try answer.outcome()
      }
    }
    let sweep = context.options.deletesOrphans ? try shape?.orphanSweep(answer) : nil
    let cache = cache?.isWorthKeeping(for: answer) == true ? cache : nil
    guard answer.entities != nil || sweep != nil || cache != nil else { return try answer.outcome() }

    return try await commit(to: store) { transaction in
      let imported = try answer.entities.map { try transaction.apply($0, stamp: stamp) }
      let outcome = try answer.outcome(imported)
      if let sweep, let type = shape?.type, imported?.hasUnidentifiedSkips != true,
        imported != nil || outcome.skipped.isEmpty
      {
        try sweep(transaction, imported?.seen(type) ?? KeySet(), stamp)
      }
      try cache?.keep(outcome, imported, in: transaction)
      return outcome
    }
  }
}
