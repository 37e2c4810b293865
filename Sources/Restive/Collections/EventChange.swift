/// What one event does to the store. Its data is the body of `arrival`, and has one object or a list of them.
struct EventChange<Model: Storable>: Sendable {
  let arrival: Arrival
  let call: ObjectCall

  /// Imports the objects, and returns why tolerant mapping dropped any.
  func merge(with steps: [any CommitStep]) async throws -> [MappingError] {
    let answer = try await call.read(arrival, onto: [Model]?.none)
    if answer.entities == nil, answer.skipped.isEmpty { try requireEmptyList() }
    return try await call.commit(answer, steps, returnsValue: false).skipped.ofRecords
  }

  /// Deletes the objects, of which the event needs to give only the ids. Nothing is ever skipped.
  func delete(with steps: [any CommitStep]) async throws -> [MappingError] {
    let store = try call.pipeline.requireStore(for: "Following a stream")
    let names = try await MappingExecutor.run {
      try arrival.namingItsErrors {
        let plan = try planForDeletion()
        var options = plan.context.mappingOptions(for: arrival.response)
        (options.isTolerant, options.links) = (false, plan.envelope?.links)
        return try plan.document.map {
          try store.names(of: Model.self, in: MappingJob($0, options: options, read: plan.read))
        }
      }
    }
    if names?.isEmpty ?? true { try requireEmptyList() }
    try await call.commit(steps + (names.map { [NamedDeletion(names: $0)] } ?? []), asOf: arrival)
    return []
  }

  /// Ids may stand in for the objects, as all of the data or where the envelope or a descriptor has the objects.
  private func planForDeletion() throws -> ReadingPlan<[Model]> {
    let response = arrival.response
    func plan(in context: ReadingContext) throws -> ReadingPlan<[Model]> {
      try ReadingPlan(response, context, target: nil, purpose: .value)
    }
    // An id may even come without quotes.
    let text = String(decoding: response.body, as: UTF8.self)
    let isWord = !text.isEmpty && !text.contains { $0.isWhitespace || "{[\"".contains($0) }
    let data = (try? JSONValue(parsing: response.body)) ?? (isWord ? JSONValue(text) : nil)
    if let context = try context(forIDs: [data].compactMap(\.self)) { return try plan(in: context) }
    let usual = try plan(in: arrival.context)
    return try context(forIDs: usual.valuePaths.compactMap { try usual.document?.value(at: $0) }).map(plan) ?? usual
  }

  /// For values that are each an id or a list of ids; `nil` if there are none, or they hold anything else.
  private func context(forIDs values: [JSONValue]) throws -> ReadingContext? {
    let (context, ids) = (arrival.context, values.flatMap { $0.array ?? [$0] })
    guard !values.isEmpty, ids.allSatisfy({ !$0.isNull && $0.bool == nil && $0.scalarText != nil }) else { return nil }
    let mapping = context.mapping(of: Model.self, in: arrival.response)
    return try context.reading(JSONValue(ids.map { context.object(withID: $0, by: mapping) }), by: mapping)
  }

  /// An event that names no object is a mistake, unless it says so with an empty list.
  private func requireEmptyList() throws {
    let response = arrival.response
    let plan = try ReadingPlan<[Model]>(response, arrival.context, target: nil, purpose: .value)
    if let document = plan.document, !plan.valuePaths.isEmpty,
      try plan.valuePaths.allSatisfy({ try document.value(at: $0) == [] })
    {
      return
    }
    throw MappingError(
      .emptyBody, "The event has no \(Model.self). If it is of another kind, leave it out of FollowOptions.names."
    ).about(response)
  }
}

private struct NamedDeletion<Model: Storable>: CommitStep {
  let names: ObjectNames<Model>

  func run(in commit: Commit) throws { try commit.transaction.imports.delete(named: names, stamp: commit.stamp) }
}
