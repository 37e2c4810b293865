import Foundation

/// What a whole API does, said once. A descriptor, mapping, field or call that says otherwise wins.
///
///     APIConventions {
///       $0.keys = .snakeCase
///       $0.paging = .nextURL(header: "Next-Page")
///       $0.changes = .topLevel
///     }
///
/// They hold for one manager only. Of several, the last counts. They never change what is on disk.
public struct APIConventions: APIComponent {
  /// How keys are spelled on the wire, for every type whose mapping names no style.
  public var keys: KeyStyle = .asDeclared
  /// How dates are read and written, in bodies, queries and paths, where no mapping or field has a transform.
  /// If `nil`, the usual spellings are read and ISO 8601 is written.
  public var dates: Transform<Date>?
  /// How `Data` is read and written where no mapping or field has a transform. If `nil`, as Base64.
  public var data: Transform<Data>?
  /// How NaN and the infinities are spelled. If `nil`, they are refused.
  public var nonFiniteNumbers: NonFiniteNumbers?
  /// What the models' `init(from:)` and `encode(to:)` get as `userInfo` on the wire. A store has its own.
  public var userInfo: [CodingUserInfoKey: any Sendable] = [:]
  /// The case in which UUIDs are written, in bodies, queries and paths. Both are read.
  public var uuids: UUIDStyle = .uppercase
  /// What the API puts around its objects, wherever no descriptor names a key path.
  public var envelope: APIEnvelope = APIEnvelope()
  /// The kind of JSON that requests accept and send, unless they or the client name another than `application/json`.
  public var mediaType: String?
  /// How collections are paged, for every call that names no style.
  public var paging: Pagination = .linkHeader
  /// What a PATCH of an edit holds, whether it is queued or sent at once.
  public var changes: PatchStyle = .mergePatch
  /// How a failure shows in an answer whose status says success.
  public var errors: ErrorConvention = .byStatus

  private var typeNames: [ObjectIdentifier: String] = [:]

  /// Makes conventions, changing any of the defaults in `configure`.
  public init(_ configure: (inout APIConventions) -> Void = { _ in }) { configure(&self) }

  /// Returns these conventions with some changed, as in `APIConventions.jsonAPI.with { $0.keys = .snakeCase }`.
  public func with(_ change: (inout APIConventions) -> Void) -> APIConventions {
    var conventions = self
    change(&conventions)
    return conventions
  }

  /// Sets what linked documents call a type. Without this, a ``Storable`` goes by its table's name.
  public mutating func setTypeName(_ name: String, for type: (some Sendable).Type) {
    typeNames[ObjectIdentifier(type)] = name
  }

  func typeName(of type: Any.Type) -> String? {
    typeNames[ObjectIdentifier(type)] ?? (type as? any Storable.Type)?.tableName
      ?? (envelope.sideLoads.contains { $0.type == type } ? String(reflecting: type) : nil)
  }

  /// The part of the conventions that mappings see.
  var defaults: WireDefaults {
    let names: WireDefaults.TypeNames = { typeName(of: $0) }
    return WireDefaults(
      keys: keys, dates: dates, data: data, nonFiniteNumbers: nonFiniteNumbers, userInfo: userInfo,
      lowercasesUUIDs: uuids == .lowercase, typeNames: envelope.hasLinks ? names : nil)
  }
}

/// How UUIDs are written.
public struct UUIDStyle: Sendable, Hashable {
  private let name: String

  /// In capitals, as Foundation writes them. This is the default.
  public static let uppercase: UUIDStyle = UUIDStyle(name: "uppercase")
  /// In small letters, as most servers write them.
  public static let lowercase: UUIDStyle = UUIDStyle(name: "lowercase")
}

extension APIConventions: APISetting {}

/// What a PATCH of an edit holds.
public struct PatchStyle: Sendable, Hashable {
  private let name: String

  /// Just what changed, down to the nested key, with `null` for what was cleared (RFC 7396). This is the default.
  public static let mergePatch: PatchStyle = PatchStyle(name: "mergePatch")
  /// Each top-level key that changed, with all of its value. For servers that replace a nested value, as Django REST
  /// framework and Kinto do.
  public static let topLevel: PatchStyle = PatchStyle(name: "topLevel")
  /// The whole object, with `null` for each top-level key that was cleared.
  public static let whole: PatchStyle = PatchStyle(name: "whole")
}
