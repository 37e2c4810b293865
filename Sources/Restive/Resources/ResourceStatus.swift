import Foundation

/// What the store says about a resource at one moment.
struct ResourceStatus: Sendable {
  let place: ResourcePlace
  /// `nil` if it was never fetched.
  let record: ResourceRecord?
  let pages: StoredPages?
  /// The number of the latest invalidation that its answer does not know of, if there is one.
  let invalidation: Int64?
  /// What a request that leaves now will know of.
  let notices: Notices.Position
  let lastReset: Int64

  /// `nil` if the resource belongs to a draft.
  init?<Value>(
    of resource: RESTResource<Value>, holding type: any Storable.Type, _ call: ObjectCall,
    in transaction: StoreTransaction
  ) throws {
    guard let place = try ResourcePlace(of: resource, call, in: transaction) else { return nil }
    self.place = place
    record = try transaction.resources.record(named: place.name, of: type)
    pages = record.flatMap(StoredPages.init(of:))
    invalidation = try transaction.notices.invalidation(after: record?.asOf) { Invalidation($0).applies(to: place) }
    notices = try transaction.notices.position
    lastReset = try transaction.records.lastReset
  }

  /// The server's total, less the members that have been deleted since it gave that.
  var total: Int? { pages?.last.total.map { max(max($0, 0) - max(record?.lost ?? 0, 0), 0) } }
  var hasMore: Bool { pages?.last.next != nil }

  /// A time of fetching that lies more than a second ahead comes from a clock that has been set back, and says nothing.
  func isFresh(for duration: Duration, at now: Date) -> Bool {
    guard let record, !record.isVoid, invalidation == nil else { return false }
    let age = now.timeIntervalSince(record.fetchedAt)
    return age > -1 && max(age, 0) < duration / .seconds(1)
  }
}

/// Says which resources are stale. Its text is part of the file format.
struct Invalidation {
  private static let namePrefix: String = "name "
  private static let patternPrefix: String = "path "

  let text: String

  init(_ text: String) { self.text = text }

  init(of place: ResourcePlace) { text = Self.namePrefix + place.name }

  /// A URL has no space in it, so the first one ends the base.
  init(matching pattern: PathPattern, base: AbsoluteURL?) {
    let path = pattern.description.prefix { $0 != "?" }
    text = "\(Self.patternPrefix)\(base.map { $0.origin.text + $0.path } ?? "") \(path)"
  }

  func applies(to place: ResourcePlace) -> Bool {
    guard text.hasPrefix(Self.patternPrefix) else { return text == Self.namePrefix + place.name }
    let rest = text.dropFirst(Self.patternPrefix.count)
    let base = rest.prefix { $0 != " " }
    let path = rest[base.endIndex...].dropFirst()
    // Some servers end every path in a slash, which is easily left out.
    return [String(path), path + "/"].contains {
      URLMatcher(PathPattern($0), base: try? AbsoluteURL(String(base), relativeTo: nil)).match(place.url) != nil
    }
  }
}
