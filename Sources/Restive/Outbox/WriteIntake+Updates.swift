extension WriteIntake {
  /// Changes a stored object, and queues the difference or adds it to the object's last write.
  ///
  /// `change` is given `original` if there is one, and else the stored object.
  func queueUpdate<Model>(
    of reference: Reference<Model>, from original: Model?, _ change: (inout Model) -> Void, _ composer: BodyComposer
  ) throws {
    var seen: SeenVersion?
    var outdated = PropertySet.empty
    if let original, policy.precondition != nil {
      var edited = original
      change(&edited)
      seen = try staging.seenVersion(of: original, at: reference)
      outdated = try outdatedProperties(
        in: seen, under: Imports.remoteChanges(of: edited, from: original), Model.self)
    }
    if outdated.isEmpty, let last = try updateToJoin(of: reference) {
      let before = try transaction.find(reference)
      try amend(last, as: Model.self, from: original, change)
      guard let before, let after = try transaction.find(reference) else { return }
      return try composer.requireSendable(after, changedFrom: before)
    }
    // The store has only the tag of the newest version, which is of no use if the user edited an older one. A write
    // without a tag fetches the object first, and compares.
    let tag = outdated.isEmpty ? try seenTag(of: reference) : nil
    let made = try notingEdit(of: row(of: reference)) {
      try staging.stageUpdate(reference, from: original, change)
    }
    guard let staged = made else { return }
    guard try foldNestedEdits(of: staged.id) else {
      try staging.discard(staged.id)
      return
    }
    let (before, after) = try staging.versions(of: staged.id, as: Model.self)
    try composer.requireSendable(after, changedFrom: before)
    if let seen { try staging.rewind(staged.id, to: seen, in: outdated) }
    try append(.update, making: staged, tag: tag)
  }
}

extension BodyComposer {
  /// Refuses an edit of the server's properties that no request would carry, and that the next refresh would undo.
  fileprivate func requireSendable<Model: Storable>(_ edited: Model, changedFrom original: Model) throws {
    // What refers to a draft cannot be written yet, and is checked when it is sent.
    guard case .success(nil) = Result(catching: { try changes(of: edited, from: original) }) else { return }
    guard let keys = try? Imports.remoteChanges(of: edited, from: original).parts?.keys.sorted(), !keys.isEmpty else {
      return
    }
    throw OutboxError(
      .cannotSend,
      "The edit changes \(keys.joined(separator: ", ")), which a \(method) of \(Model.self) does not send. Add it to "
        + "the request descriptor or mapping, make it local-only, or queue the request that changes it with enqueue.")
  }
}
