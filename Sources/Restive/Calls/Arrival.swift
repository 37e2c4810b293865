/// A request of a call, from when it is made until its answer is committed.
struct TrackedRequest: Sendable {
  let open: OpenRequest
  let gate: CallGate
  let context: ReadingContext
  /// `nil` if the manager has no store.
  let stamp: StoreStamp?
  /// Whether the call has made a request before, or is an item of a batch.
  let isContinuing: Bool
}

/// An accepted response that has yet to be read.
struct Arrival: Sendable {
  let response: RESTResponse
  let context: ReadingContext
  /// `nil` for a response that came another way.
  let ticket: RequestTicket?
  /// `nil` if the manager has no store.
  var stamp: StoreStamp?

  /// The same response, to be read in another way.
  func read(in context: ReadingContext) -> Arrival {
    Arrival(response: response, context: context, ticket: ticket, stamp: stamp)
  }

  /// Runs `body`, and adds the request and response to a mapping error that it throws.
  func namingItsErrors<Output>(_ body: () throws -> Output) throws -> Output {
    do {
      return try body()
    } catch let error as MappingError {
      throw error.about(response)
    }
  }
}
