// What a change holds that this store's models cannot see, because a fuller model of the same tables has written it.
extension Staging {
  /// The properties that `model` lacks, among those that a change sets and those with a value in its object.
  ///
  /// The objects nested in that one count too. Their properties are named with their table, as in "users.email".
  package func unknownProperties(carriedBy id: Int64, as model: (some Storable).Type) throws -> Set<String> {
    // A type's keys show only when it is decoded.
    _ = try versions(of: id, as: model)
    let staged = try stagedRow(of: id, as: model).staged
    let edited = try staged.cells.edit(of: id).keys
    var names = Set(unknown(among: edited, in: staged.table).map(staged.table.slots.name(of:)))

    var seen: Set<RowAddress> = [RowAddress(table: staged.table.name, key: staged.row.key)]
    var pending = [(table: staged.table, cells: try staged.version(after: id), prefix: "")]
    while let (table, cells, prefix) = pending.popLast() {
      let slots = unknownSlots(setIn: cells, of: table)
      names.formUnion(slots.map { prefix + table.slots.name(of: $0) })
      for relation in table.relations where !relation.isReference && !slots.contains(relation.slot) {
        let target = try self.table(named: relation.target)
        let keys = relation.targets(in: cells[relation.slot]).compactMap(\.integer).filter {
          seen.insert(RowAddress(table: target.name, key: $0)).inserted
        }
        pending += try target.rows(keys: keys).filter { $0.state != .hidden }.map {
          (target, $0.cells, "\(target.name).")
        }
      }
    }
    return names
  }

  /// The slots that have a value, and that this store's model of the table has never read or written.
  func unknownSlots(setIn cells: Cells, of table: Table) -> Set<Int> {
    unknown(among: cells.slots.filter { !cells[$0].isNull }, in: table)
  }

  private func unknown(among slots: some Sequence<Int>, in table: Table) -> Set<Int> {
    Set(slots).subtracting(catalog.type(named: table.name)?.knownSlots ?? [])
  }
}
