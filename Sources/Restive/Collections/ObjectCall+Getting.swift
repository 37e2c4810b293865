/// How a GET's answer is also kept as a whole, beyond its rows.
struct KeptAnswer<Value: Sendable> {
  /// What its validator is kept under, if not under its URL.
  let validatorKey: String?
  /// The steps for a 304, or `nil` if that 304 will not do.
  let afterConfirmation: (RESTResponse) -> [any CommitStep]?
  /// The steps for an answer with a body, and what it says as a page, if it is one.
  let afterReading: (Answer<Value>) throws -> (steps: [any CommitStep], facts: PageFacts?)
}

extension ObjectCall {
  /// Sends a GET, on condition if the store has a validator, and commits its answer. A whole listing deletes orphans.
  func get<Value>(_ request: TrackedRequest, onto target: Value?, keeping kept: KeptAnswer<Value>? = nil) async throws
    -> MappedResponse<Value>
  {
    let draftGuard = DraftGuard(request.open.request, request.context)
    let shape = request.context.store == nil ? nil : StoredShape<Value>()
    let revalidation = shape.flatMap { Revalidation(request, shape: $0, key: kept?.validatorKey) }
    var validator: StoredValidator?
    if revalidation != nil || draftGuard != nil {
      validator = try await consultStore(before: request) { transaction in
        try draftGuard?.check(in: transaction)
        return try revalidation?.validator(in: transaction)
      }
    }

    var arrival: Arrival
    if let revalidation, let validator {
      switch try await revalidation.send(
        request, on: validator, in: self, steps: kept?.afterConfirmation ?? { _ in [] })
      {
      case .unchanged(let stored): return stored
      case .changed(let fresh): arrival = fresh
      }
    } else {
      arrival = try await send(request, alsoAccepting: target == nil ? [] : [304])
    }
    if shape?.isList == true {
      let audience = ticket.snapshot.audienceKey(request.open.request.options)
      arrival.stamp?.collection = arrival.response.request.location.storageKey + audience
    }
    let answer = try await read(arrival, onto: target)
    let keeping = try arrival.namingItsErrors { try kept?.afterReading(answer) }
    let lists = (shape?.isList == true ? [answer.plan.ownList] : []) + answer.plan.otherLists
    var steps =
      keeping?.facts?.isWholeCollection == false
      ? []
      : try answer.orphanSweeps(of: lists) {
        // A call that names no style still gets only a page from an API that pages.
        let sent = request.open.request
        return keeping?.facts
          ?? (try? api.conventions.paging.facts(of: answer, at: PagePosition(request: sent, path: sent.path)))
      }
    if let step = revalidation?.step(for: answer) { steps.append(step) }
    return try await commit(answer, steps + (keeping?.steps ?? []))
  }
}
