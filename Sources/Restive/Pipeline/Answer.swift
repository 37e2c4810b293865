import Foundation

/// A response that has been parsed and converted, and has yet to be stored. It is made on the mapping executor.
struct Answer<Value: Sendable>: Sendable {
  let context: CallContext
  let response: RESTResponse
  let plan: ReadingPlan<Value>
  /// `nil` if the body is empty, or nothing wants it.
  private(set) var document: JSONDocument?
  /// The entities to store, if there are any and there is a store.
  private(set) var entities: PreparedImport<Reading<Value>>?
  /// The body on its own, without what the store would add.
  private(set) var reading: Reading<Value>? = Reading()
  private(set) var skipped: [MappingError] = []
  private let target: Value?

  init(_ response: RESTResponse, target: Value?, _ context: CallContext) throws {
    self.context = context
    self.response = response
    self.target = target
    plan = ReadingPlan(context, response, target: target)
    guard !plan.isEmpty, !isVacant else { return }

    let document = try context.document(of: response)
    self.document = document
    let job = MappingJob(document, options: context.mappingOptions(for: response)) { [plan] in
      try plan.read(document, in: $0)
    }
    if let prepared = try context.store?.prepare(job) {
      (reading, skipped, entities) = (prepared.value, prepared.skipped, prepared.holdsEntities ? prepared : nil)
    } else {
      let pass = job.makePass(resolver: nil)
      (reading, skipped) = (try job.run(in: pass), pass.skipped)
    }
  }

  /// Whether the body says nothing: it is blank, or an empty container where that cannot be the value.
  private var isVacant: Bool {
    guard response.request.method != .head, response.status != 304 else { return true }
    let content = Array(
      response.body.lazy.filter { !$0.isJSONSpace }.drop { [0xEF, 0xBB, 0xBF].contains($0) }.prefix(3))
    guard !content.isEmpty else { return !context.options.parsesEmptyBody }
    guard content.count == 2 else { return false }
    let isList = Value.self is any ListValue.Type
    if content.elementsEqual("[]".utf8) { return target != nil && !isList }
    return content.elementsEqual("{}".utf8) && (target != nil || isList || Value.self == Void.self)
  }

  /// The number of records that the body lists, whether or not they could be read.
  var recordCount: Int {
    guard let document else { return 0 }
    let mapped = (reading?.value as? any ListValue)?.count ?? 0
    return max(mapped, plan.valuePaths(in: document).reduce(0) { $0 + document.count(at: $1) })
  }

  /// Whether the value was read from lists, so that what they lack can be told.
  var isListing: Bool {
    guard let document, response.status == 200 else { return false }
    return plan.valuePaths(in: document).allSatisfy { (try? document.outline(at: $0)) == .list }
  }

  /// What the caller gets, given what the store made of the entities.
  func outcome(_ imported: ImportResult<Reading<Value>>? = nil) throws -> MappedResponse<Value> {
    let reading = imported?.value ?? reading
    guard let value = reading?.value ?? target ?? vacantValue(of: Value.self) else {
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
