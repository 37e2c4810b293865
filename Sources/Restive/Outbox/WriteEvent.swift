import Foundation

/// All that can happen to a write while it stays in the outbox. It leaves by being taken or discarded.
enum WriteEvent: Sendable {
  /// Its request is about to leave.
  case left
  /// An earlier run of the app marked it as being sent, and recorded no outcome. An update gives its patch.
  case wasCutShort(canRepeat: Bool, patch: JSONValue? = nil)
  /// An attempt failed. An update gives its patch.
  case ended(Verdict, QueuedWrite.Failure, maxAttempts: Int, patch: JSONValue? = nil)
  /// The server refused the version that the write was sent with. The edits may yet merge, so this costs no attempt.
  case wasOutdated(QueuedWrite.Failure, newKey: String)
  /// The request for the object's present version failed.
  case couldNotFetchVersion(Verdict, QueuedWrite.Failure, maxAttempts: Int)
  /// The store has learnt the object's present version, by fetching it or from the answer to the write before.
  case adoptedVersion(tag: String?)
  /// Someone else has changed what it would overwrite.
  case wasDisputed(QueuedWrite.Failure)
  /// The app has decided on a delete, having seen this of the rows that go with its object.
  case sawOwned(OwnedRows?)
  /// It cannot go on without the app.
  case stopped(QueuedWrite.Failure?)
  case handlerThrew(QueuedWrite.Failure)
  /// This manager lacks its route or some of its properties. Another on the same store may have them.
  case wasPassedOver(QueuedWrite.Failure)
  /// The app sends it again. With a date, its attempts and its age start anew.
  case wasResent(at: Date?, newKey: String)
  /// The app gave it other content, which is another request.
  case wasAmended(WriteDetails, newKey: String)
}

extension QueuedWrite {
  /// The write after an event. Nothing else changes a write, and this does no I/O.
  func after(_ event: WriteEvent) -> QueuedWrite {
    var next = self
    switch event {
    case .left:
      next.state = .sending
    case .wasCutShort(let canRepeat, let patch):
      next.details.noteInDoubt(patch)
      next.mayHaveArrived = true
      next.state = canRepeat ? .waiting : .inDoubt
      if !canRepeat {
        next.failure = Failure(
          OutboxError(.outcomeUnknown, "Sending was cut short. Look the write up on the server, and resolve it."))
      }
    case .ended(let verdict, let failure, let maxAttempts, let patch):
      next.failure = failure
      if verdict != .notSent { next.attempts += 1 }
      if case .unknown = verdict {
        next.mayHaveArrived = true
        next.details.noteInDoubt(patch)
      }
      next.state =
        switch verdict {
        case .notSent: .waiting
        case .notReady, .unknown(canRepeat: true, _): next.attempts < maxAttempts ? .waiting : .failed
        case .unknown(canRepeat: false, _): .inDoubt
        case .conflict, .refused: .failed
        }
    case .wasOutdated(let failure, let newKey):
      next.state = .waiting
      next.failure = failure
      next.idempotencyKey = newKey
      next.details.tag = nil
    case .couldNotFetchVersion(let verdict, let failure, let maxAttempts):
      // Whatever became of the GET, the write itself has not left.
      next = after(.ended(verdict, failure, maxAttempts: maxAttempts))
      next.mayHaveArrived = mayHaveArrived
      next.failure = failure
      if next.state == .inDoubt { next.state = .failed }
    case .adoptedVersion(let tag):
      next.details.tag = tag
      next.details.standing = details.standing ?? .rebased
    case .wasDisputed(let failure):
      next.state = .failed
      next.failure = failure
      next.details.standing = .disputed
      next.attempts += 1
    case .sawOwned(let rows):
      next.details.owned = rows
    case .stopped(let failure):
      next.state = .failed
      next.failure = failure ?? self.failure
    case .handlerThrew(let failure), .wasPassedOver(let failure):
      next.failure = failure
    case .wasResent(let date, let newKey):
      // By resending a write that is in doubt, the app says that it did not arrive.
      if state == .inDoubt {
        next.mayHaveArrived = false
        next.details.patchesInDoubt = nil
      }
      if hasConflict {
        next.idempotencyKey = newKey
        next.details.standing = .rebased
      }
      if let date {
        next.attempts = 0
        next.date = date
      }
      next.state = .waiting
    case .wasAmended(let details, let newKey):
      next.details = details
      next.idempotencyKey = newKey
      if hasConflict { next.details.standing = .rebased }
      if state == .failed { next.state = .waiting }
    }
    // The user has to know of a doubt or a conflict, whichever error came last.
    if next.state == .inDoubt { next.failure?.message = OutboxError.Code.outcomeUnknown.userMessage }
    if next.hasConflict { next.failure?.message = OutboxError.Code.conflict.userMessage }
    next.details.failureMessage = next.failure?.message
    return next
  }
}
