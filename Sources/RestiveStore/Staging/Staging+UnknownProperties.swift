// What a change holds that this store's models cannot see, because another model of the same tables has written it.
//
// A type's keys show only when it is decoded, so call these after `versions(of:as:)`.
extension Staging {
  /// The properties that a change sets, in its object or in the drafts nested in that, and that the models lack.
  package func unknownProperties(setBy id: Int64) throws -> Set<String> {
    var names: Set<String> = []
    for carried in try [change(id)].compactMap(\.self) + nestedDrafts(of: id) {
      guard let (staged, _) = try stagedRow(of: carried.id) else { continue }
      let known = catalog.type(named: carried.table)?.knownSlots ?? []
      names.formUnion(
        try slots(of: carried, in: staged, isWhole: false).subtracting(known).map(staged.table.slots.name(of:)))
    }
    return names
  }

  /// The properties that a request for a change can hold, by whether the models have them.
  ///
  /// They are those that it sets or, with `isWhole`, all that have a value. Those of the objects nested in them count
  /// too, and are named with their table, as in "users.email".
  package func properties(carriedBy id: Int64, isWhole: Bool) throws -> (known: Set<String>, unknown: Set<String>) {
    guard let (staged, change) = try stagedRow(of: id) else { return ([], []) }
    var (known, unknown) = (Set<String>(), Set<String>())
    var seen: Set<RowAddress> = [RowAddress(table: staged.table.name, key: staged.row.key)]
    let first = try slots(of: change, in: staged, isWhole: isWhole)
    var pending = [(table: staged.table, cells: try staged.version(after: id), slots: first, prefix: "")]
    while let (table, cells, slots, prefix) = pending.popLast() {
      let keys = catalog.type(named: table.name)?.keySlots ?? []
      known.formUnion(slots.intersection(keys).map { prefix + table.slots.name(of: $0) })
      unknown.formUnion(slots.subtracting(keys).map { prefix + table.slots.name(of: $0) })
      for relation in table.relations
      where !relation.isReference && slots.contains(relation.slot) && keys.contains(relation.slot) {
        let target = try self.table(named: relation.target)
        let linked = relation.targets(in: cells[relation.slot]).compactMap(\.integer).filter {
          seen.insert(RowAddress(table: target.name, key: $0)).inserted
        }
        pending += try target.rows(keys: linked).filter { $0.state != .hidden }.map {
          (target, $0.cells, $0.cells.filledSlots, "\(target.name).")
        }
      }
    }
    return (known, unknown)
  }

  /// A create sets every slot that has a value.
  private func slots(of change: StagedChange, in staged: StagedRow, isWhole: Bool) throws -> Set<Int> {
    let edited = Set(try staged.cells.edit(of: change.id).keys)
    return isWhole || change.kind == .create ? edited.union(try staged.version(after: change.id).filledSlots) : edited
  }
}
