import Foundation
import RestiveMapping

/// A failure of the store. Whatever the failed call was writing has been rolled back.
///
/// The description names the cause and the remedy. It holds names of tables and columns, but never stored values.
public struct StoreError: Error, CustomStringConvertible, LocalizedError, UserFacingError {
  /// The kind of failure.
  public struct Code: Hashable, Sendable, CustomStringConvertible {
    /// The code's name.
    public let description: String

    /// The file is not a Restive store. It is left as it is.
    public static let notAStore: Code = Code(description: "notAStore")
    /// A later version of Restive, or of the app's migrations, wrote the file.
    public static let newerFormat: Code = Code(description: "newerFormat")
    /// The file or a table has yet to be upgraded, migrated or indexed for search, which a read-only store cannot do.
    public static let needsMigration: Code = Code(description: "needsMigration")
    /// The file cannot be opened or created.
    public static let cannotOpen: Code = Code(description: "cannotOpen")
    /// The file or its folder cannot be written, or the store was opened with ``ObjectStore/Configuration/isReadOnly``.
    public static let readOnly: Code = Code(description: "readOnly")
    /// The disk is full, or the store has reached ``ObjectStore/Configuration/maxBytes``.
    public static let diskFull: Code = Code(description: "diskFull")
    /// Another store or process kept the file for longer than ``ObjectStore/Configuration/busyTimeout``.
    public static let busy: Code = Code(description: "busy")
    /// The file is damaged.
    public static let corrupt: Code = Code(description: "corrupt")
    /// A stored row no longer fits its type.
    public static let undecodableRow: Code = Code(description: "undecodableRow")
    /// A type or its table is declared in a way that cannot be stored.
    public static let invalidModel: Code = Code(description: "invalidModel")
    /// Two types claim one table.
    public static let tableConflict: Code = Code(description: "tableConflict")
    /// An identifying property is `nil`.
    public static let missingIdentity: Code = Code(description: "missingIdentity")
    /// The table's validation refused an object.
    public static let invalidObject: Code = Code(description: "invalidObject")
    /// Another object needs the one that was to be deleted.
    public static let deleteDenied: Code = Code(description: "deleteDenied")
    /// The object has writes that the server has not taken yet.
    public static let unsentWrites: Code = Code(description: "unsentWrites")
    /// Several drafts share a placeholder id, and nothing else tells them apart.
    public static let ambiguousDraft: Code = Code(description: "ambiguousDraft")
    /// The object is not stored.
    public static let notFound: Code = Code(description: "notFound")
    /// The query cannot be run.
    public static let invalidQuery: Code = Code(description: "invalidQuery")
    /// A sum is too large for its type, or has more digits than a `Decimal` holds.
    public static let overflow: Code = Code(description: "overflow")
    /// A migration failed. The table is as it was before.
    public static let migrationFailed: Code = Code(description: "migrationFailed")
    /// The store was reset after the call began.
    public static let wasReset: Code = Code(description: "wasReset")
    /// The store has been closed.
    public static let closed: Code = Code(description: "closed")
    /// The call needs to write, and the store is suspended.
    public static let suspended: Code = Code(description: "suspended")
    /// The store's file was removed or moved while it was open.
    public static let fileRemoved: Code = Code(description: "fileRemoved")
    /// So much was written while a request was on its way that the store cannot tell what its answer would undo.
    public static let tooLate: Code = Code(description: "tooLate")
    /// SQLite reported some other failure.
    public static let database: Code = Code(description: "database")
  }

  /// The kind of failure.
  public let code: Code
  /// The cause and the remedy.
  public let description: String
  /// The error that led to this one, if any.
  public let underlying: (any Error)?

  package init(_ code: Code, _ description: String, underlying: (any Error)? = nil) {
    self.code = code
    self.description = description
    self.underlying = underlying
  }

  /// The same text as ``description``.
  public var errorDescription: String? { description }

  /// A short English sentence for the app's user. For a log, use ``description``.
  public var userMessage: String {
    switch code {
    case .diskFull: "There is not enough storage space."
    case .newerFormat: "The saved data needs a newer version of the app."
    case .needsMigration: "Open the app to update the saved data."
    case .cannotOpen, .notAStore, .migrationFailed: "The saved data could not be opened."
    case .corrupt: "The saved data is damaged."
    case .undecodableRow: "Some of the saved data could not be read."
    case .busy, .suspended, .closed, .fileRemoved: "The saved data is not available right now."
    case .readOnly, .invalidObject, .missingIdentity: "The changes could not be saved."
    case .deleteDenied: "This item cannot be deleted, because another one needs it."
    case .unsentWrites: "This item has changes that have not been sent yet."
    case .notFound: "This item could not be found."
    case .wasReset: "The saved data has been cleared."
    case .tooLate: "The server took too long to answer."
    default: "Something went wrong with the saved data."
    }
  }

  package static func isUndecodableRow(_ error: any Error) -> Bool { (error as? StoreError)?.code == .undecodableRow }

  static let wasReset: StoreError = StoreError(
    .wasReset, "The store was reset after the call began. Make the call again if it is still wanted.")

  static let closed: StoreError = StoreError(.closed, "The store has been closed. Open another on its file.")

  static let suspended: StoreError = StoreError(
    .suspended, "The call needs to write, but the store is suspended. Call resume(), or use whileResumed { }.")

  static let openedReadOnly: StoreError = StoreError(
    .readOnly, "The call needs to write, but the store was opened with isReadOnly. Make it on a store that can write.")

  static let tooLate: StoreError = StoreError(
    .tooLate, "The store cannot tell what was written while the request was on its way. Send it again.")

  static func notFound(in table: String) -> StoreError {
    StoreError(.notFound, "The object is not in the table \(table.quoted). Load or save it first.")
  }

  static func ambiguousDraft(in table: String) -> StoreError {
    StoreError(
      .ambiguousDraft,
      "Drafts of the table \(table.quoted) share a placeholder id, and it is unclear which is meant. Use the draft's "
        + "Reference instead.")
  }

  static func notAStore(_ path: String) -> StoreError {
    StoreError(.notAStore, "\(path) is not a Restive store, and was left as it is. Choose another file.")
  }

  static func readOnly(_ path: String) -> StoreError {
    StoreError(.readOnly, "\(path) or its folder is read-only. Keep the store in a folder that can be written.")
  }
}
