import RestiveMapping

extension StoreTransaction {
  /// Stores the entities of a payload.
  ///
  /// - Parameters:
  ///   - prepared: The payload.
  ///   - stamp: When its request was sent, or `nil` for now. What was written or deleted later is left as it is.
  ///   - returnsValue: Whether the result is to have the payload's value, which may take reading the rows back.
  package func apply<Value>(
    _ prepared: PreparedImport<Value>, stamp: StoreStamp? = nil, returnsValue: Bool = true
  ) throws -> ImportResult<Value> {
    try requireWriter()
    return try apply(prepared.plan(in: self), stamp: stamp, returnsValue: returnsValue)
  }

  func apply<Value>(_ plan: ImportPlan<Value>, stamp: StoreStamp?, returnsValue: Bool) throws -> ImportResult<Value> {
    let importer = try importValid(plan.payload) {
      try Importer(
        plan.payload, plan.collected, transaction: self, stamp: stamp, invalid: $0, makePass: plan.job.makePass)
    }
    try importer.deleteGivenUp()
    let tallies = try importer.tallies()
    var value = returnsValue ? plan.value : nil
    if returnsValue, importer.diverges {
      let replay = ReplayResolver(plan.collected, storedObjects: try importer.storedObjects())
      do {
        value = try withExtendedLifetime(replay) { try plan.job.run(in: plan.job.makePass(resolver: replay)) }
      } catch let error as MappingError where error.code == .declined {
        // A list leaves out an object that is not stored. Where one is required, the payload's own has to do.
      }
    }
    return ImportResult(
      value: value, skipped: plan.skipped, hasUnidentifiedSkips: plan.collected.hasUnidentifiedSkips, tallies: tallies)
  }

  /// Objects are validated once they are stored and connected. To discard some, the import is undone and run again.
  private func importValid(_ payload: PayloadGraph, makeImporter: (_ invalid: Set<Int>) throws -> Importer) throws
    -> Importer
  {
    var invalid: Set<Int> = []
    func attempt() throws -> Importer {
      let importer = try makeImporter(invalid)
      try importer.run()
      let failures = try invalidRows(writtenBy: importer.writer)
      guard let failure = failures.first(where: { !$0.isDiscardable }) ?? failures.first else { return importer }
      guard failure.isDiscardable else { throw failure.error }
      let keys = Dictionary(grouping: failures, by: \.table).mapValues { KeySet($0.map(\.key)) }
      for group in payload.groups {
        let table = try importer.writer.tally(for: payload.types[group.type]).table
        if let key = try importer.writer.storedKey(of: group.node), keys[table.name]?.contains(key) == true {
          invalid.insert(group.node)
        }
      }
      throw failure.error
    }
    guard payload.types.contains(where: { $0.validation == .discarding }) else { return try attempt() }
    while true {
      let known = invalid.count
      do {
        return try atomically(attempt)
      } catch {
        guard invalid.count > known else { throw error }
      }
    }
  }
}

/// What an import did to one type's table.
struct ImportTally: Sendable {
  var inserted: Int = 0
  var updated: Int = 0
  var outermost: [Int64] = []
  var seen: [Int64] = []
  var wasOvertaken: Bool = false
}

/// What an import did.
package struct ImportResult<Value: Sendable>: Sendable {
  /// The payload's value, with each entity as it is now stored. `nil` only if it was not asked for.
  package let value: Value?
  package let skipped: [MappingError]
  /// Whether tolerant mode dropped an element without learning which object it was.
  package let hasUnidentifiedSkips: Bool
  fileprivate let tallies: [ObjectIdentifier: ImportTally]

  package func inserted(_ type: any Storable.Type) -> Int { tallies[ObjectIdentifier(type)]?.inserted ?? 0 }
  package func updated(_ type: any Storable.Type) -> Int { tallies[ObjectIdentifier(type)]?.updated ?? 0 }

  /// Whether an entity of the type was passed over for a later write, so that the store may lack what the payload said.
  package func wasOvertaken(_ type: any Storable.Type) -> Bool {
    tallies[ObjectIdentifier(type)]?.wasOvertaken ?? false
  }

  /// The local keys of the outermost entities of a type, in the payload's order.
  package func keys(_ type: any Storable.Type) -> [Int64] { tallies[ObjectIdentifier(type)]?.outermost ?? [] }

  /// The local keys of all entities of a type that the payload showed, also those unchanged, nested or skipped.
  package func seen(_ type: any Storable.Type) -> KeySet { KeySet(tallies[ObjectIdentifier(type)]?.seen ?? []) }
}
