import Foundation

/// A write in the outbox.
public struct QueuedWrite: Sendable, Hashable, Identifiable {
  /// What a write does. More kinds may be added.
  public struct Kind: Sendable, Hashable, CustomStringConvertible {
    /// The kind's name.
    public let description: String

    /// Creates an object.
    public static let create: Kind = Kind(description: "create")
    /// Changes an object.
    public static let update: Kind = Kind(description: "update")
    /// Deletes an object.
    public static let delete: Kind = Kind(description: "delete")
    /// Sends any other request.
    public static let request: Kind = Kind(description: "request")
  }

  /// How far a write has come. More states may be added.
  public struct State: Sendable, Hashable, CustomStringConvertible {
    /// The state's name.
    public let description: String

    /// It will be sent once those that it depends on have been.
    public static let waiting: State = State(description: "waiting")
    /// It is on its way, or was when the app last ran.
    public static let sending: State = State(description: "sending")
    /// The server may have taken it, and sending it again is not safe. It waits for a ``WriteResolution``.
    public static let inDoubt: State = State(description: "inDoubt")
    /// The server refused it, it is in conflict, or it ran out of attempts or time. It waits for a ``WriteResolution``.
    public static let failed: State = State(description: "failed")
  }

  /// What went wrong at the latest attempt.
  public struct Failure: Sendable, Hashable, CustomStringConvertible {
    /// The error's description, for a log.
    public let description: String
    /// The status, if the server answered.
    public let status: Int?
    /// The first 64 KiB of the answer's body. Secrets of the request that a refusal quotes are hidden.
    public let body: Data?

    /// What to tell the user. A failure that release 1.0.0 recorded has none.
    var message: String?
    /// Filled in when the write is shown to the app.
    var reader: Reader = Reader()
  }

  /// The write's place in the order of sending. It is never used again.
  public let id: Int64
  /// What it does.
  public let kind: Kind
  /// How far it has come.
  public internal(set) var state: State = .waiting
  /// The key that every attempt carries.
  public internal(set) var idempotencyKey: String = UUID().uuidString
  /// How often it has reached the server, or may have.
  public internal(set) var attempts: Int = 0
  /// When it was queued, or last sent back by the app.
  public internal(set) var date: Date = Date()
  /// What went wrong at the latest attempt.
  public internal(set) var failure: Failure?

  /// The method of its request.
  public var method: HTTPMethod { summary.method }
  /// The path of its request, without the query; `nil` while that needs a value which the server has yet to give.
  public var path: String? { summary.path }
  /// The type that it is about; `nil` for a plain request.
  public var type: (any Storable.Type)? { summary.type }
  /// The object as the write leaves it or, for a delete, as it was; `nil` for a plain request.
  public var object: (any Storable)? { summary.object }
  /// The account that was signed in when it was queued, and must be for it to be sent.
  public var account: String? { details.account }
  /// Whether it would overwrite someone else's change. ``Outbox/conflict(of:as:)`` shows both sides.
  public var hasConflict: Bool { details.standing == .disputed }

  var details: WriteDetails = WriteDetails()
  /// Filled in when the write is shown to the app.
  var summary: WriteSummary = WriteSummary()
  /// The object that it is about.
  var row: Row?
  /// The change that it has staged in the store.
  var change: Int64?
  /// For a request whose path is built at the time of sending.
  var relationship: String?
  /// Whether an attempt ended without telling if the server took it.
  var mayHaveArrived: Bool = false

  struct Row: Sendable, Hashable {
    let table: String
    let key: Int64
  }
}

extension QueuedWrite: CustomStringConvertible {
  /// What the write does, its state and its latest error.
  public var description: String {
    "Write \(id), \(kind)\(row.map { " in \($0.table)" } ?? ""): \(state)." + (failure.map { " \($0)" } ?? "")
  }
}

extension QueuedWrite.Failure {
  init(_ error: any Error) {
    let response = (error as? ResponseError)?.response ?? (error as? MappingError)?.response
    // A success that could not be mapped is no refusal, and is kept as it came.
    let refusal = error as? ResponseError ?? response.flatMap { $0.isSuccess ? nil : ResponseError(response: $0) }
    let body = refusal?.bodyWithoutSecrets ?? response?.body
    self.init(
      description: "\(error)", status: response?.status, body: body.map { Data($0.prefix(64 << 10)) },
      message: error.userMessage)
  }
}
