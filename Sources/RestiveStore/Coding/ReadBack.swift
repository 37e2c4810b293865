import Foundation
import RestiveMapping

/// Where the objects that are encoded come from, which decides how many of them are read back as a trial.
enum ObjectOrigin {
  /// The app made them, so they may hold values that the type's `init(from:)` refuses or changes. The first hundred
  /// of a write are tried, which is all of any but a bulk save, and the rest as a payload's.
  case app
  /// They have been through `init(from:)`, so a loss is a fault of the type, which some of them will show. Trying all
  /// would double the time of an import.
  case payload
  /// They are only compared or indexed, and none is tried.
  case store
}

/// Refuses an object that its own `init(from:)` would not make again of what its `encode(to:)` writes.
final class ReadBack<Model: Storable> {
  private static var firstCount: Int { 16 }
  private static var interval: Int { 1024 }

  private let type: EntityType
  /// Not owned, because it keeps idle encoders. Whoever uses one holds the catalog.
  private unowned let catalog: Catalog
  @exclusivity(unchecked) private var count: Int = 0
  /// By slot, a bit for each sort of value that has been tried there.
  @exclusivity(unchecked) private var sorts: [UInt32] = []
  /// Whether an object has been refused, after which no other is taken on trust.
  @exclusivity(unchecked) private var isSuspect: Bool = false
  private lazy var trial: Trial = Trial(type, catalog: catalog)

  init(_ type: EntityType, catalog: Catalog) {
    self.type = type
    self.catalog = catalog
  }

  /// The first objects are, and each with a new sort of value, and now and then one of the rest.
  func isDue(for row: EncodedRow, isDoubtful: Bool) -> Bool {
    count += 1
    var isDue = isDoubtful || isSuspect || count <= Self.firstCount || count % Self.interval == 0
    for slot in row.cells.slots {
      if slot == sorts.count { sorts.append(0) }
      let coding = (row.flagSlots &>> UInt64(slot) & 1) << 3 | (row.codedSlots &>> UInt64(slot) & 1) << 4
      let sort: UInt32 = 1 &<< (row.cells[slot].sort | UInt32(coding))
      if sorts[slot] & sort == 0 { (sorts[slot], isDue) = (sorts[slot] | sort, true) }
    }
    return isDue
  }

  @inline(never)
  func check(_ model: Model, cursor: ColumnCursor, in graph: GraphEncoder) throws {
    // Keys that are data would otherwise pile up for good.
    if trial.keyCount > 10_000 { trial = Trial(type, catalog: catalog) }
    defer { trial.standIns.links = [] }
    func readBack(_ model: Model) throws -> Model {
      let row = try RowEncoder(graph: graph, cursor: cursor, trial: trial.json).encode(row: model)
      do {
        let copy: Model = try trial.reading.model(from: row.cells, .trial(trial.json))
        trial.noteKeys(written: row.slots, of: Model.self, in: catalog)
        return copy
      } catch {
        throw refusal(trial.reading.failedKey, "cannot be decoded", underlying: error)
      }
    }
    let copy = try readBack(model)
    let (given, read) = (try trial.spelling(of: model), try trial.spelling(of: copy))
    if given.firstLoss(in: read, keepingOrder: true) != nil {
      // What differs between two copies comes from elsewhere than the row, as a fresh UUID or the time of day does.
      let twin = try trial.spelling(of: readBack(model))
      // To sort a list is harmless because it changes nothing the second time. To reverse it is not.
      let path =
        try given.omitting(whatDiffersBetween: read, and: twin).firstLoss(in: read, keepingOrder: false)
        ?? read.omitting(whatDiffersBetween: read, and: twin).firstLoss(
          in: trial.spelling(of: readBack(copy)), keepingOrder: true)
      // An encoding with the time of day in it differs from itself, and shows nothing.
      if let path, try given == trial.spelling(of: model) {
        throw refusal(path.joined(separator: "."), "would read back as another value")
      }
    }
    if trial.unwritten.values.contains(where: { !$0.isEmpty }),
      let path = UnwrittenProperties(keys: trial.unwritten).firstLoss(from: model, to: copy)
    {
      throw refusal(path.joined(separator: "."), "is decoded but never encoded, and so would be lost")
    }
  }

  private func refusal(_ property: String, _ fault: String, underlying: (any Error)? = nil) -> StoreError {
    isSuspect = true
    return StoreError(
      .invalidModel,
      "\(Model.self) cannot be stored: its property \(property.quoted) \(fault). A store keeps what encode(to:) writes "
        + "and reads it with init(from:), so make those two agree, and leave what only the server needs to the "
        + "mapping, as with a Transform or readOnly().", underlying: underlying)
  }
}

/// What trying the objects of one type needs.
private final class Trial {
  /// Hands each link back as the very object that was written, since that has a trial of its own.
  final class StandIns: StoredLinkCoder {
    var links: [Any] = []

    func claims(_ type: Any.Type) -> Bool { EmbeddedLinkWriter.isLink(type) }

    func encode(_ value: Any) -> JSONValue {
      links.append(value)
      return LinkMarker(table: "", isReference: false, target: .integer(Int64(links.count - 1))).json
    }

    func decode(_ type: Any.Type, from value: JSONValue) throws -> Any {
      guard let position = LinkMarker(value)?.target.integer.map({ Int($0) }), links.indices.contains(position) else {
        throw MappingError(.typeMismatch, "No \(type) was written here.")
      }
      return links[position]
    }
  }

  let standIns: StandIns = StandIns()
  let json: StoredJSON
  let reading: RowReading
  /// By the name of each type, the keys that it has asked for and never written.
  private(set) var unwritten: [String: Set<String>] = [:]
  private(set) var keyCount: Int = 0
  private let ids: EmbeddedLinkWriter = EmbeddedLinkWriter { try DetachedLinks.id(of: $0) }
  private let comparing: StoredJSON

  init(_ type: EntityType, catalog: Catalog) {
    json = StoredJSON(links: standIns)
    comparing = StoredJSON(links: ids, tagsKinds: true)
    // A plan of its own, since the keys that a type has asked of stored rows tell which are new.
    reading = RowReading(type, cursor: ColumnCursor(type, sharing: Locked(ColumnCursor.Plan()), catalog: catalog))
  }

  func spelling(of model: some Storable) throws -> JSONValue { try comparing.value(of: EntityContents(entity: model)) }

  func noteKeys(written slots: [Int], of model: Any.Type, in catalog: Catalog) {
    let count = json.keyCount + slots.count + reading.cursor.slots.count
    guard count != keyCount else { return }
    keyCount = count
    let (read, written) = (json.keysRead, json.keysWritten)
    catalog.nestedKeys.withLock { $0.add(read) }
    unwritten = Dictionary(uniqueKeysWithValues: read.map { ($0, $1.subtracting(written[$0] ?? [])) })
    unwritten[StoredJSON.lastingName(of: model)] = Set(
      reading.cursor.slots.filter { !slots.contains($0) }.map(reading.cursor.name(of:)))
  }
}

extension SQLValue {
  /// A number below 8 for the kind of value, and for whether it is zero or empty, which most conversions leave alone.
  fileprivate var sort: UInt32 {
    switch self {
    case .null: 0
    case .integer(let value): value == 0 ? 1 : 2
    case .real(let value): value == 0 ? 1 : Int64(exactly: value) != nil ? 3 : 4
    case .text(let text): text.isEmpty ? 5 : 6
    case .blob: 7
    }
  }
}
