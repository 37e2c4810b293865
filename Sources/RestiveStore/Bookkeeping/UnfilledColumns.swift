import Foundation
import RestiveMapping

/// The columns that an answer could not fill, because the models that read it do not have them.
///
/// Each validator, sync mark and resource records these. A model that has one of the columns must not use that
/// shortcut. For example, the app must fetch in full what an extension with a slimmer model has fetched.
struct UnfilledColumns: Sendable, Equatable {
  /// Each as its table's name, a space and its own, in lower case.
  private var names: Set<String> = []

  /// The columns that this store's models lack. Only a model that has encoded an object counts, since the keys of the
  /// others are not known.
  init(in transaction: StoreTransaction) throws {
    for type in transaction.catalog.types {
      guard type.encodingPlan.withLock({ !$0.slots.isEmpty }),
        let table = try transaction.database.table(named: type.name)
      else { continue }
      let known = type.knownSlots
      for slot in table.columns where !known.contains(slot) { names.insert(Self.name(slot, in: table)) }
    }
  }

  init(_ cell: SQLValue) {
    let json = cell.text.flatMap { try? JSONValue(parsing: Data($0.utf8)) }
    names = Set(json?.array?.compactMap(\.string) ?? [])
  }

  var cell: SQLValue { names.isEmpty ? .null : .text(JSONValue(names.sorted().map { JSONValue($0) }).description) }

  func contains(_ slot: Int, in table: Table) -> Bool { !names.isEmpty && names.contains(Self.name(slot, in: table)) }

  private static func name(_ slot: Int, in table: Table) -> String {
    "\(table.name) \(table.slots.name(of: slot))".foldedName
  }
}
