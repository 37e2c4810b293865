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
        let (context, response) = (try contextForBareIDs() ?? arrival.context, arrival.response)
        let plan = try ReadingPlan<[Model]>(response, context, target: nil, purpose: .value)
        var options = context.mappingOptions(for: response)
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

  /// For data that is an id or a list of ids; `nil` if it has objects. An id may even come without quotes.
  private func contextForBareIDs() throws -> ReadingContext? {
    let (context, body) = (arrival.context, arrival.response.body)
    let text = String(decoding: body, as: UTF8.self)
    let isWord = !text.isEmpty && !text.contains { $0.isWhitespace || "{[\"".contains($0) }
    guard let value = (try? JSONValue(parsing: body)) ?? (isWord ? JSONValue(text) : nil) else { return nil }
    let ids = value.array ?? [value]
    guard ids.allSatisfy({ !$0.isNull && $0.bool == nil && $0.scalarText != nil }) else { return nil }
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
