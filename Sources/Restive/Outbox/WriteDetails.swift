import Foundation

/// What is kept of a write beyond its request and its progress. It is stored as JSON, so its names are part of the
/// file format.
struct WriteDetails: Sendable, Hashable, Codable {
  /// How a write stands towards what other people have done.
  enum Standing: String, Codable {
    /// The write now carries the newest version that the store knows, and no longer the one that the user saw. So the
    /// server cannot notice a conflict, and the store must.
    case rebased
    /// It would overwrite someone else's change.
    case disputed
  }

  var account: String?
  /// The name of its author, with the module: the type that queued it, or a fuller one that has changed it since.
  var model: String?
  /// The stored properties that the author's request would hold.
  var properties: [String]?
  /// The entity tag of the version that the write goes by.
  var tag: String?
  /// `nil` while the write goes by the version that the user saw.
  var standing: Standing?
  /// For a delete, the rows that go with its object, as the user saw them.
  var owned: OwnedRows?
  /// For an update, the merge patch of each attempt that may have arrived, without repeats.
  var patchesInDoubt: [JSONValue]?
  /// The folder that the store was in when the write's files were named.
  var storeFolder: String?
  /// The name of the folder with the outbox's own copies of those files.
  var copies: String?
  var options: KeptOptions?
  /// The message of the write's failure, which has no column of its own.
  var failureMessage: String?
  /// 1 for an update from a file of that format, which is sent as it would have been then until it is amended.
  var format: Int?

  mutating func noteInDoubt(_ patch: JSONValue?) {
    guard let patch, patchesInDoubt?.contains(patch) != true else { return }
    patchesInDoubt = (patchesInDoubt ?? []) + [patch]
  }
}

/// The options of a queued request that decide what is stored of its answer.
struct KeptOptions: Sendable, Hashable, Codable {
  private let storage: String
  private let isTolerant: Bool
  private let metadata: JSONValue
  private let treatsNotFoundAsDeleted: Bool
  private let parsesEmptyBody: Bool

  /// - Throws: ``RouteError`` if an option is code that changes what is stored, since code cannot be kept.
  init(of request: RESTRequest) throws {
    let options = request.options.objects
    guard options.descriptors.isEmpty, options.hooks.allSatisfy({ $0.willMap == nil && $0.willSave == nil }) else {
      throw RouteError(
        code: .invalidRequest,
        description:
          "\(Redaction.summary(request.method, request.path.text)): A queued request cannot keep descriptors "
          + "or hooks of its own. Add them to the manager's API.")
    }
    storage = options.storage.name
    isTolerant = options.mapping.isTolerant
    metadata = (options.routing.map { ["routing": $0.metadata] } ?? JSONValue(members: [])).merging(
      options.mapping.metadata)
    treatsNotFoundAsDeleted = options.treatsNotFoundAsDeleted
    parsesEmptyBody = options.parsesEmptyBody
  }

  func restore(in options: inout ObjectOptions) {
    options.storage = StoragePolicy(name: storage)
    options.mapping = MappingOptions(isTolerant: isTolerant, metadata: metadata)
    options.treatsNotFoundAsDeleted = treatsNotFoundAsDeleted
    options.parsesEmptyBody = parsesEmptyBody
  }
}
