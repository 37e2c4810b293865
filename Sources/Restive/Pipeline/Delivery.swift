/// An accepted response, with the two steps that remain: mapping it and committing it.
final class Delivery: Sendable {
  let response: RESTResponse
  let context: CallContext
  /// `nil` for a response that came another way.
  let ticket: RequestTicket?

  init(response: RESTResponse, context: CallContext, ticket: RequestTicket?) {
    self.response = response
    self.context = context
    self.ticket = ticket
  }

  /// The caller's mapping options, with the request and response as metadata.
  var mappingOptions: MappingOptions {
    var mapping = context.options.mapping
    mapping.stopsWhenCancelled = true
    mapping.readerPool = context.api.readers
    mapping.implicitMetadata = { [self] in context.metadata(for: response) }
    return mapping
  }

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
      return try Answer(self, target: target)
    }
  }

  /// Runs `body` and the hooks in one transaction. The call can be cancelled until both are done, and not after.
  func commit<Output>(
    to store: ObjectStore, _ body: @escaping @Sendable (StoreTransaction) throws -> MappedResponse<Output>
  ) async throws -> MappedResponse<Output> {
    let start = ticket?.now
    defer { if let start { ticket?.record(commit: start.duration(to: .now)) } }
    return try await store.write(context.options.storage == .preview ? .rollsBack : []) { [self] transaction in
      try ticket?.checkCancellation()
      let outcome = try body(transaction)
      for hook in context.hooks { try hook.willSave?(outcome.with(()), transaction) }
      try ticket?.beginCommit()
      return outcome
    }
  }
}
