import Foundation

/// A response that has been parsed and converted, and has yet to be stored. It is made on the mapping executor.
final class Answer<Value: Sendable>: Sendable {
  let plan: ReadingPlan<Value>
  /// The entities to store, if there are any and there is a store.
  let entities: PreparedImport<Reading<Value>>?
  /// The body on its own, without what the store would add.
  let reading: Reading<Value>?
  let skipped: [MappingError]

  init(_ delivery: Delivery, target: Value?) throws {
    let plan = try ReadingPlan(delivery, target: target)
    self.plan = plan
    guard let document = plan.document else {
      (reading, skipped, entities) = (Reading(), [], nil)
      return
    }
    let job = MappingJob(document, options: delivery.mappingOptions) { try plan.read(in: $0) }
    if let prepared = try delivery.context.store?.prepare(job) {
      reading = prepared.value
      skipped = prepared.skipped
      entities = prepared.holdsEntities ? prepared : nil
    } else {
      let pass = job.makePass(resolver: nil)
      reading = try job.run(in: pass)
      skipped = pass.skipped
      entities = nil
    }
  }

  var context: CallContext { plan.delivery.context }
  var response: RESTResponse { plan.delivery.response }
  var document: JSONDocument? { plan.document }

  /// The number of records that the body lists, whether or not they could be read.
  var recordCount: Int {
    guard let document else { return 0 }
    let mapped = (reading?.value as? any ListValue)?.count ?? 0
    return max(mapped, plan.valuePaths.reduce(0) { $0 + document.count(at: $1) })
  }

  /// Whether the value was read from lists, so that what they lack can be told.
  var isListing: Bool {
    guard let document, response.status == 200 else { return false }
    return plan.valuePaths.allSatisfy { (try? document.outline(at: $0)) == .list }
  }

  /// What the caller gets, given what the store made of the entities.
  func outcome(_ imported: ImportResult<Reading<Value>>? = nil) throws -> MappedResponse<Value> {
    let reading = imported?.value ?? reading
    guard let value = reading?.value ?? plan.target ?? vacantValue(of: Value.self) else {
      throw MappingError(
        .emptyBody,
        "The body is empty (status \(response.status)), but a \(Value.self) is required. Ask for an optional, or for no value."
      )
    }
    return MappedResponse(
      value: value, response: response, result: reading?.result ?? MappingResult(),
      skipped: imported?.skipped ?? skipped)
  }
}

extension CallContext {
  /// The body, parsed by its media type and passed through the hooks.
  func document(of response: RESTResponse) throws -> JSONDocument {
    let document = try client.settings.formats.document(from: response.body, as: response.mediaType ?? .json)
    let edits = hooks.compactMap(\.willMap)
    guard !edits.isEmpty else { return document }
    return try JSONDocument(
      edits.reduce(document.value()) { body, edit in
        guard let edited = try edit(body, response) else {
          throw MappingError(.declined, "A willMap hook declined the body. Have it return a body to go on.")
        }
        return edited
      })
  }

  /// The error with what the error descriptors make of its body. A body that fits none is left as bytes.
  func decoding(_ error: ResponseError) async throws -> ResponseError {
    let descriptors = descriptors(for: error.response, errors: true)
    guard !descriptors.isEmpty else { return error }
    return try await MappingExecutor.run { [client] in
      let response = error.response
      guard let document = try? client.settings.formats.document(from: response.body, as: response.mediaType ?? .json)
      else { return error }
      var error = error
      error.decodedBodies = descriptors.compactMap { descriptor in
        let job = MappingJob(document, options: MappingOptions(), read: descriptor.value(in:))
        return try? job.run(in: job.makePass(resolver: nil))
      }
      return error
    }
  }
}
